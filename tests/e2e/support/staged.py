"""Makes an nvcc call plainly and in steps, and checks that both give the same."""

import json
import shutil

from calls import given_by
from harness import KNINJA


def in_steps(project, *argv, **options):
    """Returns what the call gave, and the report's `stages`."""
    report = project.base / "report.json"
    given = given_by(project, KNINJA, "wrap", "--report", report, "--", *argv, **options)
    lines = given.err.splitlines(keepends=True)
    summary = next((i for i, line in enumerate(lines) if line.startswith("kninja:")), len(lines))
    given.err = "".join(lines[:summary])
    return given, json.loads(report.read_text())["stages"]


def checked(project, nvcc, *words, exact=True, **options):
    """Returns how often cicc and ptxas ran.

    The plain call keeps its files, which takes its process id out of the object.
    """
    kept = project.base / "kept"
    kept.mkdir()
    plain = given_by(project, nvcc, *words, "--keep", "--keep-dir", kept, keep=False, **options)
    shutil.rmtree(kept)
    ours, stages = in_steps(project, nvcc, *words, **options)
    assert (ours.status, ours.out, ours.err) == (plain.status, plain.out, plain.err)
    assert sorted(ours.files) == sorted(plain.files)
    for name, content in plain.files.items():
        assert ours.files[name] == content or not exact, f"{name} differs"
    return tuple(stages.get(name, {}).get("run", 0) for name in ("cicc", "ptxas"))
