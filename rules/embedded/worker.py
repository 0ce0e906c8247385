"""Runs a batch of Python generators: python worker.py JOB.json.

The compiler is imported once. Each source is then run in a fork of that process, and each of its
variants in a fork of that, so that nothing which one does can reach another.

A kernel's folder gets its outputs, `log`, `status` (as os.wait() gives it) and `inputs.json`.
"""

import importlib.util
import json
import linecache
import os
import signal
import sys
import traceback
import types
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from observer import Observer

Kernel = dict[str, Any]


def in_child(action: Callable[[], None], log: Path) -> int:
    child = os.fork()
    if child != 0:
        return os.waitpid(child, 0)[1]
    status = 1
    try:
        descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)
        action()
        status = 0
    except BaseException as error:
        print_error(error)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def print_error(error: BaseException) -> None:
    """Shows the frames of the user's code, and the messages of all causes."""
    report: traceback.TracebackException | None = traceback.TracebackException.from_exception(error)
    while report is not None:
        frames = [frame for frame in report.stack if not os.path.isabs(frame.filename)]
        sys.stderr.writelines(traceback.format_list(frames) + list(report.format_exception_only()))
        report = report.__cause__


def run_source(kernel: Kernel) -> types.ModuleType:
    """Runs the text that is in the kernel's key, whatever its file holds by now."""
    name = kernel["source"]
    text = importlib.util.decode_source(Path(kernel["text"]).read_bytes())
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    module = types.ModuleType("kninja_source")
    module.__file__ = name
    sys.modules[module.__name__] = module
    sys.path[:0] = [os.path.abspath(folder) for folder in kernel["search"]]
    exec(compile(text, name, "exec", dont_inherit=True), vars(module))
    return module


def main() -> None:
    here = Path(sys.argv[1]).absolute().parent
    job = json.loads(Path(sys.argv[1]).read_text())
    observer = Observer(str(here), job["package"])
    backend = importlib.import_module(job["backend"])
    sys.path.remove(str(Path(__file__).parent.resolve()))
    backend.prepare(job["targets"])

    def generate(module: types.ModuleType, kernel: Kernel) -> None:
        signal.setitimer(signal.ITIMER_REAL, job["time_limit"])
        backend.generate(module, kernel, job["targets"], here / kernel["folder"])
        (here / kernel["folder"] / "inputs.json").write_text(observer.report())

    def run_variants(kernels: list[Kernel]) -> None:
        signal.setitimer(signal.ITIMER_REAL, job["time_limit"])
        module = run_source({**kernels[0], "text": here / kernels[0]["text"]})
        signal.setitimer(signal.ITIMER_REAL, 0)
        sys.stdout.flush()
        for kernel in kernels:
            folder = here / kernel["folder"]
            (folder / "log").write_bytes((here / kernels[0]["folder"] / "source.log").read_bytes())
            status = in_child(partial(generate, module, kernel), folder / "log")
            (folder / "status").write_text(str(status))

    sys.stdout.flush()
    for kernels in job["sources"]:
        log = here / kernels[0]["folder"] / "source.log"
        for kernel in kernels:
            (here / kernel["folder"]).mkdir(exist_ok=True)
        if (status := in_child(partial(run_variants, kernels), log)) != 0:
            for kernel in kernels:
                (here / kernel["folder"] / "log").write_bytes(log.read_bytes())
                (here / kernel["folder"] / "status").write_text(str(status))


if __name__ == "__main__":
    main()
    os._exit(0)  # Taking a compiler's modules apart is slow, and of no use.
