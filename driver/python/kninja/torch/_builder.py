"""Carries out PyTorch's commands with kninja.

Generated sources go in as text, so where PyTorch keeps them is no part of any key. An object is
remembered by what it was made from, so that a later link builds one library of all its sources.
"""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kninja._build import Future, Spec, submit_with
from kninja._paths import from_core, to_core
from kninja.torch._command import Command, Untranslatable

Stamp = tuple[int, int, int] | None

_VARIABLES = {"cpp": "CXX", "cuda": "CUDACXX", "hip": "HIPCXX"}
_INSTANCES = "KNINJA_SHARE_INSTANCES"
# Inductor finds these bytes in the object of its constants, and writes the weights over them.
_WEIGHTS_MARK = 0x1234567899ABCDEF


@dataclass
class Parts:
    """What an object stands for."""

    kernels: list[dict[str, Any]] = field(default_factory=list)
    constants: list[dict[str, Any]] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


_objects: dict[str, tuple[Parts, Command, Stamp]] = {}


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _remember(command: Command, parts: Parts) -> None:
    _objects[command.output] = (parts, command, _stamp(command.output))


def _recall(path: str) -> Parts | None:
    """Nothing once another has written the file, other than to fill in the weights."""
    if path not in _objects:
        return None
    parts, _, stamp = _objects[path]
    return parts if parts.constants or stamp == _stamp(path) else None


def portable(text: str) -> str:
    """Without what Inductor writes into a source that names its own cache folder."""
    text = re.sub(r"\n*^// (\w+ )?(Compil\w+|Link\w*) cmd\n//.*\n?", "", text, flags=re.MULTILINE)

    text = re.sub(r"\A// Triton kernels are embedded as comments in .*", "", text)

    def original(match: re.Match[str]) -> str:
        from torch._inductor import codecache

        header = Path(codecache.__file__).with_name("codegen") / "cpp_prefix.h"
        copy = Path(from_core(match[1]))
        is_copy = (
            header.is_file()
            and copy.is_file()
            and header.read_bytes().strip() == copy.read_bytes().strip()
        )
        return f'#include "{to_core(header)}"' if is_copy else match[0]

    return re.sub(r'#include "(/[^"]+\.h)"', original, text)


def compile_flags(command: Command) -> list[str]:
    """kninja optimises by default, and a compiler does not. Inductor shows no warnings."""
    level = [] if any(flag.startswith("-O") for flag in command.flags) else ["-O0"]
    flags = [flag for flag in command.flags if flag not in command.inputs]
    warns = command.is_users or any("-Werror" in flag for flag in flags)
    return [*level, *flags, *([] if warns else ["-w"])]


def instances_setting() -> dict[str, str]:
    """Most of the time that PyTorch's headers take goes to instantiating their templates."""
    return {_INSTANCES: os.environ.get(_INSTANCES, "1")}


def _kernel(command: Command, source: str, generated: bool) -> dict[str, Any]:
    keys: dict[str, Any] = {
        "language": command.language_of(source),
        "flags": compile_flags(command),
    }
    try:
        text = Path(source).read_text(encoding="utf-8") if generated else ""
    except UnicodeDecodeError:
        generated = False
    # A user's code may need its file: for a debugger, or for a path that starts from there.
    needs_file = re.search(r"__FILE__|__has_include|#\s*include\s*[^<\s]", text) or any(
        re.fullmatch("-g.*|-G", flag) for flag in command.flags
    )
    text = text if command.is_users else portable(text)
    if (
        not generated
        or (command.is_users and needs_file)
        or re.search(r'#\s*include\s*"[^/]', text)
    ):
        return keys | {"source": source}
    return keys | {"code": text} | ({"name": Path(source).stem} if command.is_users else {})


def _constants(command: Command) -> Parts:
    """The "object" that this leaves is the raw weights, which go past assembler and linker."""
    text = Path(command.sources[0]).read_text("utf-8", "replace")
    alignment = re.search(r"\.balign (\d+)", text)
    if command.kind != "object" or not alignment or "_binary_constants_bin_start" not in text:
        raise Untranslatable(command.sources[0])
    if hex(_WEIGHTS_MARK) in text:
        data = _WEIGHTS_MARK.to_bytes(8, "little")
    else:
        data = bytes(map(int, re.findall(r"\.byte (\d+)", text))) or b"\0"
    Path(command.output).write_bytes(data)
    keys = {
        "name": "_binary_constants_bin",
        "file": command.output,
        "format": "raw",
        "align": int(alignment[1]),
    }
    return Parts(constants=[keys | {"writable": '"aw"' in text}])


def _parts_of(command: Command, generated_in: str) -> Parts:
    parts = Parts()
    for source in command.sources:
        if (language := command.language_of(source)) not in _VARIABLES:
            raise Untranslatable(source)
        if command.is_nvcc != (language == "cuda"):
            raise Untranslatable(source)
        parts.kernels.append(_kernel(command, source, source.startswith(generated_in)))
        parts.variables[_VARIABLES[language]] = command.compiler
    return parts


def defer(command: Command, generated_in: str = "/", touch: bool = False) -> None:
    """Notes an object without compiling it, for the link that follows."""
    is_assembly = [command.language_of(source) for source in command.sources] == ["assembly"]
    parts = _constants(command) if is_assembly else _parts_of(command, generated_in)
    if touch:
        Path(command.output).touch()
    _remember(command, parts)


def write_objects(argv: list[str]) -> None:
    """Compiles the noted objects of a link that PyTorch is to run itself."""
    for path in map(os.path.abspath, argv):
        if (parts := _recall(path)) and parts.kernels:
            run(_objects[path][1])


def start(command: Command, parts: Parts, link: list[str]) -> Future:
    variables = (
        parts.variables
        if command.is_nvcc or "HIPCXX" in parts.variables
        else parts.variables | {"CXX": command.compiler}
    )
    variables = variables | (instances_setting() if command.is_users else {})
    options: dict[str, Any] = {
        "constants": parts.constants or None,
        "link": link if command.kind != "object" else None,
        # Alone, each source of an extension can use the prefix that all extensions share.
        "batch": "off" if command.is_users else None,
    }
    # A folder with no headers, so that none is found by accident.
    spec = Spec(parts.kernels, directory=os.path.dirname(__file__), kind=command.kind, **options)
    return submit_with([spec], variables)[0]


def run(command: Command, generated_in: str = "/", shows_warnings: bool = True) -> None:
    """Leaves a copy at the command's output, which PyTorch may go on to change."""
    parts = _parts_of(command, generated_in)
    link = command.link_flags()
    for path in command.inputs:
        if known := _recall(path):
            parts.kernels += known.kernels
            parts.constants += known.constants
            parts.variables |= known.variables
            link.remove(path)
    if not parts.kernels:
        raise Untranslatable(command.output)
    future = start(command, parts, link)
    future._warned = not shows_warnings
    built = future.path()
    os.makedirs(os.path.dirname(command.output), exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(command.output)) as folder:
        copy = shutil.copyfile(built, os.path.join(folder, "output"))
        os.chmod(copy, 0o644 if command.kind == "object" else 0o755)
        os.replace(copy, command.output)
    if command.kind == "object":
        _remember(command, parts)
