# Finds what kninja itself is built on. Static archives are preferred: they start faster.

find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)

set(OPENSSL_USE_STATIC_LIBS ON)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

find_path(KNINJA_YAML_INCLUDE yaml-cpp/yaml.h REQUIRED)
find_library(KNINJA_YAML_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)
add_library(kninja_yaml INTERFACE)
target_include_directories(kninja_yaml SYSTEM INTERFACE ${KNINJA_YAML_INCLUDE})
target_link_libraries(kninja_yaml INTERFACE ${KNINJA_YAML_LIBRARY})

find_path(KNINJA_MINIZIP_INCLUDE minizip/unzip.h REQUIRED)
find_library(KNINJA_MINIZIP_LIBRARY NAMES libminizip.a minizip REQUIRED)
find_library(KNINJA_ZLIB_LIBRARY NAMES libz.a z REQUIRED)
add_library(kninja_minizip INTERFACE)
target_include_directories(kninja_minizip SYSTEM INTERFACE ${KNINJA_MINIZIP_INCLUDE})
target_link_libraries(kninja_minizip INTERFACE ${KNINJA_MINIZIP_LIBRARY} ${KNINJA_ZLIB_LIBRARY})

# LLVM's CMake package drags in Z3, libxml2 and libedit, none of which LLVM Support needs here.
find_program(KNINJA_LLVM_CONFIG llvm-config REQUIRED)
execute_process(COMMAND ${KNINJA_LLVM_CONFIG} --includedir --libdir
  OUTPUT_VARIABLE llvm_dirs OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" llvm_dirs "${llvm_dirs}")
list(GET llvm_dirs 0 llvm_include_dir)
list(GET llvm_dirs 1 llvm_lib_dir)
find_library(KNINJA_TERMINFO NAMES libtinfo.a tinfo)
add_library(kninja_llvm INTERFACE)
target_include_directories(kninja_llvm SYSTEM INTERFACE ${llvm_include_dir})
target_link_libraries(kninja_llvm INTERFACE
  ${llvm_lib_dir}/libLLVMSupport.a ${llvm_lib_dir}/libLLVMDemangle.a
  $<$<BOOL:${KNINJA_TERMINFO}>:${KNINJA_TERMINFO}> Threads::Threads ${CMAKE_DL_LIBS})
