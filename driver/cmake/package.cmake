# The CMake package, as the build tree, an installation and the wheel each hold it.

include(CMakePackageConfigHelpers)

function(kninja_write_package dir program_from_package)
  set(has_library FALSE)
  if(TARGET kninja_library)
    set(has_library TRUE)
  endif()
  configure_file(driver/cmake/kninjaConfig.cmake.in "${dir}/kninjaConfig.cmake" @ONLY)
  write_basic_package_version_file("${dir}/kninjaConfigVersion.cmake"
    COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  foreach(module IN ITEMS Checks Copy Editors Exports Install Library Manifest Settings Wrap)
    configure_file(driver/cmake/kninja${module}.cmake "${dir}/" COPYONLY)
  endforeach()
  configure_file(driver/cmake/kninjaObject.sh "${dir}/" COPYONLY)
endfunction()
