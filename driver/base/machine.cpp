#include "driver/base/machine.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cmath>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "driver/base/codec.h"
#include "driver/base/files.h"

namespace kninja {
namespace {

/// 0 for "max", "-1" and other ways of saying that there is no limit.
uint64_t leading_number(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Of a list such as "0-3,8".
unsigned count_cpus(std::string_view list) {
  unsigned count = 0;
  for (const std::string_view range : split(trim(list), ",")) {
    count += leading_number(range.substr(range.find('-') + 1)) - leading_number(range) + 1;
  }
  return count;
}

void apply_limits(const std::string& dir, Capacity& capacity) {
  const auto read = [&](const char* name) {
    return read_if_present(join_path(dir, name)).value_or("");
  };
  const auto lower = [&](auto& value, uint64_t limit) {
    if (limit == 0 || limit >= value) return;
    value = limit;
    capacity.domain += dir + '\n';
  };
  const uint64_t memory_above = capacity.memory;
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    lower(capacity.memory, leading_number(read(name)));
  }
  if (capacity.memory < memory_above) capacity.memory_group = dir;
  std::string quota = read("cpu.max");
  if (quota.empty()) quota = cat(trim(read("cpu.cfs_quota_us")), " ", read("cpu.cfs_period_us"));
  if (const uint64_t period = leading_number(std::string_view(quota).substr(quota.find(' ') + 1))) {
    lower(capacity.cores, (leading_number(quota) + period - 1) / period);
  }
  for (const char* name : {"cpuset.cpus.effective", "cpuset.effective_cpus"}) {
    const std::string list = read(name);
    if (trim(list).empty() || count_cpus(list) >= capacity.cores) continue;
    capacity.cores = std::max(count_cpus(list), 1U);
    capacity.domain += list;
  }
}

}  // namespace

Capacity within_cgroups(Capacity hardware, const std::string& system_root) {
  const std::string groups =
      read_if_present(join_path(system_root, "proc/self/cgroup")).value_or("");
  for (const std::string_view line : split(groups, "\n")) {
    // "0::/path" for v2; "4:memory:/path" or "3:cpu,cpuacct:/path" for v1.
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && !contains_any(controllers, {"memory", "cpu"})) continue;
    // A container sees its own group at the top, whatever the path says.
    std::string dir = join_path(system_root, cat("sys/fs/cgroup/", controllers));
    apply_limits(dir, hardware);
    for (const std::string_view part : split(line.substr(second + 1), "/")) {
      dir = join_path(dir, part);
      apply_limits(dir, hardware);
    }
  }
  return hardware;
}

Capacity machine_capacity() {
  const auto cores = static_cast<unsigned>(std::max(::sysconf(_SC_NPROCESSORS_ONLN), 1L));
  return within_cgroups(
      {cores, static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE)}, "/");
}

std::optional<uint64_t> memory_left(const Capacity& capacity) {
  if (capacity.memory_group.empty()) return std::nullopt;
  // memory.current would also count cached files, which the kernel drops when it needs the room.
  const std::string figures =
      read_if_present(join_path(capacity.memory_group, "memory.stat")).value_or("");
  std::optional<uint64_t> used;
  std::map<std::string_view, uint64_t> bytes;
  for (const std::string_view line : split(figures, "\n"))
    bytes[line.substr(0, line.find(' '))] = leading_number(line.substr(line.find(' ') + 1));
  if (bytes.contains("anon")) used = bytes["anon"] + bytes["shmem"];
  if (bytes.contains("total_rss")) used = bytes["total_rss"] + bytes["total_shmem"];
  if (!used) return std::nullopt;
  return capacity.memory - std::min(*used, capacity.memory);
}

unsigned usable_cores() {
  cpu_set_t allowed;
  const unsigned cores = machine_capacity().cores;
  if (::sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return cores;
  return std::min<unsigned>(cores, CPU_COUNT(&allowed));
}

std::string cpu_identity() {
  std::string identity;
#if defined(__x86_64__)
  // Asked of the CPU itself, which is also right under an emulator.
  for (const unsigned leaf : {0x1U, 0x7U, 0x80000001U, 0x80000006U}) {
    std::array<unsigned, 4> words{};
    __get_cpuid_count(leaf, 0, &words[0], &words[1], &words[2], &words[3]);
    if (leaf == 1) words[1] = 0;  // The number of the core that happens to answer.
    identity += encode(words[0], words[1], words[2], words[3]);
  }
#else
  const std::string text = read_start("/proc/cpuinfo", 4096);
  for (const std::string_view line :
       split(std::string_view(text).substr(0, text.find("\n\n")), "\n")) {
    if (!contains_any(line, {"MHz", "Bogo", "bogo", "clock"})) identity += line;
  }
#endif
  return identity;
}

std::string cpu_name() {
  const std::string text = read_start("/proc/cpuinfo", 4096);
  std::map<std::string_view, std::string_view> fields;
  for (const std::string_view line : split(text, "\n")) {
    if (const size_t colon = line.find(':'); colon != std::string_view::npos)
      fields.emplace(trim(line.substr(0, colon)), trim(line.substr(colon + 1)));
  }
  // Virtual machines give several generations one name.
  if (fields.contains("model name") && fields.contains("cpu family"))
    return cat(fields["model name"], " (family ", fields["cpu family"], ", model ", fields["model"],
               ")");
  if (fields.contains("CPU part"))
    return cat("Arm (implementer ", fields["CPU implementer"], ", part ", fields["CPU part"], ")");
  return std::string(fields.contains("cpu") ? fields["cpu"] : "unknown CPU");
}

Digest host_identity() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return digest_of(
      cat(name.data(), read_if_present("/proc/sys/kernel/random/boot_id").value_or("")));
}

std::string machine_folder() {
  std::string folder = "/tmp/kninja-" + std::to_string(::geteuid());
  ::mkdir(folder.c_str(), 0700);
  const std::optional<Stamp> stamp = stamp_of(folder, Links::Keep);
  return stamp && stamp->is_directory() && stamp->owner == ::geteuid() ? folder : "";
}

Expected<uint64_t> parse_size(std::string_view name, std::string_view text) {
  text = trim(text);
  double number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string unit = llvm::StringRef(trim(text.substr(end - text.data()))).upper();
  const size_t power = unit.empty() ? 0 : std::string_view("KMGT").find(unit[0]) + 1;
  const double bytes = std::ldexp(number, static_cast<int>(10 * power));
  const bool known =
      power == 0 ? is_one_of(unit, {"", "B"}) : is_one_of(unit.substr(1), {"", "B", "I", "IB"});
  if (!known || !(bytes >= 0 && bytes < 0x1p62)) {
    return usage_error(cat(name, " is '", text, "', which is not a size such as 500M or 10G"));
  }
  return static_cast<uint64_t>(bytes);
}

std::string size_text(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return formatted(unit == 0 ? "%.0f " : "%.1f ", value) + kUnits.at(unit);
}

}  // namespace kninja
