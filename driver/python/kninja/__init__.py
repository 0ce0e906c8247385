"""Builds kernels, caches them by content, and calls them with arrays and tensors."""

from kninja._build import Future, Spec, build, load, load_inline, submit
from kninja._core import BuildError
from kninja._entries import Found, explain_entry, find_entry, store_entry
from kninja._kernel import Kernel
from kninja._library import Library, open_library
from kninja._modules import load_module, store_module
from kninja._tensors import tensors
from kninja._tuning import Timing, Timings, Tuning, TuningKey, get_timings, put_timings, tune

__all__ = [
    "BuildError",
    "Found",
    "Future",
    "Kernel",
    "Library",
    "Spec",
    "Timing",
    "Timings",
    "Tuning",
    "TuningKey",
    "build",
    "explain_entry",
    "find_entry",
    "get_timings",
    "load",
    "load_inline",
    "load_module",
    "open_library",
    "put_timings",
    "store_entry",
    "store_module",
    "submit",
    "tensors",
    "tune",
]
