#!/usr/bin/env bash
# Two "machines", each with a checkout and a cache of its own, that share a Redis on loopback.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

command -v redis-server >/dev/null || ensure_packages redis-server
ensure_python
enter_example "$0"

port=$("$PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
redis-server --bind 127.0.0.1 --port "$port" --save '' --dir "$OUT" >"$OUT/redis.log" &
redis=$!
trap 'kill $redis 2>/dev/null || true' EXIT
until redis-cli -p "$port" ping &>/dev/null; do
  kill -0 "$redis" || die "Redis did not start; see $OUT/redis.log"
  sleep 0.05
done
export KNINJA_REMOTE=redis://127.0.0.1:$port KNINJA_REMOTE_WRITE=1 KNINJA_REMOTE_SECRET=example

# on MACHINE ARGUMENT...
on() (
  cd "$OUT/$1"
  shift
  KNINJA_CACHE_DIR=$PWD/cache "$KNINJA" "$@"
)
for machine in first second offline; do
  rm -rf "${OUT:?}/$machine"
  mkdir "$OUT/$machine"
  cp kninja.yaml power.cpp check.c "$OUT/$machine"
done

say "Each machine compiles half:"
on first build --shard 1/2
on second build --shard 2/2
say $'\nThe first fetches the other half, and links:'
on first build
say $'\nThe second fetches the result:'
on second build
"$OUT/second/kninja-out/bin/check"

say $'\nA bundle takes it to a machine with no network:'
unset KNINJA_REMOTE
on second cache export "$OUT/powers.bundle" kninja.yaml 2>/dev/null
on offline cache import "$OUT/powers.bundle"
on offline build
"$OUT/offline/kninja-out/bin/check"
