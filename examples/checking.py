"""What the examples' checks have in common."""

import math
import sys
from collections.abc import Iterable


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"WRONG: {what}: found {found!s:.200}, expected {wanted!s:.200}")
    print(f"ok: {what}")


def expect_close(what: str, found: Iterable[float], wanted: Iterable[float]) -> None:
    pairs = enumerate(zip(found, wanted, strict=True))
    wrong = [(i, a, b) for i, (a, b) in pairs if not math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-6)]
    expect(what, wrong, [])
