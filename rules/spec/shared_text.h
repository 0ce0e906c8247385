// Text that never changes and that copies share, so that all variants of a source hold it once.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace kninja {

class SharedText {
 public:
  using Fingerprint = std::array<uint8_t, 32>;

  SharedText() = default;
  // Implicit, since it stands in for a string.
  SharedText(std::shared_ptr<const std::string> text)
      : state_(text ? std::make_shared<State>(std::move(text)) : nullptr) {}
  SharedText(std::string text) : SharedText(std::make_shared<const std::string>(std::move(text))) {}
  SharedText(const char* text) : SharedText(std::string(text)) {}

  operator const std::string&() const { return str(); }
  operator std::string_view() const { return str(); }

  const std::string& str() const {
    static const std::string kNone;
    return state_ ? *state_->text : kNone;
  }
  const char* data() const { return str().data(); }
  size_t size() const { return str().size(); }
  bool empty() const { return str().empty(); }

  bool operator==(const SharedText& other) const {
    return data() == other.data() || str() == other.str();
  }

  /// What `hash` makes of the text, worked out once for all copies. Always pass the same one.
  Fingerprint fingerprint(Fingerprint (*hash)(std::string_view)) const {
    if (!state_) return hash("");
    const std::lock_guard lock(state_->mutex);
    if (state_->fingerprint == Fingerprint()) state_->fingerprint = hash(str());
    return state_->fingerprint;
  }

 private:
  struct State {
    explicit State(std::shared_ptr<const std::string> text) : text(std::move(text)) {}

    std::shared_ptr<const std::string> text;
    std::mutex mutex;
    Fingerprint fingerprint{};
  };

  std::shared_ptr<State> state_;
};

}  // namespace kninja
