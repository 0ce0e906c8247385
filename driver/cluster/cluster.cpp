#include "driver/cluster/cluster.h"

#include <fcntl.h>
#include <unistd.h>

#include "driver/base/interrupt.h"
#include "driver/job/settings.h"

namespace kninja {
namespace {

/// Small steps look for a slot more often, so they go first and keep the cluster fed.
constexpr std::chrono::milliseconds kLookEvery(200);
/// For a worker to start a step that was sent. The cluster may be busy with other people's work.
constexpr int64_t kGrace = 15'000'000'000;

std::string text_field(const llvm::json::Object& message, const char* name) {
  const auto text = message.getString(name);
  return text ? text->str() : "";
}

double number_field(const llvm::json::Object& message, const char* name) {
  const auto number = message.getNumber(name);
  return number ? *number : 0;
}

/// Nothing if a name is not UTF-8, which JSON cannot carry.
std::optional<llvm::json::Value> request_for(const ClusterStep& step, const std::string& results) {
  const Environment& all = step.setting->environment;
  // The others cannot change a result, and may hold secrets.
  Environment sent = keyed_environment(Role::Compiler, Language::Cuda, all);
  if (variable(all, "PWD").starts_with("/proc/self/")) sent["PWD"] = variable(all, "PWD");
  const std::string directory = absolute_path(step.setting->directory);
  Strings files = step.reads;
  append(files, step.writes);
  append(files, step.leftovers);

  Strings texts = assignments_of(sent);
  append(texts, {directory, variable(all, "LD_LIBRARY_PATH")});
  for (const Strings& command : step.commands) append(texts, command);
  const auto stays_inside = [](const std::string& path) {
    return path.starts_with('/') && !contains(path, "/../");
  };
  if (!llvm::json::isUTF8(join(texts, " ")) || !std::ranges::all_of(files, stays_inside))
    return std::nullopt;

  llvm::json::Array commands;
  for (Strings command : step.commands) {
    command[0] =
        join_path(absolute_path(std::string(parent_path(command[0]))), file_name(command[0]));
    commands.push_back(json_strings(command));
  }
  llvm::json::Object environment;
  for (const auto& [name, value] : sent) environment[name] = value;
  return llvm::json::Object{{"name", step.name},
                            {"commands", std::move(commands)},
                            {"files", json_strings(files)},
                            {"reads", json_strings(step.reads)},
                            {"writes", json_strings(step.writes)},
                            {"writes_text", step.writes_text},
                            {"directory", directory},
                            {"environment", std::move(environment)},
                            {"library_path", variable(all, "LD_LIBRARY_PATH")},
                            {"memory", static_cast<int64_t>(step.memory)},
                            {"results", results}};
}

/// The bridge writes them apart, so a result that comes late cannot meet that of a run here.
Expected<ProcessResult> take_results(const ClusterStep& step, const std::string& results) {
  size_t number = 0;
  const auto next = [&] { return read_file(join_path(results, std::to_string(number++))); };
  for (const std::string& path : step.writes) {
    KNINJA_ASSIGN(const std::string bytes, next());
    KNINJA_TRY(write_file(path, bytes));
  }
  ProcessResult run;
  KNINJA_ASSIGN(run.out, next());
  KNINJA_ASSIGN(run.err, next());
  return run;
}

void log_step(const ClusterStep& step, llvm::json::Object message) {
  const std::string path = variable(current_environment(), "KNINJA_CLUSTER_LOG");
  if (path.empty()) return;
  for (const char* name : {"state", "done"}) message.erase(name);
  message["step"] = step.name;
  const std::string line = json_line(std::move(message));
  const FileDescriptor log = open_file(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
  std::ignore = ::write(log.get(), line.data(), line.size());
}

}  // namespace

bool is_worth_sending(const PastCompile& past, bool looks_heavy) {
  constexpr uint64_t kLeastMicroseconds = 500'000;
  return past.microseconds == 0 ? looks_heavy : past.microseconds >= kLeastMicroseconds;
}

void Cluster::note_fault(std::string_view cause) {
  const std::lock_guard lock(mutex_);
  if (fault_.empty()) fault_ = cause;
}

Expected<Placement> Cluster::follow(Bridge& bridge, const ClusterStep& step,
                                    const std::string& results) {
  Placement placement;
  std::string state = "sent";
  for (int64_t since = now(); true;) {
    KNINJA_ASSIGN(std::optional<llvm::json::Object> message, bridge.receive(kLookEvery));
    if (message) {
      state = text_field(*message, "state");
      since = now();
      note_fault(text_field(*message, "fault"));
      note_fault(text_field(*message, "failed"));
      if (state == "started") placement.begin = since;
      if (state != "ended") continue;
      if (const auto done = message->getBoolean("done"); !done || !*done) return placement;
      KNINJA_ASSIGN(placement.run, take_results(step, results));
      placement.run->peak_memory = static_cast<uint64_t>(number_field(*message, "peak_memory"));
      placement.microseconds =
          static_cast<uint64_t>(number_field(*message, "worker_seconds") * 1e6);
      log_step(step, std::move(*message));
      return placement;
    }
    const double limit = step.setting->time_limit * 1e9;
    if (state == "started" && limit > 0 && static_cast<double>(now() - since) > limit)
      return placement;
    if (state == "queued" || (state == "sent" && now() - since > kGrace)) {
      if (std::optional<Slot> slot = slots_.take_spare(step.memory))
        return Placement{.slot = std::move(slot)};
    }
  }
}

Expected<Placement> Cluster::place(const ClusterStep& step) {
  const std::string results = join_path(step.scratch, "kninja.sent" + random_name());
  const std::optional<llvm::json::Value> request = request_for(step, results);
  if (!request) return Placement();
  Expected<Placement> placement = [&]() -> Expected<Placement> {
    KNINJA_ASSIGN(Bridge bridge, Bridge::connect(settings_, Bridge::Retry::AfterAWhile));
    KNINJA_TRY(make_directories(results));
    KNINJA_TRY(bridge.send(*request));
    return follow(bridge, step, results);
  }();
  remove_tree(results);
  if (placement) return placement;
  note_fault(llvm::toString(placement.takeError()));
  KNINJA_TRY(check_interrupt());
  return Placement();
}

}  // namespace kninja
