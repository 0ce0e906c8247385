"""Random awkward sources give the same values batched and alone, also after edits.

KNINJA_TEST_SEEDS is how many seeds to try for each language.
"""

import os

import pytest

from awkward import HEADER, Generator
from batching import Twins, reasons, symbol_names

SEEDS = range(int(os.environ.get("KNINJA_TEST_SEEDS", "2")))
SOURCES = 24


@pytest.mark.parametrize("language", ["c", "cpp"])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_sources(tmp_path, language, seed):
    generator = Generator(seed, language)
    twins = Twins(tmp_path, ["gcc", "clang"][seed % 2])
    twins.write("shared.h", HEADER)
    specs, symbols, ever = {}, {}, set()

    def rewrite(name):
        specs[name], text, symbols[name] = generator.kernel(name)
        twins.write(specs[name]["source"], text)
        ever.update(symbols[name])

    def compare():
        twins.manifest(list(specs.values()), flags=generator.flags)
        wanted = [symbol for name in specs for symbol in symbols[name]]
        batched, unbatched = twins.values(wanted)
        assert batched == unbatched
        assert ever & symbol_names(twins.batched, twins.batched.library()) == set(wanted)

    for index in range(SOURCES):
        rewrite(f"k{index}")
    compare()
    why = reasons(twins.batched)
    assert list(why.values()).count("") >= len(why) // 3, why

    for _ in range(2):
        removed, *edited = generator.random.sample(sorted(specs), 4)
        del specs[removed]
        for name in edited:
            rewrite(name)
        compare()
