#!/usr/bin/env bash
# Installs what is missing, builds kninja, and runs the unit and end-to-end tests.
#
#   tests/run.sh [--sanitize] [pytest arguments]
#
# KNINJA_WERROR=1               treat compiler warnings as errors
# KNINJA_TEST_REQUIRE_TOOLS=1   fail, rather than skip, a test whose optional tool is missing
# KNINJA_TEST_LARGE=1           embed 2.5 and 4.5 GiB with every linker, and strip the results
# KNINJA_TEST_DOWNLOAD=1        also run the model example on the real checkpoint
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../driver/cmake/bootstrap.sh"

preset=default
dir=build
pytest_args=()
for arg; do
  if [[ $arg == --sanitize ]]; then
    preset=sanitize
    dir=build-sanitize
  else
    pytest_args+=("$arg")
  fi
done

settings=(KNINJA_TESTS=ON)
[[ ${KNINJA_WERROR:-} != 1 ]] || settings+=(KNINJA_WERROR=ON)

# Debian 12 has no safetensors. The venv also sees the system's packages, and so pytest.
venv=$KNINJA_ROOT/build/test-venv
ensure_venv() (
  cmp -s {"$KNINJA_ROOT/tests","$venv"}/requirements.txt && [[ -x $venv/bin/python ]] && exit
  ensure_packages python3-venv
  say "Installing NumPy and safetensors with pip in $venv"
  quietly "$PYTHON" -m venv --clear --system-site-packages "$venv" &&
    quietly "$venv/bin/python" -m pip install -r "$KNINJA_ROOT/tests/requirements.txt" &&
    cp "$KNINJA_ROOT/tests/requirements.txt" "$venv/"
)

ensure_build_packages
ensure_packages libgtest-dev libgmock-dev python3-pytest python3-pytest-xdist
ensure_python
if ensure_venv; then
  PYTHON=$venv/bin/python
else
  say "warning: cannot install NumPy and safetensors; the tests that need them will not run"
fi
build_project "$preset" "$dir" all "${settings[@]}"

cd "$KNINJA_ROOT"
export KNINJA=$KNINJA_ROOT/$dir/bin/kninja
"$dir/bin/kninja_unit_tests" --gtest_brief=1
# pytest 6, as on Ubuntu 22.04, ignores the `pythonpath` setting.
export PYTHONPATH=$KNINJA_ROOT/examples${PYTHONPATH:+:$PYTHONPATH}
# pyproject.toml names tests/e2e, so a path among the arguments narrows the run.
exec "$PYTHON" -m pytest -n "$(nproc)" -rsfE "${pytest_args[@]}"
