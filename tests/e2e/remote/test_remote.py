"""The remote cache, on real servers."""

import ctypes
import hashlib
import json
import random
import re

import pytest

import servers
from fleet import builds_with_one_warning, check_values
from harness import KNINJA, need
from tuning_tools import chosen, tunable, tune

KINDS = ["file", "redis", "rediss", "http", "https", "s3"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_machine_compiles_and_links_nothing(fleet, kind):
    fleet.start(kind)
    # It does not compress, and is larger than nginx takes at once.
    table = random.Random(1).randbytes(2_500_000)
    code = 'asm(".section .rodata\\n.globl table\\ntable: .incbin \\"table\\"\\n.text");'
    reader, writer, fresh = machines = [fleet.machine(20, writes=i == 1) for i in range(3)]
    for machine in machines:
        machine.write("table", table)
        machine.write("k_table.c", code)
    assert reader.compiled() == 21
    built = writer.build("--trace", "trace.json", "-j", 1)
    assert built["kernels"]["compiled"] == 21
    run = fresh.kninja("build", "-j", 3, "--json")
    assert (
        "(21 from the remote)" in run.stderr
        and "linked" not in run.stderr
        and "warning" not in run.stderr
    )
    assert (
        json.loads(run.stdout)["libraries"]["ops"]["digest"] == built["libraries"]["ops"]["digest"]
    )
    check_values(fresh, 20)
    assert bytes((ctypes.c_char * len(table)).in_dll(fresh.load(), "table")) == table
    assert "answers" in fresh.kninja("doctor").stdout

    writer.write("k0.c", "int k0(void) { return 7; }")
    writer.kninja("gen")
    assert not [
        path for path in writer.base.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()
    ]


def test_a_hit_needs_the_same_headers_flags_and_compiler(fleet):
    fleet.start("file").machine(writes=True).build()
    edited = fleet.machine(writes=True)
    edited.write("base.h", "#define BASE 200\n")
    assert edited.compiled() == 3
    check_values(edited, base=200)
    assert fleet.machine().compiled("--flags", "c=-O1") == 3
    assert fleet.machine().compiled(env={"CC": need("clang")}) == 3
    same = fleet.machine()
    assert same.compiled() == 0
    check_values(same)


def test_plain_ninja_and_a_warm_cache_upload_too(fleet):
    fleet.start("redis").machine(writes=True, front="ninja").make()
    warm = fleet.machine(5)
    assert warm.compiled() == 2
    warm.build(env={"KNINJA_REMOTE_WRITE": 1})
    fresh = fleet.machine(5, front="ninja")
    assert "no work to do" in fresh.make().output
    check_values(fresh, 5)


def test_redis_gets_its_database_and_an_expiry(fleet):
    fleet.start("redis").machine(writes=True).build(env={"KNINJA_REMOTE_EXPIRY": 5000})
    keys = fleet.redis_cli("keys", "*").split()
    assert keys and all(0 < int(fleet.redis_cli("ttl", key)) <= 5000 for key in keys)
    fleet.redis_cli("del", *(key for key in keys if "cas" in key))
    assert fleet.machine(writes=True).compiled() == 3
    assert fleet.machine().compiled() == 0


def test_http_has_the_layout_of_bazel_remote(fleet):
    fleet.start("http").machine(writes=True).build()
    files = [path for path in fleet.data.rglob("*") if path.is_file()]
    assert all(
        re.fullmatch("kninja/(ac|cas)/[0-9a-f]{64}", str(path.relative_to(fleet.data)))
        for path in files
    )
    blobs = [path for path in files if path.parent.name == "cas"]
    assert blobs and all(
        hashlib.sha256(path.read_bytes()).hexdigest() == path.name for path in blobs
    )


@pytest.mark.parametrize("kind", ["redis", "http"])
def test_round_trips_do_not_grow_with_the_kernels(fleet, kind):
    fleet.start(kind)
    counts = []
    for count in (20, 200):
        fleet.machine(count, writes=True).build()
        distant = fleet.keep(servers.DistantPort(fleet.server.port, 0.05))
        url = fleet.env["KNINJA_REMOTE"].replace(f":{fleet.server.port}", f":{distant.port}")
        assert fleet.machine(count).compiled(env={"KNINJA_REMOTE": url}) == 0
        counts.append(distant.round_trips)
    assert 0 < counts[1] <= 2 * counts[0] <= 12


def test_tuning_results_are_shared(fleet):
    fleet.start("redis")
    tuner, builder, other = fleet.machine(0, writes=True), fleet.machine(0), fleet.machine(0)
    for machine in (tuner, builder, other):
        tunable(machine)
    tune(tuner)
    tuner.build()
    assert builder.compiled() == 0
    assert chosen(builder, 8, 512) == ["SPEED=1", "SPEED=3"]
    assert tune(other).items() >= {"compiled": 0, "measured": 0}.items()


def test_the_library_shares_kernels_timings_and_entries(fleet):
    fleet.start("redis")
    start = """
        from kninja import *
        spec, other, key = Spec("k0.c"), Spec("k1.c"), TuningKey("mm")
    """
    fleet.machine(writes=True).python(
        start
        + """
        put_timings(key, [Timing("a", 1)])
        store_entry("graph", {}, b"payload", guard="n > 1", kernels=[spec])
        submit([other])[0].result()
    """
    )
    fleet.machine().python(
        start
        + """
        assert get_timings(key).winner.candidate == "a" and submit([other])[0].compiled() == 0
        assert not find_entry("graph", {}, {"n": 1})
        found = find_entry("graph", {}, {"n": 2})
        assert found.payload == b"payload"
        assert (found.kernels[0].compiled(), found.kernels[0].result().k0()) == (0, 100)
    """
    )


def test_with_no_remote_nothing_touches_the_network(fleet):
    machine = fleet.machine()
    traced = machine.run(
        need("strace"),
        "-f",
        "-e",
        "trace=socket,openat",
        KNINJA,
        "build",
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    assert "AF_INET" not in traced.stderr and "libcurl" not in traced.stderr


@pytest.mark.parametrize("options", [[], ["--reproducible"]])
def test_shards_share_the_work_and_a_last_build_only_links(fleet, options):
    fleet.start("redis")
    shares = [
        fleet.machine(90, writes=True).compiled("--shard", f"{i}/3", "-j", i, *options)
        for i in (1, 2, 3)
    ]
    assert sum(shares) == 90 and (options or shares == [30] * 3)
    last = fleet.machine(90)
    assert last.compiled(*options) == 0
    check_values(last, 90)
    for bad in ("0/3", "4/3", "1", "a/b"):
        assert "I/N" in last.kninja("build", "--shard", bad, status=2).stderr


def test_shards_carry_cuda_and_hip(fleet):
    need("nvcc", "hipcc")
    fleet.start("file")
    counts = []
    for arguments in (["--shard", "1/2"], ["--shard", "2/2"], []):
        machine = fleet.machine(0, writes=True)
        code = "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n"
        code += "static __global__ void g() {}\n"
        code += 'extern "C" int f(int go) { if (go) g<<<1, 1>>>(); return VALUE; }'
        kernel = {"name": "k", "code": code, "entry": "f", "variants": {"VALUE": [1, 2]}}
        machine.libraries(
            cuda={"kernels": [kernel | {"language": "cuda"}], "cuda_archs": "8.0"},
            hip={"kernels": [kernel | {"language": "hip"}], "hip_archs": "gfx90a"},
        )
        counts.append(machine.compiled(*arguments))
    assert counts == [2, 2, 0]
    assert [machine.value(f"f_{v}", 0, name=name) for name in ("cuda", "hip") for v in (1, 2)] == [
        1,
        2,
        1,
        2,
    ]


def test_redis_with_an_unknown_certificate_is_not_used(fleet):
    machine = fleet.start("rediss").machine()
    builds_with_one_warning(machine, "certificate", env={"KNINJA_REMOTE_CA": None})


def test_redis_with_another_hosts_certificate_is_not_used(fleet):
    machine = fleet.start("rediss").machine()
    named = fleet.env["KNINJA_REMOTE"].replace("127.0.0.1", "localhost")
    builds_with_one_warning(machine, "certificate", env={"KNINJA_REMOTE": named})


def test_a_steady_upload_over_tls_may_outlast_the_time_out(fleet):
    fleet.start("rediss")
    narrow = fleet.keep(servers.DistantPort(fleet.server.port, 0, bytes_per_second=3e6))
    url = fleet.env["KNINJA_REMOTE"].replace(f":{fleet.server.port}/", f":{narrow.port}/")
    writer, reader = fleet.machine(0, writes=True), fleet.machine(0)
    for machine in (writer, reader):
        machine.write("table", random.Random(1).randbytes(24_000_000))
        machine.write("k.c", r'asm(".section .rodata\n.incbin \"table\"\n.text");')
        machine.manifest("k.c", kind="static")
    said = writer.kninja("build", env={"KNINJA_REMOTE": url, "KNINJA_REMOTE_TIMEOUT": 4}).stderr
    assert "warning" not in said and reader.compiled() == 0


def test_a_remote_too_slow_for_steps_still_takes_the_object(fleet):
    need("nvcc")
    fleet.start("redis")
    far = fleet.keep(servers.DistantPort(fleet.server.port, 0.2))
    url = fleet.env["KNINJA_REMOTE"].replace(f":{fleet.server.port}/", f":{far.port}/")
    writer, reader = fleet.machine(0, writes=True), fleet.machine(0)
    archs = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in (80, 86)]
    call = ("wrap", "--", "nvcc", "-c", "k.cu", *archs)
    for machine in (writer, reader):
        machine.write("k.cu", 'extern "C" __global__ void fill(int* p) { *p = 1; }\n')
    slow = {"KNINJA_REMOTE": url, "KNINJA_REMOTE_TIMEOUT": 3}
    assert "too slow" in writer.kninja(*call, env=slow).stderr
    assert "1 cached" in reader.kninja(*call).stderr


def test_a_second_machine_reuses_the_steps_of_a_source_that_it_has_edited(fleet):
    need("nvcc")
    fleet.start("file")
    kernel = 'extern "C" __global__ void fill(int* p) { *p = 1; }\n'
    stages = []
    for value, machine in enumerate([fleet.machine(0, writes=True), fleet.machine(0)]):
        machine.write("k.cu", f'{kernel}extern "C" int k() {{ return {value}; }}')
        machine.manifest("k.cu", cuda_archs=["8.0"])
        stages.append(machine.build()["stages"])
        assert machine.value("k") == value
    for step in ("cicc", "ptxas"):
        assert [(one[step]["run"], one[step]["cached"]) for one in stages] == [(1, 0), (0, 1)]
