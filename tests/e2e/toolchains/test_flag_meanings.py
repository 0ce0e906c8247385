"""A flag does what it does for the plain compiler, wherever it is given and whoever links."""

import shutil

import pytest

from harness import need

OPTIMIZED = "#ifdef __OPTIMIZE__\n#define O 1\n#else\n#define O 0\n#endif\n"
FIVE = "int k(void) { return 5; }\n"


def value(project, symbol="k", **env):
    project.build(env=env)
    return project.value_elsewhere(symbol)


def make_object(project, name, text):
    project.write(f"{name}.c", text)
    project.run(need("cc"), "-fPIC", "-c", f"{name}.c")


def test_nvcc_applies_a_macro_once_and_keeps_its_flags(project):
    need("nvcc")
    project.write("m.h", "#ifdef X\n#define V 10\n#endif\n")
    project.write(
        "k.cu",
        """
        #undef get
        #undef COUNT
        constexpr int COUNT = 100;
        static int get(int) { return 1; }
        static int traced(double) { return 2; }
        __global__ void g() {}
        extern "C" int k() { return get(1.0) + V + COUNT; }
        """,
    )
    flags = ["-Dget=traced", "-DX", "-Xcompiler", "-imacros,m.h", "-Xlinker", "-rpath /a"]
    project.manifest(["k.cu"], flags=flags, defines={"COUNT": 4})
    assert value(project, CUDACXX="nvcc -cudart shared") == 111
    dynamic = project.run("readelf", "-d", project.library()).stdout
    assert "libcudart.so" in dynamic
    assert "[/a:" in dynamic


def test_hipcc_gets_its_own_options_and_coverage_loads(project):
    need("hipcc")
    project.write(
        "k.hip",
        """
        #ifdef HIP_FAST_MATH
        extern "C" int k() { return __cplusplus / 100; }
        #endif
        """,
    )
    project.manifest(["k.hip"], flags="-nogpuinc -use_fast_math --hipcc-func-supp --coverage")
    assert value(project, HIPCXX="hipcc -std=c++11 --amdgpu-target=gfx908") == 2011
    assert list(project.out.glob("aux/ops/*/*.gcda"))
    assert "gfx908" in str(project.inspect())
    assert "gfx90a" not in str(project.inspect())


def test_clangs_configuration_file_counts_as_flags(project):
    project.env["CC"] = need("clang")
    project.write("k.c", OPTIMIZED + "int k(void) { return O + V; }")
    project.write("cfg/a.cfg", "# -O2\n-O\\\n0 @more.rsp\n")
    project.manifest(["k.c"], flags="--config cfg/a.cfg")
    for number in (10, 20):
        project.write("cfg/more.rsp", f"-DV={number} --coverage")
        assert value(project) == number
    project.manifest(["k.c"], flags="-O1 --config cfg/a.cfg")
    assert value(project) == 21


@pytest.mark.parametrize(("cc", "cxx"), [("clang", "g++"), ("gcc", "clang++")])
def test_each_compilers_code_gets_its_coverage_runtime(project, cc, cxx):
    project.write("k.c", "int j(void); int k(void) { return j(); }")
    project.write("j.cpp", 'extern "C" int j() { return 5; }')
    project.manifest(["k.c", "j.cpp"], flags="--coverage")
    assert value(project, CC=need(cc), CXX=need(cxx)) == 5
    assert sorted(path.name for path in project.out.rglob("*.gcda")) == ["j.gcda", "k.gcda"]


def test_clangs_profile_is_written_when_gcc_links(project):
    project.write("k.c", FIVE)
    project.write("j.cpp", "int j;")
    project.manifest([{"source": "k.c", "flags": "-fprofile-instr-generate"}, "j.cpp"])
    assert value(project, CC=need("clang"), CXX=need("g++")) == 5
    assert (project.root / "default.profraw").stat().st_size > 0


def test_flags_after_the_compilers_name_count(project):
    need("gcc", "clang")
    project.write("k.c", "int k(void) { return __PIC__; }")
    project.manifest(["k.c"])
    assert value(project, CC="nice -n 1 gcc -fpic") == 1
    assert value(project, CC="clang -save-temps") == 2
    assert (project.out / "aux/ops/k.c/k.i").exists()
    for compiled in (1, 0):
        assert project.compiled(env={"CC": "gcc -aux-info p.txt"}) == compiled
        assert "int k (void)" in (project.root / "p.txt").read_text()
        (project.root / "p.txt").unlink()
    project.manifest([{"source": "k.c", "entry": "k", "symbol": "q"}])
    assert value(project, "q", CC="gcc -flto") == 2


@pytest.mark.parametrize(("key", "flag"), [("flags", "-I"), ("flags", "-include"), ("link", "-L")])
def test_a_flag_without_its_value_is_refused(project, key, flag):
    project.write("k.c", FIVE)
    project.manifest(["k.c"], defines={"V": 2}, **{key: [flag]})
    assert f"the flag {flag} lacks its value" in project.kninja("build", status=2).stderr


def test_a_link_with_a_map_writes_it_and_sees_its_other_files(project):
    project.write("k.c", FIVE + "int j(void) { return 6; }")
    project.manifest(["k.c"], flags=["-fuse-ld=bfd", "-Wl,-Map=o.map,@l.rsp"])
    for name, number in (("k", 5), ("j", 6), ("k", 5)):
        project.write("l.rsp", f"--defsym=q={name}")
        assert value(project, "q") == number
        assert f"q = {name}" in (project.root / "o.map").read_text()


def test_a_header_map_is_never_stale(project):
    project.env["CC"] = need("gcc")
    project.write("k.c", "#include <v.h>\nint k(void) { return V; }")
    project.write("inc/v.h", "#define V 1")
    project.write("inc/w.h", "#define V 2")
    project.manifest(["k.c"], flags="-Iinc -remap")
    assert value(project) == 1
    project.write("inc/header.gcc", "v.h w.h\n")
    assert value(project) == 2


@pytest.mark.parametrize(
    ("compiler", "flag", "path"),
    [
        ("clang", "-save-stats", "kninja-out/aux/ops/k.c/k.stats"),
        ("gcc", "-fdump-ada-spec", "k_c.ads"),
        ("nvcc", "-fdevice-time-trace=t", "t.json"),
    ],
)
def test_a_side_file_is_there_after_every_build(project, compiler, flag, path):
    source, variable = ("k.cu", "CUDACXX") if compiler == "nvcc" else ("k.c", "CC")
    project.env[variable] = need(compiler)
    if compiler == "nvcc" and "fdevice-time-trace" not in project.run(need("nvcc"), "-h").stdout:
        pytest.skip("this nvcc has no time trace")
    project.write(source, FIVE)
    project.manifest([source], flags=flag, kind="ptx" if compiler == "nvcc" else "shared")
    for _ in range(2):
        project.build()
        (project.root / path).unlink()
        shutil.rmtree(project.out)


def test_a_link_gets_each_object_script_and_whole_archive_once(project):
    make_object(project, "h", "int h(void) { return 4; }")
    make_object(project, "w", "int w(void) { return 9; }")
    project.run(need("ar"), "rc", "libw.a", "w.o")
    project.write("v.map", "V1 { global: k; w; local: *; };")
    project.write("k.c", "int h(void); int k(void) { return h(); }")
    project.write("j.c", "int j;")
    flags = "h.o -fuse-ld=bfd -Xlinker --version-script -Xlinker v.map "
    flags += "-Wl,--whole-archive,libw.a,--no-whole-archive"
    project.manifest(["k.c", {"source": "j.c", "flags": "-pthread"}], flags=flags)
    assert [value(project), project.value("w")] == [4, 9]
    project.write("i.c", "int i;")
    project.libraries(
        core={"kind": "static", "kernels": ["i.c"], "link": ["h.o"]},
        mid={"kind": "static", "kernels": ["j.c"], "link": ["core"]},
        ops={"kernels": ["k.c"], "link": ["core", "mid"]},
    )
    assert value(project) == 4


def test_flags_for_how_a_program_starts_reach_the_link(project):
    project.write("k.c", "void _exit(int); void go(void) { _exit(7); } void _start(void) {}")
    project.manifest(["k.c"], kind="executable", flags="-e go -nostartfiles")
    project.build()
    project.run(project.out / "bin/ops", status=7)


def test_relocatable_hip_from_outside_is_refused(project):
    need("hipcc")
    flags = ["-nogpuinc", "-fgpu-rdc", "--offload-arch=gfx90a", "-fPIC"]
    project.write(
        "o.hip",
        """
        __attribute__((device)) int d = 1;
        extern "C" int o() { return 1; }
        """,
    )
    project.run("hipcc", *flags, "-c", "o.hip", "-o", "o.o")
    project.write("k.hip", 'extern "C" int o(); extern "C" int k() { return o(); }')
    project.manifest(["k.hip"], flags="-nogpuinc", link=["o.o"])
    assert "relocatable HIP code" in project.kninja("build", status=1).output
