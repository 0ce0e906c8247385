#include "rules/prefix/prefix.h"

#include <set>

#include "rules/elf/object_file.h"

namespace kninja {
namespace {

/// gcc looks for a precompiled header beside the one that it is told to include. That one does not
/// exist, so a precompiled header that gcc will not take ends the compile at once.
constexpr std::string_view kPrefixName = "kninja.prefix.h";

bool shows_in_diagnostics(const Prefix& prefix, std::string_view text) {
  if (trim(text).empty()) return false;
  return prefix.hides_warnings || contains_any(text, {kPrefixName, kHere, prefix.text_path}) ||
         std::ranges::any_of(prefix.files,
                             [&](const std::string& file) { return contains(text, file); });
}

/// clang keeps a precompiled file's path as an absolute one, which can then show in a type's name.
bool shows_in_object(const Prefix& prefix, const PrefixedRun& run) {
  if (std::ranges::all_of(prefix.files, [](const auto& file) { return file.starts_with('/'); }))
    return false;
  const std::string folder = prefix.is_clang ? run.directory + "/" : std::string(kHere);
  if (!contains_any(run.object, {kHere, folder})) return false;
  Expected<ObjectFile> object = ObjectFile::parse(run.object);
  if (!object) return llvm::errorToBool(object.takeError());
  return std::ranges::any_of(object->sections, [&](const ObjectFile::Section& section) {
    return section.is_loaded() && contains_any(section.data, {kHere, folder});
  });
}

}  // namespace

std::string Prefix::link(const std::string& scratch) const {
  return cat(scratch, "/", kPrefixName, is_clang ? ".pch" : ".gch");
}

Strings Prefix::flags(const std::string& scratch) const {
  // clang would go by mtimes. The store has checked the headers' content.
  if (is_clang) return {"-include-pch", link(scratch), "-Xclang", "-fno-validate-pch"};
  return {"-include", join_path(scratch, kPrefixName)};
}

bool can_use_prefixes(const Command& command, Language language, const Toolchain& toolchain) {
  if ((language != Language::C && language != Language::Cpp) || toolchain.family == Family::Nvcc)
    return false;
  return std::ranges::none_of(command.arguments(), [](const Argument& argument) {
    constexpr uint16_t kBars = kReadsFile | kUntracked | kEmbedsPaths | kSeesHeaders;
    return !argument.known || (argument.traits & kBars) != 0 ||
           argument.meaning == Meaning::SideFile || argument.meaning == Meaning::CompileText ||
           argument.meaning == Meaning::ForcedMacros || argument.meaning == Meaning::UsePch ||
           argument.meaning == Meaning::Modules ||
           // Such an option reaches the preprocessor out of the order in which it is written.
           (!argument.via.empty() && argument.meaning == Meaning::ForcedInclude) ||
           (argument.meaning == Meaning::IncludeDir &&
            (argument.value == "-" || starts_with_any(argument.value, {"=", "$"})));
  });
}

bool can_share_instances(const Command& command, Language language, const Toolchain& toolchain) {
  return language == Language::Cpp && toolchain.family == Family::Gcc &&
         std::ranges::none_of(command.arguments(), [](const Argument& argument) {
           // The first lets a specialisation follow an instance. The others hide line markers.
           return is_one_of(argument.name, {"-fpermissive", "-P", "-fdirectives-only"});
         });
}

std::string here_map(bool is_clang) {
  return cat(is_clang ? "-fdebug-prefix-map=" : "-ffile-prefix-map=", kHere, "=");
}

std::string without_here(std::string_view path) {
  if (path.starts_with(kHere)) path.remove_prefix(kHere.size());
  while (path.starts_with("./")) path.remove_prefix(2);
  return std::string(path);
}

std::optional<Strings> as_plain_compile(const Prefix& prefix, const PrefixedRun& run) {
  if (shows_in_diagnostics(prefix, run.diagnostics) || shows_in_object(prefix, run))
    return std::nullopt;
  const auto full = [&](const std::string& path) {
    return tidy_path(join_path(run.directory, without_here(path)));
  };
  Strings files = {without_here(run.source)};
  append(files, prefix.files);
  std::set<std::string> known = {full(prefix.text_path), full(prefix.path)};
  for (const std::string& file : files) known.insert(full(file));
  std::set<std::string> unread;
  for (const std::string& header : prefix.open_headers) unread.insert(full(header));
  for (const std::string& file : run.listed) {
    unread.erase(full(file));
    if (known.contains(full(file)) || file_name(file).starts_with(kPrefixName)) continue;
    if (file.starts_with(kHere)) return std::nullopt;
    files.push_back(file);
  }
  return unread.empty() ? std::optional(files) : std::nullopt;
}

Strings only_precompiled(const Prefix& prefix, const Strings& listed) {
  std::set<std::string> read;
  for (const std::string& file : listed) read.insert(tidy_path(without_here(file)));
  Strings files = prefix.files;
  std::erase_if(files, [&](const std::string& file) { return read.contains(tidy_path(file)); });
  return files;
}

}  // namespace kninja
