// kninja/entries.h, for a given environment.
#pragma once

#include "driver/include/kninja/entries.h"
#include "toolchains/support/toolchain.h"

namespace kninja::jit {

/// Asked ten times a second while kernels build. It may throw.
using WhileWaiting = std::function<void()>;

Error store_entry(const EntryKey& key, const Entry& entry, const Environment& environment,
                  const WhileWaiting& tick);
Found find_entry(const EntryKey& key, const GuardValues& values, const Environment& environment,
                 const WhileWaiting& tick);
std::string explain_entry(const EntryKey& key, const GuardValues& values,
                          const Environment& environment);

}  // namespace kninja::jit
