"""Triton, with no GPU: real cubins and hsacos, and what their launchers ask of a driver."""

import ctypes
import os
import py_compile
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import Project, need, need_package

SOURCE = """
    import triton
    import triton.language as tl
    from helper import mark

    @triton.jit
    def fill(out, count, value, BLOCK: tl.constexpr, TWICE: tl.constexpr = False):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + at, (value.to(tl.int32) + mark() + BLOCK) * (1 + TWICE), mask=at < count)
    """
HELPER = "import triton\n@triton.jit\ndef mark():\n    return {}\n"
KERNEL = {
    "source": "k.py",
    "language": "triton",
    "entry": "fill",
    "signature": "*i32:16, i32, fp32",
}


def write_sources(project, mark=0x5EED00):
    need_package(project, "triton")
    project.env["TRITON_DEFAULT_FP_FUSION"] = 1
    project.write("k.py", SOURCE)
    project.write("helper.py", HELPER.format(mark))


def code_of(project, symbol, arch):
    """The kninja_device_binary has two pointers to names, then the code's address and size."""
    find = project.load()[f"{symbol}_binary"]
    find.restype = ctypes.POINTER(ctypes.c_uint64)
    binary = find(arch.encode())
    return ctypes.string_at(binary[2], binary[3]) if binary else None


def holds(project, symbol, number, arch="sm_80"):
    return bytes(ctypes.c_int(number)) in code_of(project, symbol, arch)


def test_variants_are_embedded_and_python_starts_once_for_a_batch(project):
    write_sources(project)
    starts = project.base / "starts"
    project.write(
        "site/sitecustomize.py",
        f"import sys\nif 'worker' in sys.argv[0]: print(file=open('{starts}', 'a'))",
    )
    project.env["PYTHONPATH"] = project.root / "site"
    variants = {"BLOCK": [64, 128], "num_warps": [1, 2]}
    project.manifest([{**KERNEL, "variants": variants}], cuda_archs=[8.0, 9.0], hip_archs="gfx90a")
    assert project.build("-j", 1)["kernels"] == {"total": 4, "cached": 0, "compiled": 4}
    assert starts.read_text() == "\n"
    for arch in ("sm_80", "sm_90a", "gfx90a"):
        assert holds(project, "fill_64_1", 0x5EED40, arch)
        assert holds(project, "fill_128_2", 0x5EED80, arch)
    assert code_of(project, "fill_64_1", "sm_75") is None
    assert (
        "uint32_t /* grid_z */, int32_t* /* out */, int32_t /* count */, float /* value */);"
        in project.header()
    )
    used = project.inspect()["gpu_kernels"]
    assert len(used) == 12
    assert all(kernel["function"] == "fill" and kernel["registers"] > 0 for kernel in used)

    variants["BLOCK"].append(256)
    project.manifest([{**KERNEL, "variants": variants}], cuda_archs=[9.0, 8.0], hip_archs="gfx90a")
    assert project.compiled() == 2


def test_imported_modules_and_files_that_are_read_are_inputs(project):
    write_sources(project)
    (project.root / "lib").mkdir()
    helper = Path(shutil.move(project.root / "helper.py", project.root / "lib"))
    project.manifest([{**KERNEL, "params": {"BLOCK": 64}}], cuda_archs=8.0, include_dirs="lib")
    project.make()
    assert holds(project, "fill", 0x5EED40)

    # Python itself would take the .pyc.
    project.run(project.env["KNINJA_PYTHON"], "-m", py_compile.__name__, helper)
    before = helper.stat()
    helper.write_text(HELPER.format(0x5EEE00))
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "lib/helper.py changed" in project.kninja("explain").stdout
    project.make()
    assert holds(project, "fill", 0x5EEE40)

    project.write(
        "helper.py",
        "import triton.language as tl\nM = tl.constexpr(int(open('m.txt').read(), 0))\n"
        + HELPER.format("M"),
    )
    assert "helper.py appeared" in project.kninja("explain").stdout
    for mark in (0x5EEF00, 0x5EF000):
        project.write("m.txt", hex(mark))
        project.make()
        assert holds(project, "fill", mark + 64)
    assert project.compiled() == 0


def test_a_source_that_changes_folder_and_imports_relatively(tmp_path):
    project = Project(tmp_path, name="my-packages/project")
    write_sources(project)
    start = "import os\nos.chdir('data')\nfrom .helper import mark\n"
    start += "MORE = __import__('triton').language.constexpr(int(open('more').read()))"
    project.write(
        "k.py",
        (project.root / "k.py")
        .read_text()
        .replace("from helper import mark", start)
        .replace("+ BLOCK)", "+ MORE)"),
    )
    project.manifest([{**KERNEL, "params": {"BLOCK": 64}}], cuda_archs=8.0)
    for more in (1, 2):
        project.write("data/more", str(more))
        project.build()
        assert holds(project, "fill", 0x5EED00 + more)


def test_a_change_in_triton_is_noticed(project):
    write_sources(project)
    copy = project.base / "packages/triton"
    shutil.copytree(need_package(project, "triton"), copy, copy_function=os.symlink)
    project.env["PYTHONPATH"] = copy.parent
    project.manifest([{**KERNEL, "params": {"BLOCK": 64}}], cuda_archs=8.0)
    project.build()
    text = (copy / "__init__.py").read_text()
    (copy / "__init__.py").unlink()
    (copy / "__init__.py").write_text(text + "\n__version__ = '99'\n")
    assert "tool __init__.py changed" in project.kninja("explain").stdout


def test_a_batch_gives_the_bytes_of_lone_compiles_anywhere(tmp_path):
    outputs = []
    for name, batch in (("a", "auto"), ("it's a $longer é", "off")):
        project = Project(tmp_path / batch, name=name)
        write_sources(project)
        # A source that would change what the next one compiles to, if they shared a process.
        project.write(
            "a.py",
            "import helper, triton\n"
            + (project.root / "k.py").read_text()
            + "helper.mark = None\n",
        )
        inline = {
            **KERNEL,
            "name": "inline",
            "code": "\ufeff" + (project.root / "k.py").read_text().replace("\n", "\r\n"),
        }
        del inline["source"]
        kernels = [
            {**KERNEL, "source": "a.py", "symbol": "first_{BLOCK}"},
            {**inline, "symbol": "second_{BLOCK}"},
        ]
        kernels = [
            {**k, "variants": {"BLOCK": [64, 512]}, "params": {"TWICE": True}} for k in kernels
        ]
        project.manifest(kernels, cuda_archs=8.0, hip_archs="gfx1100", batch=batch)
        project.build("-j", 1)
        outputs.append(project.library().read_bytes())
    assert outputs[0] == outputs[1]


def test_what_cannot_be_tracked_is_not_cached(project):
    write_sources(project)
    project.write("helper.py", "import os\nos.listdir('.')\n" + HELPER.format(1))
    project.manifest([{**KERNEL, "params": {"BLOCK": 64}}], cuda_archs=8.0)
    assert "not cached: helper.py uses os.listdir" in project.kninja("build").stderr
    assert project.compiled() == 1


def test_the_launcher_picks_a_binary_and_passes_its_arguments(project):
    need("nvcc", "hipcc")
    write_sources(project)
    project.write(
        "big.py",
        """
        import triton
        import triton.language as tl

        @triton.jit
        def big(out, count, value):
            at = out + tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
            tl.store(at, tl.dot(tl.load(at), tl.load(at + count)) * value)
        """,
    )
    project.write(
        "main.c",
        """
        #include <stdio.h>
        #include "ops.h"
        int main(void) {
          for (int i = 0; i < 2; ++i)
            printf("= %d\\n", fill((void*)0x50, 5, 2, 1, (int32_t*)0x100, -7, 1.5f));
          printf("= %d\\n", fill(0, 1, 1, 1, (int32_t*)0x104, 1, 1));
          printf("= %d\\n", fill(0, 0, 1, 1, (int32_t*)0x100, 0, 1));
          printf("= %d\\n", big(0, 1, 1, 1, (void*)0x100, 1, 1));
        }
        """,
    )
    big = {
        **KERNEL,
        "source": "big.py",
        "entry": "big",
        "signature": {"value": "fp32", "count": "i32", "out": "*fp16"},
    }
    big |= {"cuda_archs": 8.0, "hip_archs": [], "params": {"num_warps": 8}}
    kernels = [{**KERNEL, "params": {"BLOCK": 64, "num_warps": 2}}, big]
    project.manifest(kernels, cuda_archs=[8.0, 8.9, 9.0], hip_archs=["gfx90a", "gfx1100"])
    project.build()
    project.run("cc", "-Wall", "-Werror", "main.c", f"-I{project.out}/include", project.library())
    toolkit = Path(need("nvcc")).resolve().parents[1]
    for name, flag in (
        ("libcuda.so.1", f"-I{toolkit}/include"),
        ("libamdhip64.so.7", "-D__HIP_PLATFORM_AMD__"),
    ):
        project.run(
            "cc",
            "-shared",
            "-fPIC",
            "-D_GNU_SOURCE",
            flag,
            Path(__file__).parents[1] / "support/gpu_drivers.c",
            "-o",
            name,
        )

    def calls(gpu):
        return project.run(
            "./a.out", env={"GPU": gpu, "LD_LIBRARY_PATH": f"{project.root}:{project.out}/lib"}
        ).stdout

    launch = "launch fill grid 10 threads {} shared 0 stream 0x50: 0x100 -7 1.5\n= 0\n"
    for gpu, arch in (("8.6", "sm_80"), ("8.9", "sm_89"), ("9.0", "sm_90a")):
        assert re.match(
            f"load {arch}.*\n" + 2 * re.escape(launch.format(64)) + "= -3\n= 0\n", calls(gpu), re.S
        )
    assert re.search(r"allow (\d+)\nlaunch big grid 1 threads 256 shared \1 ", calls("8.0"))
    assert calls("gfx90a") == 2 * launch.format(128) + "= -3\n= 0\n= -1\n"
    assert calls("gfx1100").startswith(launch.format(64))
    assert calls("7.5").startswith("= -2\n")
    assert calls("gfx906").startswith("= -2\n")


def test_assertions_are_compiled_when_triton_would_compile_them(project):
    write_sources(project)
    source = SOURCE.replace("tl.store", 'tl.device_assert(count > 0, "no count"); tl.store')
    project.manifest([{**KERNEL, "params": {"BLOCK": 64}}], cuda_archs=8.0)
    for decorator, debug, has_assertion in (
        ("", 0, False),
        ("", 1, True),
        ("(debug=True)", 0, True),
    ):
        project.write("k.py", source.replace("@triton.jit", "@triton.jit" + decorator))
        project.build(env={"TRITON_DEBUG": debug})
        assert (b"no count" in code_of(project, "fill", "sm_80")) == has_assertion


def test_a_kernel_that_needs_too_much_tensor_memory_is_refused(project):
    need_package(project, "triton")
    project.write(
        "k.py",
        """
        import triton
        import triton.language as tl

        @triton.jit
        def fill(out, count, value, N: tl.constexpr):
            rows, inner, columns = tl.arange(0, 256), tl.arange(0, 16), tl.arange(0, N)
            left = tl.load(out + rows[:, None] * 16 + inner[None, :])
            right = tl.load(out + inner[:, None] * N + columns[None, :])
            tl.store(out + rows[:, None] * N + columns[None, :], tl.dot(left, right))
        """,
    )
    kernel = {**KERNEL, "signature": "*fp16:16, i32, fp32", "params": {"N": 512, "num_warps": 8}}
    project.manifest([kernel], cuda_archs="10.0")
    assert (
        "columns of tensor memory, and sm_100a has 512" in project.kninja("build", status=1).stderr
    )


def test_a_bad_variant_fails_alone_and_can_be_repeated(project):
    write_sources(project)
    project.manifest([{**KERNEL, "variants": {"BLOCK": [64, 100, 128]}}], cuda_archs=8.0)
    said = project.kninja("build", "-j", 1, status=1).stderr
    assert "error: k.py[BLOCK=100]: the generator reported errors" in said
    assert "power of 2" in said
    command = re.search(r"cd .*worker.py.*", said)[0]
    assert "power of 2" in project.run("sh", "-c", command).stdout
    project.manifest([{**KERNEL, "variants": {"BLOCK": [64, 128]}}], cuda_archs=8.0)
    assert project.compiled() == 0


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({"entry": "mask"}, 1, "'mask' is not a @triton.jit function"),
        ({"params": {}}, 1, "'BLOCK' needs a value"),
        ({"params": {"BLOCK": 64, "num_warp": 2}}, 1, "did you mean 'num_warps'?"),
        ({"signature": "*i32, i32"}, 1, "a type to each of: out, count, value"),
        ({"signature": "*i32, int, fp32"}, 2, "'int' is not a type"),
        ({"signature": "*i32:12, i32, fp32"}, 2, "a power of two"),
        ({"cuda_archs": [], "hip_archs": "gfx9999"}, 1, "cannot compile for gfx9999"),
        ({"cuda_archs": 8.5}, 1, "cannot compile for sm_85"),
        ({"params": {"BLOCK": 64, "num_warps": 64}}, 1, "more than 1,024 threads"),
        ({"cuda_archs": "compute_80"}, 2, "write sm_80"),
        (
            {"cuda_archs": 9.0, "params": {"BLOCK": 1024, "num_ctas": 2}},
            1,
            "does not support num_ctas",
        ),
        ({"source": "broken.py"}, 1, 'File "broken.py", line 2'),
        ({"source": "endless.py"}, 1, "ran past the time limit"),
    ],
)
def test_mistakes_are_named(project, change, status, message):
    write_sources(project)
    project.write("broken.py", "import triton\n1 / 0\n")
    project.write("endless.py", "while True: pass\n")
    project.manifest([{**KERNEL, "params": {"BLOCK": 64}, **change}], cuda_archs=8.0)
    limit = 1 if change.get("source") == "endless.py" else None
    assert (
        message in project.kninja("build", status=status, env={"KNINJA_TIME_LIMIT": limit}).stderr
    )


def test_a_python_without_triton_is_told_what_to_install(project):
    project.write("k.py", SOURCE)
    project.run(sys.executable, "-m", "venv", "--without-pip", "bare")
    project.env["KNINJA_PYTHON"] = project.root / "bare/bin/python"
    project.manifest([KERNEL], cuda_archs=8.0)
    assert "-m pip install triton" in project.kninja("build", status=1).stderr
    assert re.search("triton +missing: .* -m pip install triton", project.kninja("doctor").stdout)
