// build, gen, replan, explain, list, clean and init.
#include <cstdio>

#include "driver/base/variables.h"
#include "driver/cli/progress.h"
#include "driver/cli/reports.h"
#include "driver/manifest/manifest.h"
#include "driver/pipeline/build_dir.h"
#include "driver/pipeline/pipeline.h"
#include "driver/pipeline/project.h"
#include "driver/plan/explain.h"

namespace kninja {

bool Invoker::colors() const {
  const bool forced = !is_one_of(variable(environment, "CLICOLOR_FORCE"), {"", "0"});
  return (terminal || forced) && variable(environment, "NO_COLOR").empty();
}

void write_to_stdout(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

Expected<bool> run_build(const Invoker& invoker, Pipeline& pipeline, const BuildOutput& output,
                         int64_t start) {
  KNINJA_TRY(pipeline.plan_and_write(invoker.environment, /*with_edges=*/false).takeError());
  const Plan& plan = pipeline.current_plan();
  Progress progress(invoker, plan, start);
  Error error = pipeline.run(progress.listener());
  progress.clear();
  if (error) return error;
  progress.summarize(output.names_outputs ? pipeline.planner().context().build_dir : "");
  const JobResult& results = progress.results();
  if (!output.trace.empty()) KNINJA_TRY(write_trace(output.trace, results.events, start));
  if (!results.failures.empty()) return false;
  if (output.json)
    write_to_stdout(
        json_summary(results, plan.total_kernels, progress.compiled(), progress.steps()));
  return true;
}

Expected<int> build_command(const Invoker& invoker, const Request& request,
                            const BuildOutput& output) {
  const int64_t start = now();
  if (request.shards != 0 && !variable(invoker.environment, "KNINJA_REMOTE").empty() &&
      !is_switched_on(invoker.environment, "KNINJA_REMOTE_WRITE"))
    write_to_stderr(
        "kninja: warning: this shard's kernels stay here; set KNINJA_REMOTE_WRITE=1 to share "
        "them\n");
  KNINJA_ASSIGN(Pipeline pipeline,
                Pipeline::prepare(request, invoker.environment, invoker.program));
  KNINJA_ASSIGN(const bool built, run_build(invoker, pipeline, output, start));
  return built ? 0 : kFailed;
}

Expected<int> gen_command(const Invoker& invoker, const Request& request) {
  KNINJA_ASSIGN(Pipeline pipeline,
                Pipeline::prepare(request, invoker.environment, invoker.program));
  KNINJA_TRY(pipeline.plan_and_write(invoker.environment, /*with_edges=*/true).takeError());
  write_to_stderr(cat("kninja: wrote build.ninja; build with: ninja -C ",
                      shell_quote(request.build_dir), "\n"));
  return 0;
}

Expected<int> replan_command(const Invoker& invoker) {
  KNINJA_ASSIGN(const SavedRequest saved, load_request(absolute_path(".")));
  Environment environment = invoker.environment;
  for (const auto& [name, value] : saved.environment) {
    // The same relative path as before still means the same place, though Ninja has moved here.
    const std::string current = variable(environment, name);
    if (current.empty() || value == join_path(saved.request.directory, current))
      environment[name] = value;
  }
  KNINJA_ASSIGN(Pipeline pipeline, Pipeline::prepare(saved.request, environment, invoker.program));
  KNINJA_TRY(claim_for_parent_ninja(saved.request.build_dir));
  KNINJA_ASSIGN(const bool changed,
                pipeline.plan_and_write(saved.environment, /*with_edges=*/true));
  // Ninja reads a changed graph and then runs this again.
  if (!changed)
    MessageWriter(pipeline.planner().context().colors, write_to_stderr,
                  pipeline.current_plan().root)
        .report(pipeline.current_plan().cached);
  return 0;
}

Expected<int> explain_command(const Invoker& invoker, const Request& request) {
  KNINJA_ASSIGN(const ProjectSpec project, load_project(request, invoker.environment));
  KNINJA_ASSIGN(const std::unique_ptr<Planner> planner,
                Planner::create(request, project, invoker.environment));
  KNINJA_ASSIGN(const std::string text, explain(*planner));
  write_to_stdout(text);
  return 0;
}

Expected<int> list_command(const Request& request) {
  // A script may ask before it has generated anything.
  KNINJA_ASSIGN(const ProjectSpec project,
                request.manifest.empty()
                    ? load_project(request, {})
                    : load_manifest(request.manifest, request.build_dir, InputFiles::MayBeMissing,
                                    {}, request.choices));
  for (const LibrarySpec& library : project.libraries) {
    const bool has_side = std::ranges::any_of(library.constants, &ConstantSpec::side);
    const std::string header = library.header_name();
    write_to_stdout(cat(library.name, " ", kind_name(library.kind), " ",
                        output_names(library.name, library.kind).stable(),
                        !header.empty() ? " include/" + header
                        : has_side      ? " -"
                                        : "",
                        has_side ? " " + side_file_names(library.name, library.kind).stable() : "",
                        "\n"));
  }
  return 0;
}

Expected<int> clean_command(const std::string& build_dir) {
  KNINJA_ASSIGN(const size_t count, clean_build_dir(build_dir));
  write_to_stderr(count == 0
                      ? cat("kninja: there is no library in ", build_dir, "\n")
                      : cat("kninja: removed ", std::to_string(count),
                            count == 1 ? " library" : " libraries", " from ", build_dir, "\n"));
  return 0;
}

Expected<int> init_command(const std::string& dir) {
  const std::string path = join_path(dir, "kninja.yaml");
  if (stamp_of(path, Links::Keep))
    return usage_error(cat("'", path, "' exists already, and is left as it is"));
  KNINJA_TRY(make_directories(dir));
  KNINJA_TRY(write_file(path, starter_manifest(absolute_path(dir))));
  write_to_stderr(cat("kninja: wrote ", path, "; build it with: kninja build",
                      dir == "." ? "" : " " + shell_quote(path), "\n"));
  return 0;
}

}  // namespace kninja
