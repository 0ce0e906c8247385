"""cpp_extension's builds. Each comes here as a Ninja file that PyTorch has just written."""

import contextlib
import functools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from kninja._core import BuildError, needs_own_folder
from kninja._paths import to_core
from kninja._program import PROGRAM, defaults
from kninja.torch import _builder
from kninja.torch._command import Command, Untranslatable, parse_command


@functools.cache
def _is_gcc(compiler: str) -> bool:
    try:
        said = subprocess.run(
            [compiler, "-v"], env=os.environ | {"LC_ALL": "C"}, capture_output=True
        )
    except OSError as error:
        raise Untranslatable(compiler) from error
    return b"gcc version" in said.stderr


def _commands(folder: str) -> list[str]:
    ninja = defaults().get("KNINJA_NINJA", "ninja")
    listed = subprocess.run([ninja, "-t", "commands"], cwd=folder, capture_output=True)
    return [os.fsdecode(line) for line in listed.stdout.splitlines()]


def _parse(line: str, folder: str) -> Command:
    unquoted = re.sub(r"""("[^"]*")|'[^']*'""", r"\1", line)
    if syntax := re.search(r"[$`*?~;&|<>(\[{]", unquoted):
        raise Untranslatable(f"the shell's '{syntax[0]}'")
    try:
        command = parse_command(shlex.split(line), folder)
    except ValueError as error:
        raise Untranslatable("an open quotation mark") from error
    command.is_users = True
    # kninja runs the tools in another folder, so that all extensions can share their prefixes.
    if command.kind == "object":
        found = needs_own_folder([*map(to_core, command.flags)], command.is_nvcc)
    else:
        # Of the words that the linker gets, any but an option or a full path may name a file.
        words = " ".join(f for f in command.flags if not f.startswith(("-f", "/")))
        found = "".join(re.findall(r"\S*(?:[,=]|-Xlinker )[^-/]\S*", words)[:1])
    if found:
        raise Untranslatable(found)
    return command


def _build_library(folder: str, verbose: bool) -> None:
    if not (lines := _commands(folder)):
        raise Untranslatable("its Ninja file")
    *compiles, link = (_parse(line, folder) for line in lines)
    if link.kind == "object" or any(command.kind != "object" for command in compiles):
        raise Untranslatable("its order of steps")
    # These flags are the user's, so none may be dropped.
    if dropped := [flag for flag in link.flags if flag not in link.link_flags()]:
        raise Untranslatable(dropped[0])
    # Symbols bind as in PyTorch's own build: an extension shares the variables of inline
    # functions, and the CUDA runtime, with PyTorch's libraries.
    link.flags.insert(0, "-Wl,-Bno-symbolic")
    if link.kind == "shared":
        link.flags.insert(0, f"-Wl,-soname,{os.path.basename(link.output)}")
    # A source that PyTorch wrote goes in as text, unless it could include a file beside it.
    own = {"main.cpp", "cuda.cu", "hip.hip", "build.ninja", "lock", ".ninja_log", ".ninja_deps"}
    is_bare = all(name in own or name.endswith((".o", ".so")) for name in os.listdir(folder))
    for name in ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"):
        # An empty entry, which a stray colon makes, stands for the build folder itself.
        entries = os.environ.get(name, "/").split(":")
        if any(not entry.startswith("/") and (entry or not is_bare) for entry in entries):
            raise Untranslatable(f"the relative folder in {name}")
    generated_in = folder if is_bare else "//"
    for command in compiles:
        if command.is_nvcc:
            command.flags[:0] = ["-cudart", "none", "-Xcompiler", "-fgnu-unique"]
        else:
            command.flags[:0] = ["-O0", *["-fgnu-unique"] * _is_gcc(command.compiler)]
        _builder.defer(command, generated_in)
    if verbose:
        print(*lines, sep="\n", flush=True)
    _builder.run(link, generated_in, shows_warnings=verbose)
    # By its log, Ninja would take this library for the one that it last linked here.
    with contextlib.suppress(FileNotFoundError):
        Path(folder, ".ninja_log").unlink()


def _run_wrapped(folder: str, verbose: bool, error_prefix: str) -> None:
    """PyTorch's own commands, with the cache in front of their compilers."""
    jobs = os.environ.get("MAX_JOBS", "")
    command = [PROGRAM, "wrap", "--", "ninja", "-v", *(["-j", jobs] if jobs.isdigit() else [])]
    settings = {"KNINJA_BASE_DIR": os.getcwd(), **_builder.instances_setting()}
    sys.stdout.flush()
    sys.stderr.flush()
    try:
        subprocess.run(
            command,
            cwd=folder,
            env=settings | dict(os.environ),
            stdout=None if verbose else subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        said = f": {error.output.decode(errors='replace')}" if error.output else ""
        raise RuntimeError(error_prefix + said) from error


def run_ninja_build(build_directory: str, verbose: bool, error_prefix: str) -> None:
    folder = os.path.abspath(build_directory) + "/"
    # setuptools asks for objects alone, and links them itself.
    if "rule link" in Path(folder, "build.ninja").read_text(errors="replace").splitlines():
        try:
            return _build_library(folder, verbose)
        except (Untranslatable, BuildError) as error:
            # If the fault is the extension's own, it is then reported in PyTorch's usual way.
            reason = str(error).partition("\n")[0]
            why = reason if isinstance(error, BuildError) else f"kninja cannot take {reason}"
            print(f"kninja: PyTorch builds this extension itself: {why}", file=sys.stderr)
    _run_wrapped(folder, verbose, error_prefix)
