"""What a Ray worker runs for one step: the client's own programs, on the files that were sent.

This module travels with the task, so a worker needs nothing but Ray. Every file lies under one new
folder at the path that it has on the client, and that folder's name is taken out of the results.
"""

import contextlib
import ctypes
import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import ray

SIGN_OF_LIFE_SECONDS = 3
# Some compilers do not notice a failed write, so no step counts that ran on a nearly full disk.
LEAST_FREE_BYTES = 128 << 20
DAY = 24 * 3600


def end_with_parent() -> None:
    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)


def stamp_of(path: str | Path) -> str:
    found = os.stat(path)
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def sweep(folder: Path, days: int) -> None:
    for entry in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if entry.stat().st_mtime < time.time() - days * DAY:
                shutil.rmtree(entry)


def install(tools: Path, digest: str, content: Any) -> tuple[Path, int]:
    """The file with this digest, and how many bytes had to be fetched for it."""
    folder = tools / digest
    folder.mkdir(exist_ok=True)
    folder.touch()
    path, checked = folder / "file", folder / "checked"
    with open(folder / "lock", "w") as lock:
        os.lockf(lock.fileno(), os.F_LOCK, 0)
        with contextlib.suppress(FileNotFoundError):
            if checked.read_text() == stamp_of(path):
                return path, 0
        data = ray.get(content)
        # A step may still be running the old one.
        path.unlink(missing_ok=True)
        path.write_bytes(data)
        path.chmod(0o500)
        if hashlib.sha256(path.read_bytes()).hexdigest() != digest:
            raise OSError(f"{path} was damaged on its way")
        checked.write_text(stamp_of(path))
    return path, len(data)


class Run:
    def __init__(self, step: dict[str, Any], root: str) -> None:
        self.step = step
        self.root = root
        self.fetched = 0
        self.peak_memory = 0
        self.seconds = 0.0

    def place(self, path: str) -> Path:
        here = Path(self.root + path)
        here.parent.mkdir(parents=True, exist_ok=True)
        return here

    def lay_out(self, tools: Path, inputs: list[bytes]) -> None:
        for path, (digest, content) in self.step["tools"].items():
            file, fetched = install(tools, digest, content)
            self.place(path).symlink_to(file)
            self.fetched += fetched
        for path in self.step["files"]:
            self.place(path)
        for path, packed in zip(self.step["reads"], inputs, strict=True):
            self.place(path).write_bytes(zlib.decompress(packed))
        self.place(self.step["directory"]).mkdir(exist_ok=True)

    def check_room(self) -> None:
        if shutil.disk_usage(self.root).free < LEAST_FREE_BYTES:
            raise OSError(f"the disk of {Path(self.root).parents[1]} is full")

    def with_place(self, word: str) -> str:
        for path in self.step["files"]:
            if word == path or word.endswith(f"={path}"):
                return f"{word.removesuffix(path)}{self.root}{path}"
        return word

    def command(self, number: int, argv: list[str]) -> Iterator[None]:
        """The client's loader runs it, with the client's libraries."""
        root, loader = self.root, f"{self.root}/.libraries/{number}"
        environment = self.step["environment"] | {"TMPDIR": root, "LC_ALL": "C"}
        environment.setdefault("PWD", root + self.step["directory"])
        words = [self.with_place(word) for word in argv[1:]]
        start = [f"{loader}/.loader", "--inhibit-cache", "--library-path", loader]
        # The loader would try a folder that a file names before these. "" is the program itself.
        start += ["--inhibit-rpath", ":".join(["", *map(str, Path(loader).iterdir())])]
        with open(f"{root}/.out", "ab") as out, open(f"{root}/.err", "ab") as err:
            child = subprocess.Popen(
                [*start, root + argv[0], *words],
                cwd=root + self.step["directory"],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                preexec_fn=end_with_parent,
            )
        begin = time.monotonic()
        try:
            while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
                self.check_room()
                time.sleep(min(0.01 + (time.monotonic() - begin) / 100, 0.2))
                yield
            child.returncode = os.waitstatus_to_exitcode(ended[1])
        finally:
            child.kill()
            child.wait()
        self.check_room()
        # Only a write shows that a quota is used up.
        Path(root, ".room").write_bytes(os.urandom(1 << 18))
        self.peak_memory = max(self.peak_memory, ended[2].ru_maxrss * 1024)
        self.seconds += ended[2].ru_utime + ended[2].ru_stime
        if child.returncode != 0:
            raise subprocess.CalledProcessError(child.returncode, os.path.basename(argv[0]))

    def collect(self, path: str, is_text: bool) -> bytes:
        data = self.place(path).read_bytes()
        if is_text:
            data = data.replace(self.root.encode(), b"")
        if os.path.basename(self.root).encode() in data:
            raise subprocess.SubprocessError("its result holds a path of the worker's")
        return zlib.compress(data, 1)


def run_step(step: dict[str, Any], inputs: list[bytes]) -> Iterator[Any]:
    """Yields its node's id every few seconds, and at last the result."""
    node = ray.get_runtime_context().get_node_id()
    yield node
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kninja-worker")
    for name, days in (("tools", 14), ("steps", 1)):
        (home / name).mkdir(parents=True, exist_ok=True)
        sweep(home / name, days)
    with tempfile.TemporaryDirectory(prefix="kninja-step-", dir=home.resolve() / "steps") as root:
        run = Run(step, root)
        run.check_room()
        with ThreadPoolExecutor(1) as pool:
            laying_out = pool.submit(run.lay_out, home / "tools", inputs)
            while not laying_out.done():
                if not wait([laying_out], SIGN_OF_LIFE_SECONDS).done:
                    yield node
            laying_out.result()
        last_sign = time.monotonic()
        try:
            for number, argv in enumerate(step["commands"]):
                for _ in run.command(number, argv):
                    if time.monotonic() > last_sign + SIGN_OF_LIFE_SECONDS:
                        last_sign = time.monotonic()
                        yield node
            files = [run.collect(path, step["writes_text"]) for path in step["writes"]]
            files += [run.collect(path, True) for path in ("/.out", "/.err")]
        except subprocess.SubprocessError as error:
            yield {"failed": str(error)}
            return
    yield {
        "files": files,
        "peak_memory": run.peak_memory,
        "worker_seconds": run.seconds,
        "tool_bytes": run.fetched,
    }
