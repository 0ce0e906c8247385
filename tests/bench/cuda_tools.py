"""The programs that the CUDA workloads need besides nvcc, in pinned versions where possible.

A distribution's sccache can be too old to cache nvcc's steps apart, which would flatter kninja, and
not every toolkit has cuobjdump. So they come from conda-forge if micromamba is installed, and from
PATH otherwise. The results name the versions.
"""

import functools
import os
import shutil
import sys
from pathlib import Path

from builders import timed
from source_packages import KEPT

_PACKAGES = ("ccache=4.14", "sccache=0.11.0", "cuda-cuobjdump=13.0.85")


@functools.cache
def _installed() -> Path:
    prefix = KEPT / "cuda-tools"
    stamp, wanted = prefix / "installed", " ".join(_PACKAGES)
    if shutil.which("micromamba") and not (stamp.exists() and stamp.read_text() == wanted):
        print(f"  installing {wanted} in {prefix}", file=sys.stderr)
        create = ["micromamba", "create", "-y", "-p", str(prefix), "-c", "conda-forge"]
        timed([*create, *_PACKAGES], dict(os.environ))
        stamp.write_text(wanted)
    return prefix / "bin"


def program(name: str) -> str:
    """Its path, or else its bare name."""
    return shutil.which(name, path=_installed()) or name


def version(name: str) -> str:
    first_line = timed([program(name), "--version"], dict(os.environ))[1].splitlines()[0]
    return f"{name} {first_line.split()[-1]}"
