"""ROCm as AMD installs it, and what newer versions of its compiler write."""

import os
import re
from pathlib import Path

import pytest

from harness import missing, need

KERNEL = """
    extern "C" __attribute__((global)) void fill(int* out) {
      __attribute__((shared)) volatile int tile[100];
      *out = tile[*out];
    }
    extern "C" int k() { return 7; }
"""


@pytest.mark.parametrize("place", ["bin/hipcc", "lib/llvm/bin/hipcc"])
def test_the_runtime_is_found_through_a_link_to_the_compiler(project, place):
    runtime = next(Path("/usr/lib").glob("*/libamdhip64.so"), None) or missing("Debian's ROCm")
    script = project.write(f"../rocm/{place}", f'#!/bin/sh\nexec {need("hipcc")} "$@"')
    script.chmod(0o755)
    home = project.base / "rocm"
    (home / "lib").mkdir(exist_ok=True)
    (home / "lib/libamdhip64.so").symlink_to(runtime)
    link = project.base / "tools/bin/hipcc"
    link.parent.mkdir(parents=True)
    link.symlink_to(script)
    project.write("k.hip", 'extern "C" int k() { return 7; }')
    project.manifest("k.hip")
    project.build(env={"HIPCXX": link, "ROCM_PATH": None})
    assert re.search(
        rf"path: \[{home}/lib\]", project.run("readelf", "-d", project.library()).stdout
    )
    assert project.value_elsewhere("k") == 7


def test_compressed_code_is_inspected(project):
    need("hipcc")
    tools = Path(os.environ.get("KNINJA_TEST_LLVM", "/usr/lib/llvm-19/bin"))
    if not all((tools / name).exists() for name in ("clang-offload-bundler", "lld")):
        missing("clang-tools-19 or lld-19")
    project.env["PATH"] = f"{tools}:{project.env['PATH']}"
    project.write("k.hip", "#include <hip/hip_runtime.h>\n" + KERNEL)
    project.manifest(
        "k.hip", hip_archs=["gfx90a", "gfx1030"], flags=["--offload-compress", f"-B{tools}"]
    )
    project.build(env={"HIPCXX": need("clang++-19"), "ROCM_PATH": None})
    assert b"CCOB" in project.library().read_bytes()
    used = [
        (k["function"], k["arch"], k["shared_memory"]) for k in project.inspect()["gpu_kernels"]
    ]
    assert sorted(used) == [("fill", "gfx1030", 400), ("fill", "gfx90a", 400)]
