"""Tuning, timings and guarded entries from Python. test_jit.py has those of C++."""

import signal
import sys

from harness import PREFIX, wait_until
from tuning_tools import HARNESS, write_sources

SPEC = """
    import dataclasses, pytest, kninja
    tune = {"harness": "harness.c", "shapes": [{"n": 8}, {"n": 512}], "time_limit": 600}
    spec = kninja.Spec("scale.c", entry="scale", variants={"SPEED": [1, 2, 3]},
                       tune=tune,
                       dispatch={"fallback": {"SPEED": 2}})
"""


def test_tuning_and_then_loading_the_winners(project):
    write_sources(project)
    project.python(
        SPEC
        + """
    assert kninja.submit([spec])[0].result().scale_variant(8) == "SPEED=2"
    tuning = kninja.tune(spec)
    assert [shape.winner.config for shape in tuning.shapes] == [{"SPEED": 1}, {"SPEED": 3}]
    assert tuning.measured == 6 and "winner" in tuning.table and "<svg" in tuning.html
    assert kninja.tune(spec).measured == 0
    assert kninja.get_timings(tuning.shapes[0].key) == tuning.shapes[0]
    assert kninja.submit([spec])[0].result().scale_variant(8) == "SPEED=1"
    with pytest.raises(kninja.BuildError, match="nothing to tune"):
        kninja.tune(kninja.Spec({"code": "int x;"}))
    kninja.store_entry("graph", {}, kernels=[spec], timings=[shape.key for shape in tuning.shapes])
    """
    )
    project.kninja("timings", "clear")
    project.python("""
        import kninja
        found = kninja.find_entry("graph", {})
        assert found.kernels[0].result().scale_variant(512) == "SPEED=3"
        assert (found.kernels[0].compiled(), found.timings[0].winner.candidate) == (0, "SPEED=1")
    """)


def test_ctrl_c_ends_a_tuning(project):
    write_sources(project)
    wait = 'fclose(fopen("timing", "w")); pause(); n = kninja_value'
    project.write(
        "harness.c",
        "#include <stdio.h>\n#include <unistd.h>\n" + HARNESS.replace("n = kninja_value", wait),
    )
    project.python("import kninja")
    script = project.write("script.py", SPEC + "    kninja.tune(spec)")
    run = project.start(sys.executable, "-B", script, env={"PYTHONPATH": PREFIX / "python"})
    wait_until((project.root / "timing").exists, "the trial")
    run.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in run.communicate()[1]


def test_other_tuners_write_at_once_and_lose_nothing(project):
    project.python("""
        import multiprocessing, pytest
        from kninja import *
        key = TuningKey("mm", "triton 3", "H100", {"m": 64}, "tf32")
        def write(worker):
            for i in range(25):
                put_timings(key, [Timing(f"{worker}-{i}", 1 + worker + i, {"warps": i})])
        with multiprocessing.Pool(8) as pool:
            pool.map(write, range(8))
        found = get_timings(key)
        assert len(found.timings) == 200 and found.winner == Timing("0-0", 1, {"warps": 0})
        put_timings(key, [Timing("0-0", status="crashed", detail="out of memory")])
        assert get_timings(key).winner.seconds == 2
        assert get_timings(TuningKey("mm", "triton 3", "A100", {"m": 64}, "tf32")).winner is None
        for said, bad in dict(seconds=Timing("a", -1), hung=Timing("a", status="hang")).items():
            with pytest.raises(BuildError, match=said):
                put_timings(key, [bad])
    """)


def test_entries_hit_miss_and_bypass(project):
    project.write("k.h", "#define K 1\n")
    project.python(r"""
        import pytest
        from kninja import *
        parts = {"graph": "add\n" * 100, "dtype": "f32", "options": {"fast": True}}
        code = '#include "k.h"\nextern "C" int f() { return K * N; }'
        spec = lambda n: Spec({"code": code}, defines={"N": n}, include_dirs=["."])
        assert "nothing is stored" in find_entry("model", parts, {"n": 8}).reason
        guard = "n % 8 == 0 and n <= 4096"
        store_entry("model", parts, b"\0\xff", guard=guard, kernels=[spec(8)], seconds=30)
        store_entry("model", parts, b"any", guard="n < 10000", kernels=[spec(1)])

        found = find_entry("model", parts, {"n": 16})
        assert found and (found.payload, found.kernels[0].result().f()) == (b"\0\xff", 8)
        assert 0 < found.seconds_saved <= 30 and found.kernels[0].compiled() == 0
        assert find_entry("model", parts, {"n": 9}).payload == b"any"
        store_entry("model", parts, b"new", guard="n < 10000")
        assert find_entry("model", parts, {"n": 9}).payload == b"new"

        for changed, values, status, said in [
            ({}, {"n": 10**6}, "miss", "no guard holds for n=1000000"),
            ({"dtype": "f16"}, {"n": 8}, "miss", "'dtype' changed"),
            ({"graph": "mul\n"}, {"n": 8}, "miss", "'graph' changed"),
            ({"options": {"fast": 1}}, {"n": 8}, "miss", "'options' changed"),
            ({}, {"m": 8}, "bypass", "no value is given for 'n'"),
            ({}, {"n": 2**64}, "bypass", "64 bits"),
            ({"dtype": object()}, {"n": 8}, "bypass", "the part 'dtype'"),
        ]:
            found = find_entry("model", parts | changed, values)
            assert (bool(found), found.status) == (False, status) and said in found.reason, found
            explained = explain_entry("model", parts | changed, values)
            assert explained.startswith(f"{status}: {found.reason}")

        with pytest.raises(BuildError, match="column 3"):
            store_entry("model", parts, guard="n && 1")
        with pytest.raises(BuildError, match="undeclared|not declared"):
            store_entry("other", {}, kernels=[spec("missing")])
        assert not find_entry("other", {})

        open("k.h", "w").write("#define K 10\n")
        found = find_entry("model", parts, {"n": 16})
        assert found.kernels[0].result().f() == 80 and "1 kernel had to be compiled" in found.reason
        open("k.h", "w").write("#error gone\n")
        assert "no longer builds" in find_entry("model", parts, {"n": 16}).reason
    """)


def test_a_damaged_entry_is_a_miss(project):
    project.python('import kninja; kninja.store_entry("e", {}, b"payload")')
    (blob,) = (project.cache / "v1/blobs").glob("*/*")
    blob.write_bytes(blob.read_bytes().replace(b"payload", b"PAYLOAD"))
    project.python('import kninja; assert "damaged" in kninja.find_entry("e", {}).reason')
