# shellcheck shell=bash
# Set-up shared by the examples, the tests and CI: system packages, then the project's own build.
# Source it from a script that has `set -euo pipefail`. It is silent when there is nothing to do.

KNINJA_ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)

# Debian's pytest belongs to the system's interpreter, which need not be the first on PATH.
PYTHON=/usr/bin/python3

say() { printf '%s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

# Runs a command and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  say "$output"
  return 1
}

# Installs those of the named Debian or Ubuntu packages that are missing.
ensure_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    say "This system has no apt, so nothing is installed for you."
    say "If a step fails, install its equivalents of these Debian packages: $*"
    return
  fi

  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f='<${db:Status-Status}>' "$package" 2>/dev/null) == *'<installed>'* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      die "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  say "Installing missing packages with apt: ${missing[*]}"
  # One unreachable third-party source fails the update, though the install may well succeed.
  quietly "${apt[@]}" update || say "warning: apt-get update failed; using the lists at hand"
  quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}" ||
    die "cannot install ${missing[*]}"
}

ensure_build_packages() {
  ensure_packages g++ cmake ninja-build lld llvm-dev libssl-dev libyaml-cpp-dev libcli11-dev \
    libarchive-dev zlib1g-dev libffi-dev libcurl4-openssl-dev \
    libhiredis-dev libzstd-dev libxxhash-dev
}

ensure_python() {
  [[ -x $PYTHON ]] || ensure_packages python3
  [[ -x $PYTHON ]] || PYTHON=$(command -v python3) || die "Python 3.10 or later is needed"
}

# ensure_python_toolchain PACKAGE MODULE
# Leaves in KNINJA_PYTHON a Python that has Triton, Halide or CUTLASS. If neither the one named
# there nor python3 has it, it is installed in a virtual environment under build/.
ensure_python_toolchain() {
  local venv=$KNINJA_ROOT/build/toolchains-venv python
  local has="import importlib.util as u; exit(not getattr(u.find_spec('$2'), 'submodule_search_locations', 0))"
  for python in ${KNINJA_PYTHON:+"$KNINJA_PYTHON"} "$venv/bin/python" python3; do
    export KNINJA_PYTHON=$python
    "$python" -I -c "$has" 2>/dev/null && return
  done
  ensure_packages python3-venv
  say "Installing $1 with pip in $venv"
  [[ -x $venv/bin/pip ]] || quietly "$PYTHON" -m venv "$venv" || die "cannot create $venv"
  quietly "$venv/bin/pip" install --no-deps --constraint "$KNINJA_ROOT/examples/toolchains.txt" "$1" ||
    die "cannot install $1; install it yourself, and set KNINJA_PYTHON"
  KNINJA_PYTHON=$venv/bin/python
}

# Leaves in PACKAGE_PYTHON a Python with NumPy, safetensors and nanobind.
ensure_python_environment() {
  local venv=$KNINJA_ROOT/build/test-venv
  PACKAGE_PYTHON=$venv/bin/python
  cmp -s {"$KNINJA_ROOT/tests","$venv"}/requirements.txt && [[ -x $PACKAGE_PYTHON ]] && return
  ensure_packages python3-venv python3-dev
  say "Installing NumPy, safetensors and nanobind with pip in $venv"
  # It also sees the system's packages, and so pytest.
  quietly "$PYTHON" -m venv --clear --system-site-packages "$venv" &&
    quietly "$PACKAGE_PYTHON" -m pip install -r "$KNINJA_ROOT/tests/requirements.txt" &&
    cp "$KNINJA_ROOT/tests/requirements.txt" "$venv/"
}

# Builds the Python package, and puts it on PYTHONPATH for PACKAGE_PYTHON.
ensure_python_package() {
  ensure_python
  ensure_python_environment || die "cannot set up a Python environment"
  if [[ -z ${KNINJA:-} ]]; then
    ensure_build_packages
    build_project default build _core KNINJA_PYTHON_MODULE=ON "Python_EXECUTABLE=$PACKAGE_PYTHON"
  fi
  export PYTHONPATH=$KNINJA_ROOT/build/python${PYTHONPATH:+:$PYTHONPATH}
}

# Leaves in TORCH_PYTHON a Python with PyTorch, torchvision and transformers.
ensure_torch() {
  [[ -z ${TORCH_PYTHON:-} ]] || return 0
  local venv=$KNINJA_ROOT/build/torch-venv
  export TORCH_PYTHON=$venv/bin/python
  [[ -f $venv/complete ]] && return
  say "Installing PyTorch, torchvision and transformers with pip in $venv: several GiB"
  quietly "$PYTHON" -m venv "$venv" || die "cannot create $venv"
  quietly "$venv/bin/pip" install --constraint "$KNINJA_ROOT/examples/toolchains.txt" \
    torch torchvision transformers ninja ||
    die "cannot install PyTorch; install it yourself, and set TORCH_PYTHON"
  touch "$venv/complete"
}

# Leaves in KNINJA_PYTHON a Python with Ray.
ensure_ray() {
  local venv=$KNINJA_ROOT/build/ray-venv python
  for python in ${KNINJA_PYTHON:+"$KNINJA_PYTHON"} "$venv/bin/python" python3; do
    export KNINJA_PYTHON=$python
    "$python" -I -c 'import importlib.util as u; exit(not u.find_spec("ray"))' 2>/dev/null && return
  done
  ensure_packages python3-venv
  say "Installing Ray with pip in $venv"
  quietly "$PYTHON" -m venv "$venv" || die "cannot create $venv"
  quietly "$venv/bin/pip" install --constraint "$KNINJA_ROOT/examples/toolchains.txt" ray ||
    die "cannot install Ray; install it yourself, and set KNINJA_PYTHON"
  KNINJA_PYTHON=$venv/bin/python
}

ensure_nvcc() {
  [[ -n ${CUDACXX:-} || -x ${CUDA_HOME:-/usr/local/cuda}/bin/nvcc ]] || command -v nvcc >/dev/null ||
    die "nvcc was not found. Install the CUDA toolkit, 11.8 or later, or set CUDA_HOME."
}

# build_project PRESET DIR TARGET [NAME=VALUE...]
# DIR is the preset's build directory. It is configured only if it is new or lacks a setting.
build_project() (
  local preset=$1 dir=$2 target=$3 setting
  shift 3
  cd "$KNINJA_ROOT" || exit
  mkdir -p "$dir"

  # Two scripts may start at once, and Ninja does no locking.
  if command -v flock >/dev/null; then
    exec 9>"$dir/.bootstrap.lock"
    flock 9
  fi

  local configured=true
  [[ -f $dir/build.ninja ]] || configured=false
  for setting; do
    grep -qsx "${setting%%=*}:[A-Z]*=${setting#*=}" "$dir/CMakeCache.txt" || configured=false
  done
  if ! $configured; then
    say "Configuring $dir/"
    quietly cmake --preset "$preset" "${@/#/-D}" || die "cannot configure $KNINJA_ROOT/$dir"
  fi

  # The re-check of source globs is an edge that always runs, so Ninja is never silent by itself.
  ninja -C "$dir" "$target" 2>&1 |
    sed -u -e '/^ninja: Entering directory/d' -e '/^ninja: no work to do/d' \
      -e '/Re-checking globbed directories/d' >&2 || die "the build in $KNINJA_ROOT/$dir failed"
)

# An installed copy of this file has no sources around it, but a note of where the program is.
is_installed() { [[ -f $KNINJA_ROOT/program-path ]]; }

# Leaves the program's absolute path in KNINJA. Builds it unless KNINJA already names one.
ensure_kninja() {
  if is_installed && [[ -z ${KNINJA:-} ]]; then
    KNINJA=$(realpath -m -- "$KNINJA_ROOT/$(<"$KNINJA_ROOT/program-path")")
  fi
  if [[ -n ${KNINJA:-} ]]; then
    local found
    found=$(command -v -- "$KNINJA") || die "KNINJA is '$KNINJA', which is not a program"
    [[ $found == /* ]] || found=$PWD/$found
    KNINJA=$found
  else
    ensure_build_packages
    build_project default build kninja_library

    KNINJA=$KNINJA_ROOT/build/bin/kninja
  fi
  export KNINJA
}

# enter_example SCRIPT
# Sets KNINJA and OUT, the example's absolute output directory, and moves to the script's folder.
enter_example() {
  ensure_kninja
  OUT=${KNINJA_EXAMPLE_OUT:-}
  if [[ -z $OUT ]] && is_installed; then
    OUT=$(mktemp -d --tmpdir kninja-example.XXXXXX)
    say "Outputs go to $OUT; set KNINJA_EXAMPLE_OUT to choose the folder."
  fi
  OUT=${OUT:-$(dirname -- "$1")/kninja-out}
  mkdir -p -- "$OUT"
  OUT=$(CDPATH='' cd -- "$OUT" && pwd -P)
  CDPATH='' cd -- "$(dirname -- "$1")" || exit
}
