"""Reads the prototypes of a library's generated header."""

import keyword
import re
from typing import NamedTuple

_PROTOTYPE = re.compile(r"^([\w *]+?) ?\b(\w+)\((.*)\);", re.MULTILINE)
_FIXED = re.compile(r"(u?)int(\d+)_t")
_NAMED = {
    "float": ("f", 4),
    "double": ("f", 8),
    "bool": ("b", 1),
    "size_t": ("u", 8),
    "uintptr_t": ("u", 8),
    "ptrdiff_t": ("i", 8),
    "intptr_t": ("i", 8),
}
_LITERALS = {"true": True, "false": False, "nullptr": None}
_SIZES = {"char": 1, "short": 2, "long": 8, "int": 4, "signed": 4, "unsigned": 4}


class Parameter(NamedTuple):
    name: str
    kind: str
    """As in NumPy; or "c" for the plain char that a pointer points to, or "v" for anything, or "g"
    for bfloat16."""
    size: int
    is_pointer: bool
    is_const: bool


def parse_parameter(text: str) -> Parameter:
    declaration, _, comment = text.partition("/*")
    name, _, dtype = (part.strip() for part in re.split("=|\\*/", comment)[0].partition(":"))
    target, star, rest = declaration.partition("*")
    words = target.replace("volatile", "").split()
    is_const = "const" in words
    words = [word for word in words if word != "const"]
    if "*" in rest:
        return Parameter(name, "v", 0, True, rest.lstrip().startswith("const"))
    if words == ["long", "double"]:
        raise TypeError("long double cannot be passed")
    if dtype:
        kind, size = "g" if dtype == "bfloat16" else "f", 2
    elif words == ["char"] and star:
        kind, size = "c", 1
    elif fixed := _FIXED.fullmatch(words[0]):
        kind, size = "u" if fixed[1] else "i", int(fixed[2]) // 8
    elif sizes := [size for word, size in _SIZES.items() if word in words]:
        kind, size = "u" if "unsigned" in words else "i", sizes[0]
    else:
        kind, size = _NAMED.get(words[0], ("v", 0))
    return Parameter(name, kind, size, bool(star), is_const)


def parse_parameters(text: str) -> list[Parameter]:
    parts = [] if text.strip() in ("", "void") else text.split(",")
    return [parse_parameter(part.strip()) for part in parts]


def python_names(parameters: list[Parameter]) -> list[str]:
    """A keyword of Python's gets an underscore, and a parameter with no name its number."""
    names = [one.name + "_" * keyword.iskeyword(one.name) for one in parameters]
    return [name if name.isidentifier() else f"argument_{i}" for i, name in enumerate(names, 1)]


def parse_defaults(text: str) -> dict[str, object]:
    """The default arguments that are plain numbers, booleans or null, by name."""
    defaults: dict[str, object] = {}
    for name, value in re.findall(r"/\* (\w+)[ :\w]* = (\S+) \*/", text):
        if value in _LITERALS:
            defaults[name] = _LITERALS[value]
        elif integer := re.fullmatch(r"(-?(?:0x[\da-f]+|[1-9]\d*|0))u?l*u?", value.lower()):
            defaults[name] = int(integer[1], 0)
        elif real := re.fullmatch(r"(-?\d+(?:\.\d*(?:e\d+)?|e\d+))f?", value.lower()):
            defaults[name] = float(real[1])
    return defaults


def prototypes(header: str) -> dict[str, tuple[str, str]]:
    """For each function, the text of its return type and of its parameters."""
    return {name: (result, rest) for result, name, rest in _PROTOTYPE.findall(header)}
