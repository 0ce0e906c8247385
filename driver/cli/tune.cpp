#include "driver/cli/tune.h"

#include "driver/job/messages.h"
#include "driver/pipeline/project.h"
#include "driver/store/timing_store.h"
#include "driver/tune/tuner.h"
#include "rules/tuning/timings_json.h"

namespace kninja {
namespace {

/// What an export would replace. An error if that is some other kind of file.
Expected<std::vector<TimingTable>> earlier_export(const std::string& file) {
  if (file.empty() || stamp_of(file).value_or(Stamp()).size == 0) return std::vector<TimingTable>();
  Expected<std::vector<TimingTable>> tables = read_timings_file(file);
  if (!tables)
    return usage_error(llvm::toString(tables.takeError()) +
                       "\nit is left as it is; remove it, or name another file");
  return tables;
}

/// One file serves a whole fleet, so the timings of other problems stay in it.
Error export_project(const std::string& file, const TuningReport& report) {
  KNINJA_ASSIGN(std::vector<TimingTable> tables, earlier_export(file));
  std::map<Digest, TimingTable> own;
  for (const ShapeReport& shape : report.shapes) {
    if (shape.winner() != nullptr) own.emplace(problem_name(shape.table.problem), shape.table);
  }
  std::erase_if(
      tables, [&](const TimingTable& table) { return own.contains(problem_name(table.problem)); });
  for (auto& [name, table] : own) tables.push_back(std::move(table));
  return write_if_changed(absolute_path(file), timings_json(std::move(tables))).takeError();
}

/// Inductor keeps them one folder down.
void find_best_configs(const std::string& path, int depth, Strings& files) {
  if (path.ends_with(kBestConfigSuffix)) files.push_back(path);
  for (const std::string& name : depth > 0 ? list_directory(path) : Strings())
    find_best_configs(join_path(path, name), depth - 1, files);
}

Expected<std::vector<TimingTable>> read_best_configs(const std::string& path) {
  constexpr size_t kLargest = size_t{1} << 20;
  Strings files;
  find_best_configs(absolute_path(path), 2, files);
  std::vector<TimingTable> tables;
  for (const std::string& file : files) {
    if (!is_file(file) || stamp_of(file).value_or(Stamp()).size > kLargest)
      return usage_error(cat("'", file, "' is not a file of at most 1 MiB"));
    KNINJA_ASSIGN(const std::string text, read_file(file));
    Expected<TimingTable> table = parse_best_config(file, text);
    if (!table) return usage_error(llvm::toString(table.takeError()));
    tables.push_back(std::move(*table));
  }
  return tables;
}

}  // namespace

Expected<int> tune_command(const Invoker& invoker, const Request& request,
                           const TuneArguments& arguments, bool json) {
  const int64_t start = now();
  KNINJA_ASSIGN(const ProjectSpec project, load_project(request, invoker.environment));
  KNINJA_TRY(earlier_export(arguments.file).takeError());
  MessageWriter messages(invoker.colors(), write_to_stderr);
  TuneRequest tuning{request, invoker.environment, invoker.program};
  if (!arguments.search.empty())
    tuning.search = arguments.search == "descent" ? Search::Descent : Search::Exhaustive;
  tuning.mode = arguments.force ? TuneMode::Force : TuneMode::Complete;
  tuning.say = [](const std::string& line) { write_to_stderr(cat("kninja: ", line, "\n")); };
  tuning.report = [&](const JobResult& result) { messages.report(result); };
  KNINJA_ASSIGN(const TuningReport report, tune_project(tuning, project));

  write_to_stdout(json ? report_json(report) : report_table(report));
  std::fflush(stdout);
  if (!arguments.report.empty())
    KNINJA_TRY(write_file(absolute_path(arguments.report), report_html(report)));
  if (!arguments.file.empty()) KNINJA_TRY(export_project(arguments.file, report));
  write_to_stderr(cat("kninja: ", std::to_string(report.compiled), " compiled, ",
                      std::to_string(report.measured()), " measured, in ",
                      duration_text(static_cast<double>(now() - start) / 1e9), "\n"));
  for (const ShapeReport& shape : report.shapes) {
    if (shape.variants > 0 && shape.winner() == nullptr)
      return failure(cat("no variant of ", shape.title(), " is right"));
  }
  return 0;
}

Expected<int> timings_export_command(const Invoker& invoker, const TuneArguments& arguments) {
  KNINJA_ASSIGN(const Store store, open_store(invoker, false));
  std::vector<TimingTable> tables;
  for (const Digest& name : problem_names(store)) {
    if (std::optional<TimingTable> table = read_table(store, name))
      tables.push_back(std::move(*table));
  }
  size_t written = 0;
  if (arguments.for_inductor) {
    for (const TimingTable& table : tables) {
      const auto file = best_config_file(table);
      if (!file) continue;
      const std::string path = join_path(absolute_path(arguments.file), file->first);
      KNINJA_TRY(make_directories(std::string(parent_path(path))));
      KNINJA_TRY(write_file(path, file->second));
      ++written;
    }
  } else {
    written = tables.size();
    KNINJA_TRY(earlier_export(arguments.file).takeError());
    KNINJA_TRY(write_file(absolute_path(arguments.file), timings_json(std::move(tables))));
  }
  write_to_stdout(cat("exported ", counted(written, "problem"), "\n"));
  return 0;
}

Expected<int> timings_import_command(const Invoker& invoker, const std::string& path) {
  KNINJA_ASSIGN(const Store store, open_store(invoker, true));
  const bool is_inductor =
      path.ends_with(kBestConfigSuffix) || stamp_of(path).value_or(Stamp()).is_directory();
  KNINJA_ASSIGN(const std::vector<TimingTable> tables,
                is_inductor ? read_best_configs(path) : read_timings_file(path));
  for (const TimingTable& table : tables) KNINJA_TRY(add_table(store, table));
  write_to_stdout(cat("imported ", counted(tables.size(), "problem"), "\n"));
  return 0;
}

Expected<int> timings_clear_command(const Invoker& invoker) {
  KNINJA_ASSIGN(const Store store, open_store(invoker, true));
  const size_t count = problem_names(store).size();
  clear_tables(store);
  write_to_stdout(cat("removed ", counted(count, "problem"), "\n"));
  return 0;
}

}  // namespace kninja
