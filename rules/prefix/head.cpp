#include "rules/prefix/head.h"

#include <llvm/Support/xxhash.h>

#include <set>

#include "rules/source/tokens.h"

namespace kninja {
namespace {

constexpr size_t kMostLines = 256;
constexpr size_t kMostOpenHeaders = 6;
constexpr size_t kMostInnerHeads = 48;

/// The directives before the first code, as far as the lexer is sure to read them as compilers do.
std::vector<Directive> leading_directives(std::string_view text) {
  std::vector<Directive> directives;
  Lexer lexer(text);
  const char* checked = text.data();
  for (Token token = lexer.next();
       token.kind == TokenKind::Directive && !lexer.irregular() && directives.size() < kMostLines;
       token = lexer.next()) {
    const char* end = token.text.data() + token.text.size();
    const std::string since = replace_all({std::exchange(checked, end), end}, "\r\n", "\n");
    // The text may have been cut short within its last line.
    if (end == text.data() + text.size() ||
        contains_any(std::string_view(since).substr(0, since.size() - 1), {"\r", "?\?/"}))
      break;
    directives.push_back(parse_directive(token));
  }
  return directives;
}

/// Whether it would mean something else in another file, or on another line.
bool depends_on_its_place(const Directive& directive) {
  const std::string_view rest = directive.rest;
  if (!is_one_of(directive.keyword, {"include", "define", "undef", "if", "ifdef", "ifndef", "elif",
                                     "else", "endif", "pragma", "error"}))
    return true;
  if (directive.keyword == "pragma")
    return contains_any(rest, {"system_header", "_macro", "dependency", "hdrstop"});
  return contains_any(rest, {"__LINE__", "__FILE", "__INCLUDE_LEVEL__", "__BASE_FILE__",
                             "__COUNTER__", "__DATE__", "__TIME", "__has_include_next"}) ||
         (contains(rest, "__has_") && contains(rest, "\""));
}

class HeadReader {
 public:
  explicit HeadReader(const HeadSearch& search) : search_(search) {}

  std::vector<Head> read(const std::string& source, std::string_view text) {
    Head head;
    for (const std::string& name : search_.forced) {
      if (!include(cat("\"", name, "\""), "./", head)) return std::move(heads_);
    }
    visited_.insert(source);
    read_file(source, leading_directives(text), head);
    return std::move(heads_);
  }

 private:
  /// What the compiler puts before a name to look for it beside `path`.
  std::optional<std::string> folder_of(const std::string& path) const {
    if (path.empty()) return std::nullopt;
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    return folder.empty() && search_.is_clang ? "./" : folder;
  }

  std::string find_in_project(std::string_view name, bool quoted) const {
    Strings dirs = quoted ? search_.quote_dirs : Strings();
    append(dirs, search_.user_dirs);
    for (const std::string& dir : dirs) {
      std::string path = cat(dir, dir.ends_with('/') ? "" : "/", name);
      if (search_.read(path) != nullptr) return path;
    }
    return "";
  }

  void read_header(const std::string& path, Head head) {
    if (head.open_headers.size() == kMostOpenHeaders || !visited_.insert(path).second) return;
    std::vector<Directive> directives = leading_directives(*search_.read(path));
    std::erase_if(directives, [](const Directive& one) {
      return one.keyword == "pragma" && one.rest == "once";
    });
    OpenHeader header{path, "", static_cast<uint32_t>(head.lines.size() + 1)};
    if (directives.size() > 1 && directives[0].keyword == "ifndef" &&
        directives[1].keyword == "define" && directives[1].macro() == directives[0].rest) {
      header.guard = directives[0].rest;
      directives.erase(directives.begin(), directives.begin() + 2);
    }
    head.open_headers.push_back(std::move(header));
    read_file(path, directives, head);
  }

  bool include(const std::string& operand, const std::optional<std::string>& folder, Head& head) {
    const bool quoted = operand.starts_with('"');
    const std::string name = operand.size() > 2 ? operand.substr(1, operand.size() - 2) : "";
    if (name.empty() || contains_any(name, {"\"", ">", "  ", "\\"}) ||
        !(quoted ? operand.ends_with('"') : operand.starts_with('<') && operand.ends_with('>')))
      return false;
    std::string path = name.starts_with('/') ? name : folder.value_or("") + name;
    std::string spelled = operand;
    if (quoted && folder && search_.read(path) != nullptr) {
      const bool is_relative = !path.starts_with('/');
      if (contains_any(path, {"\"", "\n", "\\"}) || (is_relative && !search_.may_use_here))
        return false;
      spelled = cat("\"", is_relative ? kHere : "", path, "\"");
    } else if (quoted && contains(name, "..")) {
      return false;  // It would be looked for beside the prefix first.
    } else {
      path = name.starts_with('/') ? "" : find_in_project(name, quoted);
    }
    if (!path.empty() && !is_installed_header(path)) read_header(path, head);
    head.lines.push_back("#include " + spelled);
    head.last_included = name;
    return add(head);
  }

  bool add(const Head& head) {
    if (!head.open_headers.empty() && ++inner_heads_ > kMostInnerHeads) return false;
    heads_.push_back(head);
    return true;
  }

  void read_file(const std::string& path, const std::vector<Directive>& directives, Head& head) {
    std::vector<size_t> opened;  // For each open #if of this file, the branches before it.
    for (const Directive& directive : directives) {
      if (depends_on_its_place(directive) || head.lines.size() >= kMostLines) return;
      if (directive.includes()) {
        if (!include(directive.rest, folder_of(path), head)) return;
        continue;
      }
      if (directive.opens_conditional()) {
        opened.push_back(head.open_branches.size());
        ++head.open_ifs;
      }
      const bool branches = is_one_of(directive.keyword, {"elif", "else"});
      if ((branches || directive.keyword == "endif") && opened.empty()) return;
      if (branches || directive.opens_conditional())
        head.open_branches.push_back(head.lines.size());
      head.lines.push_back(cat("#", directive.keyword, " ", directive.rest));
      if (directive.keyword == "endif") {
        head.open_branches.resize(opened.back());
        opened.pop_back();
        --head.open_ifs;
      }
      // A pragma around an #include must be undone before a prefix can end.
      if (directive.keyword == "pragma" && contains(directive.rest, "pop") &&
          !head.last_included.empty() && !add(head))
        return;
    }
  }

  const HeadSearch& search_;
  std::set<std::string> visited_;
  std::vector<Head> heads_;
  size_t inner_heads_ = 0;
};

}  // namespace

std::string Head::text() const {
  std::string text = join(lines, "\n") + "\n";
  for (uint32_t i = 0; i < open_ifs; ++i) text += "#endif\n";
  return text;
}

Head Head::without_repeats() const {
  Head shorter{.open_ifs = open_ifs};
  std::set<std::string_view> included;
  for (uint32_t i = 0; i < lines.size(); ++i) {
    if (lines[i].starts_with("#include") && !included.insert(lines[i]).second) continue;
    if (std::ranges::count(open_branches, i) > 0)
      shorter.open_branches.push_back(shorter.lines.size());
    shorter.lines.push_back(lines[i]);
  }
  return shorter;
}

uint64_t Head::id() const { return llvm::xxHash64(join(without_repeats().lines, "\n")); }

std::vector<Head> heads_of(const std::string& source, std::string_view text,
                           const HeadSearch& search) {
  return HeadReader(search).read(source, text);
}

}  // namespace kninja
