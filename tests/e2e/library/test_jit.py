"""The C++ library, through the scenarios of jit_host.cpp."""

import platform
import subprocess
from pathlib import Path

import pytest

from harness import PREFIX, need
from tuning_tools import write_sources


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    program = tmp_path_factory.mktemp("host") / "host"
    sanitize = ["-fsanitize=address,undefined"] if "sanitize" in PREFIX.name else []
    source = Path(__file__).with_name("jit_host.cpp")
    link = [f"-L{PREFIX}/lib", "-lkninja", f"-Wl,-rpath,{PREFIX}/lib", "-pthread", "-ldl"]
    subprocess.run(
        ["c++", "-std=c++17", *sanitize, f"-I{PREFIX}/include", source, "-o", program, *link],
        check=True,
    )
    return program


def leftovers(project):
    return list((project.base / "tmp").iterdir())


def test_one_entry_name_batches_and_a_hit_starts_no_process(project, host):
    log = project.base / "compiles"
    project.env |= {"CXX": project.wrapper("g++", before=f"echo >> {log}"), "MAX_JOBS": 2}
    assert project.run(host, "together").stdout == "12"
    assert log.read_text() == "\n" * 2
    traced = project.run(
        need("strace"),
        "-f",
        "-e",
        "trace=execve,fork,vfork",
        host,
        "together",
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    assert traced.stdout == "0"
    assert (traced.stderr.count("execve("), traced.stderr.count("fork(")) == (1, 0)
    assert leftovers(project) == []


@pytest.mark.parametrize(
    "scenario", ["failures", "bad_specs", "reload", "threads", "host_state", "tuned"]
)
def test_scenario(project, host, scenario):
    write_sources(project)
    project.run(host, scenario, env={"MAX_JOBS": 1})
    assert leftovers(project) == []


@pytest.mark.parametrize("scenario", ["forked", "cancelled"])
def test_scenario_with_a_waiting_compiler(project, host, scenario):
    wait = "echo $$ > pid; mv pid started; while [ ! -e go ]; do sleep 0.01; done"
    env = {
        "CXX": project.wrapper("g++", before=wait),
        "MAX_JOBS": 1,
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    project.run(host, scenario, env=env)
    assert leftovers(project) == []


@pytest.mark.skipif(
    platform.machine() != "x86_64" or "sanitize" in PREFIX.name,
    reason="needs qemu-x86_64 to run it",
)
def test_a_package_is_checked_before_its_code_runs(project, host):
    qemu = need("qemu-x86_64")
    project.write(
        "k.c",
        '#include <stdio.h>\n__attribute__((constructor)) static void go(void) { puts("ran"); }\n'
        "int kernel(void) { return 4; }",
    )
    project.manifest("k.c", isa="avx2")
    project.kninja("package", "-o", "ops.tar")
    assert project.run(qemu, "-cpu", "Haswell", host, "package").stdout == "ran\n4"
    refused = project.run(qemu, "-cpu", "Nehalem", host, "package", status=1)
    assert refused.stdout == ""
    assert "avx2" in refused.stderr


def test_a_package_for_another_gpu_is_refused(project, host):
    need("nvcc")
    project.write("k.cu", 'extern "C" int kernel() { return 4; }')
    project.manifest("k.cu", cuda_archs="9.0a")
    project.kninja("package", "-o", "ops.tar")
    smi = project.write("bin/nvidia-smi", "#!/bin/sh\necho 8.6\n")
    smi.chmod(0o755)
    said = project.run(host, "package", status=1, env={"PATH": smi.parent}).stderr
    assert "sm_86 GPU cannot run" in said


def test_the_library_exports_only_its_interface(project):
    listed = project.run(need("nm"), "-DC", "--defined-only", PREFIX / "lib/libkninja.so").stdout
    assert "kninja::submit(" in listed
    assert [line for line in listed.splitlines() if "kninja::" not in line or "llvm" in line] == []
