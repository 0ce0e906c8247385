"""Halide generators in C++ and Python, run on the CPU."""

import ctypes
from pathlib import Path

import pytest

from harness import missing, need, need_package

CPP = """
    #include <Halide.h>
    #include "offset.h"
    struct Scale : Halide::Generator<Scale> {
      GeneratorParam<int> factor{"factor", 1};
      Input<Buffer<>> input{"input", 2};
      Input<int16_t> bias{"bias"};
      Output<Buffer<>> output{"output", Int(32), 2};
      Output<int32_t> corner{"corner"};
      void generate() {
        Var x, y;
        output(x, y) = Halide::cast<int32_t>(input(x, y)) * factor + bias + OFFSET + y * 1000;
        corner() = Halide::cast<int32_t>(input(0, 0));
        input.set_estimates({{0, 64}, {0, 64}});
        output.set_estimates({{0, 64}, {0, 64}});
        bias.set_estimate(0);
      }
    };
    HALIDE_REGISTER_GENERATOR(Scale, scale)
    """
PYTHON = """
    import halide as hl
    import helper

    @hl.generator(name="ramp")
    class Ramp:
        negate = hl.GeneratorParam(True)
        output = hl.OutputBuffer(hl.Int(32), 1)

        def generate(self):
            x = hl.Var()
            wide = self.natural_vector_size(hl.Int(32))
            self.output[x] = (x * helper.STEP + 100 * wide) * (-1 if self.negate else 1)
    """
OWN_FILE = """
    import pathlib
    own = pathlib.Path("own.txt")
    own.write_text("3")
    STEP = int(own.read_text())
    own.unlink()
    """


def scaled(function, element):
    output, corner = (ctypes.c_int32 * 6)(), ctypes.c_int32()
    assert (
        function((element * 6)(9, 1, 2, 3, 4, 5), 3, 2, -1, output, 3, 2, ctypes.byref(corner)) == 0
    )
    assert corner.value == 9
    return list(output)


def ramp(function):
    output = (ctypes.c_int32 * 3)()
    assert function(output, 3) == 0
    return list(output)


@pytest.mark.parametrize("source", ["python's", "debian's"])
def test_a_cpp_generator(project, source):
    if source == "python's":
        need_package(project, "halide")
    else:
        project.env["HALIDE_ROOT"] = "/usr"
        next(Path("/usr/include").glob("halide*/Halide.h"), None) or missing("libhalide-dev")
    log = project.base / "compiles"
    project.env["CXX_FOR_BUILD"] = project.wrapper("g++", before=f"echo >> {log}")
    project.write("scale.cpp", CPP)
    project.write("offset.h", "#define OFFSET 100")

    def build(factors, **more):
        kernel = {"source": "scale.cpp", "language": "halide", "entry": "scale", **more}
        kernel |= {
            "variants": {"T": ["uint8", "float32"], "factor": factors},
            "params": {"input.type": "{T}"},
        }
        project.manifest([kernel])
        return project.build()["kernels"]

    assert build([2]) == {"total": 2, "cached": 0, "compiled": 2}
    assert build([2, 3]) == {"total": 4, "cached": 2, "compiled": 2}
    library = project.load()
    assert scaled(library.scale_uint8_2, ctypes.c_uint8) == [117, 101, 103, 1105, 1107, 1109]
    assert scaled(library.scale_float32_3, ctypes.c_float)[:2] == [126, 102]
    assert (
        "int scale_uint8_2(const uint8_t* /* input */, int32_t /* input extent 0 */,"
        in project.header()
    )
    assert project.kninja("explain").stdout.count("Halide's runtime") == 1

    # An output larger than its input, and a null pointer: errors, not the end of the process.
    room = (ctypes.c_int32 * 64)()
    assert library.scale_uint8_2(room, 3, 2, 0, room, 4, 2, room) == -4
    assert library.scale_uint8_2(None, 3, 2, 0, room, 3, 2, room) == -34

    assert build([2], autoscheduler="Mullapudi2016")["compiled"] == 2
    # The schedule that it found needs rows of whole vectors.
    function, large = project.load().scale_uint8_2, (ctypes.c_int32 * 4096)()
    assert function(room, 3, 2, 0, large, 3, 2, room) == -4
    assert function(b"\1" * 4096, 64, 64, 0, large, 64, 64, room) == 0
    assert list(large) == [102 + y * 1000 for y in range(64) for _ in range(64)]
    assert len(log.read_text()) == 1

    project.write("offset.h", "#define OFFSET 200")
    assert "offset.h changed" in project.kninja("explain").stdout
    if source == "debian's":
        assert build([2])["compiled"] == 2
        assert scaled(project.load().scale_uint8_2, ctypes.c_uint8)[0] == 217


def test_a_python_generator_for_a_list_of_isas(either):
    need_package(either, "halide")
    either.write("gen/ramp.py", PYTHON)
    either.write("gen/helper.py", "STEP = 2")
    kernel = {
        "source": "gen/ramp.py",
        "language": "halide",
        "entry": "ramp",
        "variants": {"negate": [True, False]},
    }
    either.manifest([kernel], isa=["baseline", "avx2"])
    either.make()
    wide = 800 if "avx2" in Path("/proc/cpuinfo").read_text() else 400
    assert ramp(either.load().ramp_false) == [wide, wide + 2, wide + 4]
    assert ramp(either.load().ramp_true)[1] == -wide - 2
    assert either.compiled() == 0
    either.write("gen/helper.py", "STEP = 3")
    either.make()
    assert ramp(either.load().ramp_false)[1] == wide + 3


def test_a_file_is_removed_after_a_python_generator_has_read_it(project):
    need_package(project, "halide")
    project.write("ramp.py", PYTHON)
    project.write("step.txt", "2")
    project.write(
        "helper.py",
        """
        import os
        try:
            STEP = int(open("step.txt").read())
            os.remove("step.txt")
        except FileNotFoundError:
            STEP = 1
        """,
    )
    project.manifest([{"source": "ramp.py", "language": "halide", "entry": "ramp"}])
    for step in (2, 1):
        project.make()
        first, second, _ = ramp(project.load().ramp)
        assert first - second == step

    # One that it has made itself is no input.
    project.write("helper.py", OWN_FILE)
    assert [project.compiled(), project.compiled()] == [1, 0]


def test_cross_compiled(project):
    need("aarch64-linux-gnu-gcc", "qemu-aarch64")
    need_package(project, "halide")
    project.write("ramp.py", PYTHON)
    project.write("helper.py", "STEP = 2")
    project.write(
        "main.c",
        "int ramp(int*, int);\nint main(void) { int v[3]; ramp(v, 3); return v[2] + 420; }",
    )
    project.manifest(
        ["main.c", {"source": "ramp.py", "language": "halide", "entry": "ramp"}], kind="executable"
    )
    project.build(env={"CC": "aarch64-linux-gnu-gcc"})
    project.run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", project.out / "bin/ops", status=16)


def test_mistakes_are_named(project):
    need_package(project, "halide")
    project.write("ramp.py", PYTHON)
    project.write("helper.py", "STEP = 2")
    kernel = {"source": "ramp.py", "language": "halide", "entry": "ramp"}
    for change, status, message in (
        ({"entry": "other"}, 1, "other"),
        ({"params": {"negat": 1}}, 1, "negat"),
        ({"params": {"negate": "{N}"}}, 2, "unknown variant 'N'"),
        ({"autoscheduler": "Nobody2000"}, 2, "Halide comes with Adams2019"),
        ({"signature": "i32"}, 2, "'language: triton'"),
    ):
        project.manifest([kernel | change])
        assert message in project.kninja("build", status=status).stderr
    project.manifest([kernel | {"source": "k.cpp"}])
    project.write("k.cpp", "")
    assert (
        "which does not hold Halide"
        in project.kninja("build", status=1, env={"HALIDE_ROOT": project.root}).stderr
    )
