// A library in this process, bound to the very files of the kninja libraries that it links.
//
// The loader takes any loaded library of the right name for one that is needed. So while an earlier
// build of liba.so is loaded, every new user of liba.so would call that one. Such a user is loaded
// from a private copy, which asks for the library by a name that nothing else has. So is a
// library whose inline functions the loader would take from its own earlier build.
#pragma once

#include "driver/base/scratch.h"

namespace kninja::jit {

class Image {
 public:
  /// `linked` are files that it was linked with. They count before what its run path holds.
  static Expected<std::shared_ptr<const Image>> load(const std::string& path,
                                                     const Strings& linked);

  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

  /// Null if the library itself does not define the symbol.
  void* find(const std::string& symbol) const;

 private:
  class Loader;
  Image() = default;

  void* handle_ = nullptr;
  std::string file_;
  std::shared_ptr<const Scratch> folder_;  ///< Of a copy.
  std::vector<std::shared_ptr<const Image>> needed_;
};

}  // namespace kninja::jit
