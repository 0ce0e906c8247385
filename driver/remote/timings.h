// Tuning results to and from the remote. Both ways they are merged with what is there.
#pragma once

#include "driver/remote/remote.h"
#include "driver/store/timing_store.h"

namespace kninja {

void pull_tables(Remote& remote, const Store& store, const std::vector<Problem>& problems);
void push_tables(Remote& remote, const Store& store, const std::vector<Problem>& problems);

}  // namespace kninja
