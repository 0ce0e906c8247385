#!/usr/bin/env bash
# Builds a CMake project that gets its kernels from kninja_add_library(), and installs it.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"
enter_example "$0"
command -v cmake >/dev/null || ensure_packages cmake

# The folder above the program's: an install prefix, or kninja's own build tree.
prefix=$(realpath -- "$KNINJA")
prefix=${prefix%/*/*}

echo "== Configure and build"
quietly cmake -S . -B "$OUT/build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$prefix"
cmake --build "$OUT/build"
"$OUT/build/app" || die "libops gave wrong values"

echo "== Install, and run from there"
cmake --install "$OUT/build" --prefix "$OUT/installed"
"$OUT/installed/bin/app" || die "the installed libops gave wrong values"
