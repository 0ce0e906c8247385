// Which pragmas a precompiled header may have. It forgets any that are still in force at its end.
#pragma once

#include <map>

#include "toolchains/support/text.h"

namespace kninja {

/// Follows pragmas, to find one that is in force at the end. Any that is not listed is refused.
class Pragmas {
 public:
  /// Returns false for one that is not known to be harmless.
  bool read(std::string_view pragma) {
    const std::vector<std::string_view> words = split(pragma, " \t(),");
    const size_t first = !words.empty() && is_one_of(words[0], {"GCC", "clang"}) ? 1 : 0;
    const auto word = [&](size_t i) { return first + i < words.size() ? words[first + i] : ""; };
    const std::string_view kind = word(0);
    if (is_one_of(kind, {"push_options", "pop_options"}))
      return nest("options", kind.substr(0, kind.find('_')));
    if (kind == "target") return depths_["options"] > 0;
    if (kind == "diagnostic" && word(1) == "ignored") {
      hides_warnings_ |= depths_[kind] == 0;
      return true;
    }
    if (kind == "pack" && !is_one_of(word(1), {"push", "pop"})) {
      if (depths_[kind] == 0) depths_["packing"] = word(1).empty() ? 0 : 1;
      return true;
    }
    if (is_one_of(kind, {"diagnostic", "visibility", "pack", "attribute"}))
      return nest(kind, word(1));
    // These are about the next statement or declaration, or about their own file.
    if (kind == "omp") return !is_one_of(word(1), {"requires", "begin"}) && word(2) != "target";
    return is_one_of(kind, {"unroll", "nounroll", "ivdep", "novector", "loop", "once",
                            "system_header", "region", "endregion"});
  }

  std::string_view left_in_force() const {
    const auto open = std::ranges::find_if(depths_, [](const auto& kind) { return kind.second; });
    return open == depths_.end() ? "" : open->first;
  }
  bool hides_warnings() const { return hides_warnings_; }
  bool is_pushed(std::string_view kind) { return depths_[kind] > 0; }

 private:
  bool nest(std::string_view kind, std::string_view action) {
    return action == "push" ? ++depths_[kind] > 0 : action == "pop" && --depths_[kind] >= 0;
  }

  std::map<std::string_view, int> depths_;
  bool hides_warnings_ = false;
};

}  // namespace kninja
