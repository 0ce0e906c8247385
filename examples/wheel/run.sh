#!/usr/bin/env bash
# Builds a package's wheel with its kernels in it. Then installs the wheel and checks its values,
# with no compiler, no sources and no cache.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_python_package
ensure_packages python3-wheel
enter_example "$0"
rm -rf "$OUT"/{source,dist,installed}
mkdir "$OUT/source"
cp -R pyproject.toml setup.py MANIFEST.in kninja.yaml kernels smoothing "$OUT/source/"
cp check_smoothing.py "$OUT/"
cd "$OUT"

# These options make pip use the checkout's kninja. With kninja installed, none is needed.
pip=(-m pip --disable-pip-version-check --no-cache-dir)
offline=(--no-index --no-deps --no-build-isolation)

echo "== Build the wheel: pip wheel"
quietly "$PACKAGE_PYTHON" "${pip[@]}" wheel "${offline[@]}" --wheel-dir dist ./source
rm -rf source
ls dist

echo "== Install it and call it, with nothing on PATH"
bare=(env -i PATH=/nonexistent HOME=/nonexistent "PYTHONPATH=$OUT/installed:$PYTHONPATH"
  "$PACKAGE_PYTHON" -B)
quietly "${bare[@]}" "${pip[@]}" install "${offline[@]}" --target installed dist/*.whl
"${bare[@]}" check_smoothing.py
