"""Runs each check in a process of its own, since a fault on a GPU spoils the whole process."""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from kninja._program import defaults
from kninja.check_gpu._checks import CHECKS, SKIPPED

_SECONDS_FOR_ALL = 570


def _has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m kninja.check_gpu",
        description="Builds CUDA, Triton and PyTorch code with kninja, runs it on this machine's "
        "NVIDIA GPU, and checks its values. It exits with 1 if a check fails.",
    )
    parser.add_argument("checks", nargs="*", help=f"default: all of {', '.join(CHECKS)}")
    parser.add_argument("--build-only", action="store_true", help="run nothing; needs no GPU")
    parser.add_argument("--arch", help="such as 8.0; default: the GPU's, or 9.0 with --build-only")
    parser.add_argument(
        "--keep", metavar="FOLDER", type=Path, help="leave the files in this folder"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.checks if name not in CHECKS]:
        parser.error(f"there is no check '{unknown[0]}'; there are: {', '.join(CHECKS)}")
    if not (options.arch or options.build_only or _has_gpu()):
        parser.exit(1, "error: there is no NVIDIA GPU here; --build-only checks without one\n")
    if options.keep:
        try:
            options.keep.mkdir(parents=True)
        except OSError as error:
            parser.error(f"--keep needs a folder that it can create: {error}")
    options.arch = options.arch or ("9.0" if options.build_only else "native")
    return options


def _environment(folder: Path) -> dict[str, str]:
    """With an empty cache, and none of the user's settings that change how kninja builds."""
    tools = ("KNINJA_PYTHON", "KNINJA_NINJA", "KNINJA_PASS_ENV")
    kept = {k: v for k, v in os.environ.items() if k in tools or not k.startswith("KNINJA_")}
    # A prefix would go on compiling in the background, after the folder is gone.
    return defaults() | kept | {"KNINJA_CACHE_DIR": str(folder / "cache"), "KNINJA_PRECOMPILE": "0"}


def _run(name: str, options: argparse.Namespace, folder: Path, limit: float) -> tuple[str, str]:
    """Returns the verdict, and what to say of it."""
    folder.mkdir()
    mode = "build" if options.build_only else "run"
    command = [sys.executable, "-m", "kninja.check_gpu._checks", name, folder, options.arch, mode]
    log = folder / "log"
    with log.open("wb") as output:
        try:
            status = subprocess.run(
                list(map(str, command)),
                env=_environment(folder),
                stdout=output,
                stderr=output,
                timeout=limit,
            ).returncode
        except subprocess.TimeoutExpired:
            return "FAILED", "the ten minutes ran out; name this check to run it by itself"
    if status in (0, SKIPPED):
        passed = "built" if options.build_only else "ok"
        return "skipped" if status else passed, (folder / "summary").read_text()
    said = log.read_text("utf-8", "replace").splitlines()[-40:]
    ending = f"it died of signal {-status}" if status < 0 else ""
    return "FAILED", ending + "\n" + textwrap.indent("\n".join(said), "    ")


def main() -> int:
    options = _parse()
    deadline = time.monotonic() + _SECONDS_FOR_ALL
    verdicts = []
    with tempfile.TemporaryDirectory(prefix="kninja-check-", ignore_cleanup_errors=True) as scratch:
        for name in dict.fromkeys(options.checks or CHECKS):
            start = time.monotonic()
            folder = Path(options.keep or scratch, name).absolute()
            verdict, said = _run(name, options, folder, deadline - start)
            print(f"{verdict:8}{name:14}{time.monotonic() - start:4.0f} s  {said}", flush=True)
            verdicts.append(verdict)
    counts = (f"{verdicts.count(one)} {one.lower()}" for one in dict.fromkeys(verdicts))
    print(", ".join(counts) + ". Nothing was run on a GPU." * options.build_only)
    return int("FAILED" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
