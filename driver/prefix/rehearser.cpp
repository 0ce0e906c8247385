#include "driver/prefix/rehearser.h"

#include <set>

#include "driver/base/scratch.h"
#include "driver/inputs/header_inputs.h"
#include "driver/inputs/own_pch.h"
#include "driver/inputs/publish.h"
#include "driver/inputs/resolved_links.h"
#include "rules/adopt/depfile.h"
#include "rules/prefix/rehearsal.h"
#include "rules/source/tokens.h"

namespace kninja {
namespace {

/// Changes whenever a head that was accepted no longer is, or is precompiled in another way.
constexpr std::string_view kPrefixRules = "prefixes 7";

bool is_macro(const Argument& argument) {
  return argument.meaning == Meaning::Define || argument.meaning == Meaning::Undefine;
}

/// Adds to `found` the macros of the command line that `text` names, and those that they name.
void add_named_macros(std::string_view text, const Command& command, Strings& found) {
  // A project's macros begin alike, so one search rules most of them out.
  std::set<std::string> absent_starts;
  for (const Argument& argument : command.arguments()) {
    if (!is_macro(argument)) continue;
    const std::string name = macro_name(argument);
    const std::string start = name.substr(0, 4);
    if (std::ranges::count(found, name) > 0 || absent_starts.contains(start)) continue;
    if (!contains(text, start)) absent_starts.insert(start);
    if (absent_starts.contains(start) || !has_word(text, name) ||
        !identifiers_in(text).contains(name))
      continue;
    found.push_back(name);
    for (const Argument& same : command.arguments()) {
      if (is_macro(same) && macro_name(same) == name) add_named_macros(same.value, command, found);
    }
  }
}

bool may_warn_of_unused_members(const Command& command) {
  return std::ranges::any_of(command.arguments(), [](const Argument& argument) {
    const std::string text = join(argument.words, " ");
    return contains(text, "-W") && !text.starts_with("-Wno-") &&
           contains_any(text, {"all", "most", "unused", "everything"});
  });
}

/// What this compiler's precompiled header would lose of a head, or "".
std::string compilers_obstacle(const PrefixSetting& setting, const Rehearsal& found,
                               const Strings& files) {
  const bool is_clang = setting.toolchain.family == Family::Clang;
  // After loading it, gcc sets again the macros that are missing, and clang all that it was given.
  if (is_clang ? found.changes_given_macro : found.unsets_given_macro)
    return "it changes a macro of the command line";
  if (!is_clang) return "";
  // gcc carries the count on. So does clang, but only if it validates the header.
  if (found.uses_counter) return "it uses __COUNTER__";
  const bool is_cpp = setting.language == Language::Cpp;
  if (is_cpp && found.has_private_members && may_warn_of_unused_members(setting.command))
    return "clang would not warn of its classes' unused members";
  // clang makes such a path absolute. In C++ the name of a type can hold it.
  const bool has_relative =
      std::ranges::any_of(files, [](const std::string& file) { return !file.starts_with('/'); });
  return has_relative && (is_cpp || found.asks_for_file || contains(found.first_reading, kHere))
             ? "its files' relative paths could be part of the result"
             : "";
}

}  // namespace

bool shapes_headers(const Argument& argument) {
  return !is_macro(argument) && !is_depfile_option(argument) && !argument.has(kNoEffect) &&
         argument.meaning != Meaning::Input && argument.meaning != Meaning::Output &&
         argument.meaning != Meaning::Language && argument.meaning != Meaning::Compile &&
         argument.meaning != Meaning::Color && argument.meaning != Meaning::ForcedInclude;
}

std::string macro_name(const Argument& argument) {
  return argument.value.substr(0, argument.value.find_first_of("=( "));
}

Strings observe_head(Observer& observer, const PrefixSetting& setting, const Head& head,
                     const std::string& depfile, const SearchReport& search) {
  Strings files = parse_depfile(read_if_present(depfile).value_or(""));
  if (files.empty() || search.lists.empty()) {
    observer.refuse(Cause::HeadersUnlisted);
    return {};
  }
  files.erase(files.begin());
  std::ranges::transform(files, files.begin(), without_here);
  Scans scans = observe_headers(observer, files, setting.toolchain);
  const std::string text = replace_all(head.text(), kHere, "");
  const std::string command_line = as_directives(setting.command) + text;
  scans[kCommandLine] = scan_includes(command_line);
  observe_probes(observer, setting.directory, {{kCommandLine, command_line}}, scans);
  if (setting.toolchain.family == Family::Gcc) {
    // gcc would load it into the prefix, even for a source that would not take it.
    const std::optional<Strings> first = first_includes(text);
    if (!first ||
        !observe_own_pch(observer, setting.directory, pch_paths(*first, Family::Gcc, ".", search))
             .empty())
      observer.refuse(Cause::PchInPrefix);
  }
  observe_resolved_links(observer, {setting.directory, setting.toolchain, setting.command, search},
                         scans);
  observe_search(observer, scans, search);
  return files;
}

Rehearser::Rehearser(const PrefixSetting& setting, const Store& store, DigestCache& digests)
    : setting_(setting),
      store_(store),
      digests_(digests),
      lookup_(store, digests, setting.directory, {}),
      flags_(setting.command.words_where(shapes_headers)),
      shares_instances_(setting.shares_instances &&
                        can_share_instances(setting.command, setting.language, setting.toolchain)),
      group_(make_key(
          kPrefixRules, setting.tools, setting.language, setting.directory, shares_instances_,
          setting.command.has_debug_info() ? variable(setting.environment, "PWD") : "", flags_)) {}

Strings Rehearser::macro_words(const Strings* names) const {
  return setting_.command.words_where([&](const Argument& argument) {
    return is_macro(argument) &&
           (names == nullptr || std::ranges::count(*names, macro_name(argument)) > 0);
  });
}

Expected<ProcessResult> Rehearser::run(const Strings& macros, const Strings& more,
                                       const std::string& scratch) const {
  Process process{setting_.toolchain.command, setting_.directory, setting_.environment,
                  setting_.time_limit};
  // It changes nothing here, but a wrapper may add its flags only to calls that have it.
  if (setting_.toolchain.is_wrapped) process.argv.emplace_back("-c");
  append(process.argv, flags_);
  append(process.argv, macros);
  const bool is_clang = setting_.toolchain.family == Family::Clang;
  process.argv.push_back(here_map(is_clang));
  if (is_clang) {
    // Flags for the assembler or the linker have no use here.
    process.argv.emplace_back("-Qunused-arguments");
    // Or those in a configuration file, such as conda's, would have it link as well.
    process.argv.emplace_back("-c");
    // So that it spells the working directory in one way, whatever links lead there.
    process.environment.erase("PWD");
  }
  append(process.argv, more);
  process.environment["TMPDIR"] = scratch;
  process.environment["LC_ALL"] = "C";
  return run_process(process);
}

RecipeKey Rehearser::rehearsal_key(const Head& head, const Strings& macros) const {
  return make_key(group_, macros, rehearsal_text(head));
}

std::optional<Rehearsed> Rehearser::stored_rehearsal(const Head& head, const Strings& macros) {
  const std::optional<Record> record = lookup_.find(rehearsal_key(head, macros));
  return record ? decode<Rehearsed>(store_.read_blob(record->output).value_or("")) : std::nullopt;
}

Expected<Rehearsed> Rehearser::rehearse(const Head& head, const Demand::Facts& known) {
  const Strings all = macro_words(nullptr);
  if (std::optional<Rehearsed> stored = stored_rehearsal(head, all)) return std::move(*stored);
  if (!known.was_made || setting_.toolchain.family != Family::Gcc) return rehearse_with(head, all);
  // Further macros need no rehearsal of their own if no header names them. One could paste such a
  // name together, but gcc then refuses the precompiled header.
  Strings usual = setting_.command.values(Meaning::Undefine);
  for (const Argument& argument : setting_.command.arguments()) {
    if (is_macro(argument) && std::ranges::count(known.macros, Demand::hash(macro_name(argument))))
      usual.push_back(macro_name(argument));
  }
  KNINJA_ASSIGN(Rehearsed rehearsed, rehearse_with(head, macro_words(&usual)));
  Strings named = usual;
  add_named_macros(head.text(), setting_.command, named);
  for (const std::string& file : rehearsed.files) {
    add_named_macros(read_if_present(join_path(setting_.directory, file)).value_or(""),
                     setting_.command, named);
  }
  if (rehearsed.obstacle.empty() && named.size() == usual.size()) return rehearsed;
  return rehearse_with(head, all);
}

Expected<Rehearsed> Rehearser::rehearse_with(const Head& head, const Strings& macros) {
  if (std::optional<Rehearsed> known = stored_rehearsal(head, macros)) return std::move(*known);
  const std::string text = rehearsal_text(head);
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(setting_.temp_dir));
  const std::string base = scratch.path() + "/kninja.rehearsal";
  KNINJA_TRY(write_file(base, text));
  Observer observer(setting_.directory, &digests_);
  observer.look_into(named_search_folders(setting_.command, setting_.environment));
  KNINJA_ASSIGN(const ProcessResult result,
                run(macros,
                    {"-E", "-dD", "-Wp,-v", "-MD", "-MT", "head", "-MF", base + ".d", "-x",
                     gnu_language(setting_.language), base, "-o", base + ".i"},
                    scratch.path()));
  if (!result.ok()) return Rehearsed{"it cannot be preprocessed by itself"};
  const SearchReport search = take_search_report(result.err);
  KNINJA_ASSIGN(const std::string output, read_file(base + ".i"));
  const Rehearsal found = read_rehearsal(output);

  Rehearsed made{trim(search.rest).empty() ? found.obstacle : "it gives warnings",
                 digest_of(found.first_reading), found.hides_warnings,
                 observe_head(observer, setting_, head, base + ".d", search)};
  std::map<std::string, uint32_t> lines;
  for (const auto& [file, line] : found.line_of_file) lines[without_here(file)] = line;
  // gcc takes no precompiled header that was made with a built-in macro which the call lacks.
  made.macros = setting_.command.values(Meaning::Undefine);
  add_named_macros(text, setting_.command, made.macros);
  for (const std::string& file : made.files) {
    const uint32_t before = made.lines.empty() ? 0 : made.lines.back();
    made.lines.push_back(std::max(before, lines[file]));
    const std::string header = read_if_present(join_path(setting_.directory, file)).value_or("");
    add_named_macros(header, setting_.command, made.macros);
    if (made.obstacle.empty()) made.obstacle = header_obstacle(header);
  }
  if (made.obstacle.empty()) made.obstacle = compilers_obstacle(setting_, found, made.files);
  made.left_files = found.left_files;
  made.code_sizes = found.code_sizes;
  if (observer.refusal()) return failure(describe(observer.refusal()));
  Record record;
  KNINJA_TRY(
      publish_bytes(store_, observer.inputs(), encode(made), rehearsal_key(head, macros), record));
  return made;
}

bool Rehearser::fits(const Head& head, const Rehearsed& rehearsed) const {
  if (head.open_headers.empty()) return true;
  std::vector<Stamp> stamps;
  Strings guards;
  for (const OpenHeader& header : head.open_headers) {
    stamps.push_back(stamp_of(join_path(setting_.directory, header.path)).value_or(Stamp()));
    if (!header.guard.empty()) guards.push_back(header.guard);
  }
  const auto names_guard = [&](std::string_view text) {
    return std::ranges::any_of(guards, [&](const auto& guard) { return has_word(text, guard); });
  };
  return !names_guard(head.text() + as_directives(setting_.command)) &&
         std::ranges::none_of(rehearsed.files, [&](const std::string& file) {
           const std::string path = join_path(setting_.directory, file);
           // gcc takes a copy of a file with "#pragma once" for that file.
           const uint64_t size = stamp_of(path).value_or(Stamp()).size;
           const bool may_be_open = std::ranges::count(stamps, size, &Stamp::size) > 0;
           if (!may_be_open && guards.empty()) return false;
           const std::string text = read_if_present(path).value_or("");
           return names_guard(text) ||
                  (may_be_open && std::ranges::any_of(head.open_headers, [&](const auto& header) {
                     return read_if_present(join_path(setting_.directory, header.path)) == text;
                   }));
         });
}

}  // namespace kninja
