"""Changes to the toolchain, its environment and what it links."""

import platform
import re
import shutil
from pathlib import Path

import pytest

from cache_tools import Watch, expect, quoted, script, set_value, trio
from harness import Project, need


def test_the_compiler_changes_at_the_same_path(either):
    trio(either, head="")
    either.env["CC"] = str(either.base / "tools/gcc")
    for value in (1, 2):
        either.wrapper("gcc", before=f'set -- -DV={value} "$@"')
        expect(either, value)


def test_the_compiler_behind_a_wrapper_changes(either):
    link = either.base / "compiler"
    either.env["CC"] = str(script(either.base / "tools/cc", f'exec {quoted(link)} "$@"'))
    trio(either, head="#ifdef __clang__\n#define V 1\n#else\n#define V 0\n#endif")
    for value, compiler in enumerate(["gcc", "clang"]):
        link.unlink(missing_ok=True)
        link.symlink_to(need(compiler))
        expect(either, value)


@pytest.mark.parametrize("way", ["flag", "CC", "wrapper"])
def test_the_back_end_appears_and_changes(project, way):
    real = project.run("gcc", "-print-prog-name=cc1").stdout.strip()
    folder = project.base / "back-end"
    folder.mkdir()
    if way == "CC":
        project.env["CC"] = f"gcc -B{folder}/"
    if way == "wrapper":
        project.env["CC"] = str(script(project.base / "tools/cc", f'exec gcc -B{folder}/ "$@"'))
        script(folder / "cc1", f'exec {real} "$@"')
    flags = [f"-B{folder}/"] if way == "flag" else []
    trio(project, head="#ifndef V\n#define V 0\n#endif", flags=flags)
    expect(project, 0)
    for value in (1, 2):
        script(folder / "cc1", f'case "$*" in *-dM*) ;; *) V=-DV={value} ;; esac\n{real} $V "$@"')
        expect(project, value)


def test_the_specs_that_gcc_reads_by_itself_change(project):
    built_in = project.run("gcc", "-dumpspecs").stdout
    project.env["CC"] = f"gcc -B{project.root}/installed/"
    trio(project, head="")
    for value in (1, 2):
        project.write("installed/specs", f"{built_in}*cpp:\n+ -DV={value}\n\n")
        expect(project, value)


def test_an_assembler_appears_on_the_path_and_changes(either):
    folder = either.base / "bin"
    folder.mkdir()
    either.env["PATH"] = f"{folder}:{either.env['PATH']}"
    if "/" in either.run("gcc", "-print-prog-name=as").stdout:
        pytest.skip("this gcc does not look for its assembler on PATH")
    watch = Watch(either)
    trio(either, head="", value="1")
    expect(either, 1)
    for version in (1, 2):
        watch.take()
        script(folder / "as", f'exec {need("as")} "$@" # {version}')
        expect(either, 1)
        assert len(watch.take_kernels()) == 3


@pytest.mark.parametrize("variable", ["CPATH", "C_INCLUDE_PATH"])
def test_a_search_path_in_the_environment_changes(either, variable):
    trio(either)
    for value in (1, 2):
        folder = set_value(either, value, f"../include{value}/v.h").parent.resolve()
        expect(either, value, env={variable: folder})


def test_a_variable_reaches_the_compiler_only_as_part_of_the_key(either):
    watch = Watch(either, before='set -- "-DV=${KNOB:-0}" "$@"\nenv > environment')
    trio(either, head="")
    dangerous = ["COMPILER_PATH", "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS", "DEPENDENCIES_OUTPUT"]
    expect(either, 0, env={"KNOB": 1, **dict.fromkeys(dangerous, "poison")})
    assert "poison" not in (either.root / "environment").read_text()
    watch.take()
    expect(either, 0, env={"KNOB": 2})
    assert watch.take() == []
    for value in (1, 2):
        expect(either, value, env={"KNOB": value, "KNINJA_PASS_ENV": "KNOB"})


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 CPUs")
@pytest.mark.parametrize("options", [{"isa": "native"}, {"flags": "-march=native"}], ids=str)
def test_one_cache_serves_two_kinds_of_cpu(either, options):
    """Each machine has a home of its own, from which the one compiler learns what is native."""
    compiler = script(
        either.base / "tools/cc",
        'read cpu < "$HOME/cpu"\n'
        'for word; do shift; [ "$word" = -march=native ] && word=-march=$cpu\n'
        'set -- "$@" "$word"; done\nexec gcc "$@"',
    )
    either.env["CC"] = str(compiler)
    trio(either, head="#ifdef __ADX__\n#define V 1\n#else\n#define V 0\n#endif", **options)
    for value, cpu in enumerate(["haswell", "broadwell"]):
        either.env["HOME"] = str(either.write(f"{cpu}/cpu", f"{cpu}\n").parent)
        expect(either, value)


def outside_code(project, value, output, *ar_options):
    """Makes an object or an archive that defines outside()."""
    project.write("outside.c", f"int outside(void) {{ return {value}; }}\n")
    path = project.root / output
    path.parent.mkdir(exist_ok=True)
    project.run("gcc", "-fPIC", "-c", "outside.c", "-o", path.with_suffix(".o"))
    if path.suffix == ".a" and not (ar_options and path.exists()):
        project.run("ar", "rcs", *ar_options, path, path.with_suffix(".o"))


def calls_outside(project, *link):
    trio(project, head="int outside(void);", value="outside()", link=list(link))


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_linked_library_changes_or_is_shadowed(project, linker):
    need(f"ld.{linker}")
    watch = Watch(project)
    calls_outside(project, f"-fuse-ld={linker}", "-Learly", "-Llate", "outside")
    for value, folder in enumerate(["late", "late", "early"]):
        outside_code(project, value, f"{folder}/liboutside.a")
        expect(project, value)
    assert len(watch.take_kernels()) == 3


@pytest.mark.parametrize(
    "link",
    [
        ["-Wl,-L,early,-L,late", "outside"],
        ["-Wl,--library-path=early,--library-path=late", "outside"],
        ["-Learly", "-Llate", "-l:outside.a"],
    ],
    ids=["commas", "long-option", "exact-name"],
)
def test_a_library_is_shadowed_however_the_search_is_spelled(project, link):
    calls_outside(project, *link)
    name = "liboutside.a" if "outside" in link else "outside.a"
    for value, folder in enumerate(["late", "early"]):
        outside_code(project, value, f"{folder}/{name}")
        expect(project, value)


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_the_member_of_a_thin_archive_changes(project, linker):
    need(f"ld.{linker}")
    calls_outside(project, f"-fuse-ld={linker}", "-Llib", "outside")
    for value in (1, 2):
        outside_code(project, value, "lib/liboutside.a", "-T")
        expect(project, value)


def test_library_path_changes(either):
    calls_outside(either, "outside")
    for value in (1, 2):
        outside_code(either, value, f"lib{value}/liboutside.a")
        expect(either, value, env={"LIBRARY_PATH": either.root / f"lib{value}"})


def test_a_linker_script_or_what_it_names_changes(either):
    calls_outside(either, "-Llib", "outside")
    for value, name in enumerate(["one", "two", "two"]):
        outside_code(either, value, f"{name}.o")
        either.write("lib/liboutside.so", f"INPUT({name}.o)\n")
        expect(either, value)


def test_a_version_script_changes(either):
    trio(either, head="", value="1", link=["-Wl,--version-script=exports.map"])
    for shown, hidden in (("value_0", "value_1"), ("value_1", "value_0")):
        either.write("exports.map", f"{{ global: {shown}; local: *; }};\n")
        either.make()
        assert hasattr(either.load(), shown) and not hasattr(either.load(), hidden)


def test_a_response_file_changes(either):
    trio(either, head="", flags=["@outer.txt"])
    either.write("outer.txt", "@inner.txt\n")
    for value in (1, 2):
        either.write("inner.txt", f"-DV={value}\n")
        expect(either, value)


def gpu_project(project, language, **options):
    """Two kernels in one batch, with a header for the host pass and one for a single arch."""
    one_arch = "__CUDA_ARCH__ == 900" if language == "cu" else "defined(__gfx908__)"
    device = "defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)"
    project.write(
        "v.h",
        f'#if {one_arch}\n#include "arch.h"\n#elif {device}\n#define V 0\n'
        '#else\n#include "host.h"\n#endif\n',
    )
    set_value(project, 1, "host.h")
    set_value(project, 1, "arch.h")
    for index in range(2):
        project.write(
            f"k{index}.{language}",
            f"""
            #include "v.h"
            extern "C" __attribute__((device)) int device_{index}() {{ return V; }}
            extern "C" int value_{index}() {{ return V; }}
            """,
        )
    project.manifest([f"*.{language}"], **options)
    project.env["MAX_JOBS"] = "1"


def fails_with_broken_arch_header(project):
    project.write("arch.h", "#error seen by one arch\n")
    assert "seen by one arch" in project.make(status=1).output
    set_value(project, 1, "arch.h")


def test_what_only_one_pass_of_nvcc_sees_changes(project):
    need("nvcc")
    gpu_project(project, "cu", cuda_archs=["8.0", "9.0"])
    expect(project, 1, count=2)
    fails_with_broken_arch_header(project)

    # In another checkout, while the first still holds the old header.
    copy = Project(project.base, name="copy")
    gpu_project(copy, "cu", cuda_archs=["8.0", "9.0"])
    set_value(copy, 2, "host.h")
    expect(copy, 2, count=2)


def test_the_host_compiler_of_nvcc_changes(either):
    need("nvcc")
    either.write("k.cu", 'extern "C" int value_0() { return V; }\n')
    either.manifest(["k.cu"], cuda_archs="8.0")
    either.env["CUDAHOSTCXX"] = str(either.base / "tools/g++")
    for value in (1, 2):
        script(either.base / "tools/g++", f'exec {need("g++")} -DV={value} "$@"')
        expect(either, value, count=1)


def test_what_only_one_pass_of_hip_sees_changes(project):
    need("hipcc")
    gpu_project(project, "hip", hip_archs=["gfx908", "gfx90a"])
    expect(project, 1, count=2)
    fails_with_broken_arch_header(project)
    set_value(project, 2, "host.h")
    expect(project, 2, count=2)


def test_the_device_libraries_of_hip_change(project):
    question = ["--offload-arch=gfx90a", "-x", "hip", "-c", "-###", "/dev/null"]
    jobs = project.run(need("hipcc"), *question).output
    folder = project.base / "bitcode"
    shutil.copytree(Path(re.search(r'"([^"]*)/ocml\.bc"', jobs)[1]), folder)
    project.write("k.hip", 'extern "C" int value_0() { return 1; }\n')
    project.manifest(["k.hip"], flags=[f"--hip-device-lib-path={folder}"])
    expect(project, 1, count=1)
    (folder / "ocml.bc").write_bytes(b"no longer bitcode")
    assert "ocml.bc" in project.make(status=1).output
