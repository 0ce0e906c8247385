#!/usr/bin/env bash
# Starts a Ray head and two workers on this machine, builds CUDA on them, and checks that the library
# is the one that a build without them gives. Needs nvcc, but no GPU.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_nvcc
ensure_python
ensure_ray
enter_example "$0"
rm -rf -- "$OUT"/{ray,cache-here,cache-there}
mkdir -- "$OUT/ray"

say "Starting Ray, on loopback"
RAY_AUTH_TOKEN=$("$PYTHON" -c 'import secrets; print(secrets.token_hex())')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
coproc ray { exec "$KNINJA_PYTHON" local_cluster.py "$OUT/ray"; }
# shellcheck disable=SC2034 # The trap closes it, which ends Ray.
to_ray=${ray[1]}
trap 'exec {to_ray}>&-; wait' EXIT
read -r address <&"${ray[0]}" || die "Ray did not start"

say "Building on $address"
# The second variable keeps this side of Ray on loopback too.
KNINJA_CLUSTER=$address RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 KNINJA_CACHE_DIR=$OUT/cache-there \
  "$KNINJA" build -B "$OUT" --json >"$OUT/there.json"

say "Building on this machine alone"
KNINJA_CLUSTER='' KNINJA_CACHE_DIR=$OUT/cache-here "$KNINJA" build -B "$OUT" --json >"$OUT/here.json"

PYTHONPATH=.. "$PYTHON" -B check.py "$OUT/there.json" "$OUT/here.json"
