#!/usr/bin/env bash
# Builds HIP variants and a C kernel into one library and checks it. Needs no GPU.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

[[ -n ${HIPCXX:-} || -x ${ROCM_PATH:-/opt/rocm}/bin/hipcc ]] || command -v hipcc >/dev/null ||
  ensure_packages hipcc libamdhip64-dev rocm-device-libs
ensure_python
enter_example "$0"

"$KNINJA" build -B "$OUT"
PYTHONPATH=.. "$PYTHON" -B check_softmax.py "$OUT/lib/libsoftmax.so"
