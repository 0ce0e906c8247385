#include "driver/plan/actions.h"

#include "driver/constants/reader.h"
#include "driver/plan/settings.h"
#include "rules/constants/segments.h"
#include "rules/constants/tables.h"
#include "rules/header.h"

namespace kninja {
namespace {

/// Changes whenever the same recipe would give another object or library: a new flag in
/// rules/invocation.cpp, a new rule for batches or symbols.
constexpr std::string_view kRulesVersion = "1";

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
  planned.action.key = make_key(setup_key, planned.action.parts);
}

class ActionMaker {
 public:
  ActionMaker(const ProjectSpec& project, const JobContext& context, const Environment& environment,
              Toolbox& toolbox, DigestCache& digests)
      : project_(project),
        context_(context),
        environment_(environment),
        toolbox_(toolbox),
        digests_(digests) {}

  Expected<Actions> make() {
    for (const LibrarySpec& library : project_.libraries) KNINJA_TRY(add_library(library));
    return std::move(actions_);
  }

 private:
  /// What linking a library takes, which a static one passes on to those that link it.
  struct Needs {
    Strings flags;
    std::vector<size_t> siblings;
    Requirements requirements;
    bool cpp = false;
  };

  Error declare(const std::string& path, const std::string& label, KeyParts& parts,
                DeclaredFiles& declared) {
    const std::string full = join_path(context_.root, path);
    KNINJA_ASSIGN(const FileState state, digests_.state_of(full));
    parts.push_back({label, {state.digest.hex()}});
    declared[full] = state.stamp;
    return Error::success();
  }

  /// Any word of a flag that names a file is taken to be read: a plugin, a profile, a version
  /// script, a response file and the files that one names.
  Error declare_named_files(const Strings& flags, KeyParts& parts, DeclaredFiles& declared) {
    for (const std::string& flag : flags) {
      if (starts_with_any(flag, {"-D", "-I", "-L", "-l"})) continue;
      std::vector<std::string_view> words = split(flag, "=,@");
      append(words, {flag, std::string_view(flag).substr(
                               flag.starts_with("-T") ? 2 : flag.find_first_of("=@") + 1)});
      for (const std::string_view word : words) {
        const std::string path(word);
        const std::string full = join_path(context_.root, path);
        const bool is_output =
            contains_any(flag, {"-Map", "-fopt-info", "-fdump", "-ftime-trace", "record-file"});
        if (path.starts_with('-') || is_output || declared.contains(full) || !is_file(full))
          continue;
        KNINJA_TRY(declare(path, "file " + path, parts, declared));
        if (contains(flag, "@" + path))
          KNINJA_TRY(declare_named_files(split_words(read_if_present(full).value_or("")), parts,
                                         declared));
      }
    }
    return Error::success();
  }

  Expected<size_t> setup_for(const KernelSpec& spec) {
    const auto identity =
        std::tuple(spec.options.get(), spec.language, spec.code != nullptr, spec.variant.empty());
    if (const auto known = setup_of_options_.find(identity); known != setup_of_options_.end())
      return known->second;

    Strings flags = compile_flags(*spec.options, spec.language, context_.root);
    // Variants define the same names, and only machine code can have them made private.
    if (!spec.variant.empty())
      std::erase_if(flags, [](const std::string& flag) { return flag.starts_with("-flto"); });
    KNINJA_ASSIGN(const Tool* tool, toolbox_.get(Role::Compiler, spec.language, flags));
    CompileJob job{context_, {}, tool->parts, tool->declared};
    job.context.tool_environment = tool->environment;
    KNINJA_ASSIGN(job.setup, compile_setup(*spec.options, spec.language, flags, tool->toolchain,
                                           environment_, spec.code != nullptr));
    Strings archs;
    for (const Strings& arch : job.setup.archs) append(archs, arch);
    Strings own_arguments(tool->toolchain.command.begin() + 1, tool->toolchain.command.end());
    append(job.setup_parts, {{"kninja's rules", {std::string(kRulesVersion)}},
                             {"language", {std::string(language_name(spec.language))}},
                             {"compiler arguments", own_arguments},
                             {"flags", job.setup.flags},
                             {"archs", archs}});
    KNINJA_TRY(declare_named_files(job.setup.flags, job.setup_parts, job.declared));

    const RecipeKey key = make_key(job.setup_parts);
    const auto [entry, is_new] = setup_of_key_.emplace(key, actions_.setups.size());
    if (is_new) {
      actions_.setups.push_back(std::move(job));
      actions_.setup_keys.push_back(key);
    }
    return setup_of_options_[identity] = entry->second;
  }

  Expected<size_t> add_kernel(const KernelSpec& spec) {
    PlannedKernel planned{.library = actions_.libraries.size(), .has_text = spec.code != nullptr};
    KNINJA_ASSIGN(planned.job, setup_for(spec));
    KernelAction& action = planned.action;
    action.kernel = {
        spec.name,   spec.source,           spec.code != nullptr, spec.entry,
        spec.symbol, spec.options->defines, spec.variant,         spec.code ? *spec.code : ""};
    if (spec.code) {
      set_key(planned, actions_.setup_keys[planned.job], digest_of(*spec.code));
    } else {
      KNINJA_ASSIGN(const FileState state,
                    digests_.state_of(join_path(context_.root, spec.source)));
      set_key(planned, actions_.setup_keys[planned.job], state.digest);
    }

    action.history_name = make_key(spec.name);
    action.may_batch = spec.options->batch;

    const auto [entry, is_new] = kernel_of_key_.emplace(action.key, actions_.kernels.size());
    if (is_new) actions_.kernels.push_back(std::move(planned));
    actions_.kernels[entry->second].action.may_batch &= spec.options->batch;
    return entry->second;
  }

  Needs needs_of(const LibrarySpec& library, const std::vector<size_t>& kernels) const {
    Needs needs;
    bool is_value = false;
    for (const std::string& item : library.link) {
      if (std::exchange(is_value, !is_value && takes_link_value(item))) {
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
      append(needs.flags, needs_[index].flags);
      needs.cpp |= needs_[index].cpp;
    }
    sort_unique(needs.siblings);
    std::ranges::reverse(needs.siblings);  // The project lists a library after those that it links.

    std::vector<Strings> added;
    const CompileOptions* previous = nullptr;
    for (size_t i = 0; i < kernels.size(); ++i) {
      const KernelSpec& spec = library.kernels[i];
      needs.cpp |= spec.language != Language::C;
      if (std::exchange(previous, spec.options.get()) == spec.options.get() &&
          library.kernels[i - 1].language == spec.language)
        continue;
      const CompileSetup& setup = actions_.setups[actions_.kernels[kernels[i]].job].setup;
      needs.requirements.add(requirements_of(setup));
      for (const Strings& flags :
           {link_flags_among(spec.options->flags), setup.toolchain.runtime_flags}) {
        if (std::ranges::count(added, flags) > 0) continue;
        added.push_back(flags);
        append(needs.flags, flags);
      }
    }
    return needs;
  }

  Error add_library(const LibrarySpec& library) {
    PlannedLibrary planned;
    LinkJob& job = planned.job;
    for (const KernelSpec& spec : library.kernels) {
      KNINJA_ASSIGN(const size_t index, add_kernel(spec));
      planned.kernels.push_back(index);
    }
    const Needs needs = needs_of(library, planned.kernels);
    needs_.push_back(needs);
    const bool links =
        library.kind == LibraryKind::Shared || library.kind == LibraryKind::Executable;
    for (const size_t index : links ? planned.kernels : std::vector<size_t>()) {
      const std::string flag = device_link_flag(actions_.setups[actions_.kernels[index].job].setup);
      if (flag.empty()) continue;
      return usage_error(cat("the flag ", flag, " needs a device link, which kninja does not do\n",
                             "make ", library.name,
                             " a static library, and link that with the GPU compiler"));
    }
    const Language driver = needs.cpp ? Language::Cpp : Language::C;
    KNINJA_ASSIGN(const Tool* linker, toolbox_.get(Role::Linker, driver, needs.flags));
    job = {context_,
           {library.name, library.kind, linker->toolchain, {}, needs.flags},
           linker->parts,
           linker->declared};
    job.context.tool_environment = linker->environment;
    if (library.kind == LibraryKind::Static) {
      KNINJA_ASSIGN(const Tool* archiver, toolbox_.get(Role::Archiver, driver, needs.flags));
      job.setup.archiver = archiver->toolchain;
      append(job.parts, archiver->parts);
    }
    if (links) planned.siblings = needs.siblings;
    for (const size_t sibling : planned.siblings) {
      job.siblings.push_back(project_.libraries[sibling].name);
      job.setup.links_shared_sibling |= project_.libraries[sibling].kind == LibraryKind::Shared;
    }

    Strings flags(linker->toolchain.command.begin() + 1, linker->toolchain.command.end());
    append(flags, needs.flags);
    append(job.parts, {{"kninja's rules", {std::string(kRulesVersion)}},
                       {"output", {output_names(library.name, library.kind).stable()}},
                       {"link flags", flags},
                       {"libraries", job.siblings}});
    if (links) KNINJA_TRY(declare_named_files(needs.flags, job.parts, job.declared));
    KNINJA_ASSIGN(job.constants,
                  read_constants(library, context_.root, Store(context_.store), job.declared));
    append(job.parts, constants_key_parts(job.constants));
    if (!job.constants.empty()) {
      actions_.kernel_headers[library.name + ".h"] = library_header(
          library.name, constants_declarations(library.name, job.constants, Audience::Kernel));
    }
    job.setup.has_segments = has_segments(library.kind, job.constants);
    job.requirements = needs.requirements;
    actions_.libraries.push_back(std::move(planned));
    return Error::success();
  }

  const ProjectSpec& project_;
  const JobContext& context_;
  const Environment& environment_;
  Toolbox& toolbox_;
  DigestCache& digests_;
  Actions actions_;

  std::vector<Needs> needs_;
  std::map<std::tuple<const CompileOptions*, Language, bool, bool>, size_t> setup_of_options_;
  std::map<RecipeKey, size_t> setup_of_key_;
  std::map<RecipeKey, size_t> kernel_of_key_;
};

}  // namespace

Error Actions::load_text(size_t kernel) {
  PlannedKernel& planned = kernels[kernel];
  if (planned.has_text) return Error::success();
  const std::string& source = planned.action.kernel.source;
  KNINJA_ASSIGN(planned.action.kernel.text,
                read_file(join_path(setups[planned.job].context.root, source)));
  planned.has_text = true;
  set_key(planned, setup_keys[planned.job], digest_of(planned.action.kernel.text));
  return Error::success();
}

Expected<Actions> make_actions(const ProjectSpec& project, const JobContext& context,
                               const Environment& environment, Toolbox& toolbox,
                               DigestCache& digests) {
  return ActionMaker(project, context, environment, toolbox, digests).make();
}

}  // namespace kninja
