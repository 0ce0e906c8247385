#!/usr/bin/env bash
# Trains a small digit classifier, builds its SIMD kernels and weights into one library, and
# checks every variant against a scalar reference.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"
enter_example "$0"
read -ra cc <<<"${CC:-cc}"

# The manifest names the weights relative to itself, so outputs elsewhere take a copy of it.
if [[ ! $OUT -ef kninja-out ]]; then
  mkdir -p "$OUT/source/kninja-out"
  cp -R kninja.yaml kernels ./*.[ch] "$OUT/source/"
  cd "$OUT/source"
fi

echo "== Train the weights"
"${cc[@]}" -O2 train.c model.c -lm -o "$OUT/train"
"$OUT/train" >kninja-out/weights.bin

echo "== Build the library: kninja build"
"$KNINJA" build -B "$OUT"

echo "== Call it from C, through the generated header"
# -fPIC reads the weights where they lie; without it the linker may copy them into the program.
"${cc[@]}" -O2 -fPIC check.c model.c -I"$OUT/include" -L"$OUT/lib" -lnet -lm \
  -Xlinker -rpath -Xlinker "$OUT/lib" -o "$OUT/check"
"$OUT/check" || die "libnet gave wrong values"

echo "== Build it again in a new directory"
rm -rf "$OUT/second"
summary=$("$KNINJA" build -B "$OUT/second" --json)
[[ $summary =~ \"compiled\":[[:space:]]*0[^0-9] ]] || die "kernels were compiled again: $summary"
cmp "$OUT/lib/libnet.so" "$OUT/second/lib/libnet.so"
echo "Nothing was compiled, and the library is the same: $OUT/lib/libnet.so"
