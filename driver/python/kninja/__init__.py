"""Builds kernels, caches them by content, and calls them with arrays and tensors."""

from kninja._build import Future, Spec, build, load, load_inline, submit
from kninja._core import BuildError
from kninja._library import Library, open_library
from kninja._modules import load_module, store_module

__all__ = [
    "BuildError",
    "Future",
    "Library",
    "Spec",
    "build",
    "load",
    "load_inline",
    "load_module",
    "open_library",
    "store_module",
    "submit",
]
