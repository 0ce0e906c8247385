# The C++ library and the Python package: two fronts on driver/library.

add_library(kninja_library_core OBJECT)
kninja_sources(kninja_library_core driver/library)
target_link_libraries(kninja_library_core PUBLIC kninja_driver)
file(RELATIVE_PATH program_from_library
  "/${CMAKE_INSTALL_PREFIX}/lib" "/${CMAKE_INSTALL_FULL_BINDIR}/kninja")
target_compile_definitions(kninja_library_core PRIVATE KNINJA_PROGRAM_FROM_LIBRARY="${program_from_library}")
# Nothing of LLVM's may be seen from outside, since Triton and Halide bring their own. Threads may
# still be running when the last user goes, so the library is never unloaded.
set(shared_options LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed
  LINKER:-z,nodelete)

if(NOT SKBUILD)
  add_library(kninja_library SHARED)
  target_link_libraries(kninja_library PRIVATE kninja_library_core)
  target_link_options(kninja_library PRIVATE ${shared_options}
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/driver/library/exports.map)
  set_target_properties(kninja_library PROPERTIES OUTPUT_NAME kninja SOVERSION 0
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  add_dependencies(kninja_library kninja)
  foreach(header IN ITEMS kninja tuning entries)
    configure_file(driver/include/kninja/${header}.h include/kninja/${header}.h COPYONLY)
  endforeach()
endif()

if(NOT KNINJA_PYTHON_MODULE AND NOT SKBUILD)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_path(KNINJA_FFI_INCLUDE ffi.h REQUIRED)
find_library(KNINJA_FFI_LIBRARY NAMES libffi_pic.a ffi REQUIRED)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN kninja)
kninja_sources(_core driver/python)
target_include_directories(_core SYSTEM PRIVATE ${KNINJA_FFI_INCLUDE})
target_link_libraries(_core PRIVATE kninja_library_core ${KNINJA_FFI_LIBRARY})
target_link_options(_core PRIVATE ${shared_options})
add_dependencies(_core kninja)

if(SKBUILD)
  install(TARGETS _core DESTINATION kninja)
  install(TARGETS kninja kninja-cc DESTINATION kninja/bin)
  install(TARGETS kninja_intercept DESTINATION kninja/lib/kninja)
  # On PATH it is the program itself: Python takes longer to start than a cache hit takes.
  install(TARGETS kninja-cc DESTINATION "${SKBUILD_SCRIPTS_DIR}")
else()
  # The package as a wheel has it, made of links.
  set(package "${PROJECT_BINARY_DIR}/python/kninja")
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
  file(MAKE_DIRECTORY "${package}")
  file(GLOB parts CONFIGURE_DEPENDS driver/python/kninja/*)
  foreach(path IN LISTS parts ITEMS "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK "${path}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()
