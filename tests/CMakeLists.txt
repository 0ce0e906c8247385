find_package(GTest REQUIRED)

add_executable(kninja_unit_tests unit/main.cpp)
set_source_files_properties(unit/main.cpp PROPERTIES UNITY_GROUP toolchains)
# One unit for each layer, since GoogleTest's headers take longer to read than any folder's tests.
foreach(layer IN ITEMS toolchains rules driver)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${layer})
  target_sources(kninja_unit_tests PRIVATE ${sources})
endforeach()
set_target_properties(kninja_unit_tests PROPERTIES UNITY_BUILD ${KNINJA_UNITY} UNITY_BUILD_MODE GROUP)
target_link_libraries(kninja_unit_tests PRIVATE kninja_driver GTest::gmock GTest::gtest)
target_compile_definitions(kninja_unit_tests PRIVATE KNINJA_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
# Test code gains nothing from optimisation, and GoogleTest's templates are slow to optimise.
target_compile_options(kninja_unit_tests PRIVATE -O0)
add_test(NAME unit COMMAND kninja_unit_tests)
