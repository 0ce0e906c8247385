#include "driver/library/spec_tree.h"

#include <llvm/ADT/StringExtras.h>

#include "driver/base/codec.h"
#include "driver/manifest/manifest.h"

namespace kninja::jit {
namespace {

/// For YAML. Unlike a JSON writer it leaves alone what is not UTF-8, as a path may be.
std::string yaml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<uint8_t>(c) < ' ' ? "\\x" + llvm::toHex(llvm::StringRef(&c, 1))
                                            : std::string(1, c);
  }
  return quoted + '"';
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
    Strings items;
    std::ranges::transform(*list, std::back_inserter(items), yaml_string);
    if (!items.empty()) text += cat(key, ": [", join(items, ","), "],");
  }
  Strings defines;
  for (const auto& [name, value] : spec.defines)
    defines.push_back(cat(yaml_string(name), ": ", yaml_string(value)));
  if (!defines.empty()) text += cat("defines: {", join(defines, ","), "},");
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
            : cat("{", merged(source.options), "source: ", yaml_string(source.file), "},");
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
  KNINJA_ASSIGN(ProjectSpec project,
                parse_manifest("<options>",
                               cat("{libraries: {", yaml_string(name), ": {", text, "}}}"), root));
  LibrarySpec& library = project.libraries[0];
  for (KernelSpec& kernel : library.kernels) {
    const size_t index =
        kernel.code ? std::strtoul(kernel.code->c_str(), nullptr, 10) : codes.size();
    if (index < codes.size()) kernel.code = codes[index];
  }
  return std::move(library);
}

}  // namespace kninja::jit
