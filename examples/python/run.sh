#!/usr/bin/env bash
# Builds kernels from Python and calls them with NumPy arrays.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_python_package
"$PACKAGE_PYTHON" -B "$(dirname -- "$0")/normalize.py"
