// What this machine, and the container around this process, can give.
#pragma once

#include <optional>
#include <string>

#include "driver/base/digest.h"
#include "toolchains/support/error.h"

namespace kninja {

struct Capacity {
  unsigned cores = 1;   ///< For all processes under the same limits.
  uint64_t memory = 0;  ///< Bytes.
  /// Equal for processes that draw on the same cores and memory.
  std::string domain;
  /// The folder of the control group whose limit `memory` is. Empty if it is the hardware's.
  std::string memory_group;
};

Capacity machine_capacity();

/// `hardware`, cut down to the limits of this process's control groups (v1 or v2) and of those
/// above them. `system_root` is where proc/ and sys/ are.
Capacity within_cgroups(Capacity hardware, const std::string& system_root);

/// What its memory group's processes could take now before the kernel kills one. Nothing if there
/// is no such group, or it does not say.
std::optional<uint64_t> memory_left(const Capacity& capacity);

/// The cores that this process may use.
unsigned usable_cores();

/// Differs between kinds of CPU.
std::string cpu_identity();

/// Its model, for people.
std::string cpu_name();

/// Differs wherever, and whenever, device and inode numbers could mean other files.
Digest host_identity();

/// Where this user's processes on this machine meet. Not in TMPDIR, which schedulers set apart for
/// each job. Empty if someone else has taken the name.
std::string machine_folder();

/// "500M", "1.5GiB", "10GB", "4096". Units are powers of 1,024. `name` is for the error.
Expected<uint64_t> parse_size(std::string_view name, std::string_view text);
/// "1.5 GiB".
std::string size_text(uint64_t bytes);

}  // namespace kninja
