// The CMake code that is the same in every exported tree.
#pragma once

#include <string_view>

namespace kninja {

/// cmake/project.cmake: finds the tools, and defines the functions that CMakeLists.txt calls.
std::string_view project_module();

/// cmake/object.cmake: what each kernel's script includes. It applies the rules of
/// rules/symbols/exports.h with nm and objcopy, since mangled names depend on the compiler.
std::string_view object_module();

}  // namespace kninja
