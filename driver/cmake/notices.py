"""Copies the licence notices of the libraries that a wheel is built from, out of their packages.

    notices.py FOLDER NAME=FILE...

FILE is any file of the library. Its notices go to FOLDER/NAME.
"""

import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path


def files_below(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def from_python(name: str, file: Path) -> list[Path]:
    for distribution in importlib.metadata.distributions(name=name):
        owned = [Path(str(path.locate())).resolve() for path in distribution.files or []]
        if file in owned:
            return [path for path in owned if path.name.startswith("LICENSE")]
    return []


def from_conda(name: str, file: Path) -> list[Path]:
    prefix = next((folder for folder in file.parents if (folder / "conda-meta").is_dir()), None)
    if prefix is None:
        return []
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_bytes())
        if str(file.relative_to(prefix)) in package["files"]:
            return files_below(Path(package["extracted_package_dir"], "info/licenses"))
    return []


def from_prefix(name: str, file: Path) -> list[Path]:
    """share/licenses/NAME is where most systems keep them."""
    folders = (prefix / "share/licenses" / name for prefix in file.parents)
    return next((files_below(folder) for folder in folders if folder.is_dir()), [])


def from_debian(name: str, file: Path) -> list[Path]:
    if shutil.which("dpkg-query") is None:
        return []
    owner = subprocess.run(["dpkg-query", "-S", file], capture_output=True, text=True).stdout
    notice = Path("/usr/share/doc", owner.partition(":")[0], "copyright")
    if not owner or not notice.is_file():
        return []
    # Debian's notices name the common licences instead of quoting them.
    named = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text("utf-8"))
    return [notice, *filter(Path.is_file, map(Path, named))]


def main(folder: str, *libraries: str) -> None:
    missing = []
    for library in libraries:
        name, _, file = library.partition("=")
        sources = (from_python, from_conda, from_debian, from_prefix)
        notices = next(filter(None, (find(name, Path(file).resolve()) for find in sources)), [])
        if not notices:
            missing.append(f"{name} ({file})")
        for notice in notices:
            Path(folder, name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(notice, Path(folder, name, notice.name))
    if missing:
        sys.exit(f"No licence notice was found for {', '.join(missing)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
