#include "driver/schedule/claims.h"

#include <cstring>

namespace kninja {
namespace {

constexpr uint64_t kClaiming = 0;

uint64_t position_of(const RecipeKey& key) {
  uint64_t number = 0;
  std::memcpy(&number, key.digest.bytes.data(), sizeof(number));
  return 1 + (number >> 2);
}

}  // namespace

Claims::Claims(const Store& store) : file_(store.own_file("locks"), store.location().file_mode()) {}

Expected<std::vector<bool>> Claims::try_claim(const std::vector<RecipeKey>& keys) const {
  KNINJA_TRY(file_.lock(kClaiming, std::chrono::seconds(2)).takeError());
  std::vector<bool> held;
  held.reserve(keys.size());
  for (const RecipeKey& key : keys) held.push_back(file_.try_lock(position_of(key)));
  file_.unlock(kClaiming);
  return held;
}

Expected<bool> Claims::wait_and_claim(const RecipeKey& key) const {
  return file_.lock(position_of(key), std::chrono::minutes(30), "it compiles the same kernels");
}

Expected<bool> Claims::wait_and_claim(const RecipeKey& key,
                                      std::chrono::milliseconds longest) const {
  return file_.lock(position_of(key), longest);
}

void Claims::release(const RecipeKey& key) const { file_.unlock(position_of(key)); }

}  // namespace kninja
