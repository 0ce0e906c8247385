#include "driver/adopt/call_inputs.h"

#include "driver/base/machine.h"
#include "driver/inputs/header_inputs.h"
#include "driver/inputs/own_pch.h"
#include "driver/inputs/resolved_links.h"
#include "driver/prefix/prefixes.h"
#include "rules/adopt/own_path.h"
#include "rules/source/clock.h"
#include "toolchains/discovery/discovery.h"

namespace kninja {

CallInputs::CallInputs(const Recipe& recipe, CallRunner& runner, SearchReport search,
                       DigestCache& digests)
    : recipe_(recipe),
      call_(recipe.call),
      runner_(runner),
      search_(std::move(search)),
      observer_(call_.directory, &digests, recipe.began) {
  // The build writes beside the object, and may into any folder that is not the compiler's own.
  Strings paths = {call_.source, std::string(parent_path(call_.outputs[0]))};
  for (const Strings& list : search_.lists) {
    std::ranges::copy_if(list, std::back_inserter(paths), [&](const std::string& dir) {
      return std::ranges::count(recipe.tool.toolchain.include_dirs, dir) == 0;
    });
  }
  append(paths, named_search_folders(call_.command, recipe.environment));
  observer_.look_into(paths);
}

bool CallInputs::add_own_pch(std::string_view source_text) {
  const Command& command = call_.command;
  const Family family = recipe_.tool.toolchain.family;
  const std::optional<Strings> names =
      precompilable_names(command, family, cat(as_directives(command), without_bom(source_text)));
  if (!names) observer_.refuse(Cause::ComputedPch);
  const bool is_forced = command.last(Meaning::ForcedInclude) != nullptr;
  Strings paths = pch_paths(names.value_or(Strings()), family,
                            is_forced ? "." : parent_path(call_.source), search_);
  std::erase_if(paths, [&](const std::string& path) {
    return call_.is_header && absolute_path(path) == absolute_path(call_.outputs[0]);
  });
  own_pch_ = observe_own_pch(observer_, call_.directory, paths);
  return !own_pch_.empty();
}

void CallInputs::add_prefix(const Prefix& prefix, const Strings& listed) {
  precompiled_ = only_precompiled(prefix, listed);
  probed_by_prefix_ = prefix.probed;
  add_variable(kPrefixVariable);
  if (prefix.instances) add_variable(kInstancesVariable);
}

/// gcc's depfile leaves out the headers within a precompiled one, though their macros still act.
Error CallInputs::add_pch_headers(Strings& files) {
  if (recipe_.tool.toolchain.family != Family::Gcc) return Error::success();
  const Store store(recipe_.context.store);
  for (const std::string& pch : own_pch_) {
    const std::string header = with_suffix(pch, "");
    const RecipeKey key = make_key(std::string_view("headers within"), call_.directory, pch,
                                   stamp_of(pch).value_or(Stamp()));
    std::optional<Strings> within = store.read<Strings>(Category::Hosts, key);
    if (!within) {
      // Meson keeps the header in the sources, and only the precompiled one in the build folder.
      std::string text = header;
      for (const std::string& dir : search_.lists.at(0)) {
        if (!is_file(text)) text = join_path(dir, file_name(header));
      }
      KNINJA_ASSIGN(within, runner_.ask_for_headers(true, text));
      best_effort(store.write(Category::Hosts, key, encode(*within)));
    }
    if (within->empty()) observer_.refuse({Cause::PchHeadersUnknown, pch});
    append(files, *within);
  }
  return Error::success();
}

Expected<const std::string*> CallInputs::expansion() {
  if (!expansion_) {
    KNINJA_ASSIGN(expansion_, runner_.expansion());
  }
  if (!expansion_) {
    observer_.refuse(Cause::NotExpanded);
    expansion_ = "";
  }
  return &*expansion_;
}

/// A mention may be in a branch that is off or a macro that is never used, so ask the preprocessor.
Error CallInputs::add_expanded() {
  if (!call_.is_assembly && !needs_expansion(scans_)) return Error::success();
  KNINJA_ASSIGN(const std::string* text, expansion());
  observe_assembler_files(observer_, call_.directory, call_.command, search_,
                          call_.is_assembly ? *text : inline_assembly(*text));
  if (std::ranges::none_of(scans_, [](const auto& scan) { return scan.second.mentions_clock; }))
    return Error::success();
  const ClockUse use = clock_use(*text);
  if (use == ClockUse::None) return Error::success();
  add_variable("SOURCE_DATE_EPOCH");
  const Toolchain& toolchain = recipe_.tool.toolchain;
  constexpr int kFirstClangToPin = 16;
  if (use == ClockUse::FileTime) {
    observer_.refuse(Cause::UsesFileTime);
  } else if (toolchain.host != Family::Gcc && major_version(toolchain) < kFirstClangToPin) {
    observer_.refuse(Cause::UsesDate);
  } else if (recipe_.context.source_date_epoch.empty()) {
    observer_.refuse(Cause::UsesUnpinnedDate);
  }
  return Error::success();
}

bool CallInputs::may_ask_for_path() const {
  // The standard says that assert() then does not look at its argument, or at __FILE__.
  const auto is_ndebug = [](const std::string& value) {
    return value == "NDEBUG" || value.starts_with("NDEBUG=");
  };
  const bool asserts =
      std::ranges::none_of(call_.command.values(Meaning::Define), is_ndebug) ||
      std::ranges::any_of(scans_, [](const auto& scan) { return scan.second.undefines_ndebug; });
  Strings vendors;
  std::vector<Stamp> stamps;
  bool is_mentioned = false;
  for (const auto& [path, scan] : scans_) {
    if (scan.from_vendor && !asserts && file_name(path) == "assert.h") continue;
    is_mentioned |= scan.mentions_own_path;
    if (scan.from_vendor) vendors.push_back(path);
  }
  if (!is_mentioned) return false;

  for (const std::string& path : vendors) stamps.push_back(stamp_of(path).value_or(Stamp()));
  const Memo memo = Memo::of_notes();
  const RecipeKey key =
      make_key(std::string_view("macros that give paths"), host_identity(), stamps);
  std::optional<Strings> macros = memo.get<Strings>(key);
  if (!macros) {
    Strings texts;
    for (const std::string& path : vendors) texts.push_back(read_if_present(path).value_or(""));
    macros = macros_that_give_paths(texts);
    if (!macros) return true;
    memo.put(key, encode(*macros));
  }
  // A name that the project may use could also be pasted together, and so appear nowhere.
  const auto is_public = [](const std::string& name) {
    return !name.starts_with('_') && !is_one_of(name, {"assert", "assert_perror"});
  };
  return std::ranges::any_of(*macros, is_public) ||
         std::ranges::any_of(scans_, [&](const auto& scan) {
           return !scan.second.from_vendor &&
                  asks_for_path(scan.first == kCommandLine
                                    ? as_directives(call_.command)
                                    : read_if_present(scan.first).value_or(""),
                                *macros);
         });
}

/// Whether an #include has a root in its text, or an output has one that no other rule explains.
bool CallInputs::names_a_root(const CallResult& result) const {
  const Place& place = recipe_.place;
  for (const auto& [path, scan] : scans_) {
    for (const Strings* names :
         {&scan.quoted, &scan.angled, &scan.probed, &scan.probed_angled, &scan.named}) {
      const bool is_source = names == &scan.quoted && path == tidy_path(call_.source);
      const auto is_rooted = [&](const std::string& name) {
        return place.roots().hide_path(name) != name &&
               !(is_source && std::ranges::count(recipe_.rooted_includes, name) > 0);
      };
      if (path != kCommandLine && std::ranges::any_of(*names, is_rooted)) return true;
    }
  }
  return std::ranges::any_of(result.files, [&](const std::string& bytes) {
    return std::ranges::any_of(place.roots().folders(),
                               [&](const std::string& root) { return contains(bytes, root); });
  });
}

Error CallInputs::add_place(bool shows_paths, CallResult& result) {
  const Place& place = recipe_.place;
  const Command& command = call_.command;
  const auto bind = [&](const char* name) {
    add_variable(name);
    result.holds_paths |= place.is_bound_by(name);
  };
  if (command.has_debug_info()) bind(kDebugPaths);
  if (runner_.hashed_the_path(result.files[0])) bind(call_.is_nvcc() ? kExactPaths : kExactCall);
  if (runner_.steps_mapped_lines()) add_variable(kMappedLines);
  const bool embeds_paths = std::ranges::any_of(command.arguments(), [&](const Argument& argument) {
    return argument.meaning == Meaning::DeviceDebug ? !runner_.steps_mapped_lines()
                                                    : argument.has(kEmbedsPaths);
  });
  if (embeds_paths || call_.outputs.size() > 1 || call_.is_header || names_a_root(result)) {
    bind(kExactPaths);
  } else if (place.shown_roots().empty() || shows_paths) {
    bind(kMacroPaths);
  } else if (call_.is_nvcc() || expansion_) {
    KNINJA_ASSIGN(const std::string* text, expansion());
    if (shows_path(*text, place.shown_roots())) bind(kMacroPaths);
  } else if (may_ask_for_path()) {
    result.unchecked_paths = variable(recipe_.variables, kMacroPaths);
  }
  return Error::success();
}

std::optional<Strings> CallInputs::user_headers(const Strings& files) const {
  Strings user_dirs = {std::string(parent_path(call_.source))};
  Strings system_dirs = recipe_.tool.toolchain.include_dirs;
  for (const Argument& argument : call_.command.arguments()) {
    if (argument.meaning == Meaning::SearchRule) return std::nullopt;
    if (argument.meaning == Meaning::IncludeDir) user_dirs.push_back(argument.value);
    if (argument.meaning == Meaning::SystemDir) system_dirs.push_back(argument.value);
  }
  // They add folders of their own kinds.
  for (const std::string& name : compiler_variables(call_.language)) {
    if (recipe_.environment.contains(name)) return std::nullopt;
  }
  for (const std::string& dir : Strings(system_dirs)) {
    if (contains(dir, "..")) system_dirs.push_back(absolute_path(dir));
  }
  for (Strings* dirs : {&user_dirs, &system_dirs})
    std::ranges::transform(*dirs, dirs->begin(), tidy_path);
  return user_files(files, scans_, user_dirs, system_dirs);
}

Error CallInputs::add_compile(const Strings& files, bool shows_paths, CallResult& result) {
  if (files.empty() || search_.lists.empty()) {
    observer_.refuse(Cause::HeadersUnlisted);
    return Error::success();
  }
  observer_.look_again();
  Strings all = files;
  KNINJA_TRY(add_pch_headers(all));
  // clang lists these, and they are no text.
  const Strings precompiled = call_.command.values(Meaning::UsePch);
  std::erase_if(all, [&](const std::string& file) {
    return std::ranges::count(precompiled, file) + std::ranges::count(own_pch_, tidy_path(file)) >
           0;
  });
  const Toolchain& toolchain = recipe_.tool.toolchain;
  scans_ = observe_headers(observer_, all, toolchain);
  if (!is_gpu(call_.language)) result.user_headers = user_headers(files).value_or(Strings());
  const std::string command_line = as_directives(call_.command);
  scans_[kCommandLine] = scan_includes(command_line);
  observe_probes(observer_, call_.directory, {{kCommandLine, command_line}}, scans_);
  observe_resolved_links(observer_, {call_.directory, toolchain, call_.command, search_}, scans_);
  observe_search(observer_, scans_, search_, precompiled_);
  observer_.expect(probed_by_prefix_);
  KNINJA_TRY(add_expanded());
  KNINJA_TRY(add_place(shows_paths, result));
  KNINJA_TRY(runner_.watch().add_unlisted(observer_, call_.directory, recipe_.keyed_files()));
  Strings outputs = call_.outputs;
  if (!call_.depfile.path.empty()) outputs.push_back(call_.depfile.path);
  runner_.watch().check_outputs(observer_, outputs);

  std::string changed = first_changed(recipe_.declared);
  if (!observer_.has_content(tidy_path(call_.source), recipe_.source)) changed = call_.source;
  if (!changed.empty()) observer_.refuse({Cause::ChangedMeanwhile, changed});
  return Error::success();
}

void CallInputs::add_diagnostics(std::string_view text) {
  add_variable(kDiagnosticsStyle);
  observe_quoted_files(observer_, text, {});
}

void CallInputs::add_variable(const std::string& name) {
  observer_.add_variable(name, variable(recipe_.variables, name));
}

Inputs CallInputs::inputs() const {
  Inputs inputs = observer_.inputs();
  // The key has the source, so sources with the same headers can share a list.
  const std::string source = tidy_path(call_.source);
  std::erase_if(inputs, [&](const Input& input) { return input.name == source; });
  for (Input& input : inputs) input.name = recipe_.place.roots().hide_path(input.name);
  return inputs;
}

}  // namespace kninja
