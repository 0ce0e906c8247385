# kninja_add_library(<target> MANIFEST <file> [LIBRARY <name>] [DEPENDS <target>...]
#                    [NO_INSTALL | [DESTINATION <dir>] [COMPONENT <name>]])
#
# Makes one library of a manifest an imported target. Only kninja can tell whether that is fresh,
# so it runs in every build; it leaves unchanged outputs alone, and then nothing is linked again.

cmake_policy(VERSION 3.22...3.31)
include("${CMAKE_CURRENT_LIST_DIR}/kninjaInstall.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/kninjaSettings.cmake")

# Sets `out` to the lines of `kninja list`: <name> <kind> <file> <header> [<side file>].
function(_kninja_list out manifest)
  get_target_property(program kninja::program IMPORTED_LOCATION)
  execute_process(COMMAND "${program}" list "${manifest}"
    RESULT_VARIABLE status OUTPUT_VARIABLE lines ERROR_VARIABLE errors
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT status EQUAL 0)
    # An error's own text would be wrapped, which moves the caret away from its place.
    message(NOTICE "${errors}")
    message(FATAL_ERROR "kninja cannot read ${manifest}")
  endif()
  string(REPLACE "\n" ";" lines "${lines}")
  set(${out} "${lines}" PARENT_SCOPE)
endfunction()

# Adds the custom target that builds all of a manifest. Its KNINJA_DIR may hold $<CONFIG>.
function(_kninja_add_builder builder dir manifest)
  _kninja_list(lines "${manifest}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manifest}")

  get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(is_multi_config)
    foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES)
      _kninja_write_script("${dir}/${config}" "${manifest}" "${config}")
    endforeach()
    string(APPEND dir "/$<CONFIG>")
  else()
    _kninja_write_script("${dir}" "${manifest}" "${CMAKE_BUILD_TYPE}")
  endif()

  set(outputs "")
  foreach(line IN LISTS lines)
    string(REPLACE " " ";" paths "${line}")
    list(REMOVE_AT paths 0 1)
    list(TRANSFORM paths PREPEND "${dir}/")
    list(APPEND outputs ${paths})
  endforeach()

  set(share_jobs "")
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.28)
    set(share_jobs JOB_SERVER_AWARE TRUE)
  endif()
  file(RELATIVE_PATH shown "${CMAKE_SOURCE_DIR}" "${manifest}")
  add_custom_target(${builder} ALL
    COMMAND /bin/sh "${dir}/kninja.sh" build
    BYPRODUCTS ${outputs}
    COMMENT "Running kninja on ${shown}"
    ${share_jobs}
    VERBATIM)
  set_target_properties(${builder} PROPERTIES KNINJA_DIR "${dir}" KNINJA_LIBRARIES "${lines}")
endfunction()

# Sets `out` to the fields of the builder's library of this name. `guess` allows a lone other one.
function(_kninja_find_library out builder name guess)
  get_target_property(lines ${builder} KNINJA_LIBRARIES)
  list(TRANSFORM lines REPLACE " .*" "" OUTPUT_VARIABLE names)
  list(LENGTH names count)
  list(FIND names "${name}" index)
  if(guess AND count EQUAL 1)
    set(index 0)
  elseif(index EQUAL -1)
    list(JOIN names ", " names)
    message(FATAL_ERROR "kninja_add_library: the manifest has no library '${name}'.\n"
      "Choose one with LIBRARY: ${names}")
  endif()
  list(GET lines ${index} line)
  string(REPLACE " " ";" fields "${line}")
  set(${out} "${fields}" PARENT_SCOPE)
endfunction()

function(_kninja_import target kind dir file header)
  set(location IMPORTED_LOCATION)
  if(kind STREQUAL "executable")
    add_executable(${target} IMPORTED GLOBAL)
  else()
    string(TOUPPER "${kind}" type)
    add_library(${target} ${type} IMPORTED GLOBAL)
  endif()

  if(kind STREQUAL "shared")
    cmake_path(GET file FILENAME soname)
    set_property(TARGET ${target} PROPERTY IMPORTED_SONAME "${soname}")
  elseif(kind MATCHES "^(static|object)$")
    # What kninja would itself add to a link: the math library, and the runtime for C++ kernels.
    set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES m ${CMAKE_DL_LIBS})
    if(CMAKE_CXX_COMPILER_LOADED)
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
        "$<$<LINK_LANGUAGE:C>:${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES}>")
    endif()
  endif()
  if(kind STREQUAL "object")
    set(location IMPORTED_OBJECTS)
  endif()

  cmake_path(GET header PARENT_PATH include_dir)
  set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${dir}/${include_dir}")

  set(configs ${CMAKE_BUILD_TYPE})
  if(dir MATCHES "\\$<CONFIG>")
    set(configs ${CMAKE_CONFIGURATION_TYPES})
  else()
    file(MAKE_DIRECTORY "${dir}/${include_dir}")
    set_property(TARGET ${target} PROPERTY ${location} "${dir}/${file}")
  endif()
  foreach(config IN LISTS configs)
    string(REPLACE "$<CONFIG>" "${config}" config_dir "${dir}")
    string(TOUPPER "${config}" upper)
    file(MAKE_DIRECTORY "${config_dir}/${include_dir}")
    set_property(TARGET ${target} APPEND PROPERTY IMPORTED_CONFIGURATIONS ${config})
    # The map undoes CMAKE_MAP_IMPORTED_CONFIG_<CONFIG>, which is meant for prebuilt libraries.
    set_target_properties(${target} PROPERTIES
      ${location}_${upper} "${config_dir}/${file}" MAP_IMPORTED_CONFIG_${upper} ${config})
  endforeach()
endfunction()

function(kninja_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_INSTALL" "MANIFEST;LIBRARY;DESTINATION;COMPONENT" "DEPENDS")
  if(NOT DEFINED arg_MANIFEST OR DEFINED arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES OR
     (arg_NO_INSTALL AND (DEFINED arg_DESTINATION OR DEFINED arg_COMPONENT)))
    message(FATAL_ERROR
      "usage: kninja_add_library(<target> MANIFEST <file> [LIBRARY <name>] [DEPENDS <target>...] "
      "[NO_INSTALL | [DESTINATION <dir>] [COMPONENT <name>]])")
  endif()
  cmake_path(ABSOLUTE_PATH arg_MANIFEST NORMALIZE OUTPUT_VARIABLE manifest)
  if(IS_DIRECTORY "${manifest}")
    cmake_path(APPEND manifest kninja.yaml)
  endif()

  # A manifest's libraries may link each other, so they share one build.
  get_property(builder GLOBAL PROPERTY "KNINJA_BUILDER ${manifest}")
  if(NOT builder)
    string(REPLACE "::" "_" stem "${target}")
    set(builder ${stem}_kninja)
    _kninja_add_builder(${builder} "${CMAKE_CURRENT_BINARY_DIR}/kninja-out/${stem}" "${manifest}")
    set_property(GLOBAL PROPERTY "KNINJA_BUILDER ${manifest}" ${builder})
  endif()
  if(arg_DEPENDS)
    add_dependencies(${builder} ${arg_DEPENDS})
  endif()

  if(DEFINED arg_LIBRARY)
    _kninja_find_library(fields ${builder} "${arg_LIBRARY}" FALSE)
  else()
    _kninja_find_library(fields ${builder} "${target}" TRUE)
  endif()
  list(POP_FRONT fields name kind file header side_file)
  if(NOT header)
    message(FATAL_ERROR "kninja_add_library: ${name} is a ${kind} library, which has no host code "
      "to link. It is built along with the manifest's other libraries.")
  endif()
  get_target_property(dir ${builder} KNINJA_DIR)
  _kninja_import(${target} ${kind} "${dir}" "${file}" "${header}")
  add_dependencies(${target} ${builder})
  set_target_properties(${target} PROPERTIES
    KNINJA_DIR "${dir}" KNINJA_FILE "${file}" KNINJA_HEADER "${header}"
    KNINJA_SIDE_FILE "${side_file}")
  _kninja_defer_install(${target} ${arg_NO_INSTALL} "${arg_DESTINATION}" "${arg_COMPONENT}")
endfunction()
