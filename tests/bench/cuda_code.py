"""Reads the PTX and the machine code (SASS) out of an object or archive, for comparison.

cuobjdump extracts them. Machine code is compared as bytes, section by section. That covers all that
a disassembly shows, and constants and register counts too, and takes no time.
"""

import hashlib
import re
import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from builders import BenchError, timed
from cuda_tools import program
from source_tree import plain_environment

# It holds ptxas's command line.
_TOOL_NOTE = ".note.nv.tkinfo"
_CODE = ".text."
_MODULE_ID = re.compile(r"(\d+)(?=_INTERNAL_|_GLOBAL__N_)")


@dataclass
class ArchCode:
    ptx: list[str] = field(default_factory=list)
    """A digest for each translation unit."""
    sections: list[tuple[str, str]] = field(default_factory=list)
    """The machine code's, each as a name and a digest."""

    def kernels(self) -> set[tuple[str, str]]:
        code = ((name, digest) for name, digest in self.sections if name.startswith(_CODE))
        return {(without_module_id(name.removeprefix(_CODE)), digest) for name, digest in code}


DeviceCode = dict[str, ArchCode]
"""By arch, such as `80`."""


def device_code(path: Path, archs: tuple[str, ...]) -> DeviceCode:
    """Fails unless there is both PTX and machine code for each arch, and for no other."""
    found: DeviceCode = {}
    with tempfile.TemporaryDirectory() as name:
        for kind in ("--extract-ptx", "--extract-elf"):
            timed([program("cuobjdump"), kind, "all", str(path)], plain_environment(), Path(name))
        for file in sorted(Path(name).iterdir()):
            code = found.setdefault(re.findall(r"sm_(\d+)", file.name)[-1], ArchCode())
            if file.suffix == ".ptx":
                code.ptx.append(_digest(file.read_bytes()))
            else:
                code.sections += _sections(file.read_bytes())
    if set(found) != set(archs) or not all(c.ptx and c.kernels() for c in found.values()):
        raise BenchError(f"{path} does not hold PTX and kernels for just {', '.join(archs)}")
    return found


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def without_module_id(name: str) -> str:
    """An internal name holds its translation unit's id, which differs in a manifest's build."""
    while match := _MODULE_ID.search(name):
        name = name[: match.start()] + name[match.end() + int(match[1]) :]
    return name


def _sections(elf: bytes) -> Iterator[tuple[str, str]]:
    table, entry_size, count, names = struct.unpack_from("<40xQ10x3H", elf)
    headers = [struct.unpack_from("<2I16x2Q", elf, table + i * entry_size) for i in range(count)]
    no_bits = 8
    for name_offset, kind, offset, size in headers:
        start = headers[names][2] + name_offset
        name = elf[start : elf.index(0, start)].decode()
        if name != _TOOL_NOTE:
            yield name, str(size) if kind == no_bits else _digest(elf[offset : offset + size])
