# Finds what kninja itself is built on. Static archives are preferred: they start faster.

find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
if(KNINJA_PORTABLE)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()

set(OPENSSL_USE_STATIC_LIBS ON)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

find_path(KNINJA_YAML_INCLUDE yaml-cpp/yaml.h REQUIRED)
find_library(KNINJA_YAML_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)
add_library(kninja_yaml INTERFACE)
target_include_directories(kninja_yaml SYSTEM INTERFACE ${KNINJA_YAML_INCLUDE})
# Its archive is not position-independent, so only programs can have it.
find_library(KNINJA_YAML_SHARED yaml-cpp REQUIRED)
target_link_libraries(kninja_yaml INTERFACE
  $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${KNINJA_YAML_LIBRARY},${KNINJA_YAML_SHARED}>)

# Its header holds all of its code.
find_path(KNINJA_XXHASH_INCLUDE xxhash.h REQUIRED)

# libcurl is loaded only when a remote needs it, so only its header is wanted here.
find_path(KNINJA_CURL_INCLUDE curl/curl.h REQUIRED)
add_library(kninja_remote INTERFACE)
target_include_directories(kninja_remote SYSTEM INTERFACE ${KNINJA_CURL_INCLUDE})
foreach(name IN ITEMS hiredis zstd)
  find_path(KNINJA_${name}_INCLUDE NAMES ${name}.h ${name}/${name}.h REQUIRED)
  find_library(KNINJA_${name}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
  find_library(KNINJA_${name}_SHARED ${name} REQUIRED)
  target_include_directories(kninja_remote SYSTEM INTERFACE ${KNINJA_${name}_INCLUDE})
  target_link_libraries(kninja_remote INTERFACE
    $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${KNINJA_${name}_LIBRARY},${KNINJA_${name}_SHARED}>)
endforeach()

# For .npz files, and for the GPU code that clang compresses.
find_library(KNINJA_ZLIB_LIBRARY NAMES libz.a z REQUIRED)
add_library(kninja_compression INTERFACE)
target_include_directories(kninja_compression SYSTEM INTERFACE ${KNINJA_zstd_INCLUDE})
target_link_libraries(kninja_compression INTERFACE ${KNINJA_ZLIB_LIBRARY}
  $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${KNINJA_zstd_LIBRARY},${KNINJA_zstd_SHARED}>)

# The static libarchive also names every compressor. Only its tar and ar code is used, so the linker
# can drop the rest; where it cannot, the shared library serves.
find_path(KNINJA_ARCHIVE_INCLUDE archive.h REQUIRED)
find_library(KNINJA_ARCHIVE_LIBRARY NAMES libarchive.a archive REQUIRED)
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_INCLUDES ${KNINJA_ARCHIVE_INCLUDE})
set(CMAKE_REQUIRED_LIBRARIES ${KNINJA_ARCHIVE_LIBRARY} -Wl,--gc-sections)
check_c_source_compiles("#include <archive.h>
  int main(void) { return archive_write_set_format_pax_restricted(archive_write_new()) +
                          archive_read_support_format_tar(archive_read_new()); }"
  KNINJA_ARCHIVE_LINKS_ALONE)
add_library(kninja_archive INTERFACE)
target_include_directories(kninja_archive SYSTEM INTERFACE ${KNINJA_ARCHIVE_INCLUDE})
if(KNINJA_ARCHIVE_LINKS_ALONE)
  target_link_libraries(kninja_archive INTERFACE ${CMAKE_REQUIRED_LIBRARIES})
else()
  target_link_libraries(kninja_archive INTERFACE archive)
endif()
unset(CMAKE_REQUIRED_INCLUDES)
unset(CMAKE_REQUIRED_LIBRARIES)

# LLVM's CMake package drags in Z3, libxml2 and libedit, none of which Support or Object needs here.
find_program(KNINJA_LLVM_CONFIG llvm-config REQUIRED)
execute_process(COMMAND ${KNINJA_LLVM_CONFIG} --includedir --libdir
  OUTPUT_VARIABLE llvm_dirs OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" llvm_dirs "${llvm_dirs}")
list(GET llvm_dirs 0 llvm_include_dir)
list(GET llvm_dirs 1 llvm_lib_dir)
# The archive is not position-independent, so it suits only builds that discard all calls to it.
if(KNINJA_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL Debug)
  find_library(KNINJA_TERMINFO NAMES tinfo NO_CACHE)
else()
  find_library(KNINJA_TERMINFO NAMES libtinfo.a tinfo NO_CACHE)
endif()
add_library(kninja_llvm INTERFACE)
target_include_directories(kninja_llvm SYSTEM INTERFACE ${llvm_include_dir})
target_link_libraries(kninja_llvm INTERFACE ${llvm_lib_dir}/libLLVMObject.a
  ${llvm_lib_dir}/libLLVMBinaryFormat.a ${llvm_lib_dir}/libLLVMSupport.a ${llvm_lib_dir}/libLLVMDemangle.a
  $<$<BOOL:${KNINJA_TERMINFO}>:${KNINJA_TERMINFO}> Threads::Threads ${CMAKE_DL_LIBS})
