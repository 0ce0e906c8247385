# kninja as an external project: this needs the program alone, not its CMake package.
cmake_minimum_required(VERSION 3.22)
project(polynomial_demo LANGUAGES C)

include(ExternalProject)
find_program(KNINJA kninja REQUIRED)
find_program(NINJA NAMES ninja ninja-build REQUIRED)

string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
set(flags "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${config}}")
if(config STREQUAL "DEBUG")
  string(PREPEND flags "-O0 ")  # Given no level, kninja optimises.
endif()
set(with_compiler "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}")
set(out "${PROJECT_BINARY_DIR}/kninja-out")

ExternalProject_Add(kernels
  SOURCE_DIR "${PROJECT_SOURCE_DIR}/kernels"
  BINARY_DIR "${out}"
  CONFIGURE_COMMAND
    ${with_compiler} "${KNINJA}" gen <SOURCE_DIR>/kninja.yaml -B <BINARY_DIR> --flags "c=${flags}"
  BUILD_COMMAND ${with_compiler} "${NINJA}"
  # Only kninja knows the kernels' inputs. It leaves unchanged outputs alone, so nothing relinks.
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS "${out}/lib/libops.so" "${out}/include/ops.h"
  INSTALL_COMMAND "")

file(MAKE_DIRECTORY "${out}/include")  # CMake wants it to exist before the first build.
add_library(ops SHARED IMPORTED)
set_target_properties(ops PROPERTIES
  IMPORTED_LOCATION "${out}/lib/libops.so"
  IMPORTED_SONAME libops.so
  INTERFACE_INCLUDE_DIRECTORIES "${out}/include")
add_dependencies(ops kernels)

add_executable(app main.c)
target_link_libraries(app PRIVATE ops m)
