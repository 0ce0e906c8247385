// Guarded entries to and from the remote. Both ways they are merged with what is there.
#pragma once

#include "driver/remote/remote.h"

namespace kninja {

/// Stores the key's entries that `wanted` accepts, with their bodies.
void pull_guarded(Remote& remote, const Store& store, const RecipeKey& key,
                  const std::function<bool(const GuardedEntry&)>& wanted);
void push_guarded(Remote& remote, const Store& store, const RecipeKey& key,
                  const GuardedEntry& entry);

}  // namespace kninja
