"""A target of kninja_add_library() behaves as the same sources do under add_library()."""

import json
import re

import pytest

from binaries import exported, soname
from cmake_parent import Parent, each_generator, files_in
from harness import need

APP = """
    add_executable(app main.c)
    target_link_libraries(app PRIVATE ops)
"""
OPS = "kninja_add_library(ops MANIFEST kernels)\n"
DECLARED = '#include <stdio.h>\nint value(void);\nint main(void) { printf("%d", value()); }'


@each_generator
def test_kernels_get_what_add_library_gives(parent, generator):
    parent.write("main.c", DECLARED)
    parent.write("vendor dir/v.h", "static int unused_in_a_system_header(void) { return 0; }")
    parent.write("dep/dep.h", "int dep(void);")
    parent.write("dep/dep.c", "int dep(void) { return 1; }")
    parent.write("config.h.in", "#define CONFIGURED @NUMBER@")
    parent.write("made.in", "#define MADE 100")
    parent.write(
        "kernels/value.cpp",
        """
        #include <vector>
        #include <v.h>
        extern "C" {
        #include "dep.h"
        }
        #include "config.h"
        #include "made.h"
        static_assert(__cplusplus == 202002 && FROM_DIRECTORY && FROM_DEP);
        static_assert(FOR_CXX && __FAST_MATH__);
        static_assert(sizeof TEXT == sizeof "a $b, c" && sizeof(std::vector<int>) > 24);
        #if defined FOR_C || defined FOR_DEBUG || !defined NDEBUG || !defined SHARED_BUILD
        #error
        #endif
        int hidden() { return dep(); }
        extern "C" __attribute__((visibility("default"))) int value() {
          return hidden() + CONFIGURED + MADE;
        }
        """,
    )
    parent.manifest(["value.cpp"])
    parent.lists(
        """
        add_compile_definitions(FROM_DIRECTORY _GLIBCXX_DEBUG)
        add_compile_options(-Wall -Werror)
        kninja_add_library(ops MANIFEST kernels)
        add_library(plain SHARED kernels/value.cpp)
        add_library(dep STATIC dep/dep.c)
        set_target_properties(dep PROPERTIES POSITION_INDEPENDENT_CODE ON)
        target_include_directories(dep PUBLIC dep)
        target_compile_definitions(dep INTERFACE FROM_DEP)
        target_compile_features(dep INTERFACE cxx_std_20)
        configure_file(config.h.in made/config.h)
        add_custom_command(OUTPUT made/made.h DEPENDS made.in
          COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/made.in made/made.h VERBATIM)
        add_custom_target(made DEPENDS made/made.h)
        foreach(target ops plain)
          add_dependencies(${target} made)
          target_link_libraries(${target} dep)
          target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/made)
          target_include_directories(${target} SYSTEM PRIVATE "vendor dir")
          target_compile_options(${target} PRIVATE -ffast-math)
          target_compile_definitions(${target} PRIVATE [[TEXT="a $b, c"]]
            $<$<CONFIG:Debug>:FOR_DEBUG>
            $<$<COMPILE_LANGUAGE:C>:FOR_C> $<$<COMPILE_LANGUAGE:CXX>:FOR_CXX>)
          set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VERSION 1.2.3
            SOVERSION 1 OUTPUT_NAME my_${target} DEFINE_SYMBOL SHARED_BUILD)
        endforeach()
        """
        + APP,
        languages="C CXX",
    )
    parent.configure(generator, CMAKE_BUILD_TYPE="Release", NUMBER=10)
    assert parent.result() == 111
    library = parent.tree / "libmy_ops.so.1.2.3"
    assert soname(parent, library) == "libmy_ops.so.1"
    assert exported(parent, library) == exported(parent, parent.tree / "libmy_plain.so")

    before = library.stat().st_mtime_ns
    assert parent.result() == 111
    assert library.stat().st_mtime_ns == before
    parent.write("made.in", "#define MADE 200")
    assert parent.result() == 211
    parent.configure(generator, NUMBER=20)
    assert parent.result() == 221


@each_generator
def test_a_targets_own_sources_and_generated_headers(parent, generator):
    parent.write("extra.c", "int extra(void) { return 5; }")
    parent.write("made.in", "#define MADE 10")
    parent.kernel('#include "made.h"\nint extra(void);\nint value(void) { return MADE + extra(); }')
    parent.lists(f"""
        {OPS}
        add_custom_command(OUTPUT made.h DEPENDS made.in COMMAND sleep 0.3
          COMMAND ${{CMAKE_COMMAND}} -E copy ${{PROJECT_SOURCE_DIR}}/made.in made.h VERBATIM)
        target_sources(ops PRIVATE extra.c made.h)
        target_include_directories(ops PRIVATE ${{PROJECT_BINARY_DIR}})
        {APP}
    """)
    parent.configure(generator)
    assert parent.result() == 15
    parent.write("made.in", "#define MADE 20")
    assert parent.result() == 25


def test_a_sanitizer_of_the_directory_reaches_a_language_that_is_not_enabled(parent):
    parent.manifest([{"source": "value.c", "language": "cpp"}])
    parent.kernel('extern "C" int value() { return *new int(__SANITIZE_ADDRESS__ + MORE); }')
    parent.lists(f"""
        add_compile_options(-fsanitize=address -Wstrict-prototypes -Werror)
        add_link_options(-fsanitize=address)
        {OPS}
        target_compile_definitions(ops PRIVATE MORE=2)
        {APP}
    """)
    parent.configure()
    parent.env["ASAN_OPTIONS"] = "detect_leaks=0"
    assert parent.result() == 3


@pytest.mark.parametrize("languages", ["C", "C CXX CUDA"])
def test_cuda_kernels_get_the_targets_settings(parent, languages):
    parent.write("inc/n.h", "#define N 4")
    parent.write(
        "kernels/k.cu",
        '#include "n.h"\n__global__ void k() {}\nextern "C" int value() { return N + M + !k; }',
    )
    parent.manifest(["k.cu"])
    parent.lists(
        f"""{OPS}
        target_include_directories(ops PRIVATE inc)
        target_compile_definitions(ops PRIVATE M=3)
        if(CMAKE_CUDA_COMPILER_LOADED)
          set_target_properties(ops PROPERTIES CUDA_ARCHITECTURES "86-real;89-virtual")
        endif()
        target_compile_options(ops PRIVATE "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra>")
        {APP}""",
        languages,
    )
    parent.configure("make", CMAKE_CUDA_COMPILER=need("nvcc"), CMAKE_CUDA_ARCHITECTURES=80)
    assert parent.result() == 7
    archs = ["compute_89", "sm_86"] if "CUDA" in languages else ["compute_80", "sm_80"]
    assert parent.inspect(parent.tree / "libops.so")["cuda_archs"] == archs


@pytest.mark.parametrize("kind", ["static", "object"])
def test_dependencies_of_a_static_library_propagate(parent, kind):
    parent.write("kernels/vendor/v.c", "int v(void) { return 100; }")
    parent.run("sh", "-c", "cd kernels/vendor && cc -c v.c && ar rc libv.a v.o")
    parent.write("kernels/core.c", "int v(void);\nint core(void) { return v() + SHARED; }")
    parent.write("kernels/spare.c", "int absent(void);\nint spare(void) { return absent(); }")
    parent.kernel("int core(void);\nint value(void) { return core() + SHARED; }")
    core = {"kernels": ["core.c"], "link": ["-Lvendor", "v"], "public": {"defines": "SHARED=2"}}
    top = {"kernels": ["value.c", "spare.c"], "link": ["core"], "batch": "off"}
    parent.libraries(core={"kind": kind, **core}, ops={"kind": "static", **top})
    parent.write("main.c", DECLARED.replace("value());", "value() + SHARED);"))
    parent.lists("add_subdirectory(kernels)" + APP)
    parent.write("kernels/CMakeLists.txt", "kninja_add_library(ops MANIFEST .)")
    parent.configure()
    assert parent.result() == 106


def test_a_library_with_no_call_has_the_callers_settings(parent):
    parent.write("kernels/core.c", "int core(void) { return FROM_DIRECTORY + FROM_FLAGS; }")
    parent.kernel("int core(void);\nint value(void) { return core(); }")
    parent.libraries(core={"kernels": "core.c"}, ops={"kernels": "value.c", "link": "core"})
    parent.lists("add_subdirectory(kernels)" + APP)
    parent.write(
        "kernels/CMakeLists.txt",
        """
        add_compile_definitions(FROM_DIRECTORY=1)
        set(CMAKE_C_FLAGS -DFROM_FLAGS=2)
        kninja_add_library(ops MANIFEST .)
        """,
    )
    parent.configure()
    assert parent.result() == 3


def test_files_that_the_manifest_links_are_followed(parent):
    def vendor(number):
        parent.write("kernels/vendor/v.c", f"int v(void) {{ return {number}; }}")
        parent.run("sh", "-c", "cd kernels/vendor && cc -fPIC -c v.c && ar rc libv.a v.o")

    vendor(1)
    parent.write("kernels/ops.map", "{ global: value; other; local: *; };")
    parent.kernel("int v(void);\nint other(void) { return 0; }\nint value(void) { return v(); }")
    link = ["-L", "vendor", "v", "-Wl,--version-script=ops.map", "-Wl,-soname,libops.so.3"]
    parent.manifest(["value.c"], link=link)
    parent.lists(OPS + APP)
    parent.configure()
    assert parent.result() == 1
    assert soname(parent, parent.tree / "libops.so") == "libops.so.3"
    vendor(2)
    parent.write("kernels/ops.map", "{ global: value; local: *; };")
    assert parent.result() == 2
    assert exported(parent, parent.tree / "libops.so") == {"value"}
    assert "other" not in (parent.tree / "kninja-out/ops/include/ops.h").read_text()


def test_the_header_follows_the_projects_version_script(parent):
    parent.write("ops.map", "{ global: value; local: *; };")
    parent.kernel("int other(void) { return 4; }\nint value(void) { return other(); }")
    option = '"LINKER:--version-script=${PROJECT_SOURCE_DIR}/ops.map"'
    parent.lists(f"{OPS}target_link_options(ops PRIVATE {option}){APP}")
    parent.configure()
    assert parent.result() == 4
    assert "other" not in (parent.tree / "kninja-out/ops/include/ops.h").read_text()


def test_the_projects_own_header_is_used_and_kept(parent):
    parent.write("include/ops.h", "int value(void);\n#define OWN 10")
    parent.write("main.c", '#include "ops.h"\n' + DECLARED.replace("value());", "value() + OWN);"))
    parent.lists(f"""
        {OPS}
        target_include_directories(ops PUBLIC include)
        install(FILES include/ops.h DESTINATION include)
        {APP}
    """)
    parent.configure()
    assert parent.result() == 11
    assert "OWN" in (parent.install_and_leave() / "include/ops.h").read_text()


@pytest.mark.parametrize("scope", ["PUBLIC", "PRIVATE"])
def test_an_export_of_a_library_that_links_the_target(parent, scope):
    parent.write("mid.c", '#include "ops.h"\nint mid(void) { return value() + 1; }')
    parent.lists(f"""
        {OPS}
        add_library(mid SHARED mid.c)
        target_link_libraries(mid {scope} ops)
        install(TARGETS mid {"ops" if scope == "PUBLIC" else ""} EXPORT all)
        install(EXPORT all FILE midConfig.cmake NAMESPACE mid:: DESTINATION lib/cmake/mid)
    """)
    parent.configure()
    parent.cmake_build()
    public = '#include "ops.h"\n#define MORE value()' if scope == "PUBLIC" else "#define MORE 1"
    app = parent.consumer(
        parent.install_and_leave(),
        "find_package(mid REQUIRED)\ntarget_link_libraries(app mid::mid)",
        f"{public}\nint mid(void);\nint main(void) {{ return mid() + MORE; }}",
    )
    parent.run(app, status=3)


def test_kernels_are_in_the_compilation_database(parent):
    check = '_Static_assert(OWN + TARGET + IN_HEADER == 6, "");\nint value(void) { return 1; }'
    parent.write("kernels/inc/h.h", "#define IN_HEADER 3")
    parent.kernel('#include "h.h"\n' + check)
    parent.manifest(["*.c"], defines={"OWN": 1}, flags="-I inc")
    parent.lists(f"{OPS}target_compile_definitions(ops PRIVATE TARGET=2){APP}")
    parent.configure(CMAKE_EXPORT_COMPILE_COMMANDS="ON")
    parent.write("kernels/later.c", "int later;")
    parent.cmake_build()
    calls = json.loads((parent.tree / "compile_commands.json").read_text())
    calls = [call for call in calls if "/kernels/" in call["file"]]
    assert sorted(call["file"].split("/")[-1] for call in calls) == ["later.c", "value.c"]
    for call in calls:
        parent.run("sh", "-c", call["command"] + " -fsyntax-only", cwd=call["directory"])


@each_generator
def test_an_editor_can_open_the_file_of_an_error(parent, generator):
    parent.write("kernels/inc/h.h", "\nint broken = oops;")
    parent.kernel('#include "inc/h.h"')
    parent.lists(OPS)
    parent.configure(generator)
    said = parent.cmake_build(status=None).output
    assert f"from {parent.root}/kernels/value.c:1" in said
    assert re.search(f"^{re.escape(str(parent.root))}/kernels/inc/h.h:2:", said, re.MULTILINE)


def test_variables_and_configurations(parent):
    manifest = {
        "variables": {"A": 0, "B": 0},
        "configurations": {"release": {"variables": {"B": 20}}},
        "libraries": {
            "ops": {"kernels": "*.c", "defines": {"A": "${A}"}, "public": {"defines": "B=${B}"}}
        },
    }
    parent.write("kernels/kninja.yaml", json.dumps(manifest))
    parent.kernel("int value(void) { return A + B; }")
    parent.write("main.c", DECLARED.replace("value());", "value() + B);"))
    parent.lists("kninja_add_library(ops MANIFEST kernels VARIABLES A=1)" + APP)
    parent.configure("Ninja Multi-Config")
    assert parent.result("Release/app", "--config", "Release") == 41
    assert parent.result("Debug/app", "--config", "Debug") == 1


@pytest.mark.parametrize("kind", ["shared", "static", "object"])
def test_a_name_with_a_namespace_can_still_be_changed(parent, kind):
    parent.manifest(["*.c"], kind=kind)
    parent.write("main.c", '#include "ops.h"\n' + DECLARED.replace("value());", "value() + MORE);"))
    parent.lists("""
        kninja_add_library(demo::ops MANIFEST kernels)
        target_compile_definitions(demo::ops INTERFACE MORE=2)
        add_library(ops ALIAS demo::ops)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE ops)
        install(TARGETS app)
    """)
    parent.configure()
    assert parent.result() == 3
    parent.kernel("int value(void) { return 2; }")
    assert parent.result() == 4
    assert parent.run(parent.install_and_leave() / "bin/app").stdout == "4"


def test_a_project_with_no_language_installs_a_library(parent):
    parent.write("kernels/api.h", "")
    parent.manifest(["*.c"], version="2.0", soversion=2, header=False, public={"headers": "api.h"})
    parent.lists(OPS, languages="NONE")
    parent.configure()
    parent.cmake_build("--target", "ops_kninja")
    names = {"include/api.h", "lib/libops.so", "lib/libops.so.2", "lib/libops.so.2.0"}
    assert files_in(parent.install_and_leave()) == names


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("target_precompile_headers(ops PRIVATE <stdio.h>)", "precompiled headers"),
        ("set_property(TARGET ops PROPERTY CUDA_SEPARABLE_COMPILATION ON)", "-rdc=true"),
        ("target_compile_options(ops PRIVATE --use_fast_math)", "Enable CUDA"),
        ("set_property(TARGET ops PROPERTY CUDA_ARCHITECTURES 86)", "Enable CUDA"),
        ("set_property(TARGET ops PROPERTY CUDA_VISIBILITY_PRESET hidden)", "Enable CUDA"),
        (
            "add_library(i INTERFACE)\ntarget_link_libraries(ops i)\n"
            "target_compile_definitions(i INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:A>)",
            "Enable CUDA",
        ),
        ("kninja_add_library(again MANIFEST kernels VARIABLES A=1)", "share their VARIABLES"),
        ("kninja_wrap(absent)", "no target 'absent'"),
    ],
)
def test_what_cannot_work_is_an_error(parent, setting, message):
    parent.manifest(["*.c", "k.cu"])
    parent.lists(OPS + setting)
    assert message in " ".join(parent.configure(status=1).output.split())


@pytest.mark.parametrize(("call", "cached"), [("kninja_wrap()", 2), ("kninja_wrap(mid)", 1)])
def test_existing_targets_go_behind_the_launcher(tmp_path, call, cached):
    log = tmp_path / "log"
    compiler = tmp_path / "gcc"
    noted = f'case "$*" in *" -c "*/mid.c*|*" -c "*/main.c*) echo >> {log} ;; esac'
    compiler.write_text(f'#!/bin/sh\n{noted}\nexec {need("gcc")} "$@"\n')
    compiler.chmod(0o755)
    for name, compiles in (("a", 2), ("b", 4 - cached)):
        parent = Parent(tmp_path / name)
        parent.env["KNINJA_CACHE_DIR"] = str(tmp_path / "cache")
        parent.write("main.c", DECLARED)
        parent.write("sub/mid.c", "int value(void) { return 6; }")
        parent.write("sub/CMakeLists.txt", "add_library(mid mid.c)")
        parent.lists(f"add_subdirectory(sub)\n{call}\n{APP.replace('ops', 'mid')}")
        parent.configure(CMAKE_C_COMPILER=compiler)
        assert parent.result() == 6
        assert log.read_text().count("\n") == compiles


def test_a_generated_header_in_a_file_set(parent):
    parent.kernel('#include "made.h"\nint value(void) { return MADE; }')
    parent.lists(f"""
        {OPS}
        add_custom_command(OUTPUT made.h DEPENDS made.in COMMAND sleep 0.3
          COMMAND ${{CMAKE_COMMAND}} -E copy ${{PROJECT_SOURCE_DIR}}/made.in made.h VERBATIM)
        target_sources(ops PRIVATE FILE_SET HEADERS BASE_DIRS ${{PROJECT_BINARY_DIR}}
          FILES ${{PROJECT_BINARY_DIR}}/made.h)
        {APP}
    """)
    for number in (10, 20):
        parent.write("made.in", f"#define MADE {number}")
        parent.configure()
        assert parent.result() == number


def test_a_language_that_a_glob_gains_has_its_own_flags(parent):
    parent.kernel("int value(void) { return 1; }")
    parent.manifest(["*.c", "*.cpp"])
    parent.lists(f"{OPS}target_compile_features(ops PRIVATE cxx_std_20){APP}", "C CXX")
    parent.configure()
    parent.write("kernels/later.cpp", "static_assert(__cplusplus == 202002);")
    assert parent.result() == 1


@each_generator
def test_the_kernels_are_linked_as_objects_from_any_folder(parent, generator):
    parent.tree = parent.base / ("tree $x" if generator == "ninja" else "tree")
    parent.lists(f"{OPS}target_link_options(ops PRIVATE LINKER:--exclude-libs,ALL)")
    parent.configure(generator)
    parent.cmake_build()
    assert exported(parent, parent.tree / "libops.so") == {"value"}


def test_precompiled_headers_of_what_is_only_linked_are_no_error(parent):
    parent.write("helper.c", "int helper;")
    parent.lists(f"""
        {OPS}
        add_library(headers INTERFACE)
        target_precompile_headers(headers INTERFACE <stdio.h>)
        add_library(helper STATIC helper.c)
        target_link_libraries(helper PRIVATE headers)
        target_link_libraries(ops PRIVATE helper)
        {APP}
    """)
    parent.configure()
    assert parent.result() == 1


def test_a_target_can_be_left_out_of_the_default_build(parent):
    parent.kernel("#error")
    parent.lists(f"{OPS}set_property(TARGET ops PROPERTY EXCLUDE_FROM_ALL ON)")
    parent.configure()
    parent.cmake_build()
    assert "#error" in parent.cmake_build("--target", "ops", status=1).output
