#!/usr/bin/env bash
# Builds Halide generators, in C++ and in Python, and checks their values on the CPU.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_python
ensure_python_toolchain halide halide
enter_example "$0"

"$KNINJA" build -B "$OUT"
PYTHONPATH=.. "$PYTHON" -B check_filters.py "$OUT/lib/libfilters.so"
