#include "driver/library/finder.h"

#include <unistd.h>

#include "driver/base/project_roots.h"
#include "driver/job/fetch.h"
#include "driver/job/messages.h"
#include "driver/link/link_job.h"
#include "driver/plan/actions.h"
#include "rules/symbols/library_header.h"

namespace kninja::jit {

Finder::Finder(JobContext context, Environment environment, std::shared_ptr<const Scratch> folder)
    : context_(std::move(context)),
      environment_(with_search_paths_from(context_.root, std::move(environment))),
      folder_(std::move(folder)) {}

void Finder::look_again() {
  toolchains_.forget_changed();
  lookup_.emplace(make_lookup(context_, store_, digests_));
}

Expected<std::optional<Outcome>> Finder::find(const LibrarySpec& library) {
  KNINJA_ASSIGN(const Actions actions, make_actions({context_.root, {library}}, context_,
                                                    environment_, toolchains_, digests_, nullptr));
  if (actions.lacks_timings && environment_.contains("KNINJA_REMOTE")) return std::nullopt;
  const LinkJob& job = actions.libraries[0].job;
  // These are more than the linker's output, and are put together in a build directory.
  const auto has_aux_files = [](const LinkMember& member) { return !member.aux_name.empty(); };
  if (!job.constants.empty() || is_device_only(library.kind) ||
      std::ranges::any_of(job.members, has_aux_files))
    return std::nullopt;

  JobResult found;
  for (const size_t index : actions.libraries[0].kernels) {
    const KernelAction& action = actions.kernels[index].action;
    std::optional<Record> record = lookup_->find(action.key, batched_if_allowed(action));
    if (!record) return std::nullopt;
    found.kernels.push_back({action.key, std::move(*record)});
  }
  LinkInputs inputs;
  for (const KernelResult& kernel : found.kernels) inputs.members.push_back(&kernel.record);
  const std::optional<Record> linked = lookup_->find(link_key(job, inputs));
  if (!linked) return std::nullopt;

  // A name of its own gives it variables of its own, in this process and in any fork of it.
  const OutputNames names = output_names(library.name, library.kind);
  Outcome outcome{.path = cat(folder_->path(), "/", names.stem, "-", random_name(), names.suffix)};
  KNINJA_ASSIGN(const bool copied, store_.copy_blob(linked->output, outcome.path, 0700));
  if (!copied) return std::nullopt;
  outcome.files = std::shared_ptr<const void>(
      nullptr, [folder = folder_, path = outcome.path, owner = ::getpid()](const void*) {
        if (::getpid() == owner) ::unlink(path.c_str());
      });
  outcome.header = library_header(library.name, linked->prototypes);
  outcome.gpu_archs = gpu_archs_of(job.requirements);
  found.messages = linked->diagnostics;
  append(found.messages, actions.notes);
  MessageWriter(false, [&](std::string_view text) { outcome.warnings += text; }).report(found);
  return outcome;
}

}  // namespace kninja::jit
