cmake_minimum_required(VERSION 3.22)
project(softmax_demo LANGUAGES C)

find_package(kninja 0.1 REQUIRED)
kninja_add_library(ops MANIFEST kernels/kninja.yaml)

add_executable(app main.c)
target_link_libraries(app PRIVATE ops m)

install(TARGETS app)
