"""A batched kernel does what it does alone, and fails if it fails alone."""

import pytest

from awkward_cases import lookup, reach
from awkward_cases.broken import BROKEN
from awkward_cases.c import BOTH, C
from awkward_cases.cpp import CPP, GPU, LINKAGE
from batching import Twins, reasons

TABLES = {
    "c": BOTH | C | lookup.BOTH | lookup.C,
    "cpp": BOTH | CPP | lookup.BOTH | lookup.CPP | reach.CPP,
    "cuda": GPU,
    "hip": GPU,
}
CPU = [(language, compiler) for language in ("c", "cpp") for compiler in ("gcc", "clang")]
SETUPS = [*CPU, ("cuda", "nvcc"), ("hip", "hipcc")]


class Outcome:
    """One library with every case of a language."""

    def __init__(self, base, language, compiler):
        twins = Twins(base, compiler)
        self.kernels = {
            name: case.write(twins, name, language) for name, case in TABLES[language].items()
        }
        everything = {symbol: k for group in self.kernels.values() for symbol, k in group.items()}
        twins.manifest(list(everything.values()), flags={"cpp": ["-std=gnu++20"]})
        self.batched, self.unbatched = twins.values(everything)
        self.reasons = reasons(twins.batched)


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """Builds each library once. A failure is kept too, for the tests that follow."""
    built = {}

    def get(*setup):
        if setup not in built:
            try:
                built[setup] = Outcome(tmp_path_factory.mktemp("hazards"), *setup)
            except AssertionError as error:
                built[setup] = str(error)
        if isinstance(built[setup], str):
            pytest.fail(built[setup], pytrace=False)
        return built[setup]

    return get


@pytest.mark.parametrize(
    ("language", "compiler", "name"),
    [(*setup, name) for setup in SETUPS for name in TABLES[setup[0]]],
)
def test_same_values_as_alone(outcome, language, compiler, name):
    case, found = TABLES[language][name], outcome(language, compiler)
    symbols = list(found.kernels[name])
    if case.expected is not None:
        assert [found.unbatched[symbol][0] for symbol in symbols] == case.expected
    assert [found.batched[s] for s in symbols] == [found.unbatched[s] for s in symbols]
    if case.batches:
        why = [why for kernel, why in found.reasons.items() if kernel.startswith(f"{name}/")]
        assert why == [""] * len(symbols)


@pytest.mark.parametrize("name", LINKAGE)
def test_same_symbols_as_alone(tmp_path, name):
    twins = Twins(tmp_path, "gcc")
    kernels = LINKAGE[name].write(twins, name, "cpp")
    twins.manifest(list(kernels.values()))
    batched, unbatched = twins.values(kernels)
    assert [first for first, _ in unbatched.values()] == LINKAGE[name].expected
    assert batched == unbatched


@pytest.mark.parametrize(("language", "compiler"), CPU)
def test_same_failures_as_alone(tmp_path, language, compiler):
    twins = Twins(tmp_path, compiler)
    for name, case in BROKEN.items():
        kernels = list(case.write(twins, name, language).values())
        twins.manifest(kernels)
        twins.batched.kninja("build", "-j1", status=1)
        assert kernels[-1]["source"] not in reasons(twins.batched), name
