"""Runs the harnesses that are Python functions, and writes the files that _harness.py describes."""

import inspect
import math
import numbers
import operator
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kninja._build import Spec, submit
from kninja._fingerprint import fingerprint
from kninja._harness import FOLDER_VARIABLE, Harness, code_for
from kninja._paths import from_core, to_core
from kninja._signature import Parameter, parse_defaults, parse_parameters, prototypes, python_names

# The order of the types in kninja_harness.h.
_TYPES = ("float16", "bfloat16", "float32", "float64", "int8", "uint8", "int16", "int32", "int64")
_COMPARED_AS = {"complex64": "float32", "complex128": "float64", "uint16": "int16"}
_COMPARED_AS |= {"uint32": "int32", "uint64": "int64"}
_KINDS = {"f": "float", "g": "bfloat", "i": "int", "u": "uint"}


def _bytes_of(name: str, parameter: Parameter, value: Any) -> tuple[str, Any]:
    """An array's dtype, once it is checked, and its bytes in C's order."""
    import numpy

    if hasattr(value, "untyped_storage"):
        import torch

        dense = value.detach().cpu().resolve_conj().resolve_neg().contiguous()
        dtype, size = str(dense.dtype).removeprefix("torch."), dense.element_size()
        data = dense.view(-1).view(torch.uint8).numpy()
    elif isinstance(value, numpy.ndarray | numpy.generic) and not value.dtype.hasobject:
        array = numpy.ascontiguousarray(value, value.dtype.newbyteorder("="))
        dtype, size, data = array.dtype.name, array.itemsize, array.reshape(-1).view("u1")
    else:
        raise TypeError(f"'{name}' must be an array or a tensor, not {type(value).__name__}")
    if parameter.kind == "v" or (parameter.kind in "bc" and size == 1):
        return dtype, data
    wanted = (
        f"{_KINDS[parameter.kind]}{8 * parameter.size}" if parameter.kind in _KINDS else "bytes"
    )
    is_bits = wanted.endswith("float16") and dtype in ("int16", "uint16")
    if dtype != wanted and not is_bits:
        raise TypeError(f"'{name}' must be {wanted}, not {dtype}")
    return wanted, data


def _c_type(parameter: Parameter) -> str:
    if parameter.is_pointer:
        return "void*"
    if parameter.kind in "fb":
        return {1: "_Bool", 4: "float", 8: "double"}[parameter.size]
    return f"{_KINDS[parameter.kind]}{8 * parameter.size}_t"


def _literal(name: str, parameter: Parameter, value: Any) -> str:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(value, numbers.Real if parameter.kind == "f" else numbers.Integral):
        wanted = "a number" if parameter.kind == "f" else "an integer"
        raise TypeError(f"'{name}' must be {wanted}, not {type(value).__name__}")
    if parameter.kind == "f":
        real = float(value)
        return real.hex() if math.isfinite(real) else f"({real})".upper().replace("INF", "INFINITY")
    number = operator.index(value)  # type: ignore[arg-type]
    bits = 1 if parameter.kind == "b" else 8 * parameter.size
    least = -(2 ** (bits - 1)) if parameter.kind == "i" else 0
    if not least <= number < least + 2**bits:
        raise OverflowError(f"'{name}' does not fit in {_c_type(parameter)}")
    return f"({_c_type(parameter)}){number % 2**64}u"


def _by_variant(name: str, parameter: Parameter, rule: Any, variants: list[dict[str, str]]) -> str:
    """An expression for an argument that is a function of some of the variant's macros."""
    macros = list(inspect.signature(rule).parameters)
    cases = set()
    for variant in variants:
        for macro in macros:
            if not re.fullmatch(r"-?(0|[1-9]\d*)", variant.get(macro, "")):
                raise TypeError(
                    f"'{name}' takes '{macro}', which is not an integer of each variant"
                )
        values = {macro: int(variant[macro]) for macro in macros}
        tests = [f'value("{macro}") == {value}' for macro, value in values.items()]
        cases.add(f"{' && '.join(tests) or 1} ? {_literal(name, parameter, rule(**values))} : ")
    return f"({''.join(sorted(cases))}0)"


class _Call:
    """What a function gave for one shape. Its arrays are written out, and not held."""

    def __init__(self, function: Harness, shape: dict[str, int], text: str, folder: Path) -> None:
        self.text = text
        self._folder = folder
        self._buffers: list[str] = []
        parameters = parse_parameters(text)
        self._parameters = dict(zip(python_names(parameters), parameters, strict=True))
        given = function(**shape)
        if not isinstance(given, tuple) or [isinstance(g, Mapping) for g in given] != [True, True]:
            raise TypeError(
                "a harness must return two dicts by parameter name, the arguments and the right "
                "outputs, such as: return {'x': x}, {'y': 2 * x}"
            )
        inputs, outputs = given
        for name in (*inputs, *outputs):
            if name not in self._parameters:
                known = ", ".join(self._parameters)
                raise TypeError(f"the harness gives '{name}', and the entry takes: {known}")
        if all(value is None for value in outputs.values()):
            raise ValueError("the harness gives no output, so nothing can be checked")
        values = {**parse_defaults(text), **shape, **inputs}
        self._arguments: dict[str, Any] = {}
        for name, parameter in self._parameters.items():
            if name in outputs and (parameter.is_const or not parameter.is_pointer):
                raise TypeError(f"'{name}' cannot be an output, since the entry cannot change it")
            if name not in values and outputs.get(name) is None:
                raise TypeError(f"the harness gives no value for '{name}'")
            value = values.get(name)
            if not parameter.is_pointer:
                self._arguments[name] = (
                    value if callable(value) else _literal(name, parameter, value)
                )
            elif value is None and outputs.get(name) is None:
                self._arguments[name] = "0"
            else:
                self._arguments[name] = self._add_buffer(name, value, outputs)
        (folder / "buffers").write_text("".join(self._buffers))

    def _add_buffer(self, name: str, start: Any, outputs: Mapping[str, Any]) -> str:
        index, wanted, forms = len(self._buffers), outputs.get(name), set()
        for suffix, value in (("start", start), ("wanted", wanted)):
            if value is not None:
                dtype, data = _bytes_of(name, self._parameters[name], value)
                (self._folder / f"{index}.{suffix}").write_bytes(data)
                forms.add((dtype, len(data)))
        if len(forms) > 1:
            raise ValueError(f"'{name}' has another size or dtype as an output than as an argument")
        dtype, size = forms.pop()
        dtype = dtype if dtype in _TYPES else _COMPARED_AS.get(dtype, "uint8")
        count = 8 * size // int(re.sub(r"\D", "", dtype))
        if wanted is None:
            role = "S" if name in outputs else "I"
        else:
            role = "O" if start is None else "B"
        self._buffers.append(f"{role} {_TYPES.index(dtype)} {count} {size}\n")
        return f"buffers[{index}]"

    def code(self, variants: list[dict[str, str]]) -> str:
        types = ", ".join(map(_c_type, self._parameters.values()))
        arguments = ", ".join(
            _by_variant(name, self._parameters[name], one, variants) if callable(one) else one
            for name, one in self._arguments.items()
        )
        return (
            "#include <math.h>\n#include <stdint.h>\n"
            "void call(void* entry, void** buffers, int64_t (*value)(const char*)) {\n"
            f"  ((void (*)({types}))entry)({arguments});\n}}\n"
        )


def _parameters_of(library: str, symbols: list[str]) -> str:
    headers = Path(from_core(library)).parents[1].glob("include/**/*.h")
    known = prototypes("".join(header.read_text("utf-8", "replace") for header in headers))
    if missing := [symbol for symbol in symbols if symbol not in known]:
        raise TypeError(
            f"the signature of '{missing[0]}' is not known. A harness in Python needs an entry "
            "that takes numbers and pointers, and the library's generated header"
        )
    if len({tuple(parse_parameters(known[symbol][1])) for symbol in symbols}) > 1:
        raise TypeError("the variants differ in their parameters, so one harness cannot call all")
    return known[symbols[0]][1]


class HarnessFiles:
    """The files of one tuning, which last as long as its `with` block."""

    def __init__(self, functions: Mapping[str, Harness]) -> None:
        self._functions = functions
        self._digests = {code_for(digest): digest for digest in functions}
        self._calls: dict[Path, _Call] = {}
        self._root = tempfile.mkdtemp(prefix="kninja-harness-") if functions else ""
        self.variables = {FOLDER_VARIABLE: to_core(self._root)} if functions else {}

    def __enter__(self) -> "HarnessFiles":
        return self

    def __exit__(self, *raised: object) -> None:
        if self._root:
            shutil.rmtree(self._root, ignore_errors=True)

    def prepare(
        self, code: str, library: str, shape: dict[str, int], variants: dict[str, dict[str, str]]
    ) -> None:
        """Called before each trial, with its harness's code and its variants by symbol."""
        if not (digest := self._digests.get(code)):
            return
        if not self._calls and any(fingerprint(f) != was for was, f in self._functions.items()):
            raise RuntimeError(
                "the harness, or a variable that it uses, has changed since the Spec was made; "
                "make the Spec again"
            )
        text = _parameters_of(library, list(variants))
        folder = Path(self._root, digest, *map(str, shape.values()))
        folder.mkdir(parents=True, exist_ok=True)
        Path(self._root, digest, "sizes").write_text(" ".join(shape))
        if folder not in self._calls or self._calls[folder].text != text:
            self._calls[folder] = _Call(self._functions[digest], shape, text, folder)
        source = {"code": self._calls[folder].code(list(variants.values())), "language": "c"}
        future = submit([Spec(source, directory=Path(__file__).parent)])[0]
        shutil.copyfile(future.path(), folder / "call.so")
