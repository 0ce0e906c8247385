#!/usr/bin/env bash
# Builds two variants of a CUTLASS matrix product and checks them. Needs nvcc, but no GPU.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_nvcc
ensure_python
[[ -n ${CUTLASS_DIR:-} ]] || ensure_python_toolchain nvidia-cutlass cutlass_library
enter_example "$0"

"$KNINJA" build -B "$OUT"
library=$OUT/lib/libgemm.so
"$KNINJA" inspect --json "$library" | PYTHONPATH=.. "$PYTHON" -B check_gemm.py "$library"
