#!/usr/bin/env bash
# Times kninja against its peers. See --help.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_kninja
ensure_python

arguments=" $* "
is_wanted() { [[ $arguments == *" $1 "* || ! $arguments =~ \ [a-z]+\  ]]; }

if is_wanted simd || is_wanted remote; then ensure_packages ccache; fi
if is_wanted remote; then ensure_packages redis-server; fi
if is_wanted cutlass; then ensure_python_toolchain nvidia-cutlass cutlass_library; fi
if is_wanted triton; then ensure_python_toolchain triton triton; fi
if is_wanted torch; then
  KNINJA='' ensure_python_package
  ensure_torch
  "$TORCH_PYTHON" -m pip show -q apache-tvm-ffi 2>/dev/null || [[ $TORCH_PYTHON != "$KNINJA_ROOT"/build/* ]] ||
    quietly "$TORCH_PYTHON" -m pip install -c "$KNINJA_ROOT/examples/toolchains.txt" apache-tvm-ffi
fi
PYTHONPATH=$KNINJA_ROOT/examples exec "$PYTHON" -B "$KNINJA_ROOT/tests/bench/bench.py" "$@"
