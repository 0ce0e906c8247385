// The embed action: assembly for the constants' bytes and symbols.
#pragma once

#include <functional>

#include "rules/constants/constants.h"

namespace kninja {

/// Whether this area of a library that has segments goes into the segment.
bool is_segment(const Layout& layout);
inline constexpr std::string_view kPlaceholderSection = ".kninja.constants";
/// The largest page size in common use, so that a file maps on any machine.
inline constexpr uint64_t kLargestPage = 65536;
/// How far above the placeholder an area's first byte lies.
uint64_t segment_distance(const Constants& constants, Area area);

/// The hidden symbol at an area's first byte.
std::string area_symbol(const std::string& library, Area area);

/// `path_of` gives the path for .incbin of a tensor's file. No tensor may be compressed. With
/// `has_segments` a large area gets a placeholder instead, for place_segments() to fill in.
std::string constants_assembly(const std::string& library, const Constants& constants,
                               const std::function<std::string(const Tensor&)>& path_of,
                               bool has_segments);

}  // namespace kninja
