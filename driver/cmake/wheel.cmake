# What a wheel holds besides the Python files. Paths are relative to site-packages.

install(TARGETS _core DESTINATION kninja)
install(TARGETS kninja kninja-cc DESTINATION kninja/bin)
install(TARGETS kninja_intercept DESTINATION kninja/lib/kninja)
# On PATH it is the program itself: Python takes longer to start than a cache hit takes.
install(TARGETS kninja-cc DESTINATION "${SKBUILD_SCRIPTS_DIR}")

# scikit-build-core has CMake search site-packages. By itself CMake searches beside the folders of
# PATH, where it finds the environment's copy. Each copy runs the bin/kninja of its own prefix.
kninja_write_package("${PROJECT_BINARY_DIR}/package" ../../../bin/kninja)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION kninja/lib/cmake/kninja)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${SKBUILD_DATA_DIR}/share/cmake/kninja")

# Each library whose code is in the binaries, and a file by which its package can be found.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
  OUTPUT_VARIABLE standard_library OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(notices "${PROJECT_BINARY_DIR}/licenses")
file(REMOVE_RECURSE "${notices}")
execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/notices.py" "${notices}"
  "cli11=${CLI11_CONFIG}"
  "hiredis=${KNINJA_hiredis_LIBRARY}"
  "libarchive=${KNINJA_ARCHIVE_LIBRARY}"
  "libffi=${KNINJA_FFI_LIBRARY}"
  "libstdc++=${standard_library}"
  "llvm=${llvm_lib_dir}/libLLVMSupport.a"
  "nanobind=${nanobind_CONFIG}"
  "openssl=${OPENSSL_CRYPTO_LIBRARY}"
  "xxhash=${KNINJA_XXHASH_INCLUDE}/xxhash.h"
  "yaml-cpp=${KNINJA_YAML_LIBRARY}"
  "zlib=${KNINJA_ZLIB_LIBRARY}"
  "zstd=${KNINJA_zstd_LIBRARY}"
  RESULT_VARIABLE status ERROR_VARIABLE problem)
if(NOT status EQUAL 0)
  # A wheel that is built to be installed on the spot is given to nobody.
  if(KNINJA_PORTABLE)
    message(FATAL_ERROR "${problem}")
  endif()
  message(WARNING "${problem}")
endif()
install(DIRECTORY "${notices}" DESTINATION "${SKBUILD_METADATA_DIR}" OPTIONAL)
