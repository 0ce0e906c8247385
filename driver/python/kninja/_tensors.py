"""A library's constants, as arrays."""

import ctypes
import re
from typing import TYPE_CHECKING, Any

from kninja._library import Library

if TYPE_CHECKING:
    import numpy.typing


class _Tensor(ctypes.Structure):
    """The generated header's kninja_tensor."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("dtype", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_uint64),
        ("size", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("writable", ctypes.c_bool),
    )


def _numpy_dtype(dtype: str) -> str:
    """The types that NumPy lacks, such as BF16, are unsigned integers of their size."""
    if plain := re.fullmatch(r"([FIUC])(8|16|32|64|128)", dtype):
        return f"{plain[1].lower()}{int(plain[2]) // 8}"
    return {"BOOL": "?", "BF16": "u2"}.get(dtype, "u1")


def tensors(library: Library) -> dict[str, "numpy.typing.NDArray[Any]"]:
    """The library's constants by name, with no copy. Each keeps the library loaded."""
    import numpy

    counters = re.findall(r"^size_t (\w+)_tensor_count\(void\);", library._loaded.header, re.M)
    arrays = {}
    for stem in counters[:1]:
        if f"{stem}_weights_error" in dir(library) and (
            error := library[f"{stem}_weights_error"]()
        ):
            raise RuntimeError(error)
        for index in range(library[f"{stem}_tensor_count"]()):
            tensor = _Tensor.from_address(library[f"{stem}_tensor_at"](index))
            memory: Any = (ctypes.c_char * tensor.size).from_address(tensor.data or 1)
            memory.library = library
            view = memoryview(memory) if tensor.writable else memoryview(memory).toreadonly()
            array = numpy.frombuffer(view, _numpy_dtype(tensor.dtype.decode()))
            shape = tensor.shape[: tensor.rank]
            # Types of less than a byte stay packed.
            fits = array.size == numpy.prod(shape, dtype=int)
            arrays[tensor.name.decode()] = array.reshape(shape) if fits else array
    return arrays
