#include "driver/manifest/source_text.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <functional>
#include <memory>

#include "driver/manifest/budget.h"

namespace kninja::manifest {
namespace {

/// How many bytes of a long line are shown on either side of the caret.
constexpr size_t kContext = 100;

bool is_continuation(char c) { return (c & 0xC0) == 0x80; }
bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' && c != '\t' && c != '\n'; }

Error unreadable(const std::string& path) {
  if (errno == ENOENT) {
    return usage_error(
        cat("there is no manifest ", in_quotes(path), "\nrun 'kninja init' to write one"));
  }
  if (errno == EISDIR) {
    return usage_error(cat(in_quotes(path), " is a directory, not a manifest\nname the file, ",
                           "such as ", in_quotes(join_path(path, "kninja.yaml"))));
  }
  return usage_error(llvm::toString(system_failure("read", path)));
}

Expected<std::string> read_bytes(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  if (!file) return unreadable(path);
  std::string bytes;
  std::array<char, 16384> block{};
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), size);
    if (bytes.size() > kMaxFileSize) {
      return usage_error(cat("the manifest ", in_quotes(path), " is larger than the limit of ",
                             std::to_string(kMaxFileSize / kMiB),
                             " MiB\nmove inline code into files, and list them with a glob"));
    }
  }
  if (std::ferror(file.get()) != 0) return unreadable(path);
  return bytes;
}

std::string clean(std::string_view text) {
  while (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

/// `fill` for each column that `text` takes. Tabs stay, so the two lines align at any tab width.
std::string underline(std::string_view text, char fill) {
  std::string line;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    for (end = at + 1; end < text.size() && is_continuation(text[end]);) ++end;
    const int width = llvm::sys::unicode::columnWidthUTF8(text.substr(at, end - at));
    line.append(width < 0 ? 1 : static_cast<size_t>(width), text[at] == '\t' ? '\t' : fill);
  }
  return line;
}

}  // namespace

Expected<SourceText> SourceText::read(const std::string& path) {
  KNINJA_ASSIGN(std::string bytes, read_bytes(path));
  KNINJA_ASSIGN(SourceText source, from_bytes(path, std::move(bytes)));
  source.is_file_ = true;
  return source;
}

Expected<SourceText> SourceText::from_bytes(const std::string& name, std::string bytes) {
  if (starts_with_any(bytes, {"\xFF\xFE", "\xFE\xFF"})) {
    const std::string wide = std::exchange(bytes, "");
    if (!llvm::convertUTF16ToUTF8String(llvm::ArrayRef<char>(wide.data(), wide.size()), bytes))
      return SourceText(name, "").error({}, "this text is not valid UTF-16",
                                        "save it as UTF-8 text");
  }
  SourceText source(name, clean(bytes));
  // YAML forbids these, and yaml-cpp takes some of them for the end of the file.
  const std::string& text = source.text_;
  const auto bad = std::ranges::find_if(text, [](char c) { return is_control(c) && c != '\f'; });
  if (bad != text.end()) {
    return source.error({static_cast<size_t>(bad - text.begin()), 1},
                        "a manifest cannot hold control characters", "save it as UTF-8 text");
  }
  return source;
}

size_t SourceText::line_number(size_t offset) const {
  return 1 + static_cast<size_t>(std::ranges::count(text().substr(0, offset), '\n'));
}

Span SourceText::line(size_t offset) const {
  const size_t start = text().substr(0, offset).rfind('\n') + 1;
  return {start, std::min(text_.find('\n', start), text_.size()) - start};
}

Error SourceText::error(Span span, std::string_view message, std::string_view hint) const {
  // A fault at the end of the file is shown after its last word, not on an empty line.
  const size_t offset = std::min(span.offset, text_.find_last_not_of(" \t\n") + 1);
  const Span whole = line(offset);
  const std::string_view row = text().substr(whole.offset, whole.size);
  const size_t at = offset - whole.offset;
  const auto column = 1 + std::ranges::count_if(row.substr(0, at), std::not_fn(is_continuation));

  size_t first = at > kContext ? at - kContext : 0;
  size_t last = std::min(row.size(), at + kContext);
  while (first < at && is_continuation(row[first])) ++first;
  while (last > at && last < row.size() && is_continuation(row[last])) --last;
  const std::string before = cat(first > 0 ? "..." : "", row.substr(first, at - first));
  const std::string_view after = row.substr(at, last - at);
  std::string shown = cat(before, after, last < row.size() ? "..." : "");
  std::ranges::replace_if(shown, is_control, '?');
  std::string caret = underline(after.substr(0, span.size), '~');
  caret.replace(0, 1, "^");

  return llvm::make_error<UsageError>(
      cat(path_, ":", std::to_string(line_number(offset)), ":", std::to_string(column),
          ": error: ", message, "\n", shown, "\n", underline(before, ' '), caret,
          hint.empty() ? "" : "\n", hint),
      /*located=*/true);
}

}  // namespace kninja::manifest
