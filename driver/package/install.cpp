#include "driver/package/install.h"

#include "driver/link/outputs.h"

namespace kninja {
namespace {

Error install_file(const Contents::File& file, const std::string& to) {
  KNINJA_ASSIGN(const Digest digest, digest_file(file.path));
  if (value_of(digest_file(to)) == digest &&
      (link_target(to).empty() || is_same_file(file.path, to)))
    return Error::success();
  KNINJA_ASSIGN(const bool copied,
                copy_verified(file.path, to, digest, file.executable ? 0755 : 0644));
  return copied ? Error::success()
                : failure(cat("'", file.path, "' changed while it was installed"));
}

}  // namespace

Expected<Strings> install_contents(const Contents& contents, const std::string& prefix) {
  const auto place = [&](const std::string& name) -> Expected<std::string> {
    std::string path = join_path(prefix, name);
    KNINJA_TRY(make_directories(std::string(parent_path(path)), 0755));
    return path;
  };
  Strings warnings = contents.warnings;
  for (const auto& [name, file] : contents.files) {
    KNINJA_ASSIGN(const std::string to, place(name));
    if (name.starts_with("include/") && !is_users_header(file.path) && is_users_header(to)) {
      warnings.push_back(cat("'", to, "' is not kninja's, and is left as it is"));
    } else {
      KNINJA_TRY(install_file(file, to));
    }
  }
  for (const auto& [name, target] : contents.links) {
    KNINJA_ASSIGN(const std::string to, place(name));
    KNINJA_TRY(set_link(to, target).takeError());
  }
  for (const auto& [name, text] : contents.texts) {
    KNINJA_ASSIGN(const std::string to, place(name));
    if (read_if_present(to) != text) KNINJA_TRY(write_file(to, text, 0644));
  }
  return warnings;
}

}  // namespace kninja
