#!/usr/bin/env bash
# Times kninja against its peers. See --help.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_kninja
ensure_python

arguments=" $* "
is_wanted() { [[ $arguments == *" $1 "* || ! $arguments =~ \ [a-z]+\  ]]; }

if is_wanted triton; then ensure_python_toolchain triton triton; fi
if is_wanted torch; then
  KNINJA='' ensure_python_package
  ensure_torch
fi
PYTHONPATH=$KNINJA_ROOT/examples exec "$PYTHON" -B "$KNINJA_ROOT/tests/bench/bench.py" "$@"
