#!/usr/bin/env bash
# Builds a C++ program that generates kernels and loads them, and runs it twice.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_packages cmake
enter_example "$0"

quietly cmake -S . -B "$OUT" -DCMAKE_PREFIX_PATH="$(dirname -- "$(realpath -- "$KNINJA")")/.."
quietly cmake --build "$OUT"
"$OUT/polynomials"
say "Again, from the cache:"
"$OUT/polynomials"
