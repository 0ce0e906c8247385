#include "rules/source/probes.h"

#include <set>

namespace kninja {
namespace {

/// An #if, an #elif or a #define.
struct ProbeLine {
  std::string path;
  std::string macro;  ///< Empty for a condition.
  std::optional<std::string> parameters;
  std::string body;
};

void add_probe_lines(const std::string& path, std::string_view text,
                     std::vector<ProbeLine>& lines) {
  Lexer lexer(text);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    lexer.skip_plain_lines();
    if (token.kind != TokenKind::Directive) continue;
    const Directive directive = parse_directive(token);
    if (!is_one_of(directive.keyword, {"if", "elif", "define"})) continue;
    ProbeLine& line = lines.emplace_back();
    line.path = path;
    if (directive.keyword == "define") line.macro = directive.macro();
    std::string_view body = std::string_view(directive.rest).substr(line.macro.size());
    if (!line.macro.empty() && body.starts_with('(') && contains(body, ")")) {
      line.parameters =
          replace_all(trim(body.substr(1, body.find(')') - 1)), "...", " __VA_ARGS__");
      body.remove_prefix(body.find(')') + 1);
    }
    line.body = trim(body);
  }
}

/// Each method returns false if it meets a name that it cannot work out.
class ProbeFollower {
 public:
  ProbeFollower(Scans& scans, const std::vector<ProbeLine>& lines) : scans_(scans), lines_(lines) {
    for (const ProbeLine& line : lines) {
      if (!line.macro.empty() && !line.parameters) values_.emplace(line.macro, line.body);
    }
  }

  std::string run() {
    for (size_t i = 0; i < askers_.size(); ++i) {
      const std::string asker = askers_[i];
      for (const ProbeLine& line : lines_) {
        if (!follow_uses(line, asker)) return line.path;
      }
    }
    return "";
  }

 private:
  bool follow_uses(const ProbeLine& line, const std::string& asker) {
    const std::string_view body = line.body;
    for (size_t at = 0; (at = find_word(body, asker, at)) != std::string_view::npos; ++at) {
      const std::string_view before = trim(body.substr(0, at));
      if (before.ends_with("defined") || std::ranges::count(before, '"') % 2 != 0 ||
          (before.ends_with('(') && trim(before.substr(0, before.size() - 1)).ends_with("defined")))
        continue;
      const std::string_view after = trim(body.substr(at + asker.size()));
      const std::string_view argument = after.starts_with('(') ? trim(after.substr(1)) : "";
      const bool hands_on =
          line.parameters ? trim(argument.substr(0, argument.find(')'))) == trim(*line.parameters)
                          : !line.macro.empty() && body == asker;
      if (hands_on) {
        if (std::ranges::count(askers_, line.macro) == 0) askers_.push_back(line.macro);
        continue;
      }
      // There a name stands as it is written, and the scan has it.
      if (line.macro.empty() && asker.starts_with("__has_") && !header_name(argument).empty())
        continue;
      std::set<std::string_view> seen;
      if (!follow_argument(line, argument, seen)) return false;
    }
    return true;
  }

  bool follow_argument(const ProbeLine& line, std::string_view argument,
                       std::set<std::string_view>& seen) {
    const std::string parameters = line.parameters.value_or("");
    const std::string_view name = header_name(argument);
    if (name.empty()) {
      constexpr size_t kMostMacros = 64;
      const std::string_view word = trim(argument.substr(0, argument.find(')')));
      if (!is_identifier(word) || has_word(parameters, word) || seen.size() > kMostMacros)
        return false;
      if (!seen.insert(word).second) return true;
      const auto [first, last] = values_.equal_range(word);
      return std::all_of(first, last, [&](const auto& value) {
        return follow_argument(line, value.second, seen);
      });
    }
    const bool is_quoted = argument.starts_with('"');
    // Once a macro has handled <a/b.h>, each word in it may have been replaced.
    for (const Token& token : is_quoted ? Tokens() : tokenize(name, false)) {
      if (token.is_identifier() &&
          (values_.contains(token.text) || has_word(parameters, token.text)))
        return false;
    }
    IncludeScan& scan = scans_[line.path];
    (is_quoted ? scan.probed : scan.probed_angled).emplace_back(name);
    if (is_quoted && !line.macro.empty()) look_beside_every_file(name);
    return true;
  }

  /// A quoted name is looked for beside the file that uses the macro.
  void look_beside_every_file(std::string_view name) {
    std::set<std::string_view> folders;
    for (auto& [path, scan] : scans_) {
      if (!scan.from_vendor && path != kCommandLine && folders.insert(parent_path(path)).second)
        scan.probed.emplace_back(name);
    }
  }

  Scans& scans_;
  const std::vector<ProbeLine>& lines_;
  std::multimap<std::string_view, std::string_view> values_;
  Strings askers_ = {"__has_include", "__has_include_next", "__has_embed"};
};

}  // namespace

std::string follow_probes(Scans& scans,
                          const std::function<std::string(const std::string&)>& text_of) {
  // The C++ library has a plain name in a macro, in every compile.
  const auto needs_following = [](const auto& file) {
    return file.second.computed_probe || (file.second.probe_in_macro && !file.second.from_vendor);
  };
  if (std::ranges::none_of(scans, needs_following)) return "";
  std::vector<ProbeLine> lines;
  for (const auto& [path, scan] : scans) {
    if (!scan.from_vendor || scan.computed_probe || !scan.named.empty())
      add_probe_lines(path, text_of(path), lines);
  }
  return ProbeFollower(scans, lines).run();
}

}  // namespace kninja
