"""A loaded library, whose functions are its attributes."""

import os
from collections.abc import Callable
from typing import Any

from kninja import _core
from kninja._kernel import Kernel
from kninja._paths import from_core, to_core
from kninja._signature import prototypes

_HOST, _DEVICE, _EITHER = range(3)


class Origin:
    """How to get a library again. Pickled, it turns into that library."""

    def __init__(self, function: Callable[..., "Library"] | None = None, *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        if self._call[0] is None:
            raise TypeError("a guarded entry's library cannot be pickled; find the entry again")
        return self._call


class Library:
    """It is unloaded once it and all of its functions are gone."""

    def __init__(self, loaded: _core.Library, origin: Origin | None = None) -> None:
        self._loaded = loaded
        self._origin = origin or Origin()
        self._prototypes = prototypes(loaded.header)

    @property
    def path(self) -> str:
        return from_core(self._loaded.path)

    def __getitem__(self, name: str) -> Kernel:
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
        memory = _EITHER if self._loaded.gpu_archs else _HOST
        if f"{name}_binary" in self._prototypes and "/* grid_x */" in text:
            memory = _DEVICE  # A Triton launcher.
        return Kernel(self, name, result, text, memory)

    def __getattr__(self, name: str) -> Kernel:
        if name in ("_loaded", "_origin", "_prototypes"):
            raise AttributeError(name)
        try:
            function = vars(self)[name] = self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
        return function

    def __deepcopy__(self, memo: dict[int, Any]) -> "Library":
        return self

    def __copy__(self) -> "Library":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self._origin.__reduce__()

    def __dir__(self) -> list[str]:
        return ["path", *self._prototypes]

    def __repr__(self) -> str:
        return f"<kninja.Library with {', '.join(self._prototypes) or 'no functions'}>"


def open_library(path: str | os.PathLike[str], name: str = "") -> Library:
    """Loads a library that kninja built, or the one called `name` from a package.

    Raises BuildError, before any of its code runs, if this machine's CPU or GPU cannot run it.
    """
    origin = Origin(open_library, os.path.abspath(path), name)
    return Library(_core.Library.open(to_core(path), name), origin)
