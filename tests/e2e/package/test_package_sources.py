"""kninja package --sources: trees that CMake builds with the project and kninja gone."""

import ctypes
import platform
import shutil
import struct
import sys
import zipfile

import pytest

from harness import need

ODD = r'a;b [c ${HOME} $<X> $(Y) @Z@ #"\ é'
C_STRING = '"' + ODD.replace("\\", "\\\\").replace('"', '\\"') + '"'


def exported_symbols(project, path):
    rows = project.run("nm", "-D", "--defined-only", path).stdout.splitlines()
    return {name for _, kind, name in map(str.split, rows) if kind in "TDRB" and name[0] != "_"}


def export_and_build(project, generator="Ninja", env=None):
    """Returns the build directory of a tree that has moved, as its project has."""
    need("cmake", "make")
    project.kninja("package", "--sources", "-o", project.base / "export")
    expected = exported_symbols(project, project.library())
    tree = (project.base / "export").rename(project.base / "the tree")
    shutil.rmtree(project.root)
    shutil.rmtree(project.base / "outside", ignore_errors=True)
    project.root.mkdir()
    project.run("cmake", "-S", tree, "-B", tree / "out", "-G", generator, env=env)
    project.run("cmake", "--build", tree / "out", "-j", 2)
    assert exported_symbols(project, tree / "out/lib/libops.so") == expected
    return tree / "out"


@pytest.mark.parametrize(
    ("generator", "cc", "cxx"), [("Ninja", "gcc", "g++"), ("Unix Makefiles", "clang", "clang++")]
)
def test_kernels_keep_their_headers_flags_and_symbols(project, generator, cc, cxx):
    need(cc, cxx)
    project.write("../outside/far/far.h", '#include "../near.h"\n#define FAR (NEAR + 1)')
    project.write("../outside/near.h", "#define NEAR 40")
    project.write("in;c [/odd$.h", "#define ODD 5")
    project.write("forced.h", "#define FORCED 6")
    project.write("count.h", "inline int& count() { static int n; return n; }")
    project.write("tile.h", "inline int& tile() { static int n = N; return n; }")
    project.write(
        "src/tiled.cpp",
        """
        #include "../tile.h"
        struct Acc { Acc() : n(N) {} virtual int get() { return n + N; } int n; };
        template <class T> T twice(T x) { return x + x; }
        template int twice(int);
        int helper(Acc& acc) { return acc.get(); }
        extern "C" int shared_name() { return N; }
        extern "C" int tiled() { Acc acc; return helper(acc) + shared_name() + tile()++; }
        """,
    )
    project.write(
        "src/a b.c",
        """
        #include <far.h>
        #include "odd$.h"
        int vendored(void), base(void);
        int sum(void) { return FAR + ODD + FORCED + vendored() + base(); }
        const char* text(void) { return TEXT; }
        const char* flag(void) { return FLAG; }
        """,
    )
    counter = """
        #include "count.h"
        template <class T> __attribute__((noinline)) int own() { return %d; }
        template <class T> T twice(T x);
        extern "C" int kernel() { return twice(own<int>()) + ++count(); }
    """
    project.write("base.c", "int base(void) { return 100; }")
    project.write("vendored.c", "int vendored(void) { return 1000; }")
    project.write("tool.c", "int sum(void); int main(void) { return sum() % 100; }")
    project.write("link@.map", "{ local: vendored; };")
    project.run("cc", "-c", "-fPIC", "vendored.c")
    (project.root / "vendor").mkdir()
    project.run("ar", "rcs", "vendor/libvendored.a", "vendored.o")
    project.libraries(
        part={"kind": "object", "kernels": ["base.c"]},
        test={
            "kind": "static",
            "kernels": [{"name": "two", "code": "int two() { return 2; }"}],
            "link": ["part"],
        },
        ops={
            "kernels": [
                "src/a b.c",
                {"source": "src/tiled.cpp", "entry": "tiled", "variants": {"N": [1, 2]}},
                {"name": "ten", "code": counter % 10, "entry": "kernel", "symbol": "ten"},
                {"name": "twenty", "code": counter % 20, "entry": "kernel", "symbol": "twenty"},
            ],
            "include_dirs": [str(project.base / "outside/far"), "in;c ["],
            "defines": {"TEXT": C_STRING},
            "flags": ["-O0", "-include", "forced.h", "-DFLAG=" + C_STRING],
            "link": ["test", "-Lvendor", "vendored", "-Wl,--version-script=link@.map"],
        },
        tool={"kind": "executable", "kernels": ["tool.c"], "link": ["ops"]},
    )
    out = export_and_build(project, generator, env={"CC": cc, "CXX": cxx})
    ops = ctypes.CDLL(str(out / "lib/libops.so"))
    assert ops.sum() == 1152
    assert [ops.tiled_1(), ops.tiled_2(), ops.tiled_1()] == [4, 8, 5]
    assert [ops.ten(), ops.twenty()] == [21, 42]
    for function in (ops.text, ops.flag):
        function.restype = ctypes.c_char_p
        assert function().decode() == ODD

    (out.parent / "src/outside/near.h").write_text("#define NEAR 41")
    project.run("cmake", "--build", out, "--target", "kninja_tool", "kninja_part.o")
    project.run("cmake", "--install", out, "--prefix", project.base / "installed")
    shutil.rmtree(out)
    project.run(project.base / "installed/bin/tool", status=53)


def test_constants_are_the_same(project):
    header = b"{'descr': '<i4', 'fortran_order': False, 'shape': (2,), }".ljust(117) + b"\n"
    with zipfile.ZipFile(project.root / "state.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("w.npy", b"\x93NUMPY\1\0\x76\0" + header + struct.pack("<2i", 100, 200))
    for name, data in {"table": b"\1\2", "same": b"\1\2", "none": b"", "bias": b"\x1e"}.items():
        project.write(f"{name}.bin", data)
    project.write(
        "user.c",
        """
        #include "ops.h"
        int main(void) {
          int* w = ops_tensor("w")->data;
          w[1] += same_start[1] + (table_end - table_start) + (none_end - none_start);
          return w[1] + *(char*)ops_tensor("bias")->data;
        }
        """,
    )
    user = shutil.copy(project.root / "user.c", project.base)
    constants = [{"name": name, "file": f"{name}.bin"} for name in ("table", "same", "none")]
    constants += [
        {"file": "state.npz", "writable": True},
        {"name": "bias", "file": "bias.bin", "placement": "side"},
    ]
    project.manifest(
        [{"name": "k", "language": "c", "code": "void k(void) {}"}], constants=constants
    )
    out = export_and_build(project)
    assert "no work to do" in project.run("cmake", "--build", out).stdout
    library = out / "lib/libops.so"
    project.run("cc", user, "-I", out.parent / "include", library, f"-Wl,-rpath,{library.parent}")
    project.run("./a.out", status=234)


@pytest.mark.parametrize(
    ("tool", "source", "first_line", "archs"),
    [
        ("nvcc", "k $.cu", "", {"cuda_archs": ["8.0"]}),
        ("hipcc", "k $.hip", "#include <hip/hip_runtime.h>", {"hip_archs": ["gfx90a"]}),
    ],
)
def test_gpu_variants(project, tool, source, first_line, archs):
    need(tool)
    project.write(
        source,
        first_line
        + """
        __global__ void fill(int* out) { *out = N; }
        extern "C" int launch(int* out) {
          if (out) fill<<<1, 1>>>(out);
          return N * sizeof(TEXT) + SECOND(3, 4);
        }
        """,
    )
    project.manifest(
        [{"source": source, "entry": "launch", "variants": {"N": [1, 2]}}],
        defines={"TEXT": C_STRING, "SECOND(a,b)": "b"},
        **archs,
    )
    library = export_and_build(project) / "lib/libops.so"
    assert (b"gfx90a" if tool == "hipcc" else b"-arch sm_80") in library.read_bytes()
    size = len(ODD.encode()) + 1
    code = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1])[sys.argv[2]](None))"
    for n in (1, 2):
        answer = project.run(sys.executable, "-c", code, library, f"launch_{n}").stdout
        assert int(answer) == n * size + 4


def test_only_an_earlier_export_is_replaced_and_globs_skip_it(project):
    project.write("a.c", "int a(void) { return 1; }")
    old = project.write("old.c", "int old(void) { return 1; }")
    project.manifest("**/*.c")
    assert (
        "neither an empty folder"
        in project.kninja("package", "--sources", "-o", ".", status=2).stderr
    )
    project.kninja("package", "--sources", "-o", "export")
    old.unlink()
    project.kninja("package", "--sources", "-o", "export")
    assert [path.name for path in (project.root / "export").rglob("*.c")] == ["a.c"]
    for path in (project.root / "export").rglob("*"):
        assert path.is_dir() or str(project.base).encode() not in path.read_bytes()


def test_what_cannot_move_is_refused(project):
    header = project.write("../outside/far.h", "")
    project.manifest("k.c")
    for text, status, message in (
        (f'#include "{header}"\nint k;', 2, "by its absolute path"),
        ("const char* built = __TIME__;", 1, "SOURCE_DATE_EPOCH"),
    ):
        project.write("k.c", text)
        error = project.kninja("package", "--sources", "-o", "export", status=status).stderr
        assert message in error.split("cannot export k.c")[1]
        assert not (project.root / "export").exists()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")
@pytest.mark.parametrize("cxx", ["g++", "clang++"])
def test_inline_code_for_one_isa_stays_with_its_kernel(project, cxx):
    project.env["CXX"] = need(cxx)
    project.write(
        "shared.h",
        """
        #ifdef __SSE4_2__
        #define LEVEL 2
        #else
        #define LEVEL 1
        #endif
        inline int by_inline() { return LEVEL; }
        struct Base { virtual int level() { return LEVEL; } };
        inline int (*const table[])() = {by_inline};
        inline int by_all(int at = 0) {
          Base base, *unknown = &base;
          return 100 * by_inline() + 10 * unknown->level() + table[at]();
        }
        template <class T> T only_here() { return LEVEL; }
        extern template int only_here<int>();
        """,
    )
    start = '#include "shared.h"\nextern "C" int '
    project.write("a.cpp", start + "a() { return by_all(); } template int only_here<int>();")
    project.write("b.cpp", start + "b() { return 10 * by_all() + only_here<int>(); }")
    project.manifest([{"source": "a.cpp", "flags": "-msse4.2"}, "b.cpp"], flags="-O0 -std=c++17")
    project.build()
    own = project.load()
    for library in (own, ctypes.CDLL(str(export_and_build(project) / "lib/libops.so"))):
        assert (library.a(), library.b()) == (222, 1112)
