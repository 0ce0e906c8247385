#include "rules/spec/json.h"

namespace kninja {
namespace {

bool is_shallow(std::string_view text) {
  constexpr int kMaxDepth = 32;
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxDepth; ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++i;
    if (!in_string && (c == '[' || c == '{')) ++depth;
    if (!in_string && (c == ']' || c == '}')) --depth;
  }
  return depth <= kMaxDepth;
}

}  // namespace

Expected<llvm::json::Value> parse_json(std::string_view what, std::string_view text) {
  text = without_bom(text);
  if (!is_shallow(text))
    return failure(cat(what, " is damaged: it is nested too deeply: more than 32 levels"));
  auto value = llvm::json::parse({text.data(), text.size()});
  if (!value) return failure(cat(what, " is damaged: ", llvm::toString(value.takeError())));
  return value;
}

Error check_format_version(std::string_view what, const llvm::json::Value& value, int64_t known) {
  const llvm::json::Object* object = value.getAsObject();
  int64_t version = 0;
  if (object != nullptr) {
    if (const auto given = object->getInteger("version")) version = *given;
  }
  if (version == known) return Error::success();
  if (version < known) return failure(cat(what, " is damaged: it has no valid version"));
  return failure(cat(what, " has format version ", std::to_string(version),
                     ", and this kninja reads version ", std::to_string(known),
                     "; use a newer kninja"));
}

}  // namespace kninja
