"""Moving averages, by kernels that were built with this package's wheel."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import kninja

_ops = kninja.open_library(Path(__file__).parent / "native/lib/libops.so")


def smooth(values: ArrayLike, width: int) -> NDArray[Any]:
    """The mean of each run of `width` values. It is float32 if they are, and else float64."""
    x = np.asarray(values)
    # kninja checks an array's dtype but not its length.
    if x.ndim != 1 or not 1 <= width <= len(x):
        raise ValueError("smooth() takes a row of values, and a width from 1 to their count")
    is_single = x.dtype == np.float32
    x = np.ascontiguousarray(x, np.float32 if is_single else np.float64)
    out = np.empty(len(x) - width + 1, x.dtype)
    (_ops.smooth_float if is_single else _ops.smooth_double)(x, out, len(out), width)
    return out
