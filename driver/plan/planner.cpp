#include "driver/plan/planner.h"

#include <bit>

#include "driver/base/interrupt.h"
#include "driver/base/project_roots.h"
#include "driver/base/scratch.h"
#include "driver/compile/kernel_prefix.h"
#include "driver/compile/launcher.h"
#include "driver/job/fetch.h"
#include "driver/link/link_job.h"
#include "driver/runner/runner.h"
#include "driver/runner/upload_job.h"
#include "driver/store/maintenance.h"

namespace kninja {
namespace {

/// Stands for the planner among the jobs whose results a link reads.
constexpr const char* kCachedJob = "cached";

}  // namespace

Planner::Planner(JobContext context, const Environment& environment)
    : context_(std::move(context)),
      environment_(with_search_paths_from(context_.root, environment)),
      store_(context_.store),
      digests_(store_, join_path(context_.build_dir, kDigestFile)),
      toolchains_(context_, environment_, store_, digests_),
      lookup_(make_lookup(context_, store_, digests_)) {}

Expected<std::unique_ptr<Planner>> Planner::create(const Request& request,
                                                   const ProjectSpec& project,
                                                   const Environment& environment) {
  KNINJA_ASSIGN(JobContext context, make_context(request, project.root, environment));
  std::unique_ptr<Planner> planner(new Planner(std::move(context), environment));
  planner->shard_ = request.shard;
  planner->shards_ = request.shards;
  KNINJA_ASSIGN(planner->remote_, Remote::open(environment));
  Actions& actions = planner->actions_;
  KNINJA_ASSIGN(actions, make_actions(project, planner->context_, environment, planner->toolchains_,
                                      planner->digests_, planner->remote_.get()));
  planner->lookup_.define(actions.kernel_headers);
  if (request.reproducible) {
    KNINJA_ASSIGN(planner->fixed_batches_, batches_for_reproducibility(actions));
  }
  if (planner->remote_)
    planner->puller_.emplace(*planner->remote_, planner->store_, planner->lookup_,
                             planner->index_name());
  return planner;
}

std::optional<Record> Planner::find(size_t kernel) {
  const KernelAction& action = actions_.kernels[kernel].action;
  return lookup_.find(action.key, batched_if_allowed(action));
}

std::vector<std::optional<Record>> Planner::look_up() {
  Records records;
  for (size_t i = 0; i < actions_.kernels.size(); ++i) records.push_back(find(i));
  return records;
}

RecipeKey Planner::index_name() const {
  Encoder names;
  for (const PlannedKernel& kernel : actions_.kernels) names.put(kernel.action.kernel.name);
  return make_key(actions_.setup_keys, names.bytes, fixed_batches_.has_value());
}

void Planner::pull_kernels(const std::vector<size_t>& kernels, Records& records, Plan& plan) {
  if (!puller_) return;
  RecordPuller::Wanted wanted;
  for (const size_t index : kernels) {
    const KernelAction& action = actions_.kernels[index].action;
    if (!records[index]) wanted[action.key] = batched_if_allowed(action);
  }
  if (wanted.empty()) return;
  puller_->pull(std::move(wanted));
  for (const size_t index : kernels) {
    if (records[index]) continue;
    records[index] = find(index);
    plan.downloaded += records[index] && !actions_.kernels[index].action.is_support ? 1 : 0;
  }
}

Expected<std::vector<Batch>> Planner::batches_of_missing(Records& records) {
  return batches_among(all_indices(records.size()), records);
}

Expected<std::vector<Batch>> Planner::batches_among(const std::vector<size_t>& kernels,
                                                    Records& records) {
  std::vector<size_t> missing;
  std::ranges::copy_if(kernels, std::back_inserter(missing),
                       [&](size_t index) { return !records[index]; });
  if (!missing.empty()) {
    if (!fixed_batches_) KNINJA_TRY(add_launcher(environment_, context_));
    bridge_ = join_cluster(context_, cluster_warning_);
  }
  if (!fixed_batches_) return batches_for_speed(actions_, missing, context_);
  std::vector<Batch> batches;
  for (const Batch& batch : *fixed_batches_) {
    if (!std::ranges::binary_search(kernels, batch[0]) ||
        std::ranges::all_of(batch, [&](size_t index) { return records[index].has_value(); }))
      continue;
    for (const size_t index : batch) records[index].reset();
    batches.push_back(batch);
  }
  return batches;
}

CompileJob Planner::job_for(const Batch& batch) const {
  CompileJob job = actions_.setups[actions_.kernels[batch[0]].job];
  job.context.launcher = context_.launcher;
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

Expected<std::vector<bool>> Planner::use_cached_libraries(const Records& records,
                                                          JobResult& cached) {
  std::vector<bool> in_place(actions_.libraries.size());
  std::set<RecipeKey> asked;
  // A library's key is known only once those that it links are in place, so the remote is asked
  // once for each level.
  while (true) {
    RecordPuller::Wanted wanted;
    for (size_t i = 0; i < in_place.size(); ++i) {
      if (in_place[i]) continue;
      const PlannedLibrary& library = actions_.libraries[i];
      LinkInputs inputs;
      for (const size_t kernel : library.kernels) {
        if (records[kernel]) inputs.members.push_back(&*records[kernel]);
      }
      for (const std::string& sibling : library.job.siblings) {
        const auto found = std::ranges::find(cached.libraries, sibling, &LibraryResult::name);
        if (found != cached.libraries.end()) inputs.siblings.push_back(*found);
      }
      if (inputs.members.size() != library.kernels.size() ||
          inputs.siblings.size() != library.siblings.size())
        continue;
      KNINJA_ASSIGN(in_place[i],
                    use_cached_library(library.job, inputs, store_, lookup_, digests_, cached));
      if (in_place[i] || !puller_) continue;
      if (const RecipeKey key = link_key(library.job, inputs); asked.insert(key).second)
        wanted[key] = Lookup::Batched::Allowed;
    }
    if (wanted.empty()) return in_place;
    puller_->pull(std::move(wanted));
  }
}

Error Planner::fetch_objects(const std::vector<size_t>& kernels, Records& records, Plan& plan) {
  std::vector<size_t> lost;
  const auto fetch = [&](const std::vector<size_t>& indices) -> Error {
    for (const size_t index : indices) {
      if (!records[index] ||
          is_file(join_path(context_.build_dir, object_file(records[index]->output))))
        continue;
      KNINJA_ASSIGN(records[index], fetch_kernel(store_, lookup_, context_.build_dir,
                                                 actions_.kernels[index].action));
      if (!records[index]) lost.push_back(index);
    }
    return Error::success();
  };
  KNINJA_TRY(fetch(kernels));
  pull_kernels(lost, records, plan);
  return fetch(std::exchange(lost, {}));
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
  std::map<size_t, size_t> alike;  // By setup.
  for (const Batch& batch : batches) alike[actions_.kernels[batch[0]].job] += batch.size();
  std::map<size_t, std::vector<std::vector<const Kernel*>>> by_setup;
  for (const auto& [rank, i] : by_cost) {
    const Batch& batch = batches[i];
    CompileJob job = job_for(batch);
    job.mode = mode.value_or(job.mode);
    job.alike = alike[actions_.kernels[batch[0]].job];
    const std::string name = cat(kCompilePrefix, std::to_string(i));
    KNINJA_TRY(write_work_file(join_path(context_.build_dir, job_file(name)), job));
    const std::string others =
        batch.size() == 1 ? "" : cat(" and ", std::to_string(batch.size() - 1), " more");
    plan.edges.push_back({name,
                          job.actions[0].kernel.name + others,
                          {},
                          job.actions[0].is_support ? 0 : batch.size()});
    for (const size_t index : batch) job_of_kernel[index] = name;
    if (job.mode != CompileMode::Shared) continue;
    auto& kernels = by_setup[actions_.kernels[batch[0]].job].emplace_back();
    for (const size_t index : batch) kernels.push_back(&actions_.kernels[index].action.kernel);
  }
  for (const auto& [setup, kernels] : by_setup) {
    if (kernels.size() > 1) announce_batches(actions_.setups[setup], kernels);
  }
  return Error::success();
}

Error Planner::add_link_edges(const std::vector<bool>& in_place, const Strings& job_of_kernel,
                              Plan& plan) {
  for (size_t i = 0; i < actions_.libraries.size(); ++i) {
    PlannedLibrary& library = actions_.libraries[i];
    LinkJob& job = library.job;
    Edge edge{cat(kLinkPrefix, job.setup.name),
              job.setup.cmake ? "the kernels of " + job.setup.name : job.setup.output().stable()};
    plan.targets.push_back({job.setup.name, job.setup.output().stable(),
                            in_place[i] ? "" : edge.job, job.setup.header});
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

Error Planner::finish(Plan& plan) {
  append(plan.cached.messages, actions_.notes);
  if (remote_ && remote_->writes()) {
    UploadJob job{context_, {kCachedJob}, index_name(), shards_ == 0, remote_->has_faulted()};
    Edge edge{std::string(kUploadJob), "to the remote cache"};
    for (const Edge& earlier : plan.edges) edge.after.push_back(earlier.job);
    append(job.sources, edge.after);
    if (plan.edges.empty()) {
      upload_results(job, plan.cached, *remote_);
    } else {
      KNINJA_TRY(write_work_file(join_path(context_.build_dir, job_file(edge.job)), job));
      plan.edges.push_back(std::move(edge));
    }
  }
  if (remote_) plan.cached.remote_faults = remote_->take_faults();
  if (!cluster_warning_.empty()) plan.cached.messages.push_back(cluster_warning_);
  if (plan.edges.empty()) {
    collect_if_full(store_);
  } else {
    KNINJA_TRY(
        write_work_file(join_path(context_.build_dir, result_file(kCachedJob)), plan.cached));
    Scratch::sweep(context_.temp_dir);
  }
  digests_.save();
  return check_interrupt();
}

Expected<Plan> Planner::plan() {
  KNINJA_TRY(clear_work_folder());
  Plan plan{.root = context_.root};
  std::vector<size_t> kernels = all_indices(actions_.kernels.size());
  if (shards_ != 0) {
    const std::vector<uint32_t> shard_of = deal_to_shards(actions_, fixed_batches_, shards_);
    std::erase_if(kernels, [&](size_t index) { return shard_of[index] != shard_; });
  }
  Records records(actions_.kernels.size());
  for (const size_t index : kernels) records[index] = find(index);
  pull_kernels(kernels, records, plan);

  std::vector<bool> in_place;
  std::vector<size_t> to_link;
  if (shards_ == 0) {
    // Even a library that is cached needs these kernels' outputs, for their auxiliary files.
    std::vector<size_t> with_aux;
    std::ranges::copy_if(kernels, std::back_inserter(with_aux), [&](size_t index) {
      return !actions_.kernels[index].action.kernel.aux_folder.empty();
    });
    KNINJA_TRY(fetch_objects(with_aux, records, plan));
    KNINJA_ASSIGN(in_place, use_cached_libraries(records, plan.cached));
    for (size_t i = 0; i < in_place.size(); ++i) {
      if (!in_place[i]) append(to_link, actions_.libraries[i].kernels);
    }
  }
  KNINJA_TRY(fetch_objects(shards_ == 0 ? to_link : kernels, records, plan));
  KNINJA_ASSIGN(std::vector<Batch> batches, batches_among(kernels, records));
  for (const size_t index : kernels) {
    const KernelAction& action = actions_.kernels[index].action;
    if (records[index]) plan.cached.kernels.push_back({action.key, std::move(*records[index])});
    plan.total_kernels += shards_ != 0 && !action.is_support ? 1 : 0;
  }
  Strings job_of_kernel(records.size());
  KNINJA_TRY(add_compile_edges(std::move(batches), std::nullopt, plan, job_of_kernel));
  if (shards_ == 0) KNINJA_TRY(add_link_edges(in_place, job_of_kernel, plan));
  KNINJA_TRY(finish(plan));
  return plan;
}

Expected<Plan> Planner::plan_comparison() {
  KNINJA_TRY(clear_work_folder());
  const std::vector<std::optional<Record>> records = look_up();
  std::map<Digest, std::map<uint32_t, size_t>> members;
  for (size_t i = 0; i < records.size(); ++i) {
    if (records[i]) members[records[i]->output][records[i]->batch_position] = i;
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
