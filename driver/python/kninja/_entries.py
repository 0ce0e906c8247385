"""A cache for compilers built on kninja: results that hold only for some shapes."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from kninja import _core
from kninja._build import Future, Spec
from kninja._program import core_defaults
from kninja._tuning import Timings, TuningKey, integers, timings_from


@dataclass(frozen=True)
class Found:
    """`status` is "hit", "miss" or "bypass". It is true for a hit, whose kernels have all ended."""

    status: str
    reason: str
    guard: str = ""
    payload: bytes = field(default=b"", repr=False)
    kernels: list[Future] = field(default_factory=list)
    timings: list[Timings] = field(default_factory=list)
    seconds_saved: float = 0.0

    def __bool__(self) -> bool:
        return self.status == "hit"


def _spelling(value: object) -> str:
    """Equal only for equal values of one type. Subclasses may hold more than they show."""
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if type(value) is bytes:
        return f"sha256({hashlib.sha256(value).hexdigest()})"
    if type(value) is list or type(value) is tuple:
        return f"{type(value).__name__}({', '.join(map(_spelling, value))})"
    if type(value) is dict:
        items = sorted(f"{_spelling(key)}: {_spelling(item)}" for key, item in value.items())
        return f"{{{', '.join(items)}}}"
    raise ValueError(f"a {type(value).__name__}")


def _texts(parts: Mapping[str, object]) -> dict[str, str]:
    """A str is what it is to the C++ library. Other values are marked, so that 1 is not "1"."""
    texts = {}
    for name, value in parts.items():
        try:
            is_plain = type(value) is str and not value.startswith("=")
            texts[name] = str(value) if is_plain else f"={_spelling(value)}"
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the part '{name}' cannot be in a key: it holds {error}") from None
    return texts


def store_entry(
    name: str,
    parts: Mapping[str, object],
    payload: bytes = b"",
    *,
    guard: str = "",
    kernels: Iterable[Spec] = (),
    timings: Iterable[TuningKey] = (),
    seconds: float = 0.0,
) -> None:
    """Builds the kernels, then stores an entry for the values that meet `guard`.

    `name` and `parts` are the key. A part is made of None, bools, numbers, strs, bytes, lists,
    tuples and dicts. What is stored under `timings` goes with the entry. `seconds` is what it took
    to make. It replaces an entry with the same guard, and otherwise comes last.
    """
    specs, keys = [spec._tuple for spec in kernels], [key._tuple() for key in timings]
    data = memoryview(payload).tobytes()
    _core.store_entry(name, _texts(parts), guard, data, specs, keys, seconds, core_defaults())


def find_entry(
    name: str, parts: Mapping[str, object], values: Mapping[str, int] | None = None
) -> Found:
    """The first entry whose guard holds. Kernels that have been evicted are built again."""
    try:
        texts, numbers = _texts(parts), integers(values or {})
    except ValueError as error:
        return Found("bypass", str(error))
    status, reason, guard, payload, kernels, timings, saved = _core.find_entry(
        name, texts, numbers, core_defaults()
    )
    word, futures = ("hit", "miss", "bypass")[status], [Future(kernel) for kernel in kernels]
    return Found(word, reason, guard, payload, futures, timings_from(timings), saved)


def explain_entry(
    name: str, parts: Mapping[str, object], values: Mapping[str, int] | None = None
) -> str:
    """What find_entry() would report, and each guard's verdict. It builds nothing."""
    try:
        texts, numbers = _texts(parts), integers(values or {})
    except ValueError as error:
        return f"bypass: {error}\n"
    return _core.explain_entry(name, texts, numbers, core_defaults())
