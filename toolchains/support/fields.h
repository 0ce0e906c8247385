// Lets a plain struct list its members, so that the driver can store it and hash it.
#pragma once

#include <tuple>

/// The order is part of every format that holds the struct.
#define KNINJA_FIELDS(...)                        \
  auto fields() { return std::tie(__VA_ARGS__); } \
  auto fields() const { return std::tie(__VA_ARGS__); }
