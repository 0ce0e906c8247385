#!/usr/bin/env bash
# Times kninja against its peers. See --help.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

bench() { PYTHONPATH=$KNINJA_ROOT/examples exec "$PYTHON" -B "$KNINJA_ROOT/tests/bench/bench.py" "$@"; }

ensure_python
if [[ " $* " =~ \ (-h|--help)\  ]]; then bench --help; fi
ensure_kninja

arguments=" $* "
# The values of these would pass for workloads.
for option in --only --peer --part; do arguments=${arguments//"$option "/$option=}; done
is_wanted() { [[ $arguments == *" $1 "* || ! $arguments =~ \ [a-z][a-z0-9-]*\  ]]; }

if is_wanted simd || is_wanted remote; then ensure_packages ccache; fi
if is_wanted remote; then ensure_packages redis-server; fi
if is_wanted llama || is_wanted microkernels || is_wanted quantlib; then
  ensure_packages ccache sccache
fi
if is_wanted llama || is_wanted ggml || is_wanted flashinfer || is_wanted cutlass-instances; then
  ensure_packages python3-pip
fi
if is_wanted microkernels; then ensure_packages libcpuinfo-dev libfxdiv-dev libpthreadpool-dev; fi
if is_wanted quantlib; then ensure_packages libboost-dev; fi
if is_wanted cutlass; then ensure_python_toolchain nvidia-cutlass cutlass_library; fi
if is_wanted triton; then ensure_python_toolchain triton triton; fi
if is_wanted cluster; then
  ensure_packages python3-pip
  RAY_PYTHON=$(ensure_ray && command -v "$KNINJA_PYTHON")
  export RAY_PYTHON
fi
if is_wanted torch || is_wanted extensions; then KNINJA='' ensure_python_package; fi
if is_wanted extensions; then ensure_torch; fi
if is_wanted torch-cluster || is_wanted causal-conv1d; then
  ensure_packages ccache
  ensure_torch
fi
if is_wanted torch || is_wanted flashinfer; then
  ensure_torch
  "$TORCH_PYTHON" -m pip show -q apache-tvm-ffi 2>/dev/null || [[ $TORCH_PYTHON != "$KNINJA_ROOT"/build/* ]] ||
    quietly "$TORCH_PYTHON" -m pip install -c "$KNINJA_ROOT/examples/toolchains.txt" apache-tvm-ffi
fi
bench "$@"
