// Lets one process at a time work on a recipe, so that the others can wait and take its result.
#pragma once

#include "driver/base/lock_file.h"
#include "driver/store/store.h"

namespace kninja {

class Claims {
 public:
  explicit Claims(const Store& store);

  /// Claims those that are free, in one step, so that racing processes do not cut a batch into
  /// scraps. Says for each whether it is now held.
  Expected<std::vector<bool>> try_claim(const std::vector<RecipeKey>& keys) const;

  /// Call it holding no claim; that is what rules out a deadlock. A holder's death frees its
  /// claims at once. Returns false if a holder that still lives has taken too long.
  /// It says whom a long wait is for.
  Expected<bool> wait_and_claim(const RecipeKey& key) const;
  /// In silence, so `longest` is short.
  Expected<bool> wait_and_claim(const RecipeKey& key, std::chrono::milliseconds longest) const;

  void release(const RecipeKey& key) const;

 private:
  LockFile file_;
};

}  // namespace kninja
