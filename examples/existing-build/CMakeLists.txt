cmake_minimum_required(VERSION 3.16)
project(vecmath C)

add_library(vecmath SHARED
  src/add.c src/axpy.c src/clamp.c src/dot.c src/gemv.c
  src/maximum.c src/multiply.c src/polynomial.c src/relu.c src/sum.c)
target_include_directories(vecmath PUBLIC src)

add_executable(check src/check.c)
target_link_libraries(check PRIVATE vecmath)
