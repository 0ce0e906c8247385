find_package(GTest REQUIRED)

add_executable(kninja_unit_tests)
kninja_sources(kninja_unit_tests tests/unit)
target_link_libraries(kninja_unit_tests PRIVATE kninja_driver GTest::gmock GTest::gtest_main)
# Test code gains nothing from optimisation, and GoogleTest's templates are slow to optimise.
target_compile_options(kninja_unit_tests PRIVATE -O0)
add_test(NAME unit COMMAND kninja_unit_tests)
