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

# nanobind's own code cannot keep to the stable ABI before Python 3.12. So a wheel leaves that code
# to the nanobind-backend package, which has a build for each Python.
set(backend "")
if(SKBUILD_SABI_VERSION)
  set(backend BACKEND_MODULE nanobind_backend)
endif()
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN kninja ${backend})
kninja_sources(_core driver/python)
target_include_directories(_core SYSTEM PRIVATE ${KNINJA_FFI_INCLUDE})
target_link_libraries(_core PRIVATE kninja_library_core ${KNINJA_FFI_LIBRARY})
target_link_options(_core PRIVATE ${shared_options})
add_dependencies(_core kninja)

if(KNINJA_PORTABLE)
  # The oldest systems' libstdc++ lacks much that is used here, so the module has a private copy.
  # Exceptions cross between the module, nanobind's backend and kernels, which must agree on those in
  # flight. So the two members that own them are left out, and come from the system's library.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
    OUTPUT_VARIABLE whole OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(private "${PROJECT_BINARY_DIR}/libstdc++-private.a")
  file(COPY_FILE "${whole}" "${private}")
  execute_process(COMMAND ${CMAKE_AR} ds "${private}" eh_alloc.o eh_globals.o
    COMMAND_ERROR_IS_FATAL ANY)
  # It must follow every other archive, which only this variable can promise.
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " \"${private}\"")
  # Or a libstdc++ that is loaded already would replace the templates that were instantiated here.
  target_link_options(_core PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/driver/python/exports.map)
endif()

if(NOT SKBUILD)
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
