#!/usr/bin/env bash
# Tunes a matrix product, builds a library that picks the winner by shape, and does it all again.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_python
enter_example "$0"

"$KNINJA" tune -B "$OUT" --report "$OUT/report.html"
"$KNINJA" build -B "$OUT"
PYTHONPATH=.. "$PYTHON" -B check_dispatch.py "$OUT/lib"

say "Again, which compiles and measures nothing:"
"$KNINJA" tune -B "$OUT" >/dev/null
"$KNINJA" build -B "$OUT"
say "The plots are in $OUT/report.html"
