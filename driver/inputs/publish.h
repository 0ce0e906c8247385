// Puts an action's result into the store.
#pragma once

#include "driver/inputs/observer.h"
#include "driver/store/store.h"

namespace kninja {

/// Stores the inputs and the file `output`, and then the records, so that a record is never there
/// before its blobs. Sets each record's `inputs`; their `output` is the file's digest already.
Error publish(const Store& store, const Observer& observer, const std::string& output,
              const std::vector<std::pair<RecipeKey, Record*>>& records);

/// Likewise for one record, whose output is at hand. Sets both of its blobs.
Error publish_bytes(const Store& store, const Inputs& inputs, std::string_view output,
                    const RecipeKey& key, Record& record);

/// For a store that could not take a result. The build goes on without it.
std::string unstored_warning(Error error);

}  // namespace kninja
