// A folder that machines share. Its calls run on threads that can be left behind, since a network
// file system may never answer.
#include <condition_variable>
#include <mutex>
#include <thread>

#include "driver/base/files.h"
#include "driver/remote/transport.h"

namespace kninja {
namespace {

using FileTask = std::function<Expected<std::optional<std::string>>()>;

struct FileTasks {
  std::vector<FileTask> tasks;
  std::mutex mutex;  ///< For all below.
  std::condition_variable changed;
  Values values;
  size_t next = 0;
  size_t done = 0;
  size_t bytes = 0;
  std::string error;

  void work() {
    for (std::unique_lock lock(mutex); next < tasks.size();) {
      const size_t index = next++;
      lock.unlock();
      Expected<std::optional<std::string>> value = tasks[index]();
      lock.lock();
      if (value) {
        bytes += value->has_value() ? (*value)->size() : 0;
        values[index] = std::move(*value);
      } else {
        error = llvm::toString(value.takeError());
      }
      if (++done == tasks.size() || !error.empty()) changed.notify_one();
    }
  }
};

class Directory : public Transport {
 public:
  Directory(const RemoteSettings& settings, Deadline& deadline)
      : folder_(settings.place), deadline_(deadline) {}

  Error connect() {
    // It is never created: a missing folder is more often a missing mount.
    KNINJA_ASSIGN(const Values found,
                  run({[folder = folder_]() -> Expected<std::optional<std::string>> {
                    const std::optional<Stamp> stamp = stamp_of(folder);
                    if (!stamp) return system_failure("read", folder);
                    if (!stamp->is_directory()) return failure("it is not a folder");
                    return std::to_string(stamp->mode & 02777);
                  }}));
    mode_ = std::stoul(*found[0]);
    return Error::success();
  }

  Expected<Values> get(Space space, const std::vector<Digest>& addresses, Want want) override {
    std::vector<FileTask> tasks;
    tasks.reserve(addresses.size());
    for (const Digest& address : addresses) {
      tasks.emplace_back(
          [path = path_of(space, address), want]() -> Expected<std::optional<std::string>> {
            const std::optional<Stamp> stamp = stamp_of(path);
            if (!stamp && errno == ENOENT) return std::nullopt;
            if (!stamp) return system_failure("read", path);
            touch(path);
            if (want == Want::Presence || !stamp->is_file() || stamp->size > kLargestValue)
              return std::string();
            return read_file(path);
          });
    }
    return run(std::move(tasks));
  }

  Error put(Space space, const Uploads& values) override {
    std::vector<FileTask> tasks;
    for (const auto& upload : values) {
      tasks.emplace_back([path = path_of(space, upload.first), bytes = upload.second,
                          mode = mode_]() mutable -> Expected<std::optional<std::string>> {
        KNINJA_TRY(make_directories(std::string(parent_path(path)), mode));
        KNINJA_TRY(write_file(path, bytes, mode & 0666));
        return std::move(bytes);
      });
    }
    return run(std::move(tasks)).takeError();
  }

 private:
  std::string path_of(Space space, const Digest& address) const {
    const std::string hex = address.hex();
    return cat(folder_, "/", space_name(space), "/", hex.substr(0, 2), "/", hex);
  }

  Expected<Values> run(std::vector<FileTask> tasks) {
    constexpr size_t kThreads = 16;
    const auto shared = std::make_shared<FileTasks>();
    shared->values.resize(tasks.size());
    shared->tasks = std::move(tasks);
    for (size_t i = 0; i < std::min(kThreads, shared->tasks.size()); ++i)
      std::thread([shared] { shared->work(); }).detach();
    std::unique_lock lock(shared->mutex);
    for (size_t seen = 0;; shared->changed.wait_for(lock, std::chrono::milliseconds(50))) {
      Error error = shared->error.empty() ? deadline_.check() : failure(shared->error);
      if (error) {
        shared->next = shared->tasks.size();
        return error;
      }
      deadline_.extend(std::exchange(shared->bytes, 0), shared->done - seen);
      seen = shared->done;
      if (seen == shared->tasks.size()) return std::move(shared->values);
    }
  }

  std::string folder_;
  Deadline& deadline_;
  mode_t mode_ = 0;  ///< What is added is as open as the folder that its owner set up.
};

}  // namespace

Expected<std::unique_ptr<Transport>> connect_directory(const RemoteSettings& settings,
                                                       Deadline& deadline) {
  auto directory = std::make_unique<Directory>(settings, deadline);
  KNINJA_TRY(directory->connect());
  return directory;
}

}  // namespace kninja
