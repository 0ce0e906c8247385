// A manifest's `variables` and `configurations`, and ${NAME} in its values.
#pragma once

#include "driver/manifest/options.h"

namespace kninja::manifest {

struct Configured {
  const Node* libraries = nullptr;  ///< With the variables written out. Null if there are none.
  OptionLayer options;              ///< The chosen configuration's, for every library.
};

/// New nodes go to `nodes`.
Expected<Configured> configure(const Reader& reader, const Node& top,
                               const ManifestChoices& choices, std::deque<Node>& nodes);

}  // namespace kninja::manifest
