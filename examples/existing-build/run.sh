#!/usr/bin/env bash
# Builds a CMake project that knows nothing of kninja: as usual, then under `kninja wrap`, and then
# a copy of it in another folder, from the cache.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"
enter_example "$0"
command -v cmake >/dev/null || ensure_packages cmake

# A cache of the example's own, so that each run starts cold.
export KNINJA_CACHE_DIR=$OUT/cache
rm -rf "$KNINJA_CACHE_DIR"

# Copies the project to a new folder, goes there, and configures it.
check_out() {
  rm -rf "${OUT:?}/$1"
  mkdir "$OUT/$1"
  cp -R "$project/CMakeLists.txt" "$project/src" "$OUT/$1/"
  cd "$OUT/$1"
  quietly cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release
}

check_against_plain_build() {
  local object
  for object in build/CMakeFiles/*.dir/src/*.o; do
    cmp "$object" "$OUT/plain/$object" || die "$object differs from the plain build's"
  done
  echo "Each object is the plain build's, byte for byte."
  build/check || die "libvecmath gave wrong values"
}

project=$PWD
TIMEFORMAT='It took %1R s.'

echo "== The plain build: cmake --build build"
check_out plain
time cmake --build build >/dev/null

echo "== The same with kninja: kninja wrap -- cmake --build build"
check_out wrapped
time "$KNINJA" wrap -- cmake --build build >/dev/null
check_against_plain_build

echo "== The folder still works without kninja"
cmake --build build

echo "== A copy in another folder"
check_out copy
time "$KNINJA" wrap --report report.json -- cmake --build build >/dev/null
grep -q '"compiled":0,' report.json || die "sources were compiled again: $(<report.json)"
check_against_plain_build
