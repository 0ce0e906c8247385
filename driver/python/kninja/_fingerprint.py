"""A digest of what a Python function does, which is the same in every process.

It is made of the bytecode, since a source file may be missing, or edited after it was imported.
"""

import copyreg
import dis
import functools
import hashlib
import importlib
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from kninja._kernel import Kernel
from kninja._library import Library

# A random generator's state changes with each use, and one state is as good as another.
_GENERATORS = ("Generator", "RandomState", "Random", "SystemRandom")
_SETTINGS = (bool, int, float, complex, str, bytes, tuple)
# Python's own notes on a class. Some hold its place in the file, and some appear with use.
_CLASS_NOTES = ("__firstlineno__", "__slotnames__", "__module__", "__doc__", "__annotations__")


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return tuple(os.path.join(folder, "") for folder in [*folders, os.path.dirname(__file__)])


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _imports(code: CodeType, package: str | None) -> Iterator[str]:
    """An import follows the loads of its level and of the names that it asks for."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            module = importlib.util.resolve_name("." * level.argval + step.argval, package)
            yield from (module, *(f"{module}.{name}" for name in names.argval or ()))


class _Describer:
    """Turns a value into nested lists of text. Installed packages count by their names alone."""

    def __init__(self, package: str) -> None:
        self._package = package
        # The values are held too, so that no other takes their ids.
        self._described: dict[tuple[int, tuple[str, ...]], tuple[Any, str]] = {}

    def digest(self, value: Any, names: tuple[str, ...] = ()) -> str:
        """`names` are those that the code at hand uses, which say what it takes from a module."""
        key = id(value), names if isinstance(value, ModuleType) else ()
        if key not in self._described:
            self._described[key] = value, "itself"
            text = ascii(self._parts(value, names))
            self._described[key] = value, hashlib.sha256(text.encode()).hexdigest()
        return self._described[key][1]

    def _is_own(self, module: str | None) -> bool:
        top = (module or "__main__").partition(".")[0]
        if top in ("__main__", self._package):
            return True
        if top in sys.modules:
            found = sys.modules[top]
            places = [getattr(found, "__file__", None), *getattr(found, "__path__", ())]
        else:
            spec = importlib.util.find_spec(top)
            places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        return top not in sys.stdlib_module_names and not any(
            place and place.startswith(_installed_folders()) for place in places
        )

    def _parts(self, value: Any, names: tuple[str, ...]) -> Any:
        def each(*values: Any) -> list[str]:
            return [self.digest(one, names) for one in values]

        kind = type(value)
        if value is None or value is ... or kind in (bool, int, float, complex, str, bytes):
            return value
        if kind in (list, tuple):
            return kind.__name__, each(*value)
        if kind in (set, frozenset):
            return "set", sorted(each(*value))
        if isinstance(value, Mapping):
            return "map", each(*value.keys(), *value.values())
        if isinstance(value, CodeType):
            counts = value.co_argcount, value.co_kwonlyargcount
            return value.co_code, value.co_names, value.co_varnames, counts, each(*value.co_consts)
        if isinstance(value, ModuleType):
            if not self._is_own(value.__name__):
                return value.__name__
            # Code that the module is handed to may read its settings, by names not known here.
            used = [
                name
                for name, member in sorted(vars(value).items())
                if not name.startswith("__") and (name in names or type(member) in _SETTINGS)
            ]
            return [(name, each(vars(value)[name])) for name in used]
        if isinstance(value, FunctionType) and self._is_own(value.__globals__.get("__name__")):
            return self._function_parts(value)
        if isinstance(value, type) and self._is_own(value.__module__):
            members = {key: one for key, one in vars(value).items() if key not in _CLASS_NOTES}
            return each(value.__bases__, members)
        if isinstance(value, Kernel):
            return value.__name__, _file_digest(value._path)
        if isinstance(value, Library):
            return _file_digest(value.path)
        if isinstance(value, MethodType):
            return each(value.__func__, value.__self__)
        if isinstance(value, property):
            return each(value.fget)
        if isinstance(value, functools.cached_property):
            return each(value.func)
        if callable(value) and (wrapped := getattr(value, "__wrapped__", None)):
            held = vars(value) if self._is_own(kind.__module__) else None
            return each(wrapped, kind, held, getattr(value, "registry", None))
        if isinstance(value, BuiltinFunctionType):
            return value.__qualname__, each(value.__self__)
        if isinstance(value, type | FunctionType):
            return value.__module__, value.__qualname__
        if kind.__name__ in _GENERATORS and not self._is_own(kind.__module__):
            return kind.__name__
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            dense = value.detach().to_dense().cpu().resolve_conj().resolve_neg().contiguous()
            data = dense.view(-1).view(sys.modules["torch"].uint8).numpy()
            return str(value.dtype), tuple(value.shape), hashlib.sha256(data).hexdigest()
        try:
            reduce = copyreg.dispatch_table.get(kind)
            state = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:  # Such as an open file or a lock, which hold no value to speak of.
            return each(kind)
        if isinstance(state, str):
            return state
        return each(*(list(part) if isinstance(part, Iterator) else part for part in state))

    def _function_parts(self, function: FunctionType) -> Any:
        codes = list(_codes(function.__code__))
        names = tuple(sorted({name for code in codes for name in code.co_names}))
        loaded = {
            step.argval
            for code in codes
            for step in dis.get_instructions(code)
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        }
        used: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
        used.append(vars(function))
        used += [function.__globals__.get(name) for name in sorted(loaded)]
        for cell in function.__closure__ or ():
            try:
                used.append(cell.cell_contents)
            except ValueError:
                used.append(None)
        for code in codes:
            for module in _imports(code, function.__globals__.get("__package__")):
                try:
                    used.append(importlib.import_module(module) if self._is_own(module) else None)
                except ImportError:
                    used.append(None)
        return [self.digest(one, names) for one in used]


def fingerprint(function: Callable[..., Any]) -> str:
    """Covers its code, and in turn the defaults, variables and functions that this code names."""
    inner = function.func if isinstance(function, functools.partial) else function
    module = getattr(inner, "__module__", None) or "__main__"
    return _Describer(module.partition(".")[0]).digest(function)
