#include "driver/tune/tuner.h"

#include "driver/base/project_roots.h"
#include "driver/inputs/publish.h"
#include "driver/job/fetch.h"
#include "driver/plan/tuned_set.h"
#include "driver/remote/timings.h"
#include "driver/schedule/slots.h"
#include "driver/tune/candidates.h"
#include "driver/tune/measure.h"

namespace kninja {
namespace {

/// What the sets of one project share.
struct SharedState {
  const TuneRequest& request;
  const ProjectSpec& project;
  JobContext context;
  Environment environment = with_search_paths_from(context.root, request.environment);
  Store store{context.store};
  DigestCache digests{store, ""};
  ToolchainFinder toolchains{context, environment, store, digests};
  SetupMaker setups{context, request.environment, toolchains, digests};
  std::unique_ptr<Remote> remote;
  TuningReport report;
};

std::string first_error_line(const std::string& output, const std::string& otherwise) {
  constexpr size_t kLongest = 300;
  for (const std::string_view line : split(output, "\n")) {
    if (contains_any(line, {"error", "Error"}) && !line.starts_with(' '))
      return std::string(line.substr(0, kLongest));
  }
  return otherwise;
}

class SetTuner {
 public:
  SetTuner(SharedState& shared, const LibrarySpec& library, const VariantSet& set)
      : shared_(shared),
        library_(library),
        set_(set),
        tune_(*set.tune),
        shapes_(tune_.shapes.size()) {}

  Error run() {
    device_ = local_device(set_, shared_.request.environment);
    const bool recalls = shared_.request.mode == TuneMode::Recall;
    if (device_.empty() && recalls) return Error::success();
    if (device_.empty())
      return failure(
          cat("cannot tune ", set_.name, ": its harness is for a GPU, and there is none here"));
    KNINJA_ASSIGN(tuned_, identify());
    if (shared_.remote) pull_tables(*shared_.remote, shared_.store, tuned_.problems);
    for (size_t i = 0; i < shapes_.size(); ++i) {
      shapes_[i].standings.resize(set_.count);
      add_stored(i);
    }
    Error error = recalls ? Error::success() : search();
    if (shared_.remote) push_tables(*shared_.remote, shared_.store, tuned_.problems);
    for (size_t i = 0; i < shapes_.size(); ++i) shared_.report.shapes.push_back(report_of(i));
    return error;
  }

 private:
  struct ShapeState {
    Standings standings;
    std::vector<bool> wanted;
    std::vector<size_t> unsaved;
    size_t measured = 0;
    bool has_voided = false;
  };

  Expected<TunedSet> identify() const {
    return TunedSet::create(library_, set_, device_, shared_.setups, shared_.context.root,
                            shared_.request.environment);
  }

  void add_stored(size_t shape) {
    if (shared_.request.mode == TuneMode::Force) return;
    Lookup lookup = make_lookup(shared_.context, shared_.store, shared_.digests);
    Standings stored = tuned_.standings(shape, shared_.store, lookup, headers_);
    for (size_t i = 0; i < stored.size(); ++i) {
      if (!shapes_[shape].standings[i]) shapes_[shape].standings[i] = std::move(stored[i]);
    }
  }

  Error search() {
    const Search way = shared_.request.search.value_or(tune_.search);
    while (true) {
      std::vector<size_t> all;
      for (size_t i = 0; i < shapes_.size(); ++i) {
        ShapeState& shape = shapes_[i];
        shape.wanted.assign(set_.count, false);
        for (const size_t variant : tuned_.unmeasured(i, shape.standings, way))
          shape.wanted[all.emplace_back(variant)] = true;
      }
      sort_unique(all);
      if (all.empty()) return Error::success();
      shared_.request.say(cat("building ", counted(all.size(), "variant"), " of ", set_.name));
      KNINJA_TRY(try_variants(std::move(all)));
    }
  }

  static bool is_wanted(const ShapeState& shape, size_t variant) {
    return shape.wanted[variant] && !shape.standings[variant];
  }

  /// Gives each of them a standing for every shape that wants it.
  Error try_variants(std::vector<size_t> variants) {
    std::string problem;
    {
      KNINJA_ASSIGN(Candidates built,
                    build_candidates(shared_.request, shared_.project, library_, set_, variants));
      shared_.report.compiled += built.compiled;
      KNINJA_ASSIGN(const TunedSet again, identify());
      if (again.problems != tuned_.problems)
        return failure(
            cat("a source of ", set_.name, " changed while it was tuned; run kninja tune again"));
      for (const auto& [variant, fault] : built.failures) note_unbuilt(variant, fault);
      std::erase_if(variants, [&](size_t variant) { return built.failures.contains(variant); });
      problem = built.link_error;
      if (!built.library.empty()) {
        KNINJA_ASSIGN(problem, measure_shapes(built, variants));
        if (problem.empty()) return Error::success();
      } else if (built.failures.empty() && problem.empty()) {
        return failure("the candidates were not linked");
      }
    }
    if (problem.empty())
      return variants.empty() ? Error::success() : try_variants(std::move(variants));
    return find_unloadable(variants, problem);
  }

  /// A library that cannot be linked or loaded does not say whose fault that is.
  Error find_unloadable(const std::vector<size_t>& variants, const std::string& problem) {
    if (variants.empty())
      return failure(cat("the harness of ", set_.name, " cannot be loaded: ", problem));
    if (!std::exchange(harness_loads_, true)) KNINJA_TRY(try_variants({}));
    if (variants.size() == 1) {
      own_headers_.erase(variants[0]);
      note_unbuilt(variants[0], {problem.substr(0, problem.find('\n'))});
      return Error::success();
    }
    const auto middle = variants.begin() + std::ssize(variants) / 2;
    KNINJA_TRY(try_variants({variants.begin(), middle}));
    return try_variants({middle, variants.end()});
  }

  void note_unbuilt(size_t variant, const Failure& fault) {
    const std::string output = without_colors(fault.output);
    if (!std::exchange(has_shown_failure_, true)) shared_.request.report({.failures = {fault}});
    // These may pass with no file that is known here having changed.
    if (!output.empty() &&
        !contains_any(fault.summary,
                      {"was not found", "was killed", "time limit", "disk is full", "died of"})) {
      HeaderDigests& named = own_headers_[variant];
      for (const std::string_view line : split(output, "\n")) {
        const std::string_view place = line.substr(0, line.find_first_of(":("));
        const std::string path(contains(place, " from ") ? place.substr(place.find(" from ") + 6)
                                                         : place);
        if (const auto state =
                value_of(shared_.digests.state_of(join_path(shared_.context.root, path))))
          named[tidy_path(path)] = state->digest.hex();
      }
    }
    for (size_t i = 0; i < shapes_.size(); ++i) {
      if (!is_wanted(shapes_[i], variant)) continue;
      note(i, variant,
           {.verdict = Verdict::Unbuilt, .detail = first_error_line(output, fault.summary)});
      save(i);
    }
  }

  void note(size_t shape, size_t variant, Measurement measurement) {
    const Measurement names = tuned_.blank(variant);
    measurement.candidate = names.candidate;
    measurement.config = names.config;
    shapes_[shape].standings[variant] = std::move(measurement);
    if (own_headers_.contains(variant)) shapes_[shape].unsaved.push_back(variant);
  }

  /// If no variant is right the fault is more likely in the reference, so nothing is kept.
  void save(size_t index) {
    ShapeState& shape = shapes_[index];
    const std::optional<size_t> winner = winner_of(shape.standings);
    const bool voids = shared_.request.mode == TuneMode::Force && shape.measured > 0 &&
                       !std::exchange(shape.has_voided, true);
    if (!voids && (!winner || shape.unsaved.empty())) return;
    TimingTable table{tuned_.problems[index]};
    for (const size_t variant : winner ? std::exchange(shape.unsaved, {}) : std::vector<size_t>()) {
      Measurement& measurement = *shape.standings[variant];
      HeaderDigests headers = own_headers_[variant];
      // A failed compile lists no headers. It read those that its errors name, and likely these.
      if (measurement.verdict == Verdict::Unbuilt) {
        const HeaderDigests& others = own_headers_.contains(*winner)
                                          ? own_headers_[*winner]
                                          : headers_[shape.standings[*winner]->headers];
        headers.insert(others.begin(), others.end());
      }
      if (!headers.empty()) {
        measurement.headers = make_key(headers).digest.short_hex();
        table.headers[measurement.headers] = headers_[measurement.headers] = headers;
      }
      table.measurements.push_back(measurement);
    }
    if (Error error = add_table(shared_.store, std::move(table), voids))
      shared_.request.report({.messages = {unstored_warning(std::move(error))}});
  }

  static std::vector<size_t> wanted_among(const ShapeState& shape, std::vector<size_t> variants) {
    std::erase_if(variants, [&](size_t variant) { return !is_wanted(shape, variant); });
    return variants;
  }

  Trial trial_of(const Candidates& built, size_t shape, const std::vector<size_t>& chosen) const {
    const Standings& standings = shapes_[shape].standings;
    const std::optional<size_t> winner = winner_of(standings);
    Trial trial{built.library,
                tune_.shapes[shape].shape,
                {},
                tune_.tolerance,
                winner ? standings[*winner]->seconds : 0};
    for (const size_t variant : chosen) {
      const KernelSpec& kernel = library_.kernels[set_.first + variant];
      trial.contenders.push_back({kernel.symbol, kernel.variant});
    }
    return trial;
  }

  Error prepare_trials(const Candidates& built, const std::vector<size_t>& variants) const {
    for (size_t i = 0; shared_.request.prepare && i < shapes_.size(); ++i) {
      if (const std::vector<size_t> chosen = wanted_among(shapes_[i], variants); !chosen.empty())
        shared_.request.prepare(set_, trial_of(built, i, chosen));
      if (shared_.request.is_cancelled()) return failure("the tuning was cancelled");
    }
    return Error::success();
  }

  /// Returns why the library cannot be loaded, or "".
  Expected<std::string> measure_shapes(Candidates& built, const std::vector<size_t>& variants) {
    own_headers_.insert(built.headers.begin(), built.headers.end());
    const JobContext& context = built.pipeline.planner().context();
    TrialHost host{{{shared_.request.program}, context.root, shared_.request.environment},
                   cat(context.build_dir, "/", kPrivateFolder, "/trial"),
                   tune_.time_limit,
                   shared_.request.is_cancelled};
    std::erase_if(host.command.environment,
                  [](const auto& setting) { return is_remote_variable(setting.first); });
    KNINJA_TRY(prepare_trials(built, variants));
    const OuterBuild outer;
    KNINJA_ASSIGN(const Slot quiet, Slots(context, outer).acquire_quiet());
    for (size_t i = 0; i < shapes_.size(); ++i) {
      ShapeState& shape = shapes_[i];
      add_stored(i);  // Another process may have measured them while this one waited.
      const std::vector<size_t> chosen = wanted_among(shape, variants);
      if (chosen.empty() && (i > 0 || !variants.empty())) continue;
      const std::string title = ShapeReport{"", set_.name, tune_.shapes[i]}.title();
      if (!chosen.empty())
        shared_.request.say(cat("timing ", counted(chosen.size(), "variant"), " of ", title));
      Expected<Measured> measured = measure(trial_of(built, i, chosen), host);
      if (!measured)
        return failure(
            trim(cat("the harness of ", title, " failed: ", llvm::toString(measured.takeError()))));
      if (!measured->load_error.empty()) return measured->load_error;
      for (size_t k = 0; k < chosen.size(); ++k)
        note(i, chosen[k], std::move(measured->measurements[k]));
      shape.measured += chosen.size();
      save(i);
    }
    return "";
  }

  ShapeReport report_of(size_t index) {
    TimingTable table{tuned_.problems[index]};
    for (const std::optional<Measurement>& standing : shapes_[index].standings) {
      if (!standing) continue;
      table.measurements.push_back(*standing);
      if (!standing->headers.empty())
        table.headers[standing->headers] = headers_[standing->headers];
    }
    std::ranges::stable_sort(table.measurements, is_better);
    return {library_.name,
            set_.name,
            tune_.shapes[index],
            std::move(table),
            static_cast<size_t>(std::ranges::count(tuned_.eligible[index], true)),
            shapes_[index].measured};
  }

  SharedState& shared_;
  const LibrarySpec& library_;
  const VariantSet& set_;
  const TuneSpec& tune_;
  std::string device_;
  TunedSet tuned_;
  std::vector<ShapeState> shapes_;
  std::map<std::string, HeaderDigests> headers_;  ///< By the name that measurements give them.
  /// By variant, of those whose results can be kept.
  std::map<size_t, HeaderDigests> own_headers_;
  bool harness_loads_ = false;
  bool has_shown_failure_ = false;
};

}  // namespace

Expected<TuningReport> tune_project(const TuneRequest& request, const ProjectSpec& project) {
  KNINJA_ASSIGN(JobContext context,
                make_context(request.request, project.root, request.environment));
  TuneRequest own = request;
  SharedState shared{own, project, std::move(context)};
  KNINJA_ASSIGN(shared.remote, Remote::open(request.environment));
  // Each build has a connection of its own, and none need wait for a remote that has failed.
  own.report = [&](JobResult result) {
    if (shared.remote) append(result.remote_faults, shared.remote->take_faults());
    if (std::ranges::any_of(result.remote_faults, &RemoteFault::is_down)) {
      own.environment.erase("KNINJA_REMOTE");
      shared.remote.reset();
    }
    request.report(result);
  };
  own.say = [&](const std::string& line) {
    own.report({});
    request.say(line);
  };
  for (const LibrarySpec& library : project.libraries) {
    for (const VariantSet& set : library.variant_sets) {
      if (set.tune) KNINJA_TRY(SetTuner(shared, library, set).run());
    }
  }
  own.report({});
  if (shared.report.shapes.empty() && request.mode != TuneMode::Recall)
    return usage_error(
        "no kernel has a 'tune' key, so there is nothing to tune\ngive one a harness and shapes: "
        "see docs/tuning.md");
  return std::move(shared.report);
}

}  // namespace kninja
