#include "driver/cluster/bridge.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "driver/base/codec.h"
#include "driver/base/interrupt.h"
#include "driver/base/lock_file.h"
#include "driver/base/machine.h"
#include "driver/base/process.h"
#include "rules/embedded/embedded.h"

namespace kninja {
namespace {

constexpr std::array<const char*, 3> kScripts = {"cluster_start.py", "cluster_bridge.py",
                                                 "cluster_task.py"};
constexpr std::chrono::seconds kLongestStart(60);
constexpr int64_t kDownFor = 60'000'000'000;

std::string socket_in(const std::string& folder) { return folder + "/socket"; }

Error start_bridge(const ClusterSettings& settings, const std::string& folder) {
  for (const char* name : kScripts)
    KNINJA_TRY(write_if_changed(join_path(folder, name), embedded_text(name)).takeError());
  Environment environment = current_environment();
  // It outlives `kninja wrap`, and serves other builds too.
  std::erase_if(environment, [](const auto& entry) {
    return entry.first == "LD_PRELOAD" || entry.first == "TMPDIR" ||
           entry.first.starts_with("KNINJA_");
  });
  KNINJA_ASSIGN(const ProcessResult run,
                run_process({{settings.python, kScripts[0], settings.address, socket_in(folder)},
                             folder,
                             environment,
                             static_cast<double>(kLongestStart.count())}));
  if (run.ok()) return Error::success();
  return failure(run.timed_out ? "it did not answer in a minute" : std::string(trim(run.err)));
}

}  // namespace

std::string cluster_warning(const ClusterSettings& settings, std::string_view cause) {
  return printable(cat("kninja: warning: the cluster ray://", settings.address, " failed: ", cause,
                       "; its work was done elsewhere")) +
         "\n";
}

std::optional<Bridge> Bridge::reach(const std::string& folder) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_in(folder).copy(address.sun_path, sizeof address.sun_path - 1);
  Bridge bridge;
  bridge.socket_ = FileDescriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(bridge.socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return std::nullopt;
  const auto greeting = value_of(bridge.receive(kLongestStart / 2)).value_or(std::nullopt);
  if (!greeting) return std::nullopt;
  if (const auto cores = greeting->getInteger("cores")) bridge.cores_ = *cores;
  return bridge;
}

Expected<Bridge> Bridge::connect(const ClusterSettings& settings, Retry retry) {
  if (machine_folder().empty()) return failure("there is no private folder to reach it from");
  Encoder name;
  name.put(settings.address);
  for (const char* script : kScripts) name.put(embedded_text(script));
  const std::string folder = cat(machine_folder(), "/cluster-", digest_of(name.bytes).short_hex());
  const std::string down = folder + "/down";
  const auto known_down = [&] {
    return retry == Retry::AfterAWhile &&
           now() < stamp_of(down).value_or(Stamp()).modified + kDownFor;
  };
  if (std::optional<Bridge> bridge = reach(folder)) return std::move(*bridge);

  KNINJA_TRY(make_directories(folder));
  const LockFile starting(folder + "/lock");
  KNINJA_TRY(starting.lock(0, 2 * kLongestStart).takeError());
  if (known_down()) return failure(read_if_present(down).value_or(""));
  if (std::optional<Bridge> bridge = reach(folder)) return std::move(*bridge);
  std::string cause = llvm::toString(start_bridge(settings, folder));
  KNINJA_TRY(check_interrupt());
  if (cause.empty()) {
    remove_tree(down);
    if (std::optional<Bridge> bridge = reach(folder)) return std::move(*bridge);
    cause = "the connection to it was lost";
  }
  best_effort(write_file(down, cause));
  return failure(cause);
}

Error Bridge::send(const llvm::json::Value& message) const {
  const std::string line = json_line(message);
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0) return failure("the connection to it was lost");
    rest.remove_prefix(sent);
  }
  return Error::success();
}

Expected<std::optional<llvm::json::Object>> Bridge::receive(std::chrono::milliseconds time) {
  while (!contains(unread_, "\n")) {
    std::array<pollfd, 2> events = {{{socket_.get(), POLLIN, 0}, {interrupt_fd(), POLLIN, 0}}};
    const int ready = ::poll(events.data(), events.size(), static_cast<int>(time.count()));
    KNINJA_TRY(check_interrupt());
    if (ready <= 0) return std::nullopt;
    std::array<char, 4096> buffer;
    const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) return failure("the connection to it was lost");
    unread_.append(buffer.data(), size);
  }
  const size_t end = unread_.find('\n');
  KNINJA_ASSIGN(llvm::json::Value message, parse_json("its answer", unread_.substr(0, end)));
  unread_.erase(0, end + 1);
  if (message.getAsObject() == nullptr) return failure("its answer is not understood");
  return std::move(*message.getAsObject());
}

std::optional<Bridge> join_cluster(JobContext& context, std::string& warning) {
  if (context.cluster.address.empty()) return std::nullopt;
  Expected<Bridge> bridge = Bridge::connect(context.cluster, Bridge::Retry::Now);
  if (!bridge) {
    warning =
        cluster_warning(std::exchange(context.cluster, {}), llvm::toString(bridge.takeError()));
    return std::nullopt;
  }
  constexpr unsigned kMostJobs = 4096;
  // Some are being preprocessed, and others should be ready when a core comes free.
  const unsigned filling = context.local_jobs + bridge->cores() + (bridge->cores() + 1) / 2;
  context.jobs = std::max(context.jobs, std::min(filling, kMostJobs));
  return std::move(*bridge);
}

}  // namespace kninja
