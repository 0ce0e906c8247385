# What kninja installs, its CMake package, and the .deb and tarball that CPack makes of them.

install(TARGETS kninja kninja-cc)
install(TARGETS kninja_intercept DESTINATION lib/kninja)
install(TARGETS kninja_library DESTINATION lib)
install(DIRECTORY driver/include/kninja DESTINATION include)
# For editors: a harness is given the program's own copy.
install(FILES rules/embedded/files/kninja_harness.h DESTINATION include/kninja)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# Installed files find the program by a relative path, so that the prefix can be moved.
function(kninja_path_to_program out from)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_BINDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}"
    OUTPUT_VARIABLE bin)
  file(RELATIVE_PATH path "${from}" "${bin}/kninja")
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

# The package and its library stay out of lib64 and the multiarch folders: a project finds
# them whatever that project compiles for. The build tree gets one too, and so serves as a prefix.
set(package_dir lib/cmake/kninja)
set(staging_dir "${PROJECT_BINARY_DIR}/to-install")
kninja_write_package("${PROJECT_BINARY_DIR}/${package_dir}" ../../../bin/kninja)
kninja_path_to_program(program ${package_dir})
kninja_write_package("${staging_dir}/package" "${program}")
install(DIRECTORY "${staging_dir}/package/" DESTINATION ${package_dir})

# The examples keep their place relative to bootstrap.sh, which `program-path` tells that it is
# installed. They are not with the docs, which container images leave out.
set(data_dir "${CMAKE_INSTALL_DATADIR}/kninja")
kninja_path_to_program(program "${data_dir}")
file(WRITE "${staging_dir}/program-path" "${program}\n")
install(FILES "${staging_dir}/program-path" DESTINATION "${data_dir}")
install(FILES driver/cmake/bootstrap.sh DESTINATION "${data_dir}/driver/cmake")
install(DIRECTORY examples/quickstart examples/cmake examples/existing-build
  examples/external-project examples/jit
  DESTINATION "${data_dir}/examples"
  PATTERN kninja-out EXCLUDE
  PATTERN compile_flags.txt EXCLUDE
  PATTERN run.sh PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "kninja maintainers")
  set(CPACK_PACKAGE_VENDOR "kninja maintainers")
  set(CPACK_PACKAGE_FILE_NAME "kninja-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Build driver for compute kernels and model weights")
  string(CONCAT CPACK_PACKAGE_DESCRIPTION
    "kninja builds C, C++, CUDA and HIP kernels into libraries: in batches, with\n"
    "Ninja, cached by content. It comes with a CMake package and examples.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "ninja-build (>= 1.10), g++ | clang, libssl3")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "lld | mold")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake (>= 3.22)")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES
    [[/\.git/]] [[/\.[a-z]+_cache/]] /__pycache__/ /kninja-out/ "${PROJECT_SOURCE_DIR}/build[^/]*/")
  include(CPack)
endif()
