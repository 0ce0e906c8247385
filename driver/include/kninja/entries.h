// A cache for compilers built on kninja: results that hold only for some shapes. See
// docs/entries.md.
#pragma once

#include "tuning.h"

#pragma GCC visibility push(default)

namespace kninja {

struct EntryKey {
  std::string name;  ///< What is compiled. A miss is explained by earlier keys of this name.
  std::map<std::string, std::string> parts;  ///< All else that the result depends on.
};

struct Entry {
  std::string guard;    ///< "n % 8 == 0 and n <= 4096". Empty for one that always holds.
  std::string payload;  ///< Any bytes.
  std::vector<Spec> kernels;
  std::vector<TuningKey> timings;  ///< What is stored under these goes with it.
  double seconds = 0;              ///< What it took to make.
};

/// Builds its kernels first, and throws BuildError if that fails or the guard is malformed. It
/// replaces an entry with the same guard, and otherwise comes last.
void store_entry(const EntryKey& key, const Entry& entry);

struct Found {
  /// After a bypass the cache cannot tell, so an entry that is made anew need not be stored.
  enum class Status : uint8_t { Hit, Miss, Bypass };

  Status status = Status::Miss;
  std::string reason;  ///< For a miss, it names the parts that differ from the nearest stored key.
  std::string guard;
  std::string payload;
  std::vector<Future> kernels;  ///< Each has ended well.
  std::vector<Timings> timings;
  double seconds_saved = 0;
};

using GuardValues = std::map<std::string, int64_t>;

/// The first entry whose guard holds. Kernels that have been evicted are built again.
Found find_entry(const EntryKey& key, const GuardValues& values);
/// What find_entry() would report, and each guard's verdict. It builds nothing.
std::string explain_entry(const EntryKey& key, const GuardValues& values);

}  // namespace kninja

#pragma GCC visibility pop
