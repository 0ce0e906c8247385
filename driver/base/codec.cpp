#include "driver/base/codec.h"

#include "toolchains/support/text.h"

namespace kninja {
namespace {

std::string seal_head(std::string_view label, std::string_view payload) {
  const std::string line = cat("kninja ", label, "\n");
  Hasher hasher;
  hasher.add(line);
  hasher.add(payload);
  return line + encode(hasher.finish());
}

}  // namespace

std::string seal(std::string_view label, std::string_view payload) {
  return seal_head(label, payload).append(payload);
}

std::optional<std::string_view> unseal(std::string_view label, std::string_view bytes) {
  const size_t head = std::string_view("kninja \n").size() + label.size() + sizeof(Digest);
  if (bytes.size() < head || !bytes.starts_with(seal_head(label, bytes.substr(head))))
    return std::nullopt;
  return bytes.substr(head);
}

}  // namespace kninja
