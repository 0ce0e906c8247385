"""Notes what a generator's result depends on: the files it reads and the modules it looks for."""

import json
import os
import site
import sys
import sysconfig
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader, all_suffixes
from types import CodeType, FrameType
from typing import Any

UNTRACKED = (
    "os.listdir",
    "os.scandir",
    "glob.glob",
    "subprocess.Popen",
    "os.system",
    "socket.connect",
)


class Observer:
    def __init__(self, scratch: str, package: str) -> None:
        self.ignored = ("/proc/", "/sys/", scratch + "/", os.environ.get("TMPDIR", scratch) + "/")
        self.package = package + "/"
        self.standard = sysconfig.get_path("stdlib") + "/"
        folders = [*site.getsitepackages(), site.getusersitepackages()]
        self.packages = (self.package, *(folder + "/" for folder in folders))
        self.root = os.getcwd() + "/"
        self.paths: set[str] = set()
        self.found: set[str] = set()
        self.written: set[str] = set()
        self.searches: set[tuple[str, tuple[str, ...]]] = set()
        self.modules: set[str] = set()
        self.refusal = ""
        self.get_installed_code = SourceFileLoader.get_code
        SourceFileLoader.get_code = lambda loader, name: self.get_code(loader, name)  # type: ignore[method-assign,assignment,arg-type]
        sys.meta_path.insert(0, self)
        sys.addaudithook(self.on_event)

    def is_installed(self, path: str) -> bool:
        return path.startswith((self.standard, *self.packages))

    def get_code(self, loader: SourceFileLoader, name: str) -> CodeType | None:
        """Passes over users' .pyc files, which Python trusts on the source's size and mtime."""
        if self.is_installed(loader.path):
            return self.get_installed_code(loader, name)
        # The file's name goes into line tables, and should not say where the project is.
        shown = loader.path.removeprefix(self.root)
        return compile(loader.get_data(loader.path), shown, "exec", dont_inherit=True)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        self.searches.add((name, tuple(map(os.path.abspath, sys.path if path is None else path))))

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & os.O_ACCMODE == os.O_RDONLY:
                self.add(arguments[0])
            elif isinstance(arguments[0], (str, bytes, os.PathLike)):
                self.written.add(os.path.abspath(os.fsdecode(arguments[0])))
        elif event == "import":
            self.add(arguments[1])  # Only an extension module has its file here.
        elif event in ("ctypes.dlopen", "subprocess.Popen"):
            self.add(arguments[0] if "/" in str(arguments[0]) else None)
        if event in UNTRACKED and (caller := self.users_caller(sys._getframe(1))):
            self.refusal = f"{caller} uses {event}, whose result cannot be tracked"

    def users_caller(self, frame: FrameType | None) -> str:
        while frame is not None:
            path = frame.f_code.co_filename
            if path.startswith(("<frozen importlib", *self.packages, *self.ignored)):
                break
            if not path.startswith(("<", self.standard)):
                return path
            frame = frame.f_back
        return ""

    def add(self, path: object) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            full = os.path.join(os.getcwd(), os.fsdecode(path))
            self.paths.add(full)
            if os.path.isfile(full) and os.path.abspath(full) not in self.written:
                self.found.add(full)

    def add_search(self, name: str, folders: tuple[str, ...]) -> None:
        """Adds each file that would have been found before the one that was."""
        found = getattr(sys.modules.get(name), "__file__", None) or ""
        stem = name.rpartition(".")[2]
        if found.startswith((self.package, self.standard)) and stem != name:
            return
        for folder in folders if name not in sys.builtin_module_names else ():
            start = os.path.join(folder, stem)
            files = [
                start + part + suffix for part in ("/__init__", "") for suffix in all_suffixes()
            ]
            self.paths.update(files)
            if found in files:
                break

    def take(self, paths: set[str]) -> list[str]:
        """Empties the set, and returns those of its paths that are inputs."""
        inputs = [
            path.removeprefix(self.root)
            for path in sorted(paths)
            if not path.startswith(self.ignored) and "/__pycache__/" not in path
        ]
        paths.clear()
        return inputs

    def report(self) -> str:
        """What has been noted since the last report of this process."""
        while self.searches:
            self.add_search(*self.searches.pop())
        for name in sys.modules.keys() - self.modules:
            self.modules.add(name)
            if (spec := getattr(sys.modules[name], "__spec__", None)) and spec.has_location:
                self.add(spec.origin)
        return json.dumps(
            {
                "paths": self.take(self.paths),
                "found": self.take(self.found),
                "refusal": self.refusal,
            }
        )
