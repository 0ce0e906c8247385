# The library that `kninja wrap` preloads. Every process of a build loads it, so it needs only libc.

add_library(kninja_intercept MODULE driver/intercept/intercept.c)
target_include_directories(kninja_intercept PRIVATE ${PROJECT_SOURCE_DIR})
# libc declares that these functions get no null pointers, but the kernel accepts them.
target_compile_options(kninja_intercept PRIVATE -fno-sanitize=all -fno-delete-null-pointer-checks)
# Bound at load time, so that nothing is looked up after vfork.
target_link_options(kninja_intercept PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:--no-undefined)
target_link_libraries(kninja_intercept PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(kninja_intercept PROPERTIES OUTPUT_NAME kninja-intercept
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kninja)

file(RELATIVE_PATH lib_from_program "/${CMAKE_INSTALL_FULL_BINDIR}" "/${CMAKE_INSTALL_PREFIX}/lib")
target_compile_definitions(kninja PRIVATE KNINJA_LIB_FROM_PROGRAM="${lib_from_program}")
add_dependencies(kninja kninja-cc kninja_intercept)
