#!/usr/bin/env bash
# Builds CUDA variants and a C++ kernel into one library and checks it. Needs nvcc, but no GPU.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

[[ -n ${CUDACXX:-} || -x ${CUDA_HOME:-/usr/local/cuda}/bin/nvcc ]] || command -v nvcc >/dev/null ||
  die "nvcc was not found. Install the CUDA toolkit, 11.8 or later, or set CUDA_HOME."
ensure_python
enter_example "$0"

"$KNINJA" build -B "$OUT"
PYTHONPATH=.. "$PYTHON" -B check_matmul.py "$OUT/lib/libmatmul.so"
