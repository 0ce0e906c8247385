"""kninja cache export and import."""

import random

from fleet import check_values
from tuning_tools import chosen, tunable, tune


def test_a_whole_cache_merges_into_another(fleet):
    first, second = fleet.machine(), fleet.machine()
    bundle = fleet.base / "all.bundle"
    first.build()
    second.write("base.h", "#define BASE 200\n")
    second.build()
    first.kninja("cache", "export", bundle)
    for _ in range(2):
        second.kninja("cache", "import", bundle)
    assert second.compiled() == 0
    check_values(second, base=200)
    second.write("base.h", "#define BASE 100\n")
    assert second.compiled() == 0
    check_values(second)
    second.kninja("cache", "verify")


def test_a_manifest_takes_its_own_kernels_and_timings(fleet):
    first, second = fleet.machine(), fleet.machine()
    bundle = fleet.base / "ops.bundle"
    first.build()
    tunable(first)
    tune(first)
    assert "2 tuned problems" in first.kninja("cache", "export", bundle, "kninja.yaml").stdout
    second.kninja("cache", "import", bundle)
    assert second.compiled() == 3
    tunable(second)
    assert second.compiled() == tune(second)["measured"] == 0
    assert chosen(second, 8, 512) == ["SPEED=1", "SPEED=3"]
    assert "left as it is" in first.kninja("cache", "export", "kninja.yaml", status=2).stderr


def test_a_run_takes_what_it_used(fleet):
    first, second = fleet.machine(), fleet.machine()
    bundle = fleet.base / "run.bundle"
    first.python("""
        from kninja import *
        load("k0.c")
        for name in "ab":
            store_entry(name, {}, name.encode(), kernels=[Spec("k1.c")])
    """)
    first.python(
        'from kninja import *; find_entry("a", {}); load("k2.c")', env={"KNINJA_USE_LOG": "used"}
    )
    first.kninja("cache", "export", bundle, "--used", "used")
    second.kninja("cache", "import", bundle)
    second.python("""
        from kninja import *
        assert find_entry("a", {}).kernels[0].compiled() == 0 and not find_entry("b", {})
        assert [submit([Spec(f"k{i}.c")])[0].compiled() for i in (0, 2)] == [1, 0]
    """)
    assert "k0.c:1:" in first.kninja("cache", "export", bundle, "--used", "k0.c", status=2).stderr


def test_a_damaged_bundle_imports_nothing(fleet):
    first, second = fleet.machine(), fleet.machine()
    first.build()
    first.kninja("cache", "export", "b")
    whole = (first.root / "b").read_bytes()
    rng = random.Random(1)
    places = [at for at, byte in enumerate(whole) if byte and byte != 32]
    copies = [b"", b"text", whole[: whole.rindex(b"end\0")]]
    for at in rng.sample(places, 30):
        copies += [whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]]
    for copy in copies:
        second.write("b", copy)
        assert "cannot import 'b'" in second.kninja("cache", "import", "b", status=1).stderr
    assert not list(second.cache.glob("v1/*/*"))
    second.write("b", whole[:512] + b"2" + whole[513:])
    assert "upgrade" in second.kninja("cache", "import", "b", status=1).stderr
