#include "driver/remote/action_result.h"

#include "driver/base/codec.h"

namespace kninja {
namespace {

// The codec's integers and strings are those of protocol buffers.
constexpr uint64_t kIntegerField = 0;
constexpr uint64_t kBytesField = 2;
constexpr uint64_t kStdoutRaw = 5 << 3 | kBytesField;

}  // namespace

std::string as_action_result(std::string_view value) { return encode(kStdoutRaw, value); }

std::optional<std::string> from_action_result(std::string_view message) {
  Decoder decoder(message);
  for (uint64_t tag = 0; decoder.get(tag);) {
    uint64_t integer = 0;
    std::string bytes;
    if (tag % 8 == kIntegerField ? !decoder.get(integer)
                                 : tag % 8 != kBytesField || !decoder.get(bytes))
      break;
    if (tag == kStdoutRaw) return bytes;
  }
  return std::nullopt;
}

}  // namespace kninja
