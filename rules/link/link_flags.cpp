#include "rules/link/link_flags.h"

#include <set>

namespace kninja {
namespace {

struct LinkerWord {
  std::string text;
  size_t argument = 0;
  bool is_repeated = false;
};

/// Roughly what the linker gets. An option of the driver's is one word.
std::vector<LinkerWord> words_for_linker(const Command& link) {
  std::vector<LinkerWord> words;
  for (size_t i = 0; i < link.arguments().size(); ++i) {
    const Argument& argument = link.arguments()[i];
    if (argument.meaning != Meaning::LinkerWords) {
      words.push_back({argument.name + argument.value, i});
      continue;
    }
    for (const std::string& word : linker_words(argument)) words.push_back({word, i});
  }
  return words;
}

/// A linker takes a long option with one dash or two.
std::string_view linker_option(std::string_view word) {
  return word.starts_with('-') ? word.substr(word.starts_with("--") ? 2 : 1) : "";
}

struct OptionValue {
  std::string value;
  size_t words = 0;  ///< 0 if it is another option.
};

OptionValue value_at(const std::vector<LinkerWord>& words, size_t at, Words names) {
  const std::string_view option = linker_option(words[at].text);
  const size_t equals = option.find('=');
  if (!is_one_of(option.substr(0, equals), names)) return {};
  if (equals != std::string_view::npos) return {std::string(option.substr(equals + 1)), 1};
  return at + 1 < words.size() ? OptionValue{words[at + 1].text, 2} : OptionValue();
}

/// What the words at `at` name, if it is of a kind that a link can hold only once.
OptionValue sole_input_at(const std::vector<LinkerWord>& words, size_t at, bool is_whole) {
  OptionValue script = value_at(words, at, {"version-script", "script", "T"});
  if (script.words > 0) return script;
  const std::string& word = words[at].text;
  if (word.starts_with("-T") && !contains(word, "=") &&
      !starts_with_any(word, {"-Ttext", "-Tdata", "-Tbss", "-Trodata", "-Tldata"}))
    return {word.substr(2), 1};
  const bool is_path = !word.starts_with('-');
  const bool is_archive = is_path ? word.ends_with(".a") : word.starts_with("-l") && word != "-l";
  if ((is_whole && is_archive) ||
      (is_path && (word.ends_with(".o") || word.ends_with(".ld") || word.ends_with(".lds"))))
    return {word, 1};
  return {};
}

}  // namespace

Strings without_repeated_inputs(const Strings& flags) {
  const Command link(kLinkDialect, flags);
  std::vector<LinkerWord> words = words_for_linker(link);
  std::set<std::string> seen;
  std::set<size_t> changed;
  bool is_whole = false;
  for (size_t at = 0; at < words.size();) {
    const std::string_view option = linker_option(words[at].text);
    if (is_one_of(option, {"whole-archive", "no-whole-archive", "pop-state"}))
      is_whole = option == "whole-archive";
    const OptionValue input = sole_input_at(words, at, is_whole);
    const bool is_repeated = input.words > 0 && !seen.insert(tidy_path(input.value)).second;
    for (const size_t end = at + std::max<size_t>(input.words, 1); at < end; ++at) {
      words[at].is_repeated = is_repeated;
      if (is_repeated) changed.insert(words[at].argument);
    }
  }
  Strings kept;
  for (size_t at = 0; at < words.size(); ++at) {
    const LinkerWord& word = words[at];
    if (changed.contains(word.argument)) {
      if (!word.is_repeated) append(kept, {"-Xlinker", word.text});
    } else if (at == 0 || words[at - 1].argument != word.argument) {
      append(kept, link.arguments()[word.argument].words);
    }
  }
  return kept;
}

Strings linker_option_values(const Command& link, Words names) {
  const std::vector<LinkerWord> words = words_for_linker(link);
  Strings values;
  for (size_t at = 0; at < words.size(); ++at) {
    if (const OptionValue found = value_at(words, at, names); found.words > 0)
      values.push_back(found.value);
  }
  return values;
}

bool chooses_binding(const Command& link) {
  return std::ranges::any_of(words_for_linker(link), [](const LinkerWord& word) {
    return starts_with_any(linker_option(word.text), {"Bsymbolic", "Bno-symbolic", "dynamic-list"});
  });
}

Strings with_absolute_inputs(const Strings& flags, const std::string& root,
                             const std::function<bool(const std::string&)>& exists) {
  const Command link(kLinkDialect, flags);
  const Strings written = linker_side_files(link);
  const Strings names =
      linker_option_values(link, {"soname", "h", "rpath", "z", "e", "entry", "u", "undefined",
                                  "wrap", "init", "fini", "exclude-libs", "l", "library"});
  const auto absolute = [&](const std::string& word) {
    const size_t start = starts_with_any(word, {"-L", "-T"}) ? 2
                         : word.starts_with('-')             ? word.find('=') + 1
                         : word.starts_with('@')             ? 1
                                                             : 0;
    const std::string path = word.substr(start);
    const bool is_path = !path.empty() && std::ranges::count(names, path) == 0 &&
                         (std::ranges::count(written, path) > 0 || exists(join_path(root, path)));
    return is_path ? cat(word.substr(0, start), join_path(root, path)) : word;
  };
  Strings changed;
  for (const Argument& argument : link.arguments()) {
    if (argument.meaning == Meaning::LinkerWords) {
      for (const std::string& word : linker_words(argument))
        append(changed, {"-Xlinker", absolute(word)});
    } else if (argument.meaning == Meaning::Input) {
      changed.push_back(join_path(root, argument.value));
    } else {
      append(changed, with_absolute_path(argument, root));
    }
  }
  return changed;
}

Strings linker_side_files(const Command& link) {
  Strings paths = linker_option_values(
      link, {"Map", "dependency-file", "out-implib", "print-archive-stats", "reproduce",
             "print-symbol-counts", "print-symbol-order", "time-trace-file", "why-extract"});
  std::erase_if(paths, [](const std::string& path) { return is_one_of(path, {"-", "/dev/null"}); });
  return paths;
}

bool asks_for_counts(const Argument& argument) {
  return starts_with_any(argument.name, {"--coverage", "-fprofile-arcs", "-fprofile-generate",
                                         "-fprofile-instr-generate", "-fcs-profile-generate"});
}

Strings places_of_counts_runtime(const Toolchain& toolchain) {
  Strings places;
  for (const std::string& headers : toolchain.include_dirs) {
    const std::string_view home = parent_path(headers);
    if (toolchain.host == Family::Gcc) {
      places.push_back(cat(home, "/libgcov.a"));
      continue;
    }
    append(places,
           {cat(home, "/lib/linux/libclang_rt.profile-", toolchain.machine, ".a"),
            cat(home, "/lib/", toolchain.machine, "-unknown-linux-gnu/libclang_rt.profile.a")});
  }
  return places;
}

Strings with_counts_runtimes(const Strings& flags, const Strings& runtimes) {
  const Command link(kLinkDialect, flags);
  const bool has_profile = std::ranges::any_of(link.arguments(), [](const Argument& argument) {
    return asks_for_counts(argument) && contains(argument.name, "generate");
  });
  Strings kept = link.words_where(std::not_fn(asks_for_counts));
  for (const std::string& runtime : runtimes) {
    // No object refers to the part of clang's runtime that writes a profile as the program ends.
    if (has_profile && !runtime.ends_with("/libgcov.a"))
      kept.emplace_back("-Wl,-u,__llvm_profile_runtime");
    kept.push_back(runtime);
  }
  return kept;
}

}  // namespace kninja
