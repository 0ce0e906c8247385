"""kninja inside someone's CMake project: through its package, and as an external project."""

import json
import os
import shutil
import struct
from pathlib import Path

import pytest

from cmake_parent import EXAMPLES, Parent, each_generator, files_in
from harness import KNINJA, Project, need
from weights_tools import GIB, check_segments

each_example = pytest.mark.parametrize("example", ["cmake", "external-project"])

PRINT_END_OF_TABLE = """
    #include <stdio.h>
    #include "ops.h"
    int main(void) {
      const kninja_tensor* table = ops_tensor("table");
      printf("%d", ((const int*)table->data)[table->size / sizeof(int) - 1]);
    }
"""
APP = """
    add_executable(app main.c)
    target_link_libraries(app PRIVATE ops)
    install(TARGETS app)
"""
OPTIMISED, NO_ASSERTS, CLANG = 1, 2, 4
REPORT_SETTINGS = f"""
    #ifdef __cplusplus
    extern "C"
    #endif
    int value(void) {{
      int found = 0;
    #ifdef __OPTIMIZE__
      found += {OPTIMISED};
    #endif
    #ifdef NDEBUG
      found += {NO_ASSERTS};
    #endif
    #ifdef __clang__
      found += {CLANG};
    #endif
      return found;
    }}
"""


@each_example
def test_example_checks_its_values(project, example):
    need("cmake")
    before = sorted((EXAMPLES / example).rglob("*"))
    env = {"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": project.base / "example output"}
    project.run(EXAMPLES / example / "run.sh", env=env)
    assert sorted((EXAMPLES / example).rglob("*")) == before


@each_example
@each_generator
def test_edit_loop(parent, example, generator):
    parent.lists_of(example)
    parent.configure(generator)
    assert parent.result() == 1

    before = parent.stamps()
    assert parent.result() == 1
    assert parent.stamps() == before

    parent.kernel("int value(void) { return 2; }")
    assert parent.result() == 2

    # Right only if main.c is compiled again, against the new header, in this same build.
    parent.kernel("double value(void) { return 2.5; }")
    assert parent.result() == 2.5

    parent.kernel("int value(void) { return oops; }")
    failed = parent.cmake_build(status=None)
    assert failed.returncode != 0
    assert "oops" in failed.output

    parent.kernel("int other(void);\nint value(void) { return other(); }")
    parent.write("kernels/other.c", "int other(void) { return 3; }")
    assert parent.result() == 3

    before = parent.stamps()
    assert parent.result() == 3
    assert parent.stamps() == before
    assert parent.result("app", "--clean-first") == 3


@each_example
@each_generator
def test_compiler_and_build_type_reach_the_kernels(parent, example, generator):
    parent.lists_of(example)
    parent.kernel(REPORT_SETTINGS)
    parent.env["CC"] = need("gcc")
    parent.configure(generator, CMAKE_C_COMPILER=need("clang"), CMAKE_BUILD_TYPE="Debug")
    assert parent.result() == CLANG
    parent.configure(generator, CMAKE_BUILD_TYPE="Release")
    assert parent.result() == CLANG + OPTIMISED + NO_ASSERTS


def test_flags_arrive_unchanged(parent):
    parent.lists_of("cmake")
    parent.kernel("int value(void) { return sizeof TEXT + (__STDC_VERSION__ == 199901); }")
    parent.configure(CMAKE_C_FLAGS="""-DTEXT='"a >, b"'""", CMAKE_C_STANDARD=99)
    assert parent.result() == len("a >, b") + 2


def test_build_type_reaches_a_language_that_the_parent_lacks(parent):
    parent.lists_of("cmake")
    parent.manifest([{"source": "value.c", "language": "cpp"}])
    parent.kernel(REPORT_SETTINGS)
    parent.env["CXX"] = need("g++")
    parent.configure(CMAKE_BUILD_TYPE="Debug")
    assert parent.result() == 0


def test_gpu_compilers_and_archs_reach_the_kernels(parent):
    parent.lists("kninja_add_library(ops MANIFEST kernels)")
    parent.write("kernels/a.cu", "__global__ void a() {}")
    parent.write("kernels/b.hip", "__attribute__((global)) void b() {}")
    parent.manifest(["a.cu", "b.hip"])
    need("hipcc")
    nvcc, host = parent.wrapper("nvcc"), parent.wrapper("g++")
    parent.configure(
        CMAKE_BUILD_TYPE="Debug",
        CMAKE_CUDA_COMPILER=nvcc,
        CMAKE_CUDA_HOST_COMPILER=host,
        CMAKE_CUDA_ARCHITECTURES="80-real;90",
        CMAKE_HIP_ARCHITECTURES="gfx908",
    )
    out = parent.tree / "kninja-out/ops"
    parent.run("sh", out / "kninja.sh", "gen")
    entries = json.loads((out / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).name: " ".join(entry["arguments"]) for entry in entries}
    for word in (str(nvcc), str(host), "-O0", "code=sm_80", "code=sm_90", "code=compute_90"):
        assert word in commands["a.cu"]
    assert "code=compute_80" not in commands["a.cu"]
    assert "gfx908" in commands["b.hip"]
    assert "gfx90a" not in commands["b.hip"]


def test_each_configuration_has_its_own_library(parent):
    parent.lists_of("cmake")
    parent.kernel(REPORT_SETTINGS)
    parent.configure(
        "Ninja Multi-Config",
        CMAKE_C_COMPILER=need("gcc"),
        CMAKE_MAP_IMPORTED_CONFIG_DEBUG="Release",
    )
    assert parent.result("Release/app", "--config", "Release") == OPTIMISED + NO_ASSERTS
    assert parent.result("Debug/app", "--config", "Debug") == 0
    prefix = parent.install_and_leave("--config", "release")
    assert int(parent.run(prefix / "bin/app").stdout) == OPTIMISED + NO_ASSERTS


@each_generator
def test_a_change_of_kind_is_followed_and_every_kind_relinks(parent, generator):
    parent.lists_of("cmake")
    parent.configure(generator)
    for kind in ("static", "object"):
        parent.manifest(["*.c"], kind=kind)
        for value in (1, 2, 1):
            parent.kernel(f"int value(void) {{ return {value}; }}")
            assert parent.result() == value
        before = parent.stamps()
        parent.cmake_build()
        assert parent.stamps() == before
    assert files_in(parent.install_and_leave()) == {"bin/app", "include/ops.h", "lib/ops.o"}


def test_a_c_program_links_static_cpp_kernels(parent):
    parent.lists(
        """
        kninja_add_library(ops MANIFEST kernels)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE ops)
        """,
        languages="C CXX",
    )
    parent.manifest([{"source": "value.c", "language": "cpp"}], kind="static")
    parent.kernel('extern "C" int value() { try { throw 7; } catch (int n) { return n; } }')
    parent.configure()
    assert parent.result() == 7


@each_generator
def test_libraries_of_one_manifest_run_from_the_prefix(parent, generator):
    parent.lists("""
        add_subdirectory(kernels)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE demo::ops)
        install(TARGETS app)
    """)
    parent.write(
        "kernels/CMakeLists.txt",
        """
        kninja_add_library(demo::ops MANIFEST kninja.yaml LIBRARY ops DESTINATION lib/demo)
        kninja_add_library(base MANIFEST ./kninja.yaml DESTINATION lib/demo)
        kninja_add_library(tool MANIFEST . COMPONENT tools)
        """,
    )
    parent.write("kernels/base.c", "int base(void) { return 40; }")
    parent.write("kernels/tool.c", "int main(void) { return 9; }")
    parent.kernel("int base(void);\nint value(void) { return base() + 2; }")
    parent.libraries(
        base={"kernels": ["base.c"]},
        ops={"kernels": ["value.c"], "link": ["base"]},
        tool={"kernels": ["tool.c"], "kind": "executable"},
    )
    parent.configure(generator)
    assert parent.result() == 42

    staged = parent.base / "staged"
    command = ["cmake", "--install", parent.tree, "--prefix", "/opt", "--component", "tools"]
    parent.run(*command, "--strip", env={"DESTDIR": staged})
    assert files_in(staged) == {"opt/bin/tool", "opt/include/tool.h"}
    assert b".symtab" not in (staged / "opt/bin/tool").read_bytes()

    prefix = parent.install_and_leave("--strip")
    assert {"lib/demo/libops.so", "lib/demo/libbase.so", "include/ops.h"} <= files_in(prefix)
    assert parent.run(prefix / "bin/app").stdout == "42"
    parent.run(prefix / "bin/tool", status=9)


@pytest.mark.parametrize(
    ("kind", "placement"), [("shared", "side"), ("static", "side"), ("shared", "library")]
)
def test_weights_are_installed(parent, kind, placement):
    parent.lists_of("cmake")
    parent.write("main.c", PRINT_END_OF_TABLE)
    # Large enough to bypass the linker.
    parent.write("kernels/table.bin", bytes(9 << 20) + struct.pack("i", 77))
    constant = {"name": "table", "file": "table.bin", "placement": placement}
    parent.manifest(["*.c"], kind=kind, constants=[constant])
    parent.configure()
    parent.cmake_build()
    assert parent.run(parent.install_and_leave("--strip") / "bin/app").stdout == "77"


@pytest.mark.skipif(os.environ.get("KNINJA_TEST_LARGE") != "1", reason="needs KNINJA_TEST_LARGE=1")
@pytest.mark.parametrize("gib", [2.5, 4.5])
def test_gigabytes_survive_a_stripped_install(parent, gib):
    size = int(gib * GIB)
    # The built library, the installed one, and strip's temporary copy.
    if shutil.disk_usage(parent.base).free < 3 * size + 6 * GIB:
        pytest.skip(f"{parent.base} has too little free space")
    parent.lists_of("cmake")
    parent.write("main.c", PRINT_END_OF_TABLE)
    parent.manifest(["*.c"], constants=[{"name": "table", "file": "table.bin"}])
    try:
        with (parent.root / "kernels/table.bin").open("wb") as file:
            file.seek(size - 4)
            file.write(struct.pack("i", 0x12345678))
        parent.configure()
        parent.cmake_build()
        prefix = parent.install_and_leave("--strip")
        library = prefix / "lib/libops.so"
        assert library.stat().st_size > size
        assert ".symtab" not in parent.run(need("readelf"), "--sections", library).stdout
        check_segments(library)
        assert int(parent.run(prefix / "bin/app").stdout) == 0x12345678
    finally:
        shutil.rmtree(parent.base)


def test_indirect_users_find_the_installed_library(parent):
    parent.lists("""
        kninja_add_library(ops MANIFEST kernels)
        add_library(demo::ops ALIAS ops)
        add_subdirectory(programs)
        set(CMAKE_INSTALL_LIBDIR lib/late)
    """)
    parent.write("empty.c", "int main(void) { return 0; }")
    parent.write(
        "programs/CMakeLists.txt",
        """
        add_library(middle INTERFACE)
        target_link_libraries(middle INTERFACE $<BUILD_INTERFACE:demo::ops>)
        add_executable(app ../main.c)
        target_link_libraries(app PRIVATE middle)
        set_target_properties(app PROPERTIES INSTALL_RPATH /own)
        add_executable(unrelated ../empty.c)
        install(TARGETS app unrelated)
        """,
    )
    parent.configure()
    parent.cmake_build()
    prefix = parent.install_and_leave()
    assert parent.run(prefix / "bin/app").stdout == "1"
    assert b"/own:$ORIGIN/../lib/late\0" in (prefix / "bin/app").read_bytes()
    assert b"$ORIGIN" not in (prefix / "bin/unrelated").read_bytes()


def test_no_install_leaves_the_prefix_and_the_rpath_alone(parent):
    parent.lists(f"kninja_add_library(ops MANIFEST kernels NO_INSTALL){APP}")
    parent.configure()
    assert parent.result() == 1
    prefix = parent.install_and_leave()
    assert files_in(prefix) == {"bin/app"}
    assert b"$ORIGIN" not in (prefix / "bin/app").read_bytes()


@pytest.mark.parametrize("option", ["", "NO_INSTALL"])
def test_stock_install_rules_give_real_files(parent, option):
    parent.lists(f"""
        kninja_add_library(ops MANIFEST kernels {option})
        {APP}
        install(IMPORTED_RUNTIME_ARTIFACTS ops)
        add_subdirectory(more)
    """)
    rule = "install(FILES $<TARGET_FILE:ops> DESTINATION other COMPONENT other)"
    parent.write("more/CMakeLists.txt", rule)
    parent.write("main.c", PRINT_END_OF_TABLE)
    parent.write("kernels/table.bin", struct.pack("i", 77))
    constant = {"name": "table", "file": "table.bin", "placement": "side"}
    parent.manifest(["*.c"], constants=[constant])
    parent.configure()
    parent.cmake_build()
    library = parent.tree / "kninja-out/ops/lib/libops.so"
    before = library.stat().st_ctime_ns, parent.stamps()

    staged = parent.base / "staged"
    command = ["cmake", "--install", parent.tree, "--prefix", "/opt", "--component", "other"]
    for _ in range(2):
        parent.run(*command, env={"DESTDIR": staged})
        assert files_in(staged) == {"opt/other/libops.so", "opt/other/libops.weights"}
    listed = (parent.tree / "install_manifest_other.txt").read_text().split()
    assert listed == ["/opt/other/libops.so", "/opt/other/libops.weights"]
    parent.cmake_build()
    assert (library.stat().st_ctime_ns, parent.stamps()) == before

    prefix = parent.install_and_leave("--strip")
    for folder in ("lib", "other"):
        assert (
            parent.run(prefix / "bin/app", env={"LD_LIBRARY_PATH": prefix / folder}).stdout == "77"
        )


@each_generator
def test_generated_inputs_are_made_first(parent, generator):
    parent.lists("""
        add_custom_target(generate
          COMMAND "${CMAKE_COMMAND}" -E copy_if_different value.in value.c
          WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/kernels")
        kninja_add_library(other_name MANIFEST kernels DEPENDS generate)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE other_name)
    """)
    parent.manifest(["value.c"])
    (parent.root / "kernels/value.c").rename(parent.root / "kernels/value.in")
    parent.configure(generator)
    assert parent.result() == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("kninja_add_library(ops)", "usage: kninja_add_library"),
        ("kninja_add_library(ops MANIFEST kernels SHARED)", "usage: kninja_add_library"),
        ("kninja_add_library(ops MANIFEST kernels LIBRARY opz)", "LIBRARY: ops"),
        ("kninja_add_library(ops MANIFEST absent.yaml)", "absent.yaml"),
        ("kninja_add_library(ops MANIFEST bad.yaml)", "bad.yaml:1:1: error"),
        ("kninja_add_library(ops MANIFEST kernels NO_INSTALL COMPONENT a)", "usage: kninja_add"),
        ("find_package(kninja 99 REQUIRED)", 'requested version "99"'),
    ],
)
def test_mistakes_stop_the_configure_step(parent, call, message):
    parent.write("bad.yaml", "librarys: {}")
    parent.lists(call, languages="NONE")
    assert message in " ".join(parent.configure(status=1).output.split())


def test_two_checkouts_share_kernels_under_a_base_dir(tmp_path):
    for name, value, compiles in (("a", 1, 1), ("b", 1, 1), ("c", 2, 2)):
        parent = Parent(tmp_path / name)
        log = tmp_path / "log"
        compiler = Project(tmp_path).wrapper("gcc", before=f"echo >> '{log}'")
        parent.env["KNINJA_CACHE_DIR"] = str(tmp_path / "cache")
        header = parent.write("include/v.h", f"#define V {value}")
        parent.kernel('#include "v.h"\nint value(void) { return V; }')
        parent.manifest(["*.c"], include_dirs=[str(header.parent)])
        parent.lists("kninja_add_library(ops MANIFEST kernels/kninja.yaml)" + APP)
        parent.env["KNINJA_BASE_DIR"] = str(parent.root)
        parent.configure(CMAKE_C_COMPILER=compiler)
        del parent.env["KNINJA_BASE_DIR"]
        assert parent.result() == value
        assert log.read_text().count("\n") == compiles
