#!/usr/bin/env bash
# Times kninja against CMake with Ninja, and its embedding of weights. See --help.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_kninja
ensure_python
if [[ " $* " == *" triton "* || ! " $* " =~ \ [a-z]+\  ]]; then ensure_python_toolchain triton triton; fi
PYTHONPATH=$KNINJA_ROOT/examples exec "$PYTHON" -B "$KNINJA_ROOT/tests/bench/bench.py" "$@"
