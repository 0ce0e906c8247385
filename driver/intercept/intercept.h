// What `kninja wrap` and the library that it preloads agree on.
#pragma once

/// Holds the path of kninja-cc. A program that is started without it is started unchanged.
#define KNINJA_WRAP_LAUNCHER_VARIABLE "KNINJA_WRAP_LAUNCHER"

/// Without this a program built with AddressSanitizer refuses to run behind a preloaded library.
#define KNINJA_WRAP_ASAN_OPTION "verify_asan_link_order=0"
