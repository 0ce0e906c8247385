#include "driver/plan/tuned_set.h"

#include "driver/base/gpus.h"
#include "driver/base/machine.h"
#include "driver/store/timing_store.h"
#include "rules/spec/json.h"
#include "rules/spec/variants.h"
#include "rules/tuning/guard.h"

namespace kninja {
namespace {

// Stored timings must go on matching, so a problem's key stays as kninja 0.1.0 made it.

/// A toolchain's headers for generated stubs, and its copier of objects, change no kernel's speed.
/// What a wrapper such as hipcc reads counts by the command and the macros that come of it.
bool is_left_out(const KeyPart& part) {
  return part.name.starts_with(kWrapperFilePart) ||
         (part.name.starts_with(kToolPart) &&
          (part.name.ends_with(".h") || part.name.ends_with("objcopy")));
}

/// With the default -O3, which a compile leaves out if the compiler brings its own, as hipcc does.
Strings flags_with_default_level(const CompileSetup& setup) {
  const Command own = command_of(setup);
  const Command whole = whole_command_of(setup);
  const Argument* level = whole.last(Meaning::Optimize);
  if (own.last(Meaning::Optimize) || !level || level->value != "3") return setup.flags;
  Strings flags;
  for (bool is_placed = false; const Argument& argument : own.arguments()) {
    if (argument.name == "-fPIC" && !std::exchange(is_placed, true)) flags.emplace_back("-O3");
    append(flags, argument.words);
  }
  return flags;
}

/// Leaves out the version of kninja's rules, which changes objects but not what they compute or how
/// fast, and the variant's own values, which name the candidate.
Error add_identity(const KernelSpec& kernel, SetupMaker& setups, KeyParts& content,
                   KeyParts& tools) {
  KNINJA_ASSIGN(const std::vector<Build>* builds, setups.builds_of(kernel, LibraryKind::Shared));
  for (const Build& build : *builds) {
    const CompileJob& job = setups.setups[build.setup];
    for (KeyPart part : job.setup_parts) {
      if (part.name == kFlagsPart) part.values = flags_with_default_level(job.setup);
      if (part.name != kRulesPart && !is_left_out(part))
        (starts_with_any(part.name, {kToolPart, kCompilerPart}) ? tools : content).push_back(part);
    }
  }
  std::vector<Macro> params = kernel.params;
  std::erase_if(params, [&](const Macro& param) {
    return std::ranges::count(kernel.variant, param.name, &Macro::name) > 0;
  });
  KNINJA_ASSIGN(const Digest source,
                kernel.code ? digest_of(*kernel.code) : setups.digest_of_source(kernel.source));
  content.push_back(
      {kernel.code ? "" : kernel.source,
       {encode(source, kernel.entry, kernel.options->defines, params, kernel.signature)}});
  return Error::success();
}

bool headers_hold(const HeaderDigests& headers, Lookup& lookup) {
  return std::ranges::all_of(headers, [&](const auto& header) {
    const std::optional<Digest> digest = Digest::from_hex(header.second);
    return lookup.holds(
        digest ? Input{Input::Kind::Content, header.first, {*digest}}
               : Input{header.second.empty() ? Input::Kind::Absent : Input::Kind::Present,
                       header.first});
  });
}

}  // namespace

std::string local_device(const VariantSet& set, const Environment& environment) {
  const Language language = set.tune->harness.language;
  if (!is_gpu(language)) return cpu_name();
  return language == Language::Cuda ? first_nvidia_gpu(environment) : first_amd_gpu(environment);
}

Expected<std::vector<TimingTable>> shipped_tables(const Environment& environment) {
  std::vector<TimingTable> tables;
  const std::string files = variable(environment, "KNINJA_TIMINGS");
  for (const std::string_view file : split(files, ":")) {
    KNINJA_ASSIGN(const std::vector<TimingTable> more, read_timings_file(std::string(file)));
    append(tables, more);
  }
  return tables;
}

Expected<TunedSet> TunedSet::create(const LibrarySpec& library, const VariantSet& set,
                                    const std::string& device, SetupMaker& setups,
                                    const std::string& root, const Environment& environment) {
  const TuneSpec& tune = *set.tune;
  TunedSet tuned;
  tuned.set_ = &set;
  tuned.variants_ = &library.kernels[set.first];
  KeyParts content;
  KeyParts tools;
  for (const KernelSpec* kernel : {tuned.variants_, &tune.harness})
    KNINJA_TRY(add_identity(*kernel, setups, content, tools));
  const std::string kernel = make_key(content, tune.tolerance).digest.hex();
  const std::string toolchain = make_key(tools).digest.hex();

  KNINJA_ASSIGN(const Guard guard,
                Guard::parse(set.when, *tuned.variants_, size_names(tune.shapes[0].shape)));
  for (const TunedShape& shape : tune.shapes) {
    tuned.problems.push_back({kernel, toolchain, device, shape.shape, tune.precision, tune.tag});
    std::vector<bool>& eligible = tuned.eligible.emplace_back();
    for (size_t i = 0; i < set.count; ++i) {
      KNINJA_ASSIGN(const bool holds, guard.holds(tuned.variants_[i], shape.shape));
      eligible.push_back(holds);
    }
    // It is what such a shape gets, so it is checked on it.
    if (set.dispatch && std::ranges::count(eligible, true) == 0)
      eligible[set.dispatch->fallback] = true;
  }
  for (size_t i = 0; i < set.count; ++i) tuned.variant_of_config_[tuned.blank(i).config] = i;

  KNINJA_ASSIGN(std::vector<TimingTable> shipped, shipped_tables(environment));
  // The file need not be there before the first export.
  if (const std::string file = join_path(root, tune.results);
      !tune.results.empty() && stamp_of(file)) {
    KNINJA_ASSIGN(const std::vector<TimingTable> own, read_timings_file(file));
    shipped.insert(shipped.begin(), own.begin(), own.end());
  }
  for (TimingTable& table : shipped)
    tuned.shipped_[problem_name(table.problem)].push_back(std::move(table));
  return tuned;
}

std::vector<size_t> TunedSet::unmeasured(size_t shape, const Standings& standings,
                                         Search search) const {
  std::vector<size_t> wanted;
  if (search == Search::Descent)
    wanted = next_in_descent(*set_, variants_, standings, eligible[shape]);
  for (size_t i = 0; i < set_->count; ++i) {
    const bool is_fallback = set_->dispatch && set_->dispatch->fallback == i;
    if (eligible[shape][i] && !standings[i] && (search == Search::Exhaustive || is_fallback))
      wanted.push_back(i);
  }
  sort_unique(wanted);
  return wanted;
}

Measurement TunedSet::blank(size_t variant) const {
  llvm::json::Object config;
  for (const Macro& macro : variants_[variant].variant) {
    const std::optional<int64_t> number = parse_integer(macro.value);
    config[macro.name] = number && std::to_string(*number) == macro.value
                             ? llvm::json::Value(*number)
                             : json_string(macro.value);
  }
  return {variant_label(variants_[variant].variant),
          std::string(trim(json_line(std::move(config))))};
}

Standings TunedSet::standings(size_t shape, const Store& store, Lookup& lookup,
                              std::map<std::string, HeaderDigests>& headers) const {
  const Digest name = problem_name(problems[shape]);
  std::vector<TimingTable> tables = {read_table(store, name).value_or(TimingTable())};
  if (const auto shipped = shipped_.find(name);
      shipped != shipped_.end() && tables[0].valid_from == 0)
    append(tables, shipped->second);
  Standings standings(set_->count);
  for (TimingTable& table : tables) {
    std::erase_if(table.headers,
                  [&](const auto& list) { return !headers_hold(list.second, lookup); });
    headers.insert(table.headers.begin(), table.headers.end());
    std::ranges::stable_sort(table.measurements, std::greater(), &Measurement::time);
    for (Measurement& measurement : table.measurements) {
      const auto variant = variant_of_config_.find(measurement.config);
      if (variant == variant_of_config_.end() || standings[variant->second] ||
          !eligible[shape][variant->second] ||
          (!measurement.headers.empty() && !table.headers.contains(measurement.headers)) ||
          (measurement.verdict == Verdict::Hung && measurement.seconds < set_->tune->time_limit))
        continue;
      measurement.candidate = variant_label(variants_[variant->second].variant);
      standings[variant->second] = std::move(measurement);
    }
  }
  return standings;
}

}  // namespace kninja
