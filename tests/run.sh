#!/usr/bin/env bash
# Installs what is missing, builds kninja, and runs the unit and end-to-end tests.
#
#   tests/run.sh [--quick] [--sanitize] [--build-only] [pytest arguments]
#
# --quick runs the unit tests and the spread of end-to-end tests in tests/e2e/quick.txt, in about a
# minute on two cores. Every run ends with its slowest tests. A test fails if it passes its time
# limit or leaves a process running.
#
# PYTEST_TIMEOUT=SECONDS        an end-to-end test's time limit, in place of 600; 0 for none
# KNINJA_UNIT_TIMEOUT=SECONDS   a unit test's time limit, in place of 60; 0 for none
# KNINJA_WERROR=1               treat compiler warnings as errors
# KNINJA_TEST_REQUIRE_TOOLS=1   fail, rather than skip, a test whose optional tool is missing
# KNINJA_TEST_LARGE=1           embed 2.5 and 4.5 GiB with every linker, and strip the results
# KNINJA_TEST_DOWNLOAD=1        also run the model example on the real checkpoint
# KNINJA_TEST_WHEEL=1           also build the Python package with pip, and install it
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../driver/cmake/bootstrap.sh"

preset=default
dir=build
runs=true
pytest_args=()
for arg; do
  if [[ $arg == --sanitize ]]; then
    preset=sanitize
    dir=build-sanitize
  elif [[ $arg == --build-only ]]; then
    runs=false
  elif [[ $arg == --quick ]]; then
    mapfile -t quick < <(sed -n 's,^[a-z],tests/e2e/&,p' "$KNINJA_ROOT/tests/e2e/quick.txt")
    pytest_args+=("${quick[@]}")
  else
    pytest_args+=("$arg")
  fi
done

settings=(KNINJA_TESTS=ON)
[[ ${KNINJA_WERROR:-} != 1 ]] || settings+=(KNINJA_WERROR=ON)

ensure_build_packages
ensure_packages libgtest-dev libgmock-dev python3-pytest{,-xdist,-timeout} python3-jsonschema python3-yaml \
  python3-wheel
ensure_python
if ! ensure_python_environment; then
  say "warning: pip failed; the tests that need NumPy or the Python package will not run"
else
  PYTHON=$PACKAGE_PYTHON
  # Python cannot load a module that needs a sanitizer's runtime.
  [[ $preset == sanitize ]] || settings+=(KNINJA_PYTHON_MODULE=ON "Python_EXECUTABLE=$PYTHON")
fi
build_project "$preset" "$dir" all "${settings[@]}"
$runs || exit 0

cd "$KNINJA_ROOT"
export KNINJA=$KNINJA_ROOT/$dir/bin/kninja
"$dir/bin/kninja_unit_tests" --gtest_brief=1
# pytest 6, as on Ubuntu 22.04, ignores the `pythonpath` setting.
export PYTHONPATH=$KNINJA_ROOT/examples${PYTHONPATH:+:$PYTHONPATH}
# pyproject.toml names tests/e2e, so a path among the arguments narrows the run.
# Handing out whole files builds a module's fixtures once, and keeps each worker busy to the end.
exec "$PYTHON" -m pytest -n "$(nproc)" --dist loadfile --durations 15 -rsfE "${pytest_args[@]}"
