#!/usr/bin/env bash
# Builds Triton variants for NVIDIA and AMD into one C library, and checks it. Needs no GPU.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_python
ensure_python_toolchain triton triton
enter_example "$0"

"$KNINJA" build -B "$OUT"
PYTHONPATH=.. "$PYTHON" -B check_softmax_variants.py "$OUT/lib/libsoftmax.so"
