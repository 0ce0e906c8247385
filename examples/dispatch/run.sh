#!/usr/bin/env bash
# Builds one library for several ISAs, and runs it on this CPU and on emulated ones.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

[[ $(uname -m) != x86_64 ]] || ensure_packages qemu-user g++-aarch64-linux-gnu
enter_example "$0"

"$KNINJA" build -B "$OUT"
say "On this CPU:"
"$OUT/bin/check"
say "With KNINJA_ISA=baseline:"
KNINJA_ISA=baseline "$OUT/bin/check" baseline
[[ $(uname -m) == x86_64 ]] || exit 0

say "On an emulated Nehalem, which has no AVX:"
qemu-x86_64 -cpu Nehalem "$OUT/bin/check" baseline

say "Cross-compiled, on an emulated Cortex-A72 and on an Arm CPU with SVE:"
CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ "$KNINJA" build -B "$OUT/aarch64"
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
qemu-aarch64 -cpu cortex-a72 "$OUT/aarch64/bin/check" neon
qemu-aarch64 -cpu max "$OUT/aarch64/bin/check" sve
