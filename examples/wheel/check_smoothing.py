"""Checks the installed package against NumPy, where no compiler can be found."""

import shutil

import numpy as np
import smoothing

if found := [name for name in ("cc", "c++", "gcc", "clang", "as", "ld") if shutil.which(name)]:
    raise SystemExit(f"this proves nothing, since {found[0]} is on PATH")

for dtype in ("float32", "float64"):
    values = np.random.default_rng(1).random(1000).astype(dtype)
    smoothed = smoothing.smooth(values, 7)
    np.testing.assert_allclose(smoothed, np.convolve(values, np.ones(7) / 7, "valid"), rtol=1e-5)
    print(f"ok: {smoothed.dtype}, with no compiler")
