#!/usr/bin/env bash
# Compiles a model with kninja under torch.compile, then again with an empty Inductor cache.
#
#   examples/torch/run.sh [training | resnet18 | distilgpt2]
#
# TORCH_PYTHON names a Python that has PyTorch, of the same version as the system's. Without it,
# PyTorch is installed under build/.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

ensure_python_package
ensure_torch

folder=$(mktemp -d)
trap 'rm -rf -- "$folder"' EXIT
for turn in first second; do
  TORCHINDUCTOR_CACHE_DIR=$folder/$turn "$TORCH_PYTHON" -B "$(dirname -- "$0")/compile_model.py" "$@"
done
