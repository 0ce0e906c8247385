"""A flag in a manifest means what it means to its compiler."""

import ctypes
import platform
import shlex

import pytest

from calls import through
from device_code import cuda_images
from harness import Project, need

V = 'extern "C" int k() { return V; }'

REPORT = """
    extern "C" int k() {
      int found = A + 10 * B;
    #ifdef __OPTIMIZE__
      found += 100;
    #endif
    #ifdef X
      found += 1000;
    #endif
      return found;
    }
"""


def test_nvccs_options_and_lists(project):
    need("nvcc")
    project.write("k.cu", REPORT)
    flags = "-Xptxas -O3 -D X -U X -DA=1,B=2 -maxrregcount 64"
    if "--static-global-template-stub" in project.run("nvcc", "--help").stdout:
        flags += " -static-global-template-stub=false"
    project.manifest(["k.cu"], flags=flags.split())
    project.build()
    assert project.value("k") == 121


@pytest.mark.parametrize("way", ["flags", "NVCC_APPEND_FLAGS"])
def test_an_option_file_within_an_option_file_changes(project, way):
    need("nvcc")
    project.write("k.cu", REPORT)
    project.write("a.txt", "--options-file b.txt")
    project.env[way] = "--options-file a.txt"
    project.manifest(["k.cu"], flags=project.env.pop("flags", []))
    for text, found in (("-DA=1,B=2", 121), ("-DA=2,B=2 -O0 -rdc=true", 22)):
        project.write("b.txt", text)
        project.build()
        assert project.value("k") == found


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        *(("g++", flags) for flags in ("-MMD", "-Wp,-MMD,k.d", "@mmd.rsp", "-MMD -MG -MP")),
        *(("clang++", flags) for flags in ("--write-user-dependencies", "-Wp,-MMD,k.d,-MP")),
        ("g++ -MMD", ""),
        ("./adds g++", ""),
        ("./adds clang++", ""),
    ],
)
def test_no_depfile_option_hides_a_system_header(project, compiler, flags):
    need(compiler.removeprefix("./adds ").split()[0])
    project.write("adds", '#!/bin/sh\ncase "$*" in *" -c "*) exec "$@" -MMD;; esac\nexec "$@"\n')
    (project.root / "adds").chmod(0o755)
    project.env["CXX"] = compiler.replace("./", f"{project.root}/")
    project.write("mmd.rsp", "-MMD")
    project.write("k.cpp", "#include <v.h>\n" + V)
    project.manifest("k.cpp", flags=f"-isystem sys {flags}")
    for number in (1, 2):
        project.write("sys/v.h", f"#define V {number}")
        project.build()
        assert project.value("k") == number
    assert project.compiled() == 0


@pytest.mark.parametrize(
    ("options", "compiler"),
    [
        ({"flags": "@f.rsp"}, "gcc"),
        ({"flags": "-fopenmp", "link": "@f.rsp"}, "gcc"),
        ({}, "gcc -fopenmp"),
    ],
)
def test_a_runtime_reaches_the_link_however_it_is_asked_for(project, options, compiler):
    need("gcc", "g++")
    project.write("f.rsp", "-fopenmp")
    project.write(
        "k.c",
        """
        int k(void) {
          int threads = 0;
        #pragma omp parallel num_threads(3) reduction(+ : threads)
          ++threads;
          return threads;
        }
        """,
    )
    project.write("other.cpp", "int other;")
    project.manifest(["k.c", "other.cpp"], **options)
    project.build(env={"CC": compiler})
    assert project.value_elsewhere("k") == 3


def test_an_object_among_the_flags_is_linked(project):
    project.write("k.c", "int outside(void); int k(void) { return outside(); }")
    project.manifest("k.c", flags="outside.o")
    for number, compiled in ((1, 1), (2, 0)):
        project.write("outside.c", f"int outside(void) {{ return {number}; }}")
        project.run(need("cc"), "-fPIC", "-c", "outside.c")
        assert project.compiled() == compiled
        assert project.value("k") == number


def test_one_kernel_without_a_sanitizer_leaves_the_others_theirs(project):
    need("gcc")
    project.write("a.c", "int a(int x) { return x + 1; }")
    project.write("b.c", "int b(int x) { return x + 2; }")
    project.manifest(
        ["a.c", {"source": "b.c", "flags": "-fno-sanitize=all"}], flags="-fsanitize=undefined"
    )
    project.build()
    assert "libubsan" in project.run("readelf", "-d", project.library()).stdout


def test_flags_for_a_program_do_not_undo_a_library(project):
    need("gcc")
    project.write("k.c", "int k(void) { return 5; }")
    project.write("main.c", "int five = 5; int* p; int main(void) { p = &five; return *p; }")
    project.libraries(
        ops={"kernels": "k.c", "flags": "-pie"},
        app={"kind": "executable", "kernels": "main.c", "flags": "-fno-pic -no-pie"},
    )
    project.build()
    assert project.value("k") == 5
    project.run(project.out / "bin/app", status=5)


def test_the_users_choices_replace_the_defaults(tmp_path):
    need("g++", "readelf")
    for name in ("a", "b"):
        project = Project(tmp_path, name=name)
        project.write("k.cpp", "inline int shared = 1; int k() { return ++shared; }")
        flags = f"-std=c++17 -g -fno-function-sections -fgnu-unique -ffile-prefix-map={tmp_path}=/x"
        project.manifest("k.cpp", kind="static", flags=flags)
        project.build()
        elf = project.run("readelf", "-WSs", "-wi", project.out / "lib/libops.a").stdout
        assert "UNIQUE" in elf and ".text._Z1kv" not in elf and f": /x/{name}\n" in elf


@pytest.mark.parametrize("flags", ["-o k.o", "-S", "-E", "-MM", "-x c++", "--version"])
def test_a_flag_for_another_output_or_language_is_refused(project, flags):
    project.write("k.c", "int k;")
    project.manifest("k.c", flags=flags)
    assert f"k.c: the flag {flags} " in project.kninja("build", status=2).stderr


@pytest.mark.parametrize("way", ["flags", "CC"])
def test_a_file_that_an_option_reads_changes(project, way):
    need("clang")
    project.write("k.c", "int k(int x) { return x + 1; }")
    flags = "-fsanitize-coverage=func,trace-pc -fsanitize-coverage-ignorelist=list.txt"
    project.manifest("k.c", kind="static", flags=flags if way == "flags" else [])
    for ignored in ("k", "other"):
        project.write("list.txt", f"fun:{ignored}\n")
        project.build(env={"CC": "clang" if way == "flags" else f"clang {flags}"})
        symbols = project.run("nm", project.out / "lib/libops.a").stdout
        assert ("__sanitizer_cov_trace_pc" in symbols) == (ignored != "k")


def test_a_flag_with_inputs_that_cannot_be_named_is_not_cached(project):
    project.env["CXX"] = need("clang++")
    project.write("k.cpp", "import m;\n" + V)
    project.manifest("k.cpp", flags="-std=c++20 -fprebuilt-module-path=modules")
    for number in (1, 2):
        project.write("modules/m.cppm", f"export module m; export constexpr int V = {number};")
        project.run(
            "clang++", "-std=c++20", "--precompile", "modules/m.cppm", "-o", "modules/m.pcm"
        )
        said = project.kninja("build").stderr
        assert "not cached: kninja cannot tell which files its flag -fprebuilt-module-path" in said
        assert project.value("k") == number


def test_kninja_cc_follows_a_folder_of_profiles(project):
    need("clang", "llvm-profdata")
    project.write("k.c", "int k(void) { return 1; }")
    for count in (7, 12):
        project.write("folder/text", f"k\n24\n1\n{count}\n")
        project.run("llvm-profdata", "merge", "folder/text", "-o", "folder/default.profdata")
        flags = ["-fprofile-use=folder", "-emit-llvm", "-c", "k.c", "-o", "k.bc"]
        through(project, "clang", *flags)
        code = project.run("clang", "-S", "-emit-llvm", "k.bc", "-o", "-").stdout
        assert f'"function_entry_count", i64 {count}' in code


def test_kninja_cc_follows_nested_option_files_and_writes_nvccs_depfile(project):
    need("nvcc")
    project.write("k.cu", V)
    project.write("a.txt", "--options-file b.txt -MD --dependency-output f.d")
    call = ["nvcc", "--options-file", "a.txt", "-Xcompiler", "-fPIC", "-c", "k.cu"]
    for number, expected in ((1, "compiled"), (2, "compiled"), (1, "cached")):
        project.write("b.txt", f"-DV={number}")
        given, outcome = through(project, *call)
        assert outcome == expected
        assert b"k.cu" in given.files["f.d"]
    project.run("nvcc", "-shared", "k.o", "-o", "k.so")
    assert ctypes.CDLL(str(project.root / "k.so")).k() == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 CPUs")
@pytest.mark.parametrize(
    ("source", "flags", "env"),
    [
        ("k.cpp", "@native.rsp", {}),
        ("k.cpp", "--machine-arch=native", {}),
        ("k.cpp", "", {"CXX": "-march=native"}),
        ("k.cu", "-Xcompiler=-Wall,-march=native", {}),
    ],
)
def test_native_gives_each_kind_of_cpu_its_own_key(project, source, flags, env):
    """Each machine has a home of its own, from which the one compiler learns what is native."""
    need("g++", *(["nvcc"] if source == "k.cu" else []))
    compiler = project.write(
        "tools/g++",
        '#!/bin/sh\nread cpu < "$HOME/cpu"\nfor word; do shift\n'
        'case $word in *=native) word=${word%native}$cpu;; esac\nset -- "$@" "$word"; done\n'
        f'exec {shlex.quote(need("g++"))} "$@"\n',
    )
    compiler.chmod(0o755)
    project.env.update(env, CXX=f"{compiler} {env.get('CXX', '')}", CUDAHOSTCXX=str(compiler))
    project.write("native.rsp", "-march=native")
    project.write(source, "int k;")
    project.manifest(source, flags=flags)
    homes = [project.write(f"{cpu}/cpu", f"{cpu}\n").parent for cpu in ("haswell", "broadwell")]
    project.build(env={"HOME": homes[0]})
    said = project.kninja("explain", env={"HOME": homes[1]}).stdout
    assert "the compiler's target or built-in settings changed" in said


CALLER = """
    __device__ int callee(int x);
    static __global__ void caller(int* out) { *out = callee(*out); }
    extern "C" int k(int* out) { if (out) caller<<<1, 1>>>(out); return 7; }
"""


def test_device_code_of_the_users_own_archs_is_linked_with_an_archive(project):
    need("nvcc")
    archs = ["-dc", "-arch=compute_80", "-code=sm_86"]
    project.write("caller.cu", CALLER)
    project.write("callee.cu", "__device__ int callee(int x) { return x ^ 0x5EED11; }")
    project.run("nvcc", *archs, "-Xcompiler", "-fPIC", "callee.cu")
    (project.root / "a folder").mkdir()
    project.run("ar", "rcs", "a folder/libcallee.a", "callee.o")
    for link in (["a folder/libcallee.a"], ["-La folder", "callee", "m"]):
        project.manifest("caller.cu", flags=archs, link=link)
        project.build()
        assert project.value("k", None) == 7
        assert set(cuda_images(project.library())) == {("elf", 86)}
    assert project.inspect()["cuda_archs"] == ["sm_86"]

    project.write("plain.cu", "int plain;")
    project.manifest("plain.cu", link="callee.o")
    assert "kernels with -rdc=true" in project.kninja("build", status=1).stderr

    # No host linker reads the archive for a static library, but its device link does.
    project.manifest("caller.cu", kind="static", flags=archs, link="a folder/libcallee.a")
    project.build()
    project.write("a folder/libcallee.a", "!<arch>\n")
    assert "callee" in project.kninja("build", status=1).stderr


def test_code_without_an_arch_is_refused(project):
    need("nvcc")
    project.write("k.cu", "")
    project.manifest("k.cu", flags="-code sm_90", cuda_archs=[8.0])
    assert "-code sm_90 needs a virtual arch" in project.kninja("build", status=2).stderr
