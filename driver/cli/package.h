// The commands that install libraries, and make and read packages. Each returns its exit status.
#pragma once

#include "driver/cli/commands.h"

namespace kninja {

struct PackageArguments {
  std::string file;  ///< What is written, inspected or unpacked.
  std::string folder;
  Strings metadata;  ///< "KEY=VALUE".
  bool sources = false;
  bool force = false;
};

Expected<int> package_command(const Invoker& invoker, Request request, PackageArguments arguments);
Expected<int> install_command(const Invoker& invoker, const Request& request,
                              const std::string& prefix);
Expected<int> inspect_command(const Invoker& invoker, const std::string& file, bool json);
Expected<int> unpack_command(const Invoker& invoker, const PackageArguments& arguments);

}  // namespace kninja
