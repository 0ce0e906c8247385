// tune, and timings export, import and clear.
#pragma once

#include "driver/cli/commands.h"

namespace kninja {

struct TuneArguments {
  std::string search;
  bool force = false;
  std::string report;
  std::string file;  ///< Of timings, or Inductor's cache folder.
  bool for_inductor = false;
};

Expected<int> tune_command(const Invoker& invoker, const Request& request,
                           const TuneArguments& arguments, bool json);
Expected<int> timings_export_command(const Invoker& invoker, const TuneArguments& arguments);
Expected<int> timings_import_command(const Invoker& invoker, const std::string& path);
Expected<int> timings_clear_command(const Invoker& invoker);

}  // namespace kninja
