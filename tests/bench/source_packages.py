"""Fetches pinned archives and wheels with pip or apt, and keeps them unpacked between runs."""

import hashlib
import os
import shutil
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from builders import BenchError, timed

KEPT = Path(
    os.environ.get("KNINJA_BENCH_LIBRARIES") or Path(__file__).parents[2] / "build/bench-libraries"
).resolve()
"""It records no path of its own, so it may be moved."""

_DEBIAN_KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"


@dataclass(frozen=True)
class SourcePackage:
    name: str
    version: str
    sha256: str
    """Of the authors' own archive. Debian's patches are not applied."""
    debian_release: str | None = None
    """None for a Python package."""
    folder: str = "."
    """Where the library lies in the archive."""
    wheel: bool = False
    """The archive is a Python package's wheel, not its source distribution."""
    needs_torch: bool = False
    """pip runs its setup.py even to fetch it, and that imports PyTorch."""

    @property
    def home(self) -> Path:
        return KEPT / f"{self.name}-{self.sha256[:12]}"

    def unpacked(self) -> Path:
        source = self.home / "source"
        if source.is_dir():
            return source
        print(f"  fetching {self.name} {self.version} into {self.home}", file=sys.stderr)
        self.home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.home) as name:
            scratch = Path(name)
            if self.debian_release:
                _apt_source(f"{self.name}={self.version}", self.debian_release, scratch)
            else:
                _pip_download(self, scratch)
            fetched = scratch.glob("*.whl" if self.wheel else "*.tar.*")
            archives = [path for path in fetched if digest(path) == self.sha256]
            if not archives:
                raise BenchError(f"{self.name} {self.version} does not have the pinned digest")
            (scratch / "all").mkdir()
            if self.wheel:
                with zipfile.ZipFile(archives[0]) as wheel:
                    wheel.extractall(scratch / "all")
            else:
                unpack = ["tar", "--exclude=.git", "--no-same-owner", "-xf"]
                timed([*unpack, str(archives[0])], dict(os.environ), scratch / "all")
            shutil.move(scratch / "all" / self.folder, source)
        return source


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _pip_download(package: SourcePackage, folder: Path) -> None:
    python = os.environ["TORCH_PYTHON"] if package.needs_torch else sys.executable
    pip = [python, "-m", "pip", "download", "--no-deps", f"{package.name}=={package.version}"]
    pip += ["--only-binary" if package.wheel else "--no-binary", package.name]
    timed(pip + ["--no-build-isolation"] * package.needs_torch, dict(os.environ), folder)


def _apt_source(package: str, release: str, folder: Path) -> None:
    """Asks this system's Debian mirror, with lists of its own that leave the system's alone."""
    environment = dict(os.environ)
    ask = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = timed(ask, environment)[1].split() if shutil.which("apt-get") else []
    if not mirrors:
        raise BenchError(f"{package} needs apt with a Debian mirror; try `apt-get update`")
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "sources.list").write_text(
        f"deb-src [signed-by={_DEBIAN_KEYS}] {mirrors[0]} {release} main\n"
    )
    places = {
        "Etc::SourceList": folder / "sources.list",
        "Etc::SourceParts": folder / "lists/partial",
        "State::Lists": folder / "lists",
        "Cache": folder,
    }
    apt = ["apt-get", *(f"-oDir::{name}={path}" for name, path in places.items())]
    timed([*apt, "update"], environment)
    timed([*apt, "source", "--download-only", "--tar-only", package], environment, folder)
