# kninja_add_library(<target> MANIFEST <file> [LIBRARY <name>] [DEPENDS <target>...]
#                    [VARIABLES <name>=<value>...]
#                    [NO_INSTALL | [DESTINATION <dir>] [COMPONENT <name>]])
#
# Makes one library of a manifest an ordinary target, whose sources are empty stubs. kninja reads
# CMake's commands for the stubs from the compilation database, compiles the kernels likewise, and
# leaves their objects for CMake to link. Only kninja can tell whether those are fresh, so it runs in
# every build. It rewrites the stubs if they changed, and otherwise nothing is linked again.

cmake_policy(VERSION 3.22...3.31)
foreach(_kninja_module IN ITEMS Editors Install Manifest Settings Wrap)
  include("${CMAKE_CURRENT_LIST_DIR}/kninja${_kninja_module}.cmake")
endforeach()

# Sets `out` to the stubs' languages. C or C++ is always among them, and is first.
function(_kninja_stub_languages out used)
  set(found "")
  foreach(language IN ITEMS C CXX CUDA HIP)
    _kninja_follows(follows ${language})
    if(follows AND CMAKE_${language}_COMPILER_LOADED AND language IN_LIST used)
      list(APPEND found ${language})
    endif()
  endforeach()
  if(CMAKE_CXX_COMPILER_LOADED AND NOT CXX IN_LIST found AND
     (used MATCHES "CUDA|HIP" OR NOT CMAKE_C_COMPILER_LOADED))
    list(PREPEND found CXX)
  elseif(NOT found MATCHES "^(C|CXX)(;|$)")
    list(PREPEND found C)
  endif()
  set(${out} "${found}" PARENT_SCOPE)
endfunction()

# Gives the target its stubs, and the command that runs kninja before they are compiled.
function(_kninja_add_stubs target builder name)
  _kninja_read_facts(${builder} ${name})
  get_target_property(dir ${builder} KNINJA_DIR)
  get_target_property(config_dirs ${builder} KNINJA_CONFIG_DIRS)
  _kninja_stub_languages(languages "${lib_languages}")
  set(suffix_C c)
  set(suffix_CXX cpp)
  set(suffix_CUDA cu)
  set(suffix_HIP hip)
  set(outputs ${lib_side_file})
  if(lib_header)
    list(APPEND outputs include/${lib_header})
  endif()
  if(lib_kind STREQUAL "object")
    list(APPEND outputs ${lib_file})
  endif()
  foreach(language IN LISTS languages)
    set(stub cmake/${name}/kninja-stub.${suffix_${language}})
    target_sources(${target} PRIVATE "${dir}/${stub}")
    if(language MATCHES "^C(XX)?$")
      list(APPEND outputs ${stub})
    endif()
    foreach(config_dir IN LISTS config_dirs)
      if(NOT EXISTS "${config_dir}/${stub}")
        file(WRITE "${config_dir}/${stub}" "extern int kninja_stamp(void);\n")
      endif()
      set_source_files_properties("${config_dir}/${stub}" PROPERTIES
        SKIP_UNITY_BUILD_INCLUSION ON SKIP_AUTOGEN ON SKIP_LINTING ON CXX_SCAN_FOR_MODULES OFF)
      set_source_files_properties("${config_dir}/cmake/${name}/always" PROPERTIES SYMBOLIC ON)
    endforeach()
  endforeach()

  list(TRANSFORM outputs PREPEND "${dir}/")
  _kninja_job_server_option(share_jobs)
  add_custom_command(OUTPUT "${dir}/cmake/${name}/always"
    COMMAND /bin/sh "${dir}/cmake/${name}/build.sh"
    DEPENDS "$<TARGET_PROPERTY:${target},KNINJA_GENERATED>"
    BYPRODUCTS ${outputs}
    COMMENT "Checking the kernels of ${name}"
    ${share_jobs}
    VERBATIM)
  target_sources(${target} PRIVATE "${dir}/cmake/${name}/always")
  set_property(TARGET ${target} PROPERTY KNINJA_LANGUAGES ${languages})
endfunction()

# The plain and the keyword form of target_link_libraries() exclude each other, and the choice is the
# project's. So this sets properties.
function(_kninja_add_interface target builder name)
  get_target_property(dir ${builder} KNINJA_DIR)
  get_target_property(configs ${builder} KNINJA_CONFIGS)
  get_target_property(config_dirs ${builder} KNINJA_CONFIG_DIRS)
  set(lists include_dirs definitions options link)
  set(properties INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS LINK_LIBRARIES)
  foreach(config config_dir IN ZIP_LISTS configs config_dirs)
    include("${config_dir}/cmake/${name}/facts.cmake")
    list(TRANSFORM lib_include_dirs REPLACE ".+" "$<BUILD_INTERFACE:\\0>")
    foreach(list property IN ZIP_LISTS lists properties)
      if(dir MATCHES "\\$<CONFIG>" AND NOT lib_${list} STREQUAL "")
        set(lib_${list} "$<$<CONFIG:${config}>:${lib_${list}}>")
      endif()
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_${property} "${lib_${list}}")
    endforeach()
    file(MAKE_DIRECTORY "${config_dir}/include")
  endforeach()
  if(lib_header)
    # As a system folder it is searched after the project's own, so it hides none of their headers.
    target_include_directories(${target} SYSTEM INTERFACE "$<BUILD_INTERFACE:${dir}/include>")
  endif()
  if(lib_kind MATCHES "^(static|object)$")
    # What kninja would itself add to a link.
    set(runtimes m ${CMAKE_DL_LIBS})
    if(lib_languages MATCHES "CXX|CUDA|HIP" AND NOT CMAKE_CXX_COMPILER_LOADED)
      list(APPEND runtimes stdc++)
    endif()
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${runtimes})
  endif()
endfunction()

function(_kninja_add_target target builder name)
  _kninja_read_facts(${builder} ${name})
  get_target_property(dir ${builder} KNINJA_DIR)
  if(lib_kind STREQUAL "executable")
    add_executable(${target})
  else()
    string(TOUPPER ${lib_kind} type)
    add_library(${target} ${type})
  endif()
  add_dependencies(${target} ${builder}_first)
  set_property(TARGET ${builder} PROPERTY KNINJA_TARGET_${name} ${target})
  set_target_properties(${target} PROPERTIES KNINJA_DIR "${dir}" KNINJA_FILE "${lib_file}"
    KNINJA_HEADER include/${lib_header} KNINJA_SIDE_FILE "${lib_side_file}" KNINJA_GENERATED ""
    CUDA_SEPARABLE_COMPILATION OFF)
  if(NOT target STREQUAL name)
    # Two manifests may have libraries of one name, so the file gets a folder of its own.
    set_property(TARGET ${target} PROPERTY OUTPUT_NAME ${name})
    cmake_path(GET lib_file PARENT_PATH folder)
    foreach(artifact IN ITEMS ARCHIVE LIBRARY RUNTIME)
      if(NOT CMAKE_${artifact}_OUTPUT_DIRECTORY)
        set_property(TARGET ${target} PROPERTY ${artifact}_OUTPUT_DIRECTORY "${dir}/${folder}")
      endif()
    endforeach()
  endif()
  if(lib_properties)
    cmake_language(EVAL CODE "set_target_properties(${target} PROPERTIES ${lib_properties})")
  endif()

  _kninja_add_stubs(${target} ${builder} ${name})
  _kninja_add_interface(${target} ${builder} ${name})
  _kninja_show_sources(${target} ${builder} ${name})
  if(lib_kind MATCHES "^(shared|executable)$")
    set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS "@${dir}/cmake/${name}/objects")
  endif()
  if(NOT lib_kind STREQUAL "object")
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND "${_kninja_program}" finish "${dir}/cmake/${name}/job" "$<TARGET_FILE:${target}>"
      VERBATIM)
  endif()
  foreach(property IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
    get_property(inherited TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${target} PROPERTY KNINJA_INHERITED_${property} "${inherited}")
  endforeach()
endfunction()

# Only an imported target or an alias can have "::" in its name, and an alias cannot be changed.
function(_kninja_import target built builder name)
  _kninja_read_facts(${builder} ${name})
  get_target_property(dir ${builder} KNINJA_DIR)
  get_target_property(configs ${builder} KNINJA_CONFIGS)
  get_target_property(config_dirs ${builder} KNINJA_CONFIG_DIRS)
  cmake_path(GET lib_file PARENT_PATH folder)
  if(lib_kind STREQUAL "executable")
    add_executable(${target} IMPORTED GLOBAL)
  else()
    string(TOUPPER ${lib_kind} type)
    add_library(${target} ${type} IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES
      IMPORTED_SONAME "${lib_soname}" INTERFACE_LINK_LIBRARIES ${built})
  endif()
  add_dependencies(${target} ${built})
  set(location IMPORTED_LOCATION)
  if(lib_kind STREQUAL "object")
    set(location IMPORTED_OBJECTS)
  endif()
  foreach(config config_dir IN ZIP_LISTS configs config_dirs)
    string(TOUPPER "${config}" upper)
    # The map undoes CMAKE_MAP_IMPORTED_CONFIG_<CONFIG>, which is meant for prebuilt libraries.
    set_target_properties(${target} PROPERTIES ${location} "${config_dir}/${lib_file}"
      ${location}_${upper} "${config_dir}/${lib_file}" MAP_IMPORTED_CONFIG_${upper} "${config}")
    set_property(TARGET ${built} PROPERTY ${upper}_POSTFIX "")
    foreach(artifact IN ITEMS ARCHIVE LIBRARY RUNTIME)
      set_target_properties(${built} PROPERTIES ${artifact}_OUTPUT_DIRECTORY "${dir}/${folder}"
        ${artifact}_OUTPUT_DIRECTORY_${upper} "${config_dir}/${folder}")
    endforeach()
  endforeach()
endfunction()

function(kninja_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_INSTALL" "MANIFEST;LIBRARY;DESTINATION;COMPONENT"
    "DEPENDS;VARIABLES")
  if(NOT DEFINED arg_MANIFEST OR DEFINED arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES OR
     (arg_NO_INSTALL AND (DEFINED arg_DESTINATION OR DEFINED arg_COMPONENT)))
    message(FATAL_ERROR
      "usage: kninja_add_library(<target> MANIFEST <file> [LIBRARY <name>] [DEPENDS <target>...] "
      "[VARIABLES <name>=<value>...] [NO_INSTALL | [DESTINATION <dir>] [COMPONENT <name>]])")
  endif()
  if(NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    message(FATAL_ERROR "kninja_add_library needs a Ninja or Makefile generator")
  endif()
  cmake_path(ABSOLUTE_PATH arg_MANIFEST NORMALIZE OUTPUT_VARIABLE manifest)
  if(IS_DIRECTORY "${manifest}")
    cmake_path(APPEND manifest kninja.yaml)
  endif()
  string(REPLACE "::" "_" stem "${target}")
  _kninja_builder_of(builder "${manifest}" ${stem} "${arg_VARIABLES}")
  if(arg_DEPENDS)
    add_dependencies(${builder}_first ${arg_DEPENDS})
  endif()

  get_target_property(names ${builder} KNINJA_LIBRARIES)
  list(LENGTH names count)
  if(DEFINED arg_LIBRARY)
    set(name "${arg_LIBRARY}")
  elseif(count EQUAL 1)
    set(name ${names})
  else()
    set(name "${target}")
  endif()
  if(NOT name IN_LIST names)
    list(JOIN names ", " names)
    message(FATAL_ERROR "kninja_add_library: the manifest has no library '${name}'.\n"
      "Choose one with LIBRARY: ${names}")
  endif()
  _kninja_read_facts(${builder} ${name})
  if(lib_kind STREQUAL "device")
    message(FATAL_ERROR "kninja_add_library: ${name} is a device-only library, which has no host "
      "code to link. It is built along with the manifest's other libraries.")
  endif()

  get_property(built TARGET ${builder} PROPERTY KNINJA_TARGET_${name})
  if(NOT "${built}" STREQUAL "" AND lib_kind STREQUAL "executable")
    add_executable(${target} ALIAS ${built})
  elseif(NOT "${built}" STREQUAL "")
    add_library(${target} ALIAS ${built})
  elseif(stem STREQUAL target)
    set(built ${target})
    _kninja_add_target(${built} ${builder} ${name})
  else()
    set(built ${builder}_${name})
    _kninja_add_target(${built} ${builder} ${name})
    _kninja_import(${target} ${built} ${builder} ${name})
  endif()
  if(NOT arg_NO_INSTALL)
    # A deferred call would read its variables only when it runs.
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _kninja_install_library
      [[${built}]] [[${builder}]] [[${name}]] [[${arg_DESTINATION}]] [[${arg_COMPONENT}]])")
  endif()
endfunction()
