#include "driver/jit/spec_text.h"

#include "driver/base/codec.h"
#include "driver/manifest/manifest.h"
#include "rules/json.h"

namespace kninja::jit {
namespace {

std::string field(const char* key, const llvm::json::Value& value) {
  return cat(key, ": ", json_line(value), ",");
}

/// On lines of their own, which is what an error shows.
std::string merged(const std::string& options) {
  if (trim(options).empty()) return "";
  return trim(options).starts_with('{') ? cat("<<:\n", options, "\n,")
                                        : cat("<<: {\n", options, "\n},");
}

std::string library_text(const Spec& spec) {
  std::string text = merged(spec.options);
  for (const auto& [key, list] : {std::pair("flags", &spec.flags),
                                  {"include_dirs", &spec.include_dirs},
                                  {"link", &spec.link}}) {
    if (!list->empty()) text += field(key, json_strings(*list));
  }
  llvm::json::Object defines;
  for (const auto& [name, value] : spec.defines) defines[json_string(name)] = json_string(value);
  if (!defines.empty()) text += field("defines", std::move(defines));
  text += "kernels: [";
  for (size_t i = 0; i < spec.sources.size(); ++i) {
    const Source& source = spec.sources[i];
    // The code is put in afterwards: it may be large, and need not be UTF-8.
    const std::string number = std::to_string(i);
    // Messages tell the members of a batch apart by their names.
    const std::string name =
        cat("kernel_", digest_of(source.code).hex().substr(0, 8), i == 0 ? "" : "_" + number);
    text +=
        source.file.empty()
            ? cat("{code: ", number, ", <<: [{", merged(source.options), "}, {name: ", name, "}]},")
            : cat("{", merged(source.options), field("source", json_string(source.file)), "},");
  }
  return text + "]";
}

}  // namespace

Expected<LibrarySpec> library_of(const Spec& spec, const std::string& root) {
  const std::string text = library_text(spec);
  std::vector<std::shared_ptr<const std::string>> codes;
  Hasher hasher;
  hasher.add(encode(text));
  for (const Source& source : spec.sources) {
    if (!source.file.empty() && !source.code.empty())
      return usage_error(cat("the source '", source.file, "' has both a file and code"));
    hasher.add(encode(*codes.emplace_back(std::make_shared<const std::string>(source.code))));
  }
  const std::string name = spec.name.empty() ? "jit_" + hasher.finish().short_hex() : spec.name;
  KNINJA_ASSIGN(
      ProjectSpec project,
      parse_manifest("<options>",
                     cat("{libraries: {", trim(json_line(json_string(name))), ": {", text, "}}}"),
                     root));
  LibrarySpec& library = project.libraries[0];
  for (KernelSpec& kernel : library.kernels) {
    const size_t index =
        kernel.code ? std::strtoul(kernel.code->c_str(), nullptr, 10) : codes.size();
    if (index < codes.size()) kernel.code = codes[index];
  }
  return std::move(library);
}

}  // namespace kninja::jit
