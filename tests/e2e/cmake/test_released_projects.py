"""Projects written for kninja 0.1.0, whose targets were imported ones."""

import pytest

from cmake_parent import each_generator

APP = "add_executable(app main.c)\ntarget_link_libraries(app PRIVATE {})\n"


@each_generator
def test_two_manifests_with_one_name_and_one_output_folder(parent, generator):
    parent.manifest(["*.c"], kind="static")
    parent.write("other/kninja.yaml", (parent.root / "kernels/kninja.yaml").read_text())
    parent.write("other/value.c", "int value(void) { return 2; }")
    parent.lists(f"""
        set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${{PROJECT_BINARY_DIR}}/lib)
        kninja_add_library(first MANIFEST kernels)
        kninja_add_library(ops MANIFEST other)
        {APP.format("first")}
        {APP.format("ops").replace("app", "second")}
    """)
    parent.configure(generator)
    assert [parent.result(program) for program in ("app", "second", "app")] == [1, 2, 1]


def test_later_settings_do_not_reach_a_library_with_no_call(parent):
    parent.write("kernels/base.c", "#ifdef LATER\n#error\n#endif\nint base(void) { return 4; }")
    parent.kernel("int base(void);\nint value(void) { return base(); }")
    parent.libraries(base={"kernels": "base.c"}, ops={"kernels": "value.c", "link": "base"})
    parent.lists("""
        kninja_add_library(ops MANIFEST kernels)
        link_libraries(ops)
        add_compile_options(-DLATER)
        add_executable(app main.c)
    """)
    parent.configure()
    assert parent.result() == 4


def test_a_second_call_gives_a_target_that_can_be_changed(parent):
    parent.lists(f"""
        kninja_add_library(one MANIFEST kernels)
        kninja_add_library(two MANIFEST kernels)
        target_link_libraries(two INTERFACE m)
        {APP.format("two")}
    """)
    parent.configure()
    assert parent.result() == 1


@pytest.mark.parametrize("link", ["STATIC PRIVATE", "SHARED", "SHARED PUBLIC"])
def test_an_export_need_not_have_the_target(parent, link):
    kind, _, scope = link.partition(" ")
    parent.write("mid.c", "int value(void);\nint mid(void) { return value() + 1; }")
    parent.write(
        "main.c", '#include <stdio.h>\nint mid(void);\nint main() { printf("%d", mid()); }'
    )
    parent.lists(f"""
        kninja_add_library(ops MANIFEST kernels)
        add_library(mid {kind} mid.c)
        target_link_libraries(mid {scope} ops)
        install(TARGETS mid EXPORT all DESTINATION ${{CMAKE_INSTALL_LIBDIR}})
        install(EXPORT all FILE midConfig.cmake DESTINATION lib/cmake/mid)
        export(TARGETS mid FILE mid.cmake)
        {APP.format("mid")}
    """)
    parent.configure()
    assert parent.result() == 2
    prefix = parent.install_and_leave()
    app = parent.consumer(
        prefix,
        f"""find_package(mid REQUIRED)
        add_library(ops SHARED IMPORTED)
        set_property(TARGET ops PROPERTY IMPORTED_LOCATION "{prefix}/lib/libops.so")
        target_link_libraries(app mid)""",
        "int mid(void);\nint main(void) { return mid(); }",
    )
    parent.run(app, status=2)
