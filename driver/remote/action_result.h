// bazel-remote takes nothing under /ac but the protocol buffer ActionResult, and adds a field of
// its own to it. So a value is sent as that message's stdout_raw.
#pragma once

#include <optional>
#include <string>

namespace kninja {

std::string as_action_result(std::string_view value);
/// Nothing if the bytes are no such message.
std::optional<std::string> from_action_result(std::string_view message);

}  // namespace kninja
