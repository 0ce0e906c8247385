cmake_minimum_required(VERSION 3.22)
project(kninja VERSION 0.1.0 LANGUAGES C CXX)

option(KNINJA_TESTS "Build the unit tests" OFF)
option(KNINJA_PYTHON_MODULE "Build the Python package, in python/ of the build directory" OFF)
option(KNINJA_PORTABLE "Link all dependencies from position-independent archives" OFF)
option(KNINJA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(KNINJA_UNITY "Compile each folder as one unit" ON)
option(KNINJA_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The time goes to compilers and hashing, so -O3 would only make this build longer.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# A fast linker halves the time from an edit to a test.
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld KNINJA_HAS_LLD)
if(KNINJA_HAS_LLD)
  add_link_options(-fuse-ld=lld)
endif()

include(GNUInstallDirs)
include(driver/cmake/dependencies.cmake)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# gcc raises these inside std::string, where nothing is wrong.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-restrict>")
if(KNINJA_WERROR)
  add_compile_options(-Werror)
endif()
if(KNINJA_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# Gives a target the sources of these folders. Most of a file's time goes to LLVM's and the standard
# headers, so each folder is one unit, and its files' private names must differ.
function(kninja_sources target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.cpp")
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE ${sources})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KNINJA_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# One static library for each layer. A layer links only the one beneath it.
function(kninja_layer layer)
  add_library(kninja_${layer} STATIC)
  list(TRANSFORM ARGN PREPEND ${layer}/)
  kninja_sources(kninja_${layer} ${ARGN})
  target_include_directories(kninja_${layer} PUBLIC ${PROJECT_SOURCE_DIR})
endfunction()

kninja_layer(toolchains support flags cpu host gpu generators discovery)
target_link_libraries(kninja_toolchains PUBLIC kninja_llvm)

kninja_layer(rules
  spec embedded source elf adopt prefix steps compile symbols constants batch link dispatch generate package
  tuning)
target_link_libraries(kninja_rules PUBLIC kninja_toolchains PRIVATE kninja_archive kninja_compression)
# LLVM's ELF header cannot follow <elf.h>, which the folder's other files include.
set_source_files_properties(rules/elf/elf_reader.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# For rules/embedded/embedded.cpp.
file(GLOB embedded CONFIGURE_DEPENDS rules/embedded/files/*.[ch] rules/embedded/files/*.cpp
  rules/embedded/files/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedded})
set(rows "")
foreach(path IN LISTS embedded)
  cmake_path(GET path FILENAME name)
  file(READ "${path}" text)
  string(APPEND rows "{\"${name}\", R\"kninja(${text})kninja\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/embedded_files.inc CONTENT "@rows@" @ONLY)
target_include_directories(kninja_rules PRIVATE ${PROJECT_BINARY_DIR}/generated)

kninja_layer(driver
  base store remote constants manifest inputs job schedule cluster probe prefix steps compile generate link
  runner plan pipeline adopt database package tune)
target_link_libraries(kninja_driver
  PUBLIC kninja_rules
  PRIVATE OpenSSL::Crypto kninja_archive kninja_compression kninja_remote kninja_yaml Threads::Threads)
target_include_directories(kninja_driver SYSTEM PRIVATE ${KNINJA_XXHASH_INCLUDE})

add_executable(kninja)
kninja_sources(kninja driver/cli)
set_source_files_properties(driver/cli/command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(kninja PRIVATE CLI11::CLI11)

add_executable(kninja-cc driver/cc/main.cpp)

foreach(program IN ITEMS kninja kninja-cc)
  target_link_libraries(${program} PRIVATE kninja_driver)
  target_compile_definitions(${program} PRIVATE KNINJA_VERSION="${PROJECT_VERSION}")
  # They start once for every compile, and loading libstdc++ would be most of that start.
  if(NOT KNINJA_SANITIZE)
    target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections)
  endif()
  target_link_options(${program} PRIVATE -Wl,--as-needed)
endforeach()

include(driver/cmake/intercept.cmake)
include(driver/cmake/libraries.cmake)
include(driver/cmake/package.cmake)
if(SKBUILD)
  include(driver/cmake/wheel.cmake)
else()
  include(driver/cmake/install.cmake)
endif()

if(KNINJA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
