# kninja as an external project: this needs the program alone, not its CMake package.
cmake_minimum_required(VERSION 3.22)
project(polynomial_demo LANGUAGES C)

include(ExternalProject)
find_program(KNINJA kninja REQUIRED)

# Each configuration has its own flags and its own folder.
set(flags "$<$<CONFIG:Debug>:-O0> ${CMAKE_C_FLAGS}")  # Given no level, kninja optimises.
foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
  string(TOUPPER "${config}" upper)
  string(APPEND flags "$<$<CONFIG:${config}>: ${CMAKE_C_FLAGS_${upper}}>")
endforeach()
set(stage "${PROJECT_BINARY_DIR}/stage")

ExternalProject_Add(kernels
  SOURCE_DIR "${PROJECT_SOURCE_DIR}/kernels"
  BINARY_DIR "${PROJECT_BINARY_DIR}/kninja-out"
  CONFIGURE_COMMAND ""
  # Unlike its build directory, what kninja installs has real files, which CMake can install in turn.
  BUILD_COMMAND "${CMAKE_COMMAND}" -E env --unset=DESTDIR "CC=${CMAKE_C_COMPILER}"
    "${KNINJA}" install <SOURCE_DIR> -B <BINARY_DIR>/$<CONFIG> --flags "c=${flags}"
    --prefix "${stage}$<CONFIG>"
  # Only kninja knows the kernels' inputs. It leaves unchanged files alone, so nothing relinks.
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS "${stage}$<CONFIG>/lib/libops.so" "${stage}$<CONFIG>/include/ops.h"
  INSTALL_COMMAND "")

add_library(ops SHARED IMPORTED)
add_dependencies(ops kernels)
set(configs ${CMAKE_CONFIGURATION_TYPES} ${CMAKE_BUILD_TYPE})
foreach(config IN LISTS configs ITEMS "")
  string(TOUPPER "_${config}" suffix)
  string(REGEX REPLACE "_$" "" suffix "${suffix}")
  set_property(TARGET ops PROPERTY IMPORTED_LOCATION${suffix} "${stage}${config}/lib/libops.so")
  file(MAKE_DIRECTORY "${stage}${config}/include")  # CMake wants it before the first build.
endforeach()
set_target_properties(ops PROPERTIES
  IMPORTED_SONAME libops.so  # With a `soversion` in the manifest, libops.so.N.
  INTERFACE_INCLUDE_DIRECTORIES "${stage}$<CONFIG>/include")

add_executable(app main.c)
target_link_libraries(app PRIVATE ops m)
set_property(TARGET app PROPERTY INSTALL_RPATH "$ORIGIN/../lib")

install(TARGETS app)
install(IMPORTED_RUNTIME_ARTIFACTS ops DESTINATION lib)
