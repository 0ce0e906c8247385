"""Runs a batch of Python generators: python worker.py JOB.json.

The compiler is imported once. Each source is then run in a fork of that process, so that nothing
which one does can reach another, and its variants in forks of that, so that a crash costs only one.

A kernel's folder gets its outputs, `log`, `status` (as os.wait() gives it) and `inputs.json`.
"""

import gc
import importlib.util
import json
import linecache
import os
import shutil
import signal
import sys
import traceback
import types
from collections.abc import Callable
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import Any

from observer import Observer

Kernel = dict[str, Any]


def logged(action: Callable[[], None], log: Path) -> int:
    """Sends all output to `log`, a library's too. Returns a status, as os.wait() would."""
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    try:
        action()
    except BaseException as error:
        print_error(error)
        return 1 << 8
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def in_child(action: Callable[[], int]) -> int:
    if child := os.fork():
        return os.waitpid(child, 0)[1]
    status = 1 << 8
    try:
        status = action()
    finally:
        os._exit(status >> 8)


def print_error(error: BaseException) -> None:
    """Shows the frames of the user's code, and the messages of all causes."""
    report: traceback.TracebackException | None = traceback.TracebackException.from_exception(error)
    while report is not None:
        frames = [frame for frame in report.stack if not os.path.isabs(frame.filename)]
        sys.stderr.writelines(traceback.format_list(frames) + list(report.format_exception_only()))
        report = report.__cause__


def run_source(kernel: Kernel, file: Path) -> types.ModuleType:
    """Runs the text that is in the kernel's key, whatever its file holds by now."""
    name = kernel["source"]
    text = importlib.util.decode_source(file.read_bytes())
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    module = types.ModuleType("kninja_source")
    module.__file__ = name
    sys.modules[module.__name__] = module
    # Its folder stands for its package, so that relative imports work.
    package = sys.modules["kninja_package"] = types.ModuleType("kninja_package")
    package.__path__ = [os.path.abspath(kernel["search"][0])]
    module.__package__ = package.__name__
    sys.path[:0] = [os.path.abspath(folder) for folder in kernel["search"]]
    exec(compile(text, name, "exec", dont_inherit=True), vars(module))
    return module


class Worker:
    def __init__(self, job_file: Path) -> None:
        self.here = job_file.parent
        self.job = json.loads(job_file.read_text())
        self.observer = Observer(str(self.here), self.job["package"])
        gc.disable()  # All that an import makes is kept.
        self.backend = importlib.import_module(self.job["backend"])
        sys.path.remove(str(Path(__file__).parent.resolve()))
        self.backend.prepare(self.job["targets"])
        gc.freeze()
        gc.enable()
        sys.stdout.flush()

    def file(self, kernel: Kernel, name: str) -> Path:
        return self.here / str(kernel["folder"]) / name

    def generate(self, module: types.ModuleType, kernel: Kernel) -> None:
        signal.setitimer(signal.ITIMER_REAL, self.job["time_limit"])
        self.backend.generate(module, kernel, self.job["targets"], self.file(kernel, ""))
        self.file(kernel, "inputs.json").write_text(self.observer.report())

    def generate_some(self, module: types.ModuleType, kernels: list[Kernel]) -> int:
        for kernel in kernels if self.backend.IS_REENTRANT else kernels[:1]:
            status = logged(partial(self.generate, module, kernel), self.file(kernel, "log"))
            self.file(kernel, "status").write_text(str(status))
            if status != 0:
                break  # The compiler may be left in any state.
        return 0

    def unfinished(self, kernels: list[Kernel]) -> list[Kernel]:
        return list(dropwhile(lambda kernel: self.file(kernel, "status").exists(), kernels))

    def run_variants(self, kernels: list[Kernel]) -> None:
        signal.setitimer(signal.ITIMER_REAL, self.job["time_limit"])
        module = run_source(kernels[0], self.here / kernels[0]["text"])
        signal.setitimer(signal.ITIMER_REAL, 0)
        sys.stdout.flush()
        self.share_log(kernels)
        while kernels:
            status = in_child(partial(self.generate_some, module, kernels))
            left = self.unfinished(kernels)
            if left and (status != 0 or left == kernels):
                self.file(left.pop(0), "status").write_text(str(status or 1 << 8))
            kernels = left

    def share_log(self, kernels: list[Kernel]) -> None:
        """What a source prints as it is run belongs to each of its variants."""
        for kernel in kernels:
            shutil.copyfile(self.file(kernels[0], "source.log"), self.file(kernel, "log"))

    def run(self) -> None:
        for kernels in self.job["sources"]:
            for kernel in kernels:
                shutil.rmtree(self.file(kernel, ""), ignore_errors=True)
                self.file(kernel, "").mkdir()
            log = self.file(kernels[0], "source.log")
            if status := in_child(partial(logged, partial(self.run_variants, kernels), log)):
                self.share_log(kernels)
                for kernel in kernels:
                    self.file(kernel, "status").write_text(str(status))


if __name__ == "__main__":
    Worker(Path(sys.argv[1]).absolute()).run()
    os._exit(0)  # Taking a compiler's modules apart is slow, and of no use.
