#include "driver/job/settings.h"

#include "driver/base/machine.h"
#include "driver/base/process.h"
#include "driver/base/variables.h"
#include "driver/manifest/manifest.h"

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

void add_flags(const std::map<Language, Strings>& flags, ProjectSpec& project) {
  std::map<std::pair<std::shared_ptr<const CompileOptions>, Language>,
           std::shared_ptr<CompileOptions>>
      changed;
  for (LibrarySpec& library : project.libraries) {
    for (KernelSpec& kernel : library.kernels) {
      const auto extra = flags.find(is_generator(kernel.language) ? Language::C : kernel.language);
      if (extra == flags.end()) continue;
      std::shared_ptr<CompileOptions>& options = changed[{kernel.options, kernel.language}];
      if (!options) {
        options = std::make_shared<CompileOptions>(*kernel.options);
        options->flags.insert(options->flags.begin(), extra->second.begin(), extra->second.end());
      }
      kernel.options = options;
    }
  }
}

}  // namespace

Expected<ProjectSpec> load_project(const Request& request, const Environment& environment) {
  const bool here = request.directory == absolute_path(".");
  KNINJA_ASSIGN(
      ProjectSpec project,
      request.manifest.empty()
          ? project_from_sources(request.directory, request.sources, environment)
          : load_manifest(here ? request.manifest : join_path(request.directory, request.manifest),
                          request.build_dir, InputFiles::MustExist, environment));
  add_flags(request.flags, project);
  return project;
}

Expected<JobContext> make_context(const Request& request, const std::string& root,
                                  const Environment& environment) {
  JobContext context{root, request.build_dir};
  context.tool_environment = base_tool_environment(environment);
  context.independent = request.independent;
  context.precompiles = parse_switch(variable(environment, "KNINJA_PRECOMPILE")).value_or(true);
  context.verifies = is_switched_on(environment, "KNINJA_VERIFY");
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
