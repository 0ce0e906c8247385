#!/usr/bin/env bash
# Builds CUDA variants and a C++ kernel into one library and checks it. Needs nvcc, but no GPU.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_nvcc
ensure_python
enter_example "$0"

"$KNINJA" build -B "$OUT"
PYTHONPATH=.. "$PYTHON" -B check_matmul.py "$OUT/lib/libmatmul.so"
