// NumPy's .npz: a zip of .npy files, stored or deflated.
#pragma once

#include "rules/constants/constants.h"

namespace kninja {

/// Reads every array through, for its digest and the zip's own checksum.
Expected<std::vector<Tensor>> read_npz(const std::string& path);

/// Inflates each compressed tensor of these areas into `dir`, and points the tensor there.
Error unpack_compressed(Constants& constants, const std::vector<Area>& areas,
                        const std::string& root, const std::string& dir);

}  // namespace kninja
