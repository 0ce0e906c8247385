"""Lists the GPU code in a shared library, executable, object or archive, with no vendor tools."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path

_ARCHIVE_MAGIC = b"!<arch>\n"
_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_FATBIN_MAGIC = struct.pack("<I", 0xBA55ED50)
_FATBIN_KINDS = {1: "ptx", 2: "elf"}
_BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"


def cuda_images(path: str | os.PathLike[str]) -> list[tuple[str, int]]:
    """Each image of each fatbin, as ("elf", 90) for machine code or ("ptx", 90)."""
    images = []
    for data in elf_sections(path, b".nv_fatbin"):
        start = _skip_padding(data, 0)
        while start < len(data):
            if not data.startswith(_FATBIN_MAGIC, start):
                raise ValueError(f"{path}: no fatbin at offset {start} of .nv_fatbin")
            header_size, size = struct.unpack_from("<HQ", data, start + 6)
            entry = start + header_size
            end = entry + size
            while entry < end:
                kind, entry_size, payload_size, arch = struct.unpack_from("<H2xIQ12xI", data, entry)
                if entry_size == 0:
                    raise ValueError(f"{path}: empty fatbin entry at offset {entry} of .nv_fatbin")
                if kind in _FATBIN_KINDS:
                    images.append((_FATBIN_KINDS[kind], arch))
                entry += entry_size + payload_size
            start = _skip_padding(data, end)
    return images


def hip_images(path: str | os.PathLike[str]) -> list[tuple[str, bytes]]:
    """Each device entry of each offload bundle, as ("gfx90a", its code object)."""
    images = []
    for data in elf_sections(path, b".hip_fatbin"):
        start = _skip_padding(data, 0)
        while start < len(data):
            if not data.startswith(_BUNDLE_MAGIC, start):
                raise ValueError(f"{path}: no uncompressed bundle at offset {start} of .hip_fatbin")
            (count,) = struct.unpack_from("<Q", data, start + len(_BUNDLE_MAGIC))
            entry = end = start + len(_BUNDLE_MAGIC) + 8
            for _ in range(count):
                offset, size, id_size = struct.unpack_from("<3Q", data, entry)
                entry += 24 + id_size
                end = max(end, entry, start + offset + size)
                # An id reads "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-". The host's has no arch.
                _, is_device, arch = data[entry - id_size : entry].decode().partition("-amdhsa-")
                if is_device:
                    images.append((arch.lstrip("-"), data[start + offset : start + offset + size]))
            start = _skip_padding(data, end)
    return images


def _skip_padding(data: bytes, offset: int) -> int:
    while offset < len(data) and data[offset] == 0:
        offset += 1
    return offset


def elf_sections(path: str | os.PathLike[str], name: bytes) -> Iterator[bytes]:
    data = Path(path).read_bytes()
    if data.startswith(_ARCHIVE_MAGIC):
        for member in _archive_members(data):
            if member.startswith(_ELF64_LITTLE_ENDIAN):
                yield from _sections_of(member, name)
    elif data.startswith(_ELF64_LITTLE_ENDIAN):
        yield from _sections_of(data, name)
    else:
        raise ValueError(f"{path} is neither a little-endian 64-bit ELF file nor an archive")


def _archive_members(archive: bytes) -> Iterator[bytes]:
    header = len(_ARCHIVE_MAGIC)
    while header < len(archive):
        size = int(archive[header + 48 : header + 58])
        yield archive[header + 60 : header + 60 + size]
        header += 60 + size + size % 2


def _sections_of(elf: bytes, name: bytes) -> Iterator[bytes]:
    table, entry_size, count, names_index = struct.unpack_from("<Q10x3H", elf, 0x28)
    headers = [struct.unpack_from("<I20xQQ", elf, table + i * entry_size) for i in range(count)]
    for name_offset, offset, size in headers:
        if elf.startswith(name + b"\0", headers[names_index][1] + name_offset):
            yield elf[offset : offset + size]
