// Builds kernels and loads them into the running program.
//
//   kninja::Spec spec;
//   spec.sources = {{R"(extern "C" int one() { return 1; })"}};
//   kninja::Library library = kninja::submit(spec).get();
//   int value = library.function<int()>("one")();
//
// Everything here is safe to use from several threads, and on both sides of a fork(). It changes
// neither the working directory, the environment nor any signal handler.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace kninja {

namespace jit {
class Ticket;
struct Loaded;
}  // namespace jit

/// Its message has what the compiler said.
class BuildError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One entry of a library's `kernels`.
struct Source {
  std::string code;     ///< The text, unless there is a `file`.
  std::string file;     ///< A path or a glob.
  std::string options;  ///< A kernel's other manifest keys, in YAML: "language: cuda, entry: f".
};

/// One library to build.
struct Spec {
  std::vector<Source> sources;
  std::vector<std::string> flags;
  std::vector<std::string> include_dirs;
  std::map<std::string, std::string> defines;
  std::vector<std::string> link;
  std::string options;    ///< A library's other manifest keys, in YAML: "isa: native".
  std::string name;       ///< Needed only where symbols have it, as those of constants do.
  std::string directory;  ///< Where relative paths start. By default, the working directory.
};

/// A loaded library. The last copy to be destroyed unloads it.
class Library {
 public:
  /// Loads a library that kninja built, or the one called `name` from a package, which needs no
  /// name if it has just one. Throws before any of its code runs if this CPU or GPU cannot run it.
  static Library open(const std::string& path, const std::string& name = "");

  /// Null if it has no such symbol.
  void* find(const std::string& symbol) const;

  /// As in function<void(float*, int)>("scale"). Throws if it has no such symbol.
  template <class Signature>
  Signature* function(const std::string& symbol) const {
    return reinterpret_cast<Signature*>(require(symbol));
  }

  const std::string& path() const;
  /// Its C header. Empty if it was opened from a file with no include/ folder beside its own.
  const std::string& header() const;
  /// "sm_80", "gfx90a". Empty if it has no GPU code.
  const std::vector<std::string>& gpu_archs() const;

 private:
  friend class Future;
  explicit Library(std::shared_ptr<const jit::Loaded> loaded) : loaded_(std::move(loaded)) {}
  void* require(const std::string& symbol) const;

  std::shared_ptr<const jit::Loaded> loaded_;
};

/// Of the kernels that had to be compiled for one call of submit().
struct KernelCount {
  size_t done = 0;
  size_t total = 0;
};

/// A library on its way. Destroying a future does not stop its build.
class Future {
 public:
  explicit Future(std::shared_ptr<jit::Ticket> ticket) : ticket_(std::move(ticket)) {}

  /// Returns whether it has ended, well or not.
  bool wait_for(std::chrono::milliseconds time) const;
  /// Calls `on_progress` on this thread, about ten times a second and once at the end.
  void wait(const std::function<void(KernelCount)>& on_progress = nullptr) const;
  KernelCount progress() const;

  /// Ends it with an error, unless it has ended. Compilers stop once nothing else needs them.
  void cancel() const;

  // Each of these waits, and throws BuildError if the build failed.

  Library get() const;
  /// For a kind that cannot be loaded. The file lasts as long as this future or its library.
  std::string path() const;
  std::string warnings() const;
  /// How many of its kernels were not in the cache.
  size_t compiled() const;

 private:
  std::shared_ptr<jit::Ticket> ticket_;
};

/// Those that are cached are ready on return, and start no process. The rest become one Ninja
/// graph, in which their kernels share batches and each library fails by itself.
std::vector<Future> submit_all(const std::vector<Spec>& specs);
Future submit(const Spec& spec);

}  // namespace kninja

#pragma GCC visibility pop
