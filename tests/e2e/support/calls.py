"""Makes one compiler call plainly and through kninja-cc, and compares all that each gives."""

import json
import sys
from dataclasses import dataclass

from harness import PREFIX

KNINJA_CC = PREFIX / "bin/kninja-cc"


@dataclass
class Given:
    status: int
    out: str
    err: str
    files: dict


def _stamps(project):
    files = (path for path in project.root.rglob("*") if path.is_file())
    return {path: (path.stat().st_ino, path.stat().st_ctime_ns) for path in files}


def given_by(project, *argv, keep=True, **options):
    before = _stamps(project)
    run = project.run(*argv, status=None, **options)
    written = [path for path, stamp in _stamps(project).items() if before.get(path) != stamp]
    files = {str(path.relative_to(project.root)): path.read_bytes() for path in written}
    for path in [] if keep else written:
        path.unlink()
    return Given(run.returncode, run.stdout, run.stderr, files)


def _counts(project):
    calls = json.loads(project.kninja("cache", "stats", "--json").stdout)["calls"]
    return {
        **{name: calls["compiles"][name] for name in ("cached", "compiled")},
        "failed": calls["failed"],
        "prefix": calls["prefixes"]["used"],
        **calls["reasons"]["other_calls"],
        **calls["reasons"]["passed"],
        **{f"not stored: {why}": count for why, count in calls["reasons"]["not_stored"].items()},
    }


def through(project, *argv, launcher=(KNINJA_CC,), **options):
    """Returns what the call gave, and its outcome: such as "cached" or "compiled, prefix"."""
    before = _counts(project)
    given = given_by(project, *launcher, *argv, **options)
    changed = [name for name, count in _counts(project).items() if count != before.get(name, 0)]
    return given, ", ".join(changed)


def call(project, *argv, varying=(), launcher=(KNINJA_CC,), **options):
    """Checks the call against the plain one, and returns its outcome.

    Files whose names end as one of `varying` need only be there.
    """
    plain = given_by(project, *argv, keep=False, **options)
    ours, outcome = through(project, *argv, launcher=launcher, **options)
    assert (ours.status, ours.out, ours.err) == (plain.status, plain.out, plain.err)
    assert sorted(ours.files) == sorted(plain.files)
    for name, content in plain.files.items():
        if name.endswith(".d") and "prefix" in outcome:
            # gcc names a header twice if it is reached in two ways, but not within a prefix.
            assert set(ours.files[name].split()) == set(content.split())
        elif not name.endswith(tuple(varying)):
            assert ours.files[name] == content, f"{name} differs; the call was {outcome}"
    return outcome


def value(project, *objects, symbol="k", linker="g++"):
    """Links the objects, and calls a function that returns an int."""
    library = project.base / "linked.so"
    project.run(linker, "-shared", *objects, "-o", library)
    code = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1])[sys.argv[2]]())"
    return int(project.run(sys.executable, "-Sc", code, library, symbol).stdout)
