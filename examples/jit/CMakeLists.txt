cmake_minimum_required(VERSION 3.22)
project(jit LANGUAGES CXX)

find_package(kninja REQUIRED)
add_executable(polynomials polynomials.cpp)
target_link_libraries(polynomials PRIVATE kninja::kninja)
