"""Paths that a compile only asks about, and files that it writes unasked."""

import pytest

from cache_tools import script
from calls import through, value
from fronts import fronts
from harness import need

ON_COMPILES = 'case " $* " in *" -c "*) %s ;; esac'


def probing(project, head, condition):
    body = f"#if {condition}\n#define V 2\n#else\n#define V 1\n#endif\n"
    project.write("src/k.c", f"{head}\n{body}int k(void) {{ return V; }}\n")
    project.write("inc/has.h", '#define HAS(x) __has_include(x)\n#define HAVE HAS("t.inc")\n')
    project.manifest(["src/k.c"], include_dirs=["inc"])


@pytest.mark.parametrize(
    ("head", "condition", "path", "is_cached"),
    [
        ('#include "has.h"', "HAVE", "src/t.inc", True),
        ('#define ASK __has_include\n#define A B\n#define B "t"', "ASK(A)", "src/t", True),
        ("#define H <sub/t.h>", "defined(__has_include) && __has_include(H)", "inc/sub/t.h", True),
        ("#define S(x) #x", "__has_include(S(t.h))", "src/t.h", False),
        ('#include "has.h"\n#define ARCH sub', "HAS(<ARCH/t.h>)", "inc/sub/t.h", False),
        ("#define IN(n) __has_include(<n.h>)", "IN(t)", "inc/t.h", False),
    ],
)
def test_a_file_appears_that_a_macro_asks_about(project, head, condition, path, is_cached):
    probing(project, head, condition)
    argv = ["gcc", "-Iinc", "-c", "src/k.c"]
    said = project.make().output
    assert ("__has_include a name that kninja cannot work out" in said) != is_cached
    assert through(project, *argv)[1] == "compiled" + ", not stored: inputs" * (not is_cached)
    assert [project.value("k"), value(project, "k.o")] == [1, 1]
    project.write(path, "")
    project.make()
    through(project, *argv)
    assert [project.value("k"), value(project, "k.o")] == [2, 2]


@pytest.fixture
def cc(project):
    project.write("k.c", "int k(void) { return V; }\n")
    project.env["CC"] = project.base / "tools/cc"
    project.env["CC"].parent.mkdir()
    return project.env["CC"]


@fronts()
@pytest.mark.parametrize("when", ["%s", ON_COMPILES])
def test_a_link_that_a_wrapper_reads_is_pointed_elsewhere(front, cc, when):
    script(cc, when % 'set -- -DV=$(readlink version) "$@"' + '\nexec gcc "$@"')
    link = front.project.root / "version"
    for number in (1, 2):
        link.unlink(missing_ok=True)
        link.symlink_to(str(number))
        front.expect(number)


@fronts()
def test_a_wrapper_tests_for_paths_only_in_real_compiles(front, cc):
    tests = "[ -e on ] && v=2; [ -d folder ] && v=3"
    script(cc, "v=1\n" + ON_COMPILES % tests + '\nexec gcc -DV=$v "$@"')
    front.expect(1)
    front.project.write("on", "")
    front.expect(2)
    (front.project.root / "folder").mkdir()
    front.expect(3)


@pytest.mark.parametrize(("flag", "name"), [("--coverage", "k.gcno"), ("-aux-info=x", "x")])
def test_a_wrapper_has_the_compiler_write_another_file(project, cc, flag, name):
    script(cc, ON_COMPILES % f'set -- {flag} "$@"' + '\nexec gcc -DV=1 "$@"')
    for _ in range(2):
        given, outcome = through(project, cc, "-c", "k.c", keep=False)
        assert [outcome, set(given.files)] == ["compiled, not stored: inputs", {"k.o", name}]
    project.manifest(["k.c"])
    assert "k.c is not cached: it writes " in project.kninja("build", status=None).output


def test_nvcc_takes_a_folder_from_a_variable_of_its_profile(project):
    project.write("k.cu", '#include <v.h>\nextern "C" __global__ void NAME() {}\n')
    for name in ("one", "two"):
        project.write(f"{name}/v.h", f"#define NAME {name}\n")
    for name in ("one", "two"):
        argv = [need("nvcc"), "-ptx", "k.cu", "-o", "k.ptx"]
        given, outcome = through(project, *argv, env={"INCLUDES": f"-I{name}"})
        assert outcome == "compiled"
        assert f".entry {name}".encode() in given.files["k.ptx"]


@pytest.mark.parametrize("flags", [["--coverage", "-Wall"], ["-fprofile-use"]])
def test_inline_code_in_its_own_folder_is_verified_and_cached(project, flags):
    kernel = {"name": "i", "language": "c", "code": "int k(void) { int unused; return 3; }"}
    project.manifest([kernel], flags=flags)
    assert [project.compiled(env={"KNINJA_VERIFY": 1}), project.compiled()] == [1, 0]
    assert project.value_elsewhere("k") == 3


def test_hip_with_kept_temporaries_is_cached(project):
    need("hipcc")
    project.write("v.h", "#define V 5\n")
    device = '#ifdef __HIP_DEVICE_COMPILE__\n#include "device.h"\n#endif\n'
    project.write("device.h", "")
    project.write("k.hip", device + '#include "v.h"\nextern "C" int k() { return V; }\n')
    project.manifest(["k.hip"], flags=["-nogpuinc", "-save-temps"])
    assert [project.compiled(), project.compiled(), project.value("k")] == [1, 0, 5]
    project.write("device.h", "#error edited\n")
    assert "edited" in project.kninja("build", status=1).output
