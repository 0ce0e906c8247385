#include "driver/job/settings.h"

#include "driver/base/machine.h"
#include "driver/base/process.h"
#include "driver/base/variables.h"
#include "rules/spec/span_error.h"
#include "toolchains/discovery/discovery.h"

namespace kninja {
namespace {

Environment select(const Environment& environment, const Strings& names) {
  Environment chosen;
  for (const std::string& name : names) {
    if (std::string value = variable(environment, name); !value.empty())
      chosen[name] = std::move(value);
  }
  return chosen;
}

}  // namespace

Expected<ClusterSettings> cluster_settings(const Environment& environment) {
  const std::string url(trim(variable(environment, "KNINJA_CLUSTER")));
  if (url.empty()) return ClusterSettings();
  const auto [scheme, rest] = llvm::StringRef(url).rtrim('/').split("://");
  const auto [host, port] = rest.rsplit(':');
  uint16_t number = 0;
  if (!scheme.equals_insensitive("ray") || host.empty() || !has_only_words_and(host, ".-:[]") ||
      port.getAsInteger(10, number) || number == 0)
    return usage_error(cat("KNINJA_CLUSTER is ", in_quotes(url),
                           ", which is not of the form ray://HOST:PORT; use the address that "
                           "`ray start --address` takes"));
  std::string python = variable(environment, "KNINJA_PYTHON");
  if (python.empty()) python = "python3";
  return ClusterSettings{cat(host, ":", std::to_string(number)),
                         find_program(python, variable(environment, "PATH")).value_or(python)};
}

Expected<JobContext> make_context(const Request& request, const std::string& root,
                                  const Environment& environment) {
  JobContext context{root, request.build_dir};
  context.tool_environment = base_tool_environment(environment);
  context.independent = request.independent;
  context.reproducible = request.reproducible;
  context.keeps_going = request.keeps_going || request.independent;
  context.precompiles = parse_switch(variable(environment, "KNINJA_PRECOMPILE")).value_or(true);
  context.uses_steps = parse_switch(variable(environment, "KNINJA_STEPS")).value_or(true);
  context.verifies = is_switched_on(environment, "KNINJA_VERIFY");
  // A verification compares bytes, and early instances lie elsewhere in an object.
  context.shares_instances =
      is_switched_on(environment, kShareInstancesSwitch) && !context.verifies;
  context.temp_dir = variable(environment, "TMPDIR");
  context.colors = variable(environment, "NO_COLOR").empty();

  constexpr uint64_t kYear9999 = 253402300799;
  KNINJA_TRY(whole_number(environment, "SOURCE_DATE_EPOCH", kYear9999).takeError());
  context.source_date_epoch = trim(variable(environment, "SOURCE_DATE_EPOCH"));

  context.jobs = request.jobs;
  if (context.jobs == 0) {
    KNINJA_ASSIGN(context.jobs, whole_number(environment, "MAX_JOBS", 4096));
  }
  context.local_jobs = context.jobs == 0 ? usable_cores() : context.jobs;
  context.jobs = context.local_jobs;

  KNINJA_ASSIGN(context.cluster, cluster_settings(environment));

  context.time_limit_ms = request.time_limit_ms;
  if (const std::string limit = variable(environment, "KNINJA_TIME_LIMIT");
      context.time_limit_ms == 0 && !limit.empty()) {
    KNINJA_ASSIGN(context.time_limit_ms, parse_time_limit("KNINJA_TIME_LIMIT", limit));
  }
  if (const std::string limit = variable(environment, "KNINJA_MEMORY_LIMIT"); !limit.empty()) {
    KNINJA_ASSIGN(context.memory_limit, parse_size("KNINJA_MEMORY_LIMIT", limit));
  }
  const std::string last_resort =
      request.build_dir.empty() ? "" : cat(request.build_dir, "/", kPrivateFolder, "/cache");
  KNINJA_ASSIGN(context.store, locate_store(environment, last_resort));
  return context;
}

Environment base_tool_environment(const Environment& environment) {
  Environment base = select(environment, {"PATH", "LD_LIBRARY_PATH", "HOME"});
  base.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  base["LC_ALL"] = "C";  // kninja reads what tools print.
  base[kNestedVariable] = "1";
  return base;
}

Environment keyed_environment(Role role, Language language, const Environment& environment) {
  Strings names = role == Role::Compiler || role == Role::Package ? compiler_variables(language)
                                                                  : Strings{"LIBRARY_PATH"};
  const std::string extra = variable(environment, "KNINJA_PASS_ENV");
  for (const std::string_view name : split(extra, ", ")) names.emplace_back(name);
  return select(environment, names);
}

}  // namespace kninja
