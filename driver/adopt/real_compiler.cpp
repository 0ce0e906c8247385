#include "driver/adopt/real_compiler.h"

#include "driver/base/files.h"
#include "driver/base/process.h"
#include "driver/base/variables.h"
#include "toolchains/discovery/discovery.h"

namespace kninja {
namespace {

std::string without_links(std::string path) {
  constexpr int kMostLinks = 16;
  for (int i = 0; i < kMostLinks; ++i) {
    const std::string target = link_target(path);
    if (target.empty()) break;
    path = join_path(parent_path(path), target);
  }
  return path;
}

bool is_disguised_cache(const std::string& path) {
  if (is_cache_name(path)) return false;
  const std::optional<Stamp> own = stamp_of("/proc/self/exe");
  const Stamp other = stamp_of(path).value_or(Stamp());
  return is_cache_name(without_links(path)) ||
         (own && own->size == other.size &&
          read_start("/proc/self/exe", 4096) == read_start(path, 4096));
}

/// Whether ccache would run another program than the call names, or with other arguments.
bool steers_ccache(const Strings& argv, const Environment& environment) {
  const auto is_set = [&](const char* name) { return !variable(environment, name).empty(); };
  return !environment.contains(kNestedVariable) &&
         (std::ranges::any_of(
              std::array{"CCACHE_COMPILER", "CCACHE_CC", "CCACHE_PATH", "CCACHE_PREFIX"}, is_set) ||
          std::ranges::count(argv, "--ccache-skip") > 0);
}

}  // namespace

bool is_ccache(const std::string& path) { return file_name(without_links(path)) == "ccache"; }

Expected<Strings> with_real_compiler(Strings argv, const Environment& environment) {
  const bool keeps_ccache = steers_ccache(argv, environment);
  const auto is_kept = [&](const std::string& program) {
    return keeps_ccache && is_ccache(program);
  };
  while (argv.size() > 1 && is_cache_name(argv[0]) && !argv[1].starts_with('-') &&
         !is_kept(argv[0]))
    argv.erase(argv.begin());
  const std::string name = argv.at(0);
  if (contains(name, "/")) {
    const std::optional<std::string> program = find_program(name, "");
    if (!program) return failure(cat("there is no program '", name, "'"));
    argv[0] = *program;
    if (!is_disguised_cache(*program) || is_kept(*program)) return argv;
  }
  const std::string path =
      environment.contains("PATH") ? variable(environment, "PATH") : "/usr/local/bin:/usr/bin:/bin";
  for (const std::string_view dir : split(path, ":")) {
    const std::optional<std::string> program =
        find_program(join_path(cat(dir, "/"), file_name(name)), "");
    if (!program || (is_disguised_cache(*program) && !is_kept(*program))) continue;
    argv[0] = *program;
    return argv;
  }
  return failure(cat("no compiler named '", file_name(name), "' is on PATH"));
}

Dialect dialect_by_name(const std::string& compiler) {
  const std::string names = cat(file_name(compiler), " ", file_name(without_links(compiler)));
  return contains(names, "nvcc")    ? Dialect::Nvcc
         : contains(names, "hipcc") ? Dialect::Hip
         : contains(names, "clang") ? Dialect::Clang
                                    : Dialect::Gcc;
}

}  // namespace kninja
