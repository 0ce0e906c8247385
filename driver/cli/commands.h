// The commands of the kninja program. Each returns its exit status.
#pragma once

#include "driver/pipeline/pipeline.h"
#include "driver/schedule/outer_build.h"

namespace kninja {

inline constexpr int kFailed = 1;
inline constexpr int kBadUsage = 2;

/// What every command knows of its process.
struct Invoker {
  Environment environment;
  std::string program;    ///< This one's path.
  bool terminal = false;  ///< Whether standard error is one.

  bool colors() const;
};

struct BuildOutput {
  bool json = false;
  std::string trace;
  bool names_outputs = true;
};

Expected<int> run_command_line(const Invoker& invoker, int argc, char** argv);

/// Plans and builds, showing progress and a summary. False if a step failed.
Expected<bool> run_build(const Invoker& invoker, Pipeline& pipeline, const BuildOutput& output,
                         int64_t start = now());

Expected<int> build_command(const Invoker& invoker, const Request& request,
                            const BuildOutput& output);
Expected<int> gen_command(const Invoker& invoker, const Request& request);
/// What build.ninja runs first, in the build directory.
Expected<int> replan_command(const Invoker& invoker);
Expected<int> explain_command(const Invoker& invoker, const Request& request);
Expected<int> list_command(const Request& request);
Expected<int> clean_command(const std::string& build_dir);
Expected<int> init_command(const std::string& dir);
Expected<int> doctor_command(const Invoker& invoker);

/// The cache that the user named, never one that stands in for it.
Expected<Store> open_store(const Invoker& invoker, bool to_change);
/// All of the cache, or else what the project and the run that wrote `use_log` use.
Expected<int> cache_export_command(const Invoker& invoker, const std::string& file,
                                   const std::optional<Request>& project,
                                   const std::string& use_log);
Expected<int> cache_import_command(const Invoker& invoker, const std::string& file);
Expected<int> cache_stats_command(const Invoker& invoker, bool json);
Expected<int> cache_gc_command(const Invoker& invoker);
Expected<int> cache_clear_command(const Invoker& invoker);
/// With `rebuild`, also compiles that project's cached kernels again and compares the bytes.
Expected<int> cache_verify_command(const Invoker& invoker, const std::optional<Request>& rebuild);

void write_to_stdout(std::string_view text);

}  // namespace kninja
