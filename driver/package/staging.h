// Gathers files in a hidden folder inside their destination, then moves in all of them or none.
#pragma once

#include "driver/base/files.h"

namespace kninja {

class Staging {
 public:
  /// Creates `destination` if need be, and removes it again unless commit() succeeds.
  static Expected<std::unique_ptr<Staging>> create(const std::string& destination);
  ~Staging();

  /// Where to write the file that will be at `path` in the destination. Creates its folders.
  Expected<std::string> place_for(const std::string& path) const;

  enum class Folders : uint8_t { Merge, Replace };
  /// Replaces files and links of the same names. Never goes through a link.
  Error commit(Folders folders);

 private:
  explicit Staging(std::string destination);
  Error plan_moves(const std::string& folder, Folders folders, Strings& moves) const;

  std::string destination_;
  std::string hidden_;
  Strings created_;  ///< The destination and those of its parents that were missing, inside out.
};

}  // namespace kninja
