"""kninja tune, and the store of timings."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import KNINJA, Project, need, wait_until
from tuning_tools import HARNESS, KERNEL, chosen, tunable, tune, winners

BEST = ["SPEED=1", "SPEED=3"]


def test_each_candidate_is_measured_once(project):
    tunable(project, tune={"flops": "n", "bytes": "8 * n"})
    first = tune(project)
    assert (winners(first), first["compiled"], first["measured"]) == (BEST, 3, 6)
    samples = {t["candidate"]: t["samples"] for t in first["shapes"][0]["timings"]}
    assert samples["SPEED=3"] < 3 <= samples["SPEED=1"]
    project.kninja("cache", "clear")
    again = tune(project, "--report", "report.html")
    assert (again["shapes"], again["compiled"], again["measured"]) == (first["shapes"], 0, 0)
    table = project.kninja("tune").stdout
    assert all(word in table for word in ("scale for n=512", "spread", "GFLOP/s", "GB/s", "winner"))
    page = (project.root / "report.html").read_text()
    assert "<svg" in page and "http" not in page.replace("http://www.w3.org", "")

    tunable(project, speeds=(4, 3, 2, 1))
    assert "no timings for 1 variant" in project.kninja("build").stderr
    assert tune(project).items() >= {"compiled": 1, "measured": 2}.items()
    tunable(project, sizes=(8, 16))
    assert tune(project)["measured"] == 3
    assert tune(project, "--force")["measured"] == 6
    project.kninja("timings", "clear")
    assert tune(project)["measured"] == 6


@pytest.mark.parametrize(
    "change", ["source", "header", "harness", "flags", "compiler", "tag", "precision"]
)
def test_timings_follow_what_they_depend_on(project, change):
    tunable(project, speeds=(1, 2), sizes=[8])
    tune(project)
    if change in ("tag", "precision"):
        tunable(project, speeds=(1, 2), sizes=[8], tune={change: "other"})
    elif change == "flags":
        tunable(project, speeds=(1, 2), sizes=[8], flags=["-O1"])
    elif change == "compiler":
        project.env["CC"] = need("clang")
    else:
        path = project.root / {"source": "scale.c", "header": "factor.h"}.get(change, "harness.c")
        path.write_text(path.read_text() + "extern int unused;\n")
    assert "uses its fallback" in project.kninja("build").stderr
    assert chosen(project, 8) == ["SPEED=2"]
    assert tune(project)["measured"] == 2


def test_failures_are_recorded_and_the_rest_go_on(project):
    variants = {"SPEED": [1], "FAULT": list(range(8))}
    tunable(
        project,
        sizes=[8],
        variants=variants,
        tune={"time_limit": 2},
        dispatch={"fallback": {"FAULT": 0}},
    )
    report = tune(project)
    found = {int(t["candidate"][-1]): t for t in report["shapes"][0]["timings"]}
    statuses = "ok unbuilt crashed hung wrong wrong wrong crashed"
    assert [found[i]["status"] for i in range(8)] == statuses.split()
    for fault, words in {
        1: "refused",
        2: "Abort",
        4: "output 1",
        6: "input 1",
        7: "defined_nowhere",
    }.items():
        assert words in found[fault]["detail"]
    assert tune(project)["measured"] == 0
    project.build()
    assert chosen(project, 8) == ["SPEED=1,FAULT=0"]

    tunable(
        project,
        sizes=[8],
        variants=variants,
        tune={"time_limit": 2},
        dispatch={"fallback": {"FAULT": 4}},
    )
    assert ", and should be" in found[4]["detail"]
    assert "the fallback of scale" in project.kninja("build", status=1).stderr


def test_a_variant_that_is_right_only_once_does_not_win(project):
    tunable(
        project,
        sizes=[8],
        variants={"SPEED": [1, 2], "FAULT": [0, 8]},
        where="(SPEED == 1) == (FAULT == 8)",
    )
    assert winners(tune(project)) == ["SPEED=2,FAULT=0"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("2 * x[i]", "3 * x[i]", "no variant of scale for n=8 is right"),
        ("out[i] = 2 * x[i]", "", "nothing can be checked"),
        ("void kninja_reference", "void other", "does not define kninja_reference"),
        ('"n"', '"size"', "no number called 'size'"),
        ("static int n;", "static int n", "harness.c"),
    ],
)
def test_a_bad_harness_is_named_and_stores_nothing(project, old, new, said):
    tunable(project, sizes=[8])
    project.write("harness.c", HARNESS.replace(old, new))
    assert said in project.kninja("tune", status=1).stderr
    assert json.loads(project.kninja("cache", "stats", "--json").stdout)["tuned"] == 0


def test_descent_tries_few_and_finds_the_best(project):
    tunable(project, speeds=range(1, 13), sizes=[512], tune={"search": "descent"})
    report = tune(project)
    assert winners(report) == ["SPEED=3"]
    assert report["compiled"] == report["measured"] < 12
    assert tune(project)["measured"] == 0
    assert tune(project, "--search", "exhaustive")["measured"] == 12 - report["measured"]


def test_exported_timings_serve_another_machine(project, tmp_path):
    tunable(project, tune={"results": "timings.json"})
    tune(project, "--export", "timings.json")
    text = (project.root / "timings.json").read_text()
    assert str(tmp_path) not in text
    other = Project(tmp_path / "other")
    shutil.copytree(
        project.root, other.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("kninja-out")
    )
    other.write("timings.json", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    other.build()
    assert chosen(other, 8, 512) == BEST
    assert tune(other)["measured"] == 0

    tunable(other)
    assert "uses its fallback" in other.kninja("build").stderr
    assert "fallback" not in other.kninja("build", env={"KNINJA_TIMINGS": "timings.json"}).stderr
    other.kninja("timings", "import", "timings.json")
    other.kninja("timings", "export", "again.json")
    assert (other.root / "again.json").read_text() == text

    other.write("timings.json", text.replace('"version": 1', '"version": 2'))
    assert "timings.json" in other.kninja("timings", "import", "timings.json", status=2).stderr
    other.kninja("tune", "--export", "scale.c", status=2)
    assert "FACTOR" in (other.root / "scale.c").read_text()


def test_inductors_files_go_in_and_out(project):
    config = {
        "XBLOCK": 256,
        "num_warps": 4,
        "configs_hash": "ab",
        "found_by_coordesc": False,
        "triton_cache_hash": None,
    }
    project.write("inductor/q7/cq7abc.best_config", json.dumps(config))
    project.write("inductor/q7/cq7abc.py", "pass")
    assert "1 problem" in project.kninja("timings", "import", "inductor").stdout
    project.kninja("timings", "export", "--inductor", "new")
    assert json.loads((project.root / "new/q7/cq7abc.best_config").read_text()) == config
    project.write("inductor/zz/bad.best_config", "[1")
    assert "bad.best_config" in project.kninja("timings", "import", "inductor", status=2).stderr


def test_tuners_at_once_share_their_measurements(project):
    tunable(project)
    runs = [project.start(KNINJA, "tune", "--json", "-B", f"out{i}") for i in range(3)]
    reports = [json.loads(run.communicate()[0]) for run in runs]
    assert [winners(report) for report in reports] == [BEST] * 3
    assert sum(report["measured"] for report in reports) == 6


def test_nothing_compiles_while_a_candidate_is_timed(project, tmp_path):
    tunable(project, sizes=[8], tune={"time_limit": 600})
    wait = (
        'fclose(fopen("timing", "w")); while (access("go", F_OK)) usleep(1000); remove("timing");'
    )
    project.write(
        "harness.c",
        "#include <stdio.h>\n#include <unistd.h>\n"
        + HARNESS.replace("n = kninja_value", wait + "n = kninja_value"),
    )
    tuner = project.start(KNINJA, "tune")
    wait_until((project.root / "timing").exists, "the trial")
    compiler = project.wrapper("gcc", before="test ! -e timing || exit 1")
    builder = project.start(
        KNINJA, "build", project.write("k.c", "int k;"), "-B", "o", env={"CC": compiler}
    )
    assert "compiling 1" in builder.stderr.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        builder.wait(1)
    project.write("go", "")
    assert (tuner.wait(), builder.wait()) == (0, 0)


def test_an_interrupt_keeps_the_shapes_that_were_done(project):
    tunable(project, tune={"time_limit": 600})
    project.write(
        "scale.c",
        KERNEL.replace(
            "if (away > 0)", 'if (n > 8 && !access("hang", F_OK)) pause(); if (away > 0)'
        ),
    )
    hang = project.write("hang", "")
    tuner = project.start(KNINJA, "tune")
    assert any("n=512" in line for line in tuner.stderr)
    tuner.send_signal(signal.SIGINT)
    assert tuner.wait() == -signal.SIGINT
    hang.unlink()
    assert tune(project)["measured"] == 3


def test_text_stays_text_in_the_report(project):
    tunable(
        project,
        sizes=[8],
        variants={"SPEED": [1, 2], "T": ["<script>"]},
        symbol="s{SPEED}",
        tune={"tag": "</svg><img>"},
    )
    tune(project, "--report", "r.html")
    page = (project.root / "r.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<img" not in page


@pytest.mark.parametrize(
    ("suffix", "tool", "archs"),
    [("cu", "nvcc", {"cuda_archs": "8.0"}), ("hip", "hipcc", {"hip_archs": "gfx90a"})],
)
def test_a_gpu_harness_compiles_and_needs_a_gpu(project, suffix, tool, archs):
    need(tool)
    header = str(Path(__file__).parents[3] / "rules/embedded/files")
    project.write(f"h.{suffix}", HARNESS)
    project.manifest(f"h.{suffix}", include_dirs=[header], **archs)
    project.build()
    assert project.load().kninja_run
    tunable(project, tune={"harness": {"source": f"h.{suffix}", **archs}})
    hidden = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}
    assert "there is none here" in project.kninja("tune", status=1, env=hidden).stderr


def test_a_header_that_appears_voids_a_timing(project):
    tunable(project, sizes=[8])
    project.write(
        "factor.h", '#if __has_include("new.h")\n#include "new.h"\n#else\n#define FACTOR 2\n#endif'
    )
    tune(project)
    project.write("new.h", "#define FACTOR (SPEED == 1 ? 5 : 2)")
    project.build()
    assert chosen(project, 8) == winners(tune(project)) == ["SPEED=2"]


def test_force_voids_what_it_does_not_replace(project):
    tunable(project, sizes=[8])
    project.write(
        "harness.c",
        "#include <unistd.h>\n" + HARNESS.replace("= 2 *", '= (3 + access("odd", F_OK)) *'),
    )
    tune(project)
    project.write("odd", "")
    tune(project, "--force", status=1)
    assert "uses its fallback" in project.kninja("build").stderr


@pytest.mark.parametrize("keys", [{"when": "n < 0"}, {"tune": {"search": "descent"}}])
def test_the_fallback_is_always_checked(project, keys):
    tunable(
        project,
        speeds=[9, 5, 4, 1, 3, 6, 7],
        sizes=[8],
        dispatch={"fallback": {"SPEED": 9}},
        **keys,
    )
    assert "SPEED=9" in [timing["candidate"] for timing in tune(project)["shapes"][0]["timings"]]


def test_a_library_with_a_list_of_isas_is_tuned(project):
    tunable(project, sizes=[8])
    kernels = json.loads((project.root / "kninja.yaml").read_text())["libraries"]["ops"]["kernels"]
    project.manifest(kernels, isa=["baseline", "avx2", "neon"])
    tune(project)
    project.build()
    assert chosen(project, 8) == ["SPEED=1"]
