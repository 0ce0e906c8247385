find_package(GTest REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(kninja_unit_tests ${unit_sources})
target_link_libraries(kninja_unit_tests PRIVATE kninja_driver GTest::gmock GTest::gtest_main)
# Test code gains nothing from optimisation, and GoogleTest's templates are slow to optimise.
target_compile_options(kninja_unit_tests PRIVATE -O0)
add_test(NAME unit COMMAND kninja_unit_tests)
