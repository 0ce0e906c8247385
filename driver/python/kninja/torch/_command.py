"""Reads a compiler's command line, as PyTorch writes them."""

import os
import re
from dataclasses import dataclass, field

from kninja import _core
from kninja._paths import to_bytes

_JOINED = ("-D", "-U", "-I", "-L", "-l")
_DEPENDENCIES = ("-MD", "-MMD", "--generate-dependencies-with-compile")
_LANGUAGES = {
    ".c": "c",
    ".cc": "cpp",
    ".cpp": "cpp",
    ".cxx": "cpp",
    ".cu": "cuda",
    ".hip": "hip",
    ".S": "assembly",
}


class Untranslatable(Exception):
    """The command is one for PyTorch to run itself."""


@dataclass
class Command:
    compiler: str
    output: str = ""
    kind: str = "executable"
    language: str = ""
    """What -x says, if anything."""
    sources: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    """Objects and libraries. They are among the flags too, where their order counts."""
    flags: list[str] = field(default_factory=list)
    is_users: bool = False
    """It builds an extension, and not code that PyTorch generated."""

    @property
    def is_nvcc(self) -> bool:
        return "nvcc" in os.path.basename(self.compiler)

    def language_of(self, source: str) -> str:
        language = self.language or _LANGUAGES[os.path.splitext(source)[1]]
        if "hipcc" in os.path.basename(self.compiler):
            return "hip"
        # A C++ driver takes a .c file for C++.
        return "cpp" if language == "c" else language

    def link_flags(self) -> list[str]:
        """Without those that only a compile needs, or only a GPU compiler understands."""
        chosen = []
        for before, flag in zip(["", *self.flags], self.flags, strict=False):
            if flag in self.inputs or "-Xlinker" in (before, flag) or "-z" in (before, flag):
                chosen.append(flag)
            elif flag.startswith("-Xlinker="):
                chosen.append("-Wl," + flag.removeprefix("-Xlinker="))
            elif not before.startswith("-X") and re.match(
                "-l(?!ineinfo)|-L|-Wl,|-fopenmp|-pthread|-fuse-ld|-flto|-fsanitize|-static|-stdlib|-rdynamic|-nostd|-nodefault",
                flag,
            ):
                chosen.append(flag)
        return chosen


def parse_command(argv: list[str], directory: str = "") -> Command:
    if os.path.basename(argv[0]) in ("ccache", "sccache"):
        argv = argv[1:]
    command = Command(argv[0])
    words = iter(argv[1:])

    def path(word: str) -> str:
        return os.path.abspath(os.path.join(directory, word))

    for word in words:
        if word == "-o":
            command.output = path(next(words, ""))
        elif word in ("-c", "-shared"):
            command.kind = "object" if word == "-c" or command.kind == "object" else "shared"
        elif word == "-x":
            name = next(words, "")
            command.language = {"c++": "cpp", "cu": "cuda"}.get(name, name)
        elif word in ("-MF", "--dependency-output"):
            next(words, "")
        elif word in _DEPENDENCIES:
            continue
        elif word in ("-E", "-S", "-dlink", "-ptx", "-cubin", "-fatbin") or word.startswith("@"):
            raise Untranslatable(word)
        elif word.startswith(_JOINED):
            value = word[2:] or next(words, "")
            command.flags.append(word[:2] + (path(value) if word[1] in "IL" else value))
        elif _core.takes_value(to_bytes(word), command.is_nvcc):
            value = next(words, "")
            command.flags += [word, path(value) if word in ("-isystem", "-iquote") else value]
        elif word.startswith("-"):
            command.flags.append(word)
        elif os.path.splitext(word)[1] in _LANGUAGES:
            command.sources.append(path(word))
        elif re.search(r"\.(o|a|so[.\d]*)$", word):
            command.inputs.append(path(word))
            command.flags.append(path(word))
        else:
            raise Untranslatable(word)
    if not command.output or command.language not in ("", *_LANGUAGES.values()):
        raise Untranslatable(command.language)
    return command
