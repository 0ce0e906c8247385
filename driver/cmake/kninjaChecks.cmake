# Refuses the settings of a target that would not reach its kernels.

cmake_policy(VERSION 3.22...3.31)

# What a target has from its directory is not the project's choice for it, and is no error.
function(_kninja_note_inherited target)
  foreach(property IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES
      C_STANDARD CXX_STANDARD CUDA_STANDARD HIP_STANDARD CUDA_ARCHITECTURES HIP_ARCHITECTURES)
    get_property(inherited TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${target} PROPERTY KNINJA_INHERITED_${property} "${inherited}")
  endforeach()
endfunction()

# Sets `out` to those of the target's properties that are meant for a language which has no stub.
function(_kninja_lost_settings out target language linked)
  set(lost "")
  foreach(property IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES
      ${language}_STANDARD ${language}_ARCHITECTURES)
    get_property(own TARGET ${target} PROPERTY ${property})
    get_property(inherited TARGET ${target} PROPERTY KNINJA_INHERITED_${property})
    list(REMOVE_ITEM own "" ${inherited})
    set(all "${own}")
    foreach(other IN LISTS linked)
      # A package has options for every language, in case they are enabled.
      get_property(is_imported TARGET ${other} PROPERTY IMPORTED)
      if(NOT is_imported)
        get_property(more TARGET ${other} PROPERTY INTERFACE_${property})
        string(APPEND all "${more}")
      endif()
    endforeach()
    string(REGEX REPLACE "\\$<\\$<COMPILE_LANG[^>]*>:[^>]*>|;" "" for_any "${own}")
    if(all MATCHES "COMPILE_LANG[^>]*[:,]${language}[,>]" OR (NOT for_any STREQUAL "" AND
       "${language} ${property}" MATCHES "^(CUDA|HIP) COMPILE_OPTIONS| ${language}_"))
      list(APPEND lost ${property})
    endif()
  endforeach()

  get_target_property(enabled ${target} KNINJA_LANGUAGES)
  list(GET enabled 0 host)
  get_property(given TARGET ${target} PROPERTY ${host}_VISIBILITY_PRESET)
  get_property(wanted TARGET ${target} PROPERTY ${language}_VISIBILITY_PRESET)
  get_target_property(home ${target} SOURCE_DIR)
  get_directory_property(usual DIRECTORY "${home}" DEFINITION CMAKE_${language}_VISIBILITY_PRESET)
  if(NOT "${wanted}" MATCHES "^(${given}|${usual}|)$")
    list(APPEND lost ${language}_VISIBILITY_PRESET)
  endif()
  set(${out} "${lost}" PARENT_SCOPE)
endfunction()

function(_kninja_check_target target used)
  _kninja_link_closure(linked ${target} FOR_COMPILING)
  get_property(headers TARGET ${target} PROPERTY PRECOMPILE_HEADERS)
  get_property(reused TARGET ${target} PROPERTY PRECOMPILE_HEADERS_REUSE_FROM)
  foreach(other IN LISTS linked)
    get_property(more TARGET ${other} PROPERTY INTERFACE_PRECOMPILE_HEADERS)
    string(APPEND headers "${more}")
  endforeach()
  get_property(is_disabled TARGET ${target} PROPERTY DISABLE_PRECOMPILE_HEADERS)
  if(NOT "${headers}${reused}" STREQUAL "" AND NOT is_disabled)
    message(SEND_ERROR "kninja: the target ${target} cannot use CMake's precompiled headers. kninja "
      "shares headers by itself. Set its DISABLE_PRECOMPILE_HEADERS, or use the flag -include.")
  endif()
  get_property(is_separable TARGET ${target} PROPERTY CUDA_SEPARABLE_COMPILATION)
  if(is_separable AND CUDA IN_LIST used)
    message(SEND_ERROR "kninja: the target ${target} cannot have CUDA_SEPARABLE_COMPILATION. Put "
      "-rdc=true among the manifest's flags, and kninja links the manifest's device code.")
  endif()

  get_target_property(enabled ${target} KNINJA_LANGUAGES)
  list(REMOVE_ITEM used ${enabled})
  foreach(language IN LISTS used)
    _kninja_lost_settings(lost ${target} ${language} "${linked}")
    foreach(property IN LISTS lost)
      message(SEND_ERROR "kninja: the ${property} of ${target} cannot reach its ${language} kernels. "
        "Enable ${language} before kninja_add_library(), or put the setting in the manifest.")
    endforeach()
  endforeach()
endfunction()
