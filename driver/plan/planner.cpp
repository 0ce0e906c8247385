#include "driver/plan/planner.h"

#include <bit>

#include "driver/base/scratch.h"
#include "driver/exec/compile_job.h"
#include "driver/exec/link_job.h"
#include "driver/exec/runner.h"
#include "driver/store/upkeep.h"

namespace kninja {
namespace {

/// Stands for the planner among the jobs whose results a link reads.
constexpr const char* kCachedJob = "cached";

}  // namespace

Planner::Planner(JobContext context, const Environment& environment)
    : context_(std::move(context)),
      store_(context_.store),
      digests_(store_, join_path(context_.build_dir, kDigestFile)),
      toolbox_(context_, environment, store_, digests_),
      lookup_(make_lookup(context_, store_, digests_)) {}

Expected<std::unique_ptr<Planner>> Planner::create(const Request& request,
                                                   const ProjectSpec& project,
                                                   const Environment& environment) {
  KNINJA_ASSIGN(JobContext context, make_context(request, project.root, environment));
  std::unique_ptr<Planner> planner(new Planner(std::move(context), environment));
  Actions& actions = planner->actions_;
  KNINJA_ASSIGN(actions, make_actions(project, planner->context_, environment, planner->toolbox_,
                                      planner->digests_));
  planner->lookup_.define(actions.kernel_headers);
  if (request.reproducible) {
    KNINJA_ASSIGN(planner->fixed_batches_, batches_for_reproducibility(actions));
  }
  return planner;
}

std::vector<std::optional<Record>> Planner::look_up() {
  std::vector<std::optional<Record>> records;
  for (const PlannedKernel& kernel : actions_.kernels) {
    records.push_back(lookup_.find(kernel.action.key, kernel.action.may_batch
                                                          ? Lookup::Batched::Allowed
                                                          : Lookup::Batched::Refused));
  }
  return records;
}

Expected<std::vector<Batch>> Planner::batches_of_missing(
    std::vector<std::optional<Record>>& records) {
  if (!fixed_batches_) {
    std::vector<size_t> missing;
    for (size_t i = 0; i < records.size(); ++i) {
      if (!records[i]) missing.push_back(i);
    }
    return batches_for_speed(actions_, missing, context_.jobs);
  }
  std::vector<Batch> batches;
  for (const Batch& batch : *fixed_batches_) {
    if (std::ranges::all_of(batch, [&](size_t index) { return records[index].has_value(); }))
      continue;
    for (const size_t index : batch) records[index].reset();
    batches.push_back(batch);
  }
  return batches;
}

CompileJob Planner::job_for(const Batch& batch) const {
  CompileJob job = actions_.setups[actions_.kernels[batch[0]].job];
  job.kernel_headers = actions_.kernel_headers;
  job.mode = fixed_batches_ ? CompileMode::Whole : CompileMode::Shared;
  for (const size_t index : batch) job.actions.push_back(actions_.kernels[index].action);
  return job;
}

Error Planner::clear_work_folder() const {
  const std::string folder = join_path(context_.build_dir, kWorkFolder);
  for (const std::string& name : list_directory(folder)) remove_tree(join_path(folder, name));
  remove_tree(join_path(context_.build_dir, kFailedFolder));
  return make_directories(folder);
}

Expected<std::vector<bool>> Planner::use_cached_libraries(
    const std::vector<std::optional<Record>>& records, JobResult& cached) {
  std::vector<bool> in_place;
  for (const PlannedLibrary& library : actions_.libraries) {
    LinkInputs inputs;
    for (const size_t kernel : library.kernels) {
      if (records[kernel]) inputs.members.push_back(&*records[kernel]);
    }
    for (const std::string& sibling : library.job.siblings) {
      const auto found = std::ranges::find(cached.libraries, sibling, &LibraryResult::name);
      if (found != cached.libraries.end()) inputs.siblings.push_back(*found);
    }
    bool used = inputs.members.size() == library.kernels.size() &&
                inputs.siblings.size() == library.siblings.size();
    if (used) {
      KNINJA_ASSIGN(used,
                    use_cached_library(library.job, inputs, store_, lookup_, digests_, cached));
    }
    in_place.push_back(used);
  }
  return in_place;
}

Error Planner::add_compile_edges(std::vector<Batch> batches, std::optional<CompileMode> mode,
                                 Plan& plan, Strings& job_of_kernel) {
  std::vector<std::pair<uint64_t, size_t>> by_cost;
  for (size_t i = 0; i < batches.size(); ++i) {
    uint64_t cost = 0;
    for (const size_t index : batches[i]) {
      KernelAction& action = actions_.kernels[index].action;
      const Language language = actions_.setups[actions_.kernels[index].job].setup.language;
      const std::vector<PastCompile> past = store_.history(action.history_name);
      action.expected_memory = past.empty() ? usual_memory(language) : past[0].peak_memory;
      // History is not kept alive by hits, as records are.
      for (const Record& record : past.empty() ? store_.records(action.key) : std::vector<Record>())
        action.expected_memory = record.peak_memory;
      cost += past.empty() ? usual_microseconds(language) : past[0].microseconds;
    }
    // Rounded, so that the graph does not change with every measurement.
    by_cost.emplace_back(64 - std::bit_width(cost), i);
  }
  std::ranges::sort(by_cost);
  for (const auto& [rank, i] : by_cost) {
    const Batch& batch = batches[i];
    CompileJob job = job_for(batch);
    job.mode = mode.value_or(job.mode);
    const std::string name = cat(kCompilePrefix, std::to_string(i));
    KNINJA_TRY(write_work_file(join_path(context_.build_dir, job_file(name)), job));
    const std::string others =
        batch.size() == 1 ? "" : cat(" and ", std::to_string(batch.size() - 1), " more");
    plan.edges.push_back({name,
                          job.actions[0].kernel.name + others,
                          {},
                          job.actions[0].is_support ? 0 : batch.size()});
    for (const size_t index : batch) job_of_kernel[index] = name;
  }
  return Error::success();
}

Error Planner::add_link_edges(const std::vector<bool>& in_place, const Strings& job_of_kernel,
                              Plan& plan) {
  for (size_t i = 0; i < actions_.libraries.size(); ++i) {
    PlannedLibrary& library = actions_.libraries[i];
    LinkJob& job = library.job;
    Edge edge{cat(kLinkPrefix, job.setup.name),
              output_names(job.setup.name, job.setup.kind).stable()};
    plan.targets.push_back({job.setup.name, edge.description, in_place[i] ? "" : edge.job,
                            !is_device_only(job.setup.kind)});
    plan.total_kernels += std::ranges::count_if(
        library.kernels, [&](size_t index) { return !actions_.kernels[index].action.is_support; });
    if (in_place[i]) continue;
    for (size_t member = 0; const size_t index : library.kernels) {
      const KernelAction& action = actions_.kernels[index].action;
      job.members[member++].key = action.key;
      if (!job_of_kernel[index].empty()) edge.after.push_back(job_of_kernel[index]);
    }
    for (const size_t sibling : library.siblings) {
      if (!in_place[sibling]) edge.after.push_back(plan.targets[sibling].job);
    }
    sort_unique(edge.after);
    job.sources = {kCachedJob};
    append(job.sources, edge.after);
    KNINJA_TRY(write_work_file(join_path(context_.build_dir, job_file(edge.job)), job));
    plan.edges.push_back(std::move(edge));
  }
  return Error::success();
}

Expected<Plan> Planner::plan() {
  KNINJA_TRY(clear_work_folder());
  Plan plan;
  std::vector<std::optional<Record>> records = look_up();
  KNINJA_ASSIGN(const std::vector<bool> in_place, use_cached_libraries(records, plan.cached));
  for (size_t i = 0; i < in_place.size(); ++i) {
    for (const size_t index : in_place[i] ? Batch() : actions_.libraries[i].kernels) {
      if (!records[index] ||
          is_file(join_path(context_.build_dir, object_file(records[index]->output))))
        continue;
      KNINJA_ASSIGN(records[index], fetch_kernel(store_, lookup_, context_.build_dir,
                                                 actions_.kernels[index].action));
    }
  }
  KNINJA_ASSIGN(std::vector<Batch> batches, batches_of_missing(records));
  for (size_t i = 0; i < records.size(); ++i) {
    if (records[i])
      plan.cached.kernels.push_back({actions_.kernels[i].action.key, std::move(*records[i])});
  }
  Strings job_of_kernel(records.size());
  KNINJA_TRY(add_compile_edges(std::move(batches), std::nullopt, plan, job_of_kernel));
  KNINJA_TRY(add_link_edges(in_place, job_of_kernel, plan));
  if (plan.edges.empty()) {
    collect_if_full(store_);
  } else {
    KNINJA_TRY(
        write_work_file(join_path(context_.build_dir, result_file(kCachedJob)), plan.cached));
    Scratch::sweep(context_.temp_dir);
  }
  digests_.save();
  return plan;
}

Expected<Plan> Planner::plan_comparison() {
  KNINJA_TRY(clear_work_folder());
  const std::vector<std::optional<Record>> records = look_up();
  std::map<Digest, std::map<uint32_t, size_t>> members;
  for (size_t i = 0; i < records.size(); ++i) {
    // The header that it used may be gone, and without one the same code may lie in another order.
    if (records[i] && !records[i]->used_precompiled_header)
      members[records[i]->output][records[i]->batch_position] = i;
  }
  Plan plan{.total_kernels = records.size()};
  std::vector<Batch> batches;
  for (const auto& [object, positions] : members) {
    // The text of a member that the project no longer has is not known.
    if (positions.size() != records[positions.begin()->second]->batch_size) continue;
    Batch& batch = batches.emplace_back();
    for (const auto& [position, index] : positions) {
      KNINJA_TRY(actions_.load_text(index));
      batch.push_back(index);
      plan.cached.kernels.push_back({actions_.kernels[index].action.key, *records[index]});
    }
  }
  Strings job_of_kernel(records.size());
  KNINJA_TRY(add_compile_edges(std::move(batches), CompileMode::Compare, plan, job_of_kernel));
  return plan;
}

}  // namespace kninja
