// The public classes, where errors become exceptions.
#include "driver/base/process.h"
#include "driver/library/image.h"
#include "driver/library/runtime.h"
#include "driver/link/outputs.h"
#include "driver/package/host.h"
#include "driver/package/library_file.h"
#include "driver/package/package_reader.h"
#include "rules/link/link.h"

namespace kninja {
namespace jit {

struct Loaded {
  Loaded(Outcome built, const Strings& linked) : outcome(std::move(built)) {
    Expected<std::shared_ptr<const Image>> loaded = Image::load(outcome.path, linked);
    if (!loaded) throw BuildError("cannot load the library: " + llvm::toString(loaded.takeError()));
    image = std::move(*loaded);
  }

  Outcome outcome;
  std::shared_ptr<const Image> image;
};

namespace {

constexpr std::chrono::milliseconds kTick(100);

const Outcome& outcome_of(Ticket& ticket) {
  const Outcome* outcome = nullptr;
  while (outcome == nullptr) outcome = ticket.promise().wait_for(std::chrono::hours(1));
  if (!outcome->error.empty()) throw BuildError(outcome->error);
  return *outcome;
}

Error check_fit(const std::vector<LibraryInfo>& libraries, Outcome& outcome) {
  outcome.gpu_archs = gpu_archs_of({{}, libraries.at(0).cuda_archs, libraries[0].hip_archs});
  const Fit fit = fit_here(libraries, current_environment());
  return fit.obstacles.empty() ? Error::success() : failure(printable(join(fit.obstacles, "; ")));
}

/// A user's header of that name is no use, since only kninja's own prototypes can be read.
std::string generated_header(const std::string& prefix, const LibraryInfo& library) {
  const std::string path = cat(prefix, "/include/", library.header);
  return is_file(path) && !is_users_header(path) ? read_if_present(path).value_or("") : "";
}

Expected<Outcome> from_package(const std::string& path, const std::string& name) {
  KNINJA_ASSIGN(PackageReader reader, PackageReader::open(path));
  std::vector<LibraryInfo> chosen;
  Strings names;
  for (const LibraryInfo& library : reader.index().libraries) {
    if (library.kind != kind_name(LibraryKind::Shared)) continue;
    names.push_back(library.name);
    if (name.empty() || library.name == name) chosen.push_back(library);
  }
  if (names.empty()) return failure("it holds no shared library");
  if (chosen.size() != 1)
    return failure("name one of its shared libraries: " + printable(join(names, ", ")));
  Outcome outcome;
  KNINJA_TRY(check_fit(chosen, outcome));
  KNINJA_ASSIGN(const std::shared_ptr<const Scratch> folder,
                loadable_folder(current_environment()));
  KNINJA_ASSIGN(const std::unique_ptr<Staging> staging, Staging::create(folder->path()));
  KNINJA_TRY(reader.verify(staging.get()));
  KNINJA_TRY(staging->commit(Staging::Folders::Merge));
  const std::string file = output_names(chosen[0].name, LibraryKind::Shared).stable();
  if (!reader.index().files.contains(file)) return failure(cat("it lacks ", printable(file)));
  outcome.path = join_path(folder->path(), file);
  outcome.header = generated_header(folder->path(), chosen[0]);
  outcome.files = folder;
  return outcome;
}

Expected<Outcome> from_file(const std::string& path, const std::string& name) {
  KNINJA_ASSIGN(const bool is_library, is_library_file(path));
  if (!is_library) return from_package(path, name);
  // The hashed name, if this is the stable link, so that a new build is a new library to the
  // loader.
  Outcome outcome{.path = absolute_path(path)};
  KNINJA_ASSIGN(const std::vector<LibraryInfo> libraries, read_library_file(outcome.path));
  KNINJA_TRY(check_fit(libraries, outcome));
  if (file_name(parent_path(outcome.path)) == "lib")
    outcome.header = generated_header(cat(parent_path(outcome.path), "/.."), libraries[0]);
  return outcome;
}

}  // namespace
}  // namespace jit

Library Library::open(const std::string& path, const std::string& name) {
  Expected<jit::Outcome> outcome = jit::from_file(path, name);
  if (!outcome)
    throw BuildError(cat("cannot load '", path, "': ", llvm::toString(outcome.takeError())));
  return Library(std::make_shared<const jit::Loaded>(std::move(*outcome), Strings()));
}

void* Library::find(const std::string& symbol) const { return loaded_->image->find(symbol); }

void* Library::require(const std::string& symbol) const {
  if (void* address = find(symbol)) return address;
  throw BuildError(cat("the library has no symbol '", symbol, "'; is it declared extern \"C\"?"));
}

const std::string& Library::path() const { return loaded_->outcome.path; }
const std::string& Library::header() const { return loaded_->outcome.header; }
const std::vector<std::string>& Library::gpu_archs() const { return loaded_->outcome.gpu_archs; }

bool Future::wait_for(std::chrono::milliseconds time) const {
  return ticket_->promise().wait_for(
             std::min<std::chrono::milliseconds>(time, std::chrono::years(100))) != nullptr;
}

void Future::wait(const std::function<void(KernelCount)>& on_progress) const {
  for (bool ended = false; !ended;) {
    ended = wait_for(jit::kTick);
    if (on_progress) on_progress(progress());
  }
}

KernelCount Future::progress() const {
  const std::shared_ptr<jit::Graph>& graph = ticket_->promise().graph;
  return graph ? KernelCount{graph->done, graph->total} : KernelCount();
}

void Future::cancel() const {
  jit::Promise& promise = ticket_->promise();
  if (promise.settle({"the build was cancelled"}) && promise.graph->awaited == 0)
    promise.graph->stop = true;
}

Library Future::get() const {
  const jit::Outcome& outcome = jit::outcome_of(*ticket_);
  return Library(std::make_shared<const jit::Loaded>(outcome, ticket_->promise().linked));
}
std::string Future::path() const { return jit::outcome_of(*ticket_).path; }
std::string Future::warnings() const { return jit::outcome_of(*ticket_).warnings; }
size_t Future::compiled() const { return jit::outcome_of(*ticket_).compiled; }

std::vector<Future> submit_all(const std::vector<Spec>& specs) {
  return jit::submit_all(specs, current_environment());
}

Future submit(const Spec& spec) { return submit_all({spec})[0]; }

}  // namespace kninja
