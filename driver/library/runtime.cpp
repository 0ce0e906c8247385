#include "driver/library/runtime.h"

#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "driver/job/settings.h"
#include "driver/library/finder.h"
#include "driver/library/graph_run.h"
#include "driver/library/spec_tree.h"

namespace kninja::jit {
namespace {

/// Never destroyed, since its threads may outlast main(). A child of fork() makes a new one, and
/// never touches its parent's, whose locks may be held by threads that it lacks.
class Runtime {
 public:
  static Runtime& get() {
    Runtime* known = current_;
    if (known != nullptr && known->owner_ == ::getpid()) return *known;
    auto fresh = std::make_unique<Runtime>();
    const bool is_first = known == nullptr;
    if (!current_.compare_exchange_strong(known, fresh.get())) return *known;
    if (is_first) std::atexit([] { current_.load()->shut_down(); });
    return *fresh.release();
  }

  std::vector<std::shared_ptr<Promise>> submit(const std::vector<Spec>& specs,
                                               const Environment& environment, Hits hits) {
    std::vector<std::shared_ptr<Promise>> promises;
    std::vector<GraphRun> runs;
    const std::lock_guard lock(mutex_);
    if (finder_) finder_->look_again();
    for (const Spec& spec : specs) {
      const std::shared_ptr<Promise>& promise = promises.emplace_back(std::make_shared<Promise>());
      if (Error error = take_or_add(spec, environment, hits, promise, runs))
        promise->settle({std::string(trim(llvm::toString(std::move(error))))});
    }
    for (GraphRun& run : runs) start(std::move(run));
    return promises;
  }

 private:
  Error take_or_add(const Spec& spec, const Environment& environment, Hits hits,
                    const std::shared_ptr<Promise>& promise, std::vector<GraphRun>& runs) {
    const std::string& root = spec.directory;
    KNINJA_ASSIGN(LibrarySpec library, library_of(spec, root));
    for (const std::string& item : library.link) {
      if (contains(file_name(item), ".so")) promise->linked.push_back(join_path(root, item));
    }
    if (!finder_ || !finder_->serves(root, environment) || !stamp_of(folder_->path())) {
      if (!stamp_of(root).value_or(Stamp()).is_directory())
        return usage_error(cat("there is no folder '", root, "'"));
      if (!folder_ || !stamp_of(folder_->path())) {
        KNINJA_ASSIGN(folder_, loadable_folder(environment));
        // A process that ends with _exit(), as multiprocessing's do, leaves its folder behind.
        Scratch::sweep(std::string(parent_path(folder_->path())));
      }
      KNINJA_ASSIGN(JobContext context,
                    make_context({.build_dir = folder_->path()}, root, environment));
      finder_ = std::make_unique<Finder>(std::move(context), environment, folder_);
      finder_->look_again();
    }
    KNINJA_ASSIGN(std::optional<Outcome> cached, finder_->find(library));
    if (cached && hits == Hits::Take) {
      promise->settle(std::move(*cached));
      return Error::success();
    }

    // Within a project a name means one library: to the graph, and to another's `link`.
    const auto has_room = [&](const GraphRun& run) {
      const auto links = [](const LibrarySpec& user, const LibrarySpec& used) {
        return std::ranges::count(user.link, used.name) > 0;
      };
      return run.project.root == root &&
             (spec.name.empty() || !run.promises.contains(library.name)) &&
             std::ranges::none_of(run.project.libraries, [&](const LibrarySpec& other) {
               return links(other, library) || links(library, other);
             });
    };
    auto run = std::ranges::find_if(runs, has_room);
    if (run == runs.end()) run = runs.insert(runs.end(), {{root}, {}, environment, folder_});
    promise->graph = run->graph;
    ++run->graph->awaited;
    const std::string name = library.name;
    if (!run->promises.contains(name)) run->project.libraries.push_back(std::move(library));
    run->promises.emplace(name, promise);
    return Error::success();
  }

  void start(GraphRun run) {
    running_.insert(run.graph);
    // The thread must not be the one that takes the host's signals.
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread([this, run = std::move(run)]() mutable {
      run.run();
      run.promises.clear();
      const std::lock_guard lock(mutex_);
      running_.erase(run.graph);
      ended_.notify_all();
    }).detach();
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void shut_down() {
    if (owner_ != ::getpid()) return;
    std::unique_lock lock(mutex_);
    for (const std::shared_ptr<Graph>& graph : running_) graph->stop = !graph->only_uploads;
    // An upload has a limit of its own.
    while (!ended_.wait_for(lock, std::chrono::seconds(10), [&] { return running_.empty(); }) &&
           std::ranges::any_of(running_, [](const auto& graph) { return !graph->stop; })) {
    }
    if (folder_) remove_tree(folder_->path());
  }

  static inline std::atomic<Runtime*> current_ = nullptr;  // NOLINT(readability-identifier-naming)

  const pid_t owner_ = ::getpid();
  std::mutex mutex_;
  std::condition_variable ended_;
  std::shared_ptr<const Scratch> folder_;
  std::unique_ptr<Finder> finder_;
  std::set<std::shared_ptr<Graph>> running_;
};

}  // namespace

struct Ticket::Hold {
  std::shared_ptr<Promise> promise;
  pid_t owner = ::getpid();
};

Ticket::Ticket(Spec spec, Environment environment, std::shared_ptr<Promise> promise)
    : spec_(std::move(spec)),
      environment_(std::move(environment)),
      hold_(new Hold{std::move(promise)}) {}

Ticket::~Ticket() {
  if (hold_.load()->owner == ::getpid()) delete hold_;
}

Promise& Ticket::promise() {
  Hold* known = hold_;
  if (known->owner == ::getpid()) return *known->promise;
  if (const Outcome* ended = known->promise->outcome();
      ended != nullptr && (!ended->error.empty() || is_file(ended->path)))
    return *known->promise;
  auto fresh =
      std::make_unique<Hold>(Hold{Runtime::get().submit({spec_}, environment_, Hits::Take)[0]});
  return *(hold_.compare_exchange_strong(known, fresh.get()) ? fresh.release() : known)->promise;
}

std::vector<Future> submit_all(std::vector<Spec> specs, const Environment& environment, Hits hits) {
  const std::string here = absolute_path(".");
  for (Spec& spec : specs)
    spec.directory = spec.directory.empty() ? here : absolute_path(spec.directory);
  const std::vector<std::shared_ptr<Promise>> promises =
      Runtime::get().submit(specs, environment, hits);
  std::vector<Future> futures;
  for (size_t i = 0; i < specs.size(); ++i)
    futures.emplace_back(std::make_shared<Ticket>(std::move(specs[i]), environment, promises[i]));
  return futures;
}

}  // namespace kninja::jit
