"""Links a part of a real library into a program that checks the values that it computes."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from builders import compiler_name, timed
from source_packages import digest
from source_tree import Tree, plain_environment

_SOURCES = Path(__file__).parent / "sources"


@dataclass(frozen=True)
class Built:
    archive: Path
    """What a tool has built."""
    others: list[Path]
    """The objects outside the selection that the check needs."""
    source: Path
    kept: Path
    scratch: Path


def other_objects(tree: Tree, pattern: str, kept: Path) -> list[Path]:
    """Builds them plainly on the first run, untimed, and keeps them."""
    wanted = {
        name: kept / Path(name).name
        for name in tree.compiles
        if re.search(pattern, name) and name not in tree.objects
    }
    kept.mkdir(parents=True, exist_ok=True)
    if missing := [name for name, path in wanted.items() if not path.exists()]:
        tree.reset()
        timed(tree.ninja(missing), plain_environment())
        for name in missing:
            shutil.move(tree.build / name, wanted[name])
    return list(wanted.values())


def archive(objects: list[Path], path: Path) -> Path:
    path.unlink(missing_ok=True)
    timed(["ar", "qcs", str(path), *map(str, objects)], plain_environment())
    return path


def exported(path: Path) -> set[str]:
    listing = ["nm", "--defined-only", "--extern-only", "--format=just-symbols", str(path)]
    return set(timed(listing, plain_environment())[1].split())


def run_program(name: str, include_dirs: list[str], built: Built) -> str:
    """The program is in `sources`. It fails on a wrong value, or prints what it has checked."""
    compiler, environment = compiler_name("cpp"), plain_environment()
    main = built.kept / f"main-{digest(_SOURCES / name)[:12]}.o"
    if not main.exists():
        includes = [f"-I{built.source / folder}" for folder in include_dirs]
        arguments = ["-std=c++17", *includes, "-c", str(_SOURCES / name), "-o", str(main)]
        timed([compiler, *arguments], environment)
    program = str(built.scratch / "values")
    # A selection refers to much that was not built, and that the program never reaches.
    partly = ["-static", "-Wl,--unresolved-symbols=ignore-all"]
    inputs = map(str, [main, *built.others, built.archive])
    timed([compiler, *partly, *inputs, "-o", program], environment)
    return timed([program], environment)[1].strip()
