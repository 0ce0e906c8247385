"""A small library is built, installed, moved, found by a second project, run and debugged."""

import pytest

from binaries import exported, in_gdb, soname
from cmake_parent import Parent
from harness import KNINJA

MANIFEST = """
    libraries:
      base:
        kernels: [src/base/*.c, "!src/base/windows_*.c"]
        version: 1.4.2
        soversion: 1
        flags: -fvisibility=hidden
        header: false
        public:
          headers: include/**/*.h
          include_dirs: include
          defines: {GEO_SCALE: 10}
      geo:
        kernels: src/geo/*.cpp
        version: 1.4.2
        soversion: 1
        header: false
        link: base
"""
BY_ADD_LIBRARY = """
    add_library(base SHARED kernels/src/base/base.c)
    target_include_directories(base PUBLIC kernels/include)
    target_compile_definitions(base PUBLIC GEO_SCALE=10)
    target_compile_options(base PRIVATE -fvisibility=hidden)
    add_library(geo SHARED kernels/src/geo/area.cpp kernels/src/geo/sum.cpp)
    target_link_libraries(geo PUBLIC base)
    set_target_properties(base geo PROPERTIES VERSION 1.4.2 SOVERSION 1)
"""
WAYS = {
    "kninja_add_library": """
        kninja_add_library(base MANIFEST kernels)
        kninja_add_library(geo MANIFEST kernels)
        install(TARGETS base geo EXPORT geo)
        install(EXPORT geo FILE geoConfig.cmake NAMESPACE geo:: DESTINATION lib/cmake/geo)
    """,
    "ExternalProject": f"""
        include(ExternalProject)
        ExternalProject_Add(kernels SOURCE_DIR ${{PROJECT_SOURCE_DIR}}/kernels CONFIGURE_COMMAND ""
          BUILD_COMMAND {KNINJA} install <SOURCE_DIR> --config $<CONFIG>
            --prefix ${{PROJECT_BINARY_DIR}}/stage
          BUILD_ALWAYS ON INSTALL_COMMAND "")
        install(DIRECTORY ${{PROJECT_BINARY_DIR}}/stage/ DESTINATION . USE_SOURCE_PERMISSIONS)
    """,
}


@pytest.mark.parametrize("way", WAYS)
def test_a_library_ships_as_under_add_library(tmp_path, way):
    parent = Parent(tmp_path)
    parent.write("kernels/kninja.yaml", MANIFEST)
    parent.write(
        "kernels/include/geo/geo.h",
        """
        #ifdef __cplusplus
        template <class T> T twice(T x) { return x + x; }
        extern "C" {
        #endif
        __attribute__((visibility("default"))) int scaled(int x);
        int area(int side);
        #ifdef __cplusplus
        }
        #endif
        """,
    )
    include = "#include <geo/geo.h>\n"
    base = "int inner(int x) { return x * GEO_SCALE; }\nint scaled(int x) { return inner(x); }"
    parent.write("kernels/src/base/base.c", include + base)
    parent.write("kernels/src/base/windows_only.c", "#error")
    area = "int area(int side) {\n  const int square = side * side;\n"
    area += "  return scaled(twice(square));\n}"
    source = parent.write("kernels/src/geo/area.cpp", include + area)
    parent.write("kernels/src/geo/sum.cpp", include + "double sum(double x) { return twice(x); }")

    parent.lists(BY_ADD_LIBRARY, languages="C CXX")
    parent.configure(CMAKE_BUILD_TYPE="Debug")
    parent.cmake_build()
    plain, parent.tree = parent.tree, tmp_path / "second tree"

    parent.lists(WAYS[way], languages="C CXX")
    parent.configure("Ninja Multi-Config")
    parent.cmake_build("--config", "Debug")
    parent.run("cmake", "--install", parent.tree, "--config", "Debug", "--prefix", tmp_path / "old")
    parent.run("rm", "-r", parent.tree, parent.cache)
    prefix = (tmp_path / "old").rename(tmp_path / "moved prefix")
    for name in ("libbase.so", "libgeo.so"):
        ours = prefix / "lib" / name
        assert ours.resolve().name == f"{name}.1.4.2"
        assert soname(parent, ours) == soname(parent, plain / name) == f"{name}.1"
        assert exported(parent, ours) == exported(parent, plain / name)

    app = parent.consumer(
        prefix,
        "find_package(geo REQUIRED)\ntarget_link_libraries(app geo::geo)",
        include + "int main(void) { return area(3) + scaled(1) + GEO_SCALE; }",
    )
    parent.run(app, status=200)
    said = in_gdb(parent, app, f"break '{source}':3", "run", "next", "print square", "step")
    assert "area (side=3)" in said
    assert "const int square = side * side;" in said
    assert "$1 = 9" in said
    assert "template <class T> T twice(T x)" in said
