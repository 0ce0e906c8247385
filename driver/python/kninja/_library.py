"""A loaded library, whose functions are its attributes."""

import os
from collections.abc import Callable
from typing import Any

from kninja import _core
from kninja._paths import from_core, to_core
from kninja._signature import parse_parameter, parse_parameters, prototypes

_HOST, _DEVICE, _EITHER = range(3)


class Library:
    """It is unloaded once it and all of its functions are gone."""

    def __init__(self, loaded: _core.Library) -> None:
        self._loaded = loaded
        self._prototypes = prototypes(loaded.header)

    @property
    def path(self) -> str:
        return from_core(self._loaded.path)

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if not self._loaded.address(name):
            known = ", ".join(self._prototypes) or "none"
            raise KeyError(f"the library has no extern \"C\" function '{name}'; it has: {known}")
        if not self._loaded.header:
            raise TypeError(f"{self.path} needs its header, in include/ beside its lib/ folder")
        if name not in self._prototypes:
            raise TypeError(
                f"the signature of '{name}' cannot be said in plain C; give it numbers and pointers"
            )
        result, text = self._prototypes[name]
        parameters = parse_parameters(text)
        memory = _EITHER if self._loaded.gpu_archs else _HOST
        if f"{name}_binary" in self._prototypes and "/* grid_x */" in text:
            memory = _DEVICE  # A Triton launcher.
        return _core.Function(self._loaded, name, parse_parameter(result), [*parameters], memory)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in ("_loaded", "_prototypes"):
            raise AttributeError(name)
        try:
            function = vars(self)[name] = self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
        return function

    def __dir__(self) -> list[str]:
        return ["path", *self._prototypes]

    def __repr__(self) -> str:
        return f"<kninja.Library with {', '.join(self._prototypes) or 'no functions'}>"


def open_library(path: str | os.PathLike[str], name: str = "") -> Library:
    """Loads a library that kninja built, or the one called `name` from a package.

    Raises BuildError, before any of its code runs, if this machine's CPU or GPU cannot run it.
    """
    return Library(_core.Library.open(to_core(path), name))
