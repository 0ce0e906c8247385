#!/usr/bin/env bash
# Builds a CMake project that runs kninja install through ExternalProject_Add().
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"
enter_example "$0"
command -v cmake >/dev/null || ensure_packages cmake

echo "== Configure and build"
quietly cmake -S . -B "$OUT/build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DKNINJA="$KNINJA"
cmake --build "$OUT/build"
"$OUT/build/app" || die "libops gave wrong values"

echo "== Build again"
linked=$(stat -c %y "$OUT/build/app")
cmake --build "$OUT/build"
[[ $(stat -c %y "$OUT/build/app") == "$linked" ]] || die "the program was linked again"
echo "Nothing changed, so nothing was linked."
