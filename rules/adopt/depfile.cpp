#include "rules/adopt/depfile.h"

#include <set>

#include "rules/adopt/call_roots.h"

namespace kninja {
namespace {

std::string for_make(std::string_view name) {
  std::string text;
  size_t backslashes = 0;
  for (const char c : name) {
    if (c == ' ' || c == '\t') text.append(backslashes + 1, '\\');
    if (c == '#' || c == '$') text += c == '#' ? '\\' : '$';
    text += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

std::string for_nvcc(std::string_view name) { return replace_all(name, " ", "\\ "); }

std::string gcc_rule(const Strings& targets, const Strings& files) {
  constexpr size_t kWidth = 72;
  std::string text;
  size_t column = 0;
  const auto put = [&](const std::string& word) {
    if (column > 0 && column + word.size() > kWidth) {
      text += " \\\n";
      column = 0;
    }
    column += word.size() + (text.empty() ? 0 : 1);
    text += cat(text.empty() ? "" : " ", word);
  };
  std::ranges::for_each(targets, put);
  text += ':';
  ++column;
  for (const std::string& file : files) put(for_make(file));
  return text + '\n';
}

std::string clang_rule(const Strings& targets, const Strings& files) {
  constexpr size_t kWidth = 73;
  std::string text = targets[0];
  size_t column = text.size();
  for (size_t i = 1; i < targets.size(); ++i) {
    const bool breaks = column + targets[i].size() > kWidth;
    text += cat(breaks ? " \\\n  " : " ", targets[i]);
    column = targets[i].size() + (breaks ? 2 : column + 1);
  }
  text += ':';
  ++column;
  for (const std::string& file : files) {
    const bool breaks = column + file.size() + 1 > kWidth;
    text += cat(breaks ? " \\\n  " : " ", for_make(file));
    column = (breaks ? 2 : column) + file.size() + 1;
  }
  return text + '\n';
}

std::string nvcc_rule(const Strings& targets, const Strings& files) {
  Strings names;
  for (const std::string& file : files) names.push_back(for_nvcc(file));
  return cat(targets.back(), " : ", join(names, " \\\n    "), "\n");
}

}  // namespace

bool is_depfile_option(const Argument& argument) {
  return argument.meaning >= Meaning::Depfile && argument.meaning <= Meaning::DepfilePhony;
}

std::string with_suffix(std::string_view path, std::string_view suffix) {
  const size_t dot = file_name(path).rfind('.');
  return cat(path.substr(0, dot == std::string_view::npos ? path.size() : path.rfind('.')), suffix);
}

int major_version(const Toolchain& toolchain) {
  constexpr std::string_view kWord = " version ";
  const size_t at = toolchain.version.find(kWord);
  return at == std::string::npos ? 0 : std::atoi(toolchain.version.c_str() + at + kWord.size());
}

std::optional<DepfileRequest> depfile_request(const Command& command, const std::string& source,
                                              const std::string& output) {
  const Argument* all = command.last(Meaning::Depfile);
  const Argument* users = command.last(Meaning::UserDepfile);
  const Argument* asked = all != nullptr ? all : users;
  if (asked == nullptr) {
    return std::ranges::any_of(command.arguments(), is_depfile_option)
               ? std::nullopt
               : std::optional(DepfileRequest());
  }
  const Argument* path = command.last(Meaning::DepfilePath);
  if ((all != nullptr && users != nullptr) || (path != nullptr && !asked->value.empty()))
    return std::nullopt;
  DepfileRequest request{path != nullptr        ? path->value
                         : asked->value.empty() ? with_suffix(output, ".d")
                                                : asked->value,
                         {},
                         all != nullptr,
                         command.last(Meaning::DepfilePhony) != nullptr};
  const bool gcc = command.dialect() == Dialect::Gcc;
  // gcc's driver gives the output's name only to options that it has read itself.
  const std::string usual =
      gcc && !asked->via.empty() ? with_suffix(file_name(source), ".o") : output;
  for (const Argument& argument : command.arguments()) {
    if (argument.meaning == Meaning::DepfileTarget) request.targets.push_back(argument.value);
    if (argument.meaning == Meaning::DepfileQuotedTarget && !gcc)
      request.targets.push_back(for_make(argument.value));
  }
  for (const std::string& target : gcc ? command.values(Meaning::DepfileQuotedTarget) : Strings())
    request.targets.push_back(for_make(target));
  if (request.targets.empty())
    request.targets = {command.dialect() == Dialect::Nvcc ? usual : for_make(usual)};
  for (std::string& target : request.targets) {
    while (gcc && target.starts_with("./")) target.erase(0, target.find_first_not_of('/', 1));
  }
  return request;
}

std::string depfile_text(const DepfileRequest& request, const Strings& files,
                         const Toolchain& toolchain) {
  const Family family = toolchain.family;
  std::string text = (family == Family::Gcc     ? gcc_rule
                      : family == Family::Clang ? clang_rule
                                                : nvcc_rule)(request.targets, files);
  const bool spaced =
      family == Family::Nvcc || major_version(toolchain) < (family == Family::Gcc ? 10 : 16);
  for (size_t i = 1; request.with_phony_rules && i < files.size(); ++i)
    text += cat(spaced ? "\n" : "",
                family == Family::Nvcc ? for_nvcc(files[i]) : for_make(files[i]), ":\n");
  return text;
}

std::optional<Strings> user_files(const Strings& files, const Scans& scans,
                                  const Strings& user_dirs, const Strings& system_dirs) {
  const auto is_under = [](const std::string& path, const Strings& dirs) {
    return std::ranges::any_of(dirs, [&](const std::string& dir) {
      return dir == "." ? !path.starts_with('/') : is_within(path, dir);
    });
  };
  Strings chosen;
  std::set<std::string_view> named_by_system;
  for (const std::string& file : files) {
    const std::string path = tidy_path(file);
    const auto scan = scans.find(path);
    if (scan == scans.end()) return std::nullopt;
    const bool is_system = is_under(path, system_dirs);
    if (is_system == is_under(path, user_dirs) ||
        (is_system ? scan->second.computed_include : scan->second.mentions_system_header))
      return std::nullopt;
    if (!is_system) chosen.push_back(file);
    for (const Strings* names : {&scan->second.quoted, &scan->second.angled}) {
      for (const std::string& name : *names) {
        if (name.starts_with('/')) return std::nullopt;
        if (is_system) named_by_system.insert(file_name(name));
      }
    }
  }
  for (const std::string& file : chosen) {
    if (named_by_system.contains(file_name(file))) return std::nullopt;
  }
  return chosen;
}

}  // namespace kninja
