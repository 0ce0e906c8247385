#include "driver/tune/candidates.h"

#include "rules/source/preprocessed.h"

namespace kninja {
namespace {

/// The library's other kernels stay, since a variant or the harness may call them.
ProjectSpec trial_project(const ProjectSpec& project, const LibrarySpec& library,
                          const VariantSet& set, const std::vector<size_t>& variants) {
  LibrarySpec own = library;
  own.kind = LibraryKind::Shared;
  own.variant_sets.clear();
  own.kernels.clear();
  std::vector<bool> in_set(library.kernels.size());
  for (const VariantSet& other : library.variant_sets)
    std::fill_n(in_set.begin() + static_cast<ptrdiff_t>(other.first), other.count, true);
  for (size_t i = 0; i < in_set.size(); ++i) {
    if (!in_set[i]) own.kernels.push_back(library.kernels[i]);
  }
  for (const VariantSet& other : library.variant_sets) {
    if (&other == &set || !other.dispatch) continue;
    VariantSet& copy = own.variant_sets.emplace_back(other);
    copy.first = own.kernels.size();
    for (size_t i = 0; i < other.count; ++i)
      own.kernels.push_back(library.kernels[other.first + i]);
  }
  own.kernels.push_back(set.tune->harness);
  for (const size_t variant : variants) own.kernels.push_back(library.kernels[set.first + variant]);

  ProjectSpec trial{project.root, {std::move(own)}, true};
  std::set<std::string> needed(library.link.begin(), library.link.end());
  for (auto other = project.libraries.rbegin(); other != project.libraries.rend(); ++other) {
    if (!needed.contains(other->name)) continue;
    needed.insert(other->link.begin(), other->link.end());
    trial.libraries.push_back(*other);
  }
  std::ranges::reverse(trial.libraries);
  for (LibrarySpec& each : trial.libraries) each.cmake = {};
  return trial;
}

/// Returns false if the record has no list of inputs.
bool add_headers(const Store& store, const CompileSetup& setup, const Record& record,
                 HeaderDigests& headers) {
  const auto inputs = decode<Inputs>(store.read_blob(record.inputs).value_or(""));
  if (!inputs) return false;
  const auto is_vendors = [&](const Input& input) {
    return is_under_any(input.name, setup.toolchain.include_dirs);
  };
  // The many places where the system's headers were looked for first are left out with them.
  std::map<std::string_view, bool> is_own_name;
  for (const Input& input : *inputs) {
    if (input.kind == Input::Kind::Content)
      is_own_name[file_name(input.name)] |= !is_vendors(input);
  }
  for (const Input& input : *inputs) {
    if (input.kind == Input::Kind::Variable || input.kind == Input::Kind::Status ||
        is_vendors(input))
      continue;
    if (input.kind != Input::Kind::Absent) {
      headers[input.name] = input.digest.empty() ? "present" : input.digest[0].hex();
    } else if (is_own_name.try_emplace(file_name(input.name), true).first->second &&
               !(is_python(setup.language) && input.name.starts_with('/'))) {
      headers[input.name];
    }
  }
  return true;
}

Error describe(const Failure& fault) {
  return failure(trim(cat(fault.summary, "\n", without_colors(fault.output))));
}

}  // namespace

Expected<Candidates> build_candidates(const TuneRequest& request, const ProjectSpec& project,
                                      const LibrarySpec& library, const VariantSet& set,
                                      const std::vector<size_t>& variants) {
  Request build = request.request;
  build.build_dir = join_path(build.build_dir, kTuneFolder);
  build.independent = true;
  build.reproducible = false;
  std::atomic<bool> stop = false;
  KNINJA_ASSIGN(Pipeline prepared,
                Pipeline::prepare(build, trial_project(project, library, set, variants),
                                  request.environment, request.program));
  Candidates built{std::move(prepared)};
  KNINJA_TRY(built.pipeline.plan());
  JobResult results = built.pipeline.current_plan().cached;
  std::vector<Failure> link_failures;
  KNINJA_TRY(built.pipeline.run({[&](const Edge& edge, JobResult result) {
                                   if (edge.links())
                                     append(link_failures, std::exchange(result.failures, {}));
                                   results.add(result);
                                 },
                                 [&] { stop = request.is_cancelled(); }, &stop}));

  std::map<std::string, size_t> variant_of;
  for (const size_t variant : variants)
    variant_of[library.kernels[set.first + variant].symbol] = variant;
  const Actions& actions = built.pipeline.planner().actions();
  std::map<RecipeKey, const PlannedKernel*> planned;
  for (const size_t index : actions.libraries.back().kernels)
    planned[actions.kernels[index].action.key] = &actions.kernels[index];
  const auto variant_for = [&](const RecipeKey& key) {
    return planned.contains(key) ? variant_of.find(planned[key]->action.kernel.symbol)
                                 : variant_of.end();
  };
  for (const Failure& fault : std::exchange(results.failures, {})) {
    if (fault.kernels.size() != 1 || variant_for(fault.kernels[0]) == variant_of.end())
      return describe(fault);
    built.failures.emplace(variant_for(fault.kernels[0])->second, fault);
  }
  request.report(results);

  HeaderDigests harness;
  bool is_harness_cached = true;
  std::set<size_t> uncached;
  for (const KernelResult& kernel : results.kernels) {
    built.compiled += kernel.compiled && !kernel.is_support ? 1 : 0;
    if (!planned.contains(kernel.key)) continue;
    const auto add_to = [&](HeaderDigests& headers) {
      return add_headers(built.pipeline.planner().store(),
                         actions.setups[planned[kernel.key]->job].setup, kernel.record, headers);
    };
    if (const auto variant = variant_for(kernel.key); variant != variant_of.end()) {
      if (!add_to(built.headers[variant->second])) uncached.insert(variant->second);
    } else if (planned[kernel.key]->action.kernel.source == set.tune->harness.source) {
      is_harness_cached &= add_to(harness);
    }
  }
  std::erase_if(built.headers, [&](const auto& variant) {
    return !is_harness_cached || uncached.contains(variant.first);
  });
  for (auto& [variant, headers] : built.headers) headers.insert(harness.begin(), harness.end());

  const auto linked = std::ranges::find(results.libraries, library.name, &LibraryResult::name);
  if (linked != results.libraries.end()) built.library = linked->path;
  if (!link_failures.empty() && built.failures.empty())
    built.link_error = llvm::toString(describe(link_failures[0]));
  return built;
}

}  // namespace kninja
