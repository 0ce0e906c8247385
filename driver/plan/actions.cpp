#include "driver/plan/actions.h"

#include "driver/base/machine.h"
#include "driver/constants/reader.h"
#include "driver/manifest/budget.h"
#include "driver/plan/choices.h"
#include "driver/plan/flag_inputs.h"
#include "driver/plan/library_names.h"
#include "driver/plan/presets.h"
#include "rules/constants/segments.h"
#include "rules/constants/tables.h"
#include "rules/embedded/embedded.h"
#include "rules/generate/generator.h"
#include "rules/link/link_flags.h"
#include "rules/symbols/library_header.h"
#include "toolchains/flags/choices.h"
#include "toolchains/generators/generator.h"

namespace kninja {
namespace {

Strings macro_texts(const std::vector<Macro>& macros) {
  Strings texts;
  for (const Macro& macro : macros) texts.push_back(cat(macro.name, "=", macro.value));
  return texts;
}

void set_key(PlannedKernel& planned, const RecipeKey& setup_key, const Digest& source) {
  const Kernel& kernel = planned.action.kernel;
  planned.action.parts = {{"source " + kernel.source, {source.hex()}},
                          {"defines", macro_texts(kernel.defines)},
                          {"variant", macro_texts(kernel.variant)},
                          {"entry and symbol", {kernel.entry, kernel.symbol}}};
  if (!kernel.params.empty() || !kernel.signature.empty())
    append(planned.action.parts,
           {{"params", macro_texts(kernel.params)}, {"signature", kernel.signature}});
  if (planned.depends_on_place)
    planned.action.parts.push_back({"the folder of its auxiliary files", {kernel.aux_folder}});
  if (kernel.shares_inline_code)
    planned.action.parts.push_back({"who may use its inline functions", {"everyone"}});
  planned.action.key = planned.action.own_key = make_key(setup_key, planned.action.parts);
}

/// Generated kernels must come from the same copy of a generator as the runtime that they share.
/// `copies` has those of the library so far, by the generator's name.
Error check_one_copy(const CompileJob& job, const std::string& library,
                     std::map<std::string_view, Strings>& copies) {
  const Package& package = generator_package(job.setup.language);
  if (package.library.empty()) return Error::success();
  const auto found = std::ranges::find_if(job.generator_parts, [&](const KeyPart& part) {
    return part.name.starts_with(cat(kToolPart, package.library));
  });
  const Strings copy = found == job.generator_parts.end() ? Strings() : found->values;
  if (copies.emplace(package.name, copy).first->second == copy) return Error::success();
  return usage_error(cat("the C++ and Python generators of ", library, " would use different ",
                         package.title, "s\nunset ", *package.home_variables.begin(),
                         ", so that both use Python's"));
}

/// Empty if it is not installed.
std::string counts_runtime(const Toolchain& toolchain) {
  for (const std::string& place : places_of_counts_runtime(toolchain)) {
    if (is_file(place)) return absolute_path(place);
  }
  return "";
}

class ActionMaker {
 public:
  ActionMaker(const ProjectSpec& project, const JobContext& context, const Environment& environment,
              ToolchainFinder& toolchains, DigestCache& digests, Remote* remote)
      : project_(project),
        context_(context),
        environment_(environment),
        toolchains_(toolchains),
        digests_(digests),
        remote_(remote),
        setups_(context, environment, toolchains, digests) {}

  Expected<Actions> make() {
    for (const LibrarySpec& library : project_.libraries) KNINJA_TRY(add_library(library));
    if (project_.has_harness)
      actions_.kernel_headers["kninja_harness.h"] = embedded_text("kninja_harness.h");
    append(actions_.notes, toolchains_.warnings());
    actions_.setups = std::move(setups_.setups);
    actions_.setup_keys = std::move(setups_.keys);
    return std::move(actions_);
  }

 private:
  /// What linking a library takes, which a static one passes on to those that link it.
  struct Needs {
    Strings flags;
    Strings runtimes;  ///< Those of `flags` that its languages need.
    bool has_debug_info = false;
    std::vector<size_t> siblings;
    Requirements requirements;
    bool cpp = false;
    std::set<size_t> device_links;  ///< The setups of its relocatable device code.
    std::set<size_t> counting;      ///< Those of its code for coverage or a profile.
  };

  /// It depends on no flag and no text, so a build that uses a profile has the folder of the build
  /// that made it.
  std::string next_aux_name(const KernelSpec& spec, const Build& build) {
    const std::string first =
        aux_folder_name(cat(spec.name, build.label.empty() ? "" : "_", build.label));
    // No name has a '+' of its own.
    const size_t count = ++aux_names_[first];
    return count == 1 ? first : cat(first, "+", std::to_string(count));
  }

  Expected<size_t> add_action(const KernelSpec& spec, const Build& build,
                              const std::string& aux_folder) {
    PlannedKernel planned{.job = build.setup,
                          .library = actions_.libraries.size(),
                          .has_text = spec.code != nullptr,
                          .depends_on_place = build.aux.depends_on_place};
    KernelAction& action = planned.action;
    action.kernel = kernel_of(spec);
    action.kernel.aux_folder = aux_folder;
    action.kernel.shares_inline_code = shares_inline_code_ && spec.variant.empty() &&
                                       spec.language != Language::C && !is_generator(spec.language);
    if (spec.code)
      action.kernel.text = inline_texts_.try_emplace(spec.code.get(), spec.code).first->second;
    if (!build.label.empty()) action.kernel.name += " for " + build.label;
    KNINJA_ASSIGN(const Digest source, spec.code ? digest_of(action.kernel.text)
                                                 : setups_.digest_of_source(spec.source));
    set_key(planned, setups_.keys[planned.job], source);
    action.history_name = make_key(action.kernel.name);
    action.may_batch = spec.options->batch;
    action.is_support = spec.is_support;

    const CompileSetup& setup = setups_.setups[build.setup].setup;
    // A batch is refused for most such flags, by name, but not for those outside `setup.flags`.
    if (!aux_folder.empty() && !command_of(setup).first_with(kWholeFile)) action.may_batch = false;
    if (spec.language == Language::Cuda &&
        aux_folder.find_first_of("$`\"\\\n") != std::string::npos)
      return usage_error(cat(spec.name, ": nvcc cannot write auxiliary files to '", aux_folder,
                             "', which it would hand to a shell\nchoose another folder with -B"));
    if (is_generator(spec.language)) {
      if (auto arguments = generator_rules(spec.language).arguments(setup, action.kernel);
          !arguments)
        return usage_error(cat(spec.name, ": ", llvm::toString(arguments.takeError())));
    } else if (build.needs_device_link &&
               (!spec.variant.empty() || !relocatable_sources_.insert(spec.source).second) &&
               linkable_variants_.emplace(source, spec.entry).second) {
      Kernel kernel = action.kernel;
      if (!spec.code)
        kernel.text = read_if_present(join_path(context_.root, spec.source)).value_or("");
      if (const std::string obstacle = variant_link_obstacle(kernel); !obstacle.empty())
        return usage_error(cat(spec.source, ": ", obstacle));
    }

    const auto [entry, is_new] = kernel_of_key_.emplace(action.key, actions_.kernels.size());
    if (is_new) actions_.kernels.push_back(std::move(planned));
    actions_.kernels[entry->second].action.may_batch &= spec.options->batch;
    return entry->second;
  }

  void add_needs(const KernelSpec& spec, const Build& build, std::vector<Strings>& added,
                 Needs& needs) const {
    const CompileSetup& setup = setups_.setups[build.setup].setup;
    needs.cpp |= spec.language != Language::C && !is_generator(spec.language);
    if (build.group.list.empty() || build.group.isa == build.group.list[0])
      needs.requirements.add(requirements_of(setup));
    if (setup.device_only) return;
    needs.has_debug_info |= whole_command_of(setup).has_full_debug_info();
    if (std::ranges::count(added, build.runtime_flags) == 0)
      append(needs.runtimes, build.runtime_flags);
    if (build.needs_device_link) needs.device_links.insert(build.setup);
    if (std::ranges::any_of(Command(kLinkDialect, build.link_flags).arguments(), asks_for_counts))
      needs.counting.insert(build.setup);
    for (const Strings& flags : {build.link_flags, build.runtime_flags}) {
      if (std::ranges::count(added, flags) > 0) continue;
      added.push_back(flags);
      append(needs.flags, flags);
    }
  }

  /// Whether the library is loaded as a whole, and all of it needs the same more than the baseline.
  /// Its inline functions can then run wherever any of it does.
  Expected<bool> has_one_isa(const LibrarySpec& library) {
    if (!is_linked(library.kind) || library.is_replaceable) return false;
    std::set<Strings> features;
    for (const KernelSpec& spec : library.kernels) {
      KNINJA_ASSIGN(const std::vector<Build>* builds, setups_.builds_of(spec, library.kind));
      for (const Build& build : *builds) {
        if (!build.group.list.empty()) return false;
        features.insert(build.group.features);
      }
    }
    const auto is_taken_in = [&](const LibrarySpec& other) {
      return other.kind != LibraryKind::Shared && std::ranges::count(library.link, other.name) > 0;
    };
    return features.size() == 1 && !features.begin()->empty() &&
           std::ranges::none_of(project_.libraries, is_taken_in);
  }

  Error add_members(const LibrarySpec& library, PlannedLibrary& planned, Needs& needs) {
    KNINJA_ASSIGN(shares_inline_code_, has_one_isa(library));
    LinkJob& job = planned.job;
    std::vector<Strings> added;
    std::map<const Build*, uint32_t> group_of;
    std::map<std::string, std::string> files;
    std::map<std::string_view, Strings> copies;
    relocatable_sources_.clear();
    aux_names_.clear();
    const auto add = [&](const KernelSpec& spec) -> Error {
      KNINJA_ASSIGN(const std::vector<Build>* builds, setups_.builds_of(spec, library.kind));
      for (const Build& build : *builds) {
        const auto [group, is_new] = group_of.try_emplace(&build);
        if (is_new) {
          add_needs(spec, build, added, needs);
          group->second = std::ranges::find(job.groups, build.group) - job.groups.begin();
          if (group->second == job.groups.size()) job.groups.push_back(build.group);
          KNINJA_TRY(check_one_copy(setups_.setups[build.setup], library.name, copies));
        }
        // The manifest's own check cannot know the archs that the environment names.
        if (builds->size() > 1 && is_device_only(library.kind) &&
            ++device_builds_ > manifest::kMaxKernels)
          return usage_error(cat(spec.name,
                                 ": counted once for each arch, the kernels pass the limit of ",
                                 std::to_string(manifest::kMaxKernels)));
        const std::string aux_name = build.aux.has_folder ? next_aux_name(spec, build) : "";
        const std::string aux_folder = aux_name.empty() ? ""
                                                        : cat(context_.build_dir, "/", kAuxFolder,
                                                              "/", library.name, "/", aux_name);
        KNINJA_ASSIGN(planned.kernels.emplace_back(), add_action(spec, build, aux_folder));
        const Kernel& kernel = actions_.kernels[planned.kernels.back()].action.kernel;
        LinkMember& member = job.members.emplace_back(
            LinkMember{kernel.name, {}, group->second, "", aux_name, build.aux.named_outputs});
        if (!is_device_only(library.kind)) continue;
        member.file = device_file_name(kernel, setups_.setups[build.setup].setup);
        if (const auto [first, is_free] = files.emplace(member.file, spec.name); !is_free) {
          return usage_error(cat(first->second, " and ", spec.name, " would both be ", member.file,
                                 " in ", library.name,
                                 "\ngive one an 'entry' and a 'symbol', or rename its file"));
        }
      }
      return Error::success();
    };
    KNINJA_ASSIGN(const Choices choices,
                  choose_variants(library, context_, environment_, setups_, digests_, remote_));
    append(actions_.notes, choices.notes);
    actions_.lacks_timings |= choices.lacks_timings;
    for (size_t i = 0; i < library.kernels.size(); ++i) {
      if (!choices.dropped[i]) KNINJA_TRY(add(library.kernels[i]));
    }
    for (const KernelSpec& spec : choices.entry_points) KNINJA_TRY(add(spec));
    const bool has_lto = Command(kLinkDialect, needs.flags).last(Meaning::Lto) != nullptr;
    if (has_lto && std::ranges::count(job.groups, Strings(), &IsaGroup::list) > 1) {
      return usage_error(cat("the kernels of ", library.name,
                             " are built for different ISAs, and -flto would let them share code\n",
                             "drop -flto, or make a library for each ISA"));
    }
    // Each generator's first kernel. The link's key depends on their order.
    std::map<std::string_view, const KernelSpec*, std::greater<>> firsts;
    for (const KernelSpec& spec : library.kernels) {
      if (generator_rules(spec.language).support != nullptr)
        firsts.emplace(generator_package(spec.language).name, &spec);
    }
    for (const auto& [name, spec] : firsts)
      KNINJA_TRY(add(generator_rules(spec->language).support(*spec)));
    return Error::success();
  }

  Needs needs_of_links(const LibrarySpec& library) const {
    Needs needs;
    bool is_value = false;
    for (const std::string& item : library.link) {
      if (std::exchange(is_value, !is_value && takes_value(kLinkDialect, item))) {
        needs.flags.push_back(item);
        continue;
      }
      const auto sibling = std::ranges::find(project_.libraries, item, &LibrarySpec::name);
      if (sibling == project_.libraries.end()) {
        append(needs.flags, link_arguments(item, context_.root));
        continue;
      }
      const size_t index = sibling - project_.libraries.begin();
      needs.siblings.push_back(index);
      needs.requirements.add(needs_[index].requirements);
      if (sibling->kind == LibraryKind::Shared) {
        // GNU ld wants to see the shared libraries that a shared library needs.
        std::ranges::copy_if(
            needs_[index].siblings, std::back_inserter(needs.siblings),
            [&](size_t other) { return project_.libraries[other].kind == LibraryKind::Shared; });
        continue;
      }
      append(needs.siblings, needs_[index].siblings);
      // CMake has the rest from the sibling's own target.
      append(needs.flags, library.cmake ? needs_[index].runtimes : needs_[index].flags);
      append(needs.runtimes, needs_[index].runtimes);
      needs.has_debug_info |= needs_[index].has_debug_info;
      needs.cpp |= needs_[index].cpp;
      needs.counting.insert(needs_[index].counting.begin(), needs_[index].counting.end());
      needs.device_links.insert(needs_[index].device_links.begin(),
                                needs_[index].device_links.end());
    }
    needs.flags = open_flag_files(kLinkDialect, needs.flags, context_.root);
    sort_unique(needs.siblings);
    std::ranges::reverse(needs.siblings);  // The project lists a library after those that it links.
    return needs;
  }

  /// A static library or an object leaves its CUDA code to the libraries that link it, if any do.
  Error add_device_links(const LibrarySpec& library, Needs& needs, LinkJob& job) const {
    const bool has_users = std::ranges::any_of(project_.libraries, [&](const LibrarySpec& other) {
      return std::ranges::count(other.link, library.name) > 0;
    });
    for (const size_t index : std::exchange(needs.device_links, {})) {
      const CompileJob& compile = setups_.setups[index];
      if (compile.setup.language == Language::Cuda && has_users && !is_linked(library.kind)) {
        needs.device_links.insert(index);
        continue;
      }
      KNINJA_TRY(add_device_link(device_link_for(compile.setup), job.setup.device_links));
      append(job.parts, compile.setup_parts);
      job.declared.insert(compile.declared.begin(), compile.declared.end());
    }
    return Error::success();
  }

  /// The driver that links adds its own runtime for counts, and no other compiler's.
  Error add_counts_runtimes(const LibrarySpec& library, Needs& needs) {
    if (needs.counting.empty() || !is_linked(library.kind)) return Error::success();
    const Language language = needs.cpp ? Language::Cpp : Language::C;
    KNINJA_ASSIGN(const Strings command, toolchains_.command_for(language));
    KNINJA_ASSIGN(const Tool* driver, toolchains_.get(Role::Compiler, language, needs.flags, "",
                                                      command_for_link(command)));
    const Toolchain& own = driver->toolchain;
    std::map<Family, std::string> runtimes;
    bool has_foreign = false;
    for (const size_t index : needs.counting) {
      const Toolchain& toolchain = setups_.setups[index].setup.toolchain;
      const std::string runtime = counts_runtime(toolchain);
      has_foreign |= toolchain.host != own.host || runtime != counts_runtime(own);
      if (runtimes.emplace(toolchain.host, runtime).first->second != runtime) {
        return usage_error(cat("the kernels of ", library.name, " need the coverage or profile ",
                               "runtimes of two versions of a compiler, and a link can have one\n",
                               "use one version, or give the flag to the kernels of only one"));
      }
    }
    if (!has_foreign) return Error::success();
    Strings paths;
    for (const auto& [family, path] : runtimes) {
      if (path.empty()) {
        return usage_error(cat(library.name, " needs ", family == Family::Gcc ? "gcc" : "clang",
                               "'s runtime for coverage and profiles, which was not found\n",
                               "install it (on Debian: libclang-rt-dev, or libgcc-dev)"));
      }
      paths.push_back(path);
    }
    needs.flags = with_counts_runtimes(needs.flags, paths);
    return Error::success();
  }

  Error add_linker(const LibrarySpec& library, const Needs& needs, PlannedLibrary& planned) {
    LinkJob& job = planned.job;
    const CompileJob* first = planned.kernels.empty()
                                  ? nullptr
                                  : &setups_.setups[actions_.kernels[planned.kernels[0]].job];
    if (is_device_only(library.kind) && first != nullptr) {
      job.setup.linker = first->setup.toolchain;
      job.parts = first->setup_parts;
      job.declared = first->declared;
      return Error::success();
    }
    const Language driver = needs.cpp ? Language::Cpp : Language::C;
    KNINJA_ASSIGN(const Strings command, toolchains_.command_for(driver));
    // mold spoils line tables, and cannot do what rules/link/binding.h asks.
    const bool avoids_mold =
        needs.has_debug_info || (library.kind == LibraryKind::Shared && !library.is_replaceable);
    KNINJA_ASSIGN(
        const Tool* linker,
        toolchains_.get_linker(driver, needs.flags, command_for_link(command), avoids_mold));
    job.setup.linker = linker->toolchain;
    if (first != nullptr) job.setup.linker.machine = first->setup.toolchain.machine;
    job.parts = linker->parts;
    job.declared = linker->declared;
    job.context.tool_environment = linker->environment;
    if (job.setup.is_archive()) {
      KNINJA_ASSIGN(const Tool* archiver, toolchains_.get(Role::Archiver, driver, needs.flags));
      job.setup.archiver = archiver->toolchain;
      append(job.parts, archiver->parts);
    }
    return Error::success();
  }

  Error add_library(const LibrarySpec& library) {
    PlannedLibrary planned{{context_, {library.name, library.kind}}};
    LinkJob& job = planned.job;
    job.setup.cmake = library.cmake;
    job.setup.is_replaceable = library.is_replaceable;
    Needs& needs = needs_.emplace_back(needs_of_links(library));
    KNINJA_TRY(check_flag_values({kLinkDialect, needs.flags}, library.name));
    KNINJA_TRY(add_members(library, planned, needs));
    needs.flags = without_repeated_inputs(needs.flags);
    KNINJA_TRY(add_counts_runtimes(library, needs));
    KNINJA_TRY(add_linker(library, needs, planned));
    KNINJA_TRY(add_device_links(library, needs, job));
    job.setup.flags = needs.flags;
    job.setup.needs_cpp = needs.cpp;
    job.requirements = needs.requirements;
    add_names(library, planned, actions_.kernels, setups_.setups);
    if (is_linked(library.kind)) planned.siblings = needs.siblings;
    for (const size_t sibling : planned.siblings) {
      job.siblings.push_back(project_.libraries[sibling].name);
      job.setup.links_shared_sibling |= project_.libraries[sibling].kind == LibraryKind::Shared;
    }

    Strings flags(job.setup.linker.command.begin() + 1, job.setup.linker.command.end());
    append(flags, needs.flags);
    append(job.parts,
           {{kRulesPart, {std::string(kRulesVersion)}},
            {"output", {job.setup.output().stable(), std::string(kind_name(library.kind))}},
            {"link flags", flags},
            {"libraries", job.siblings},
            {"what it needs of a machine", {make_key(job.requirements).digest.hex()}}});
    if (job.has_dispatch() || !job.requirements.cuda_archs.empty() ||
        !job.requirements.hip_archs.empty())
      job.parts.push_back(
          {"the list of its kernels' builds", {make_key(job.members, job.groups).digest.hex()}});
    const Command link(kLinkDialect, needs.flags);
    if (is_linked(library.kind))
      KNINJA_TRY(setups_.declare_named_files(link, job.parts, job.declared));
    // A link can make code too, as with -flto.
    if (std::ranges::any_of(link.arguments(), asks_for_native))
      job.parts.push_back({"this machine's CPU", {digest_of(cpu_identity()).hex()}});
    KNINJA_TRY(setups_.declare_named_files({kLinkDialect, library.cmake.version_scripts}, job.parts,
                                           job.declared));
    KNINJA_ASSIGN(job.constants,
                  read_constants(library, context_.root, Store(context_.store), job.declared));
    append(job.parts, constants_key_parts(job.constants));
    if (!job.constants.empty()) {
      actions_.kernel_headers[library.name + ".h"] = library_header(
          library.name, constants_declarations(library.name, job.constants, Audience::Kernel));
    }
    job.setup.has_segments = has_segments(library.kind, job.constants);
    actions_.libraries.push_back(std::move(planned));
    return Error::success();
  }

  const ProjectSpec& project_;
  const JobContext& context_;
  const Environment& environment_;
  ToolchainFinder& toolchains_;
  DigestCache& digests_;
  Remote* remote_;
  SetupMaker setups_;
  Actions actions_;
  std::vector<Needs> needs_;
  std::set<std::string> relocatable_sources_;  ///< Of the library at hand.
  std::map<std::string, size_t> aux_names_;    ///< Likewise, with how often each was asked for.
  std::set<std::pair<Digest, std::string>> linkable_variants_;  ///< Sources, with their entries.
  std::map<const std::string*, SharedText> inline_texts_;
  bool shares_inline_code_ = false;  ///< For the library at hand.
  size_t device_builds_ = 0;
  std::map<RecipeKey, size_t> kernel_of_key_;
};

}  // namespace

Error Actions::load_text(size_t kernel) {
  PlannedKernel& planned = kernels[kernel];
  if (planned.has_text) return Error::success();
  const std::string& source = planned.action.kernel.source;
  if (!file_texts.contains(source)) {
    KNINJA_ASSIGN(file_texts[source],
                  read_file(join_path(setups[planned.job].context.root, source)));
  }
  planned.action.kernel.text = file_texts[source];
  planned.has_text = true;
  set_key(planned, setup_keys[planned.job], digest_of(planned.action.kernel.text));
  return Error::success();
}

Expected<Actions> make_actions(const ProjectSpec& project, const JobContext& context,
                               const Environment& environment, ToolchainFinder& toolchains,
                               DigestCache& digests, Remote* remote) {
  return ActionMaker(project, context, environment, toolchains, digests, remote).make();
}

}  // namespace kninja
