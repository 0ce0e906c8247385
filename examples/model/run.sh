#!/usr/bin/env bash
# Builds a BERT checkpoint and two kernels into one library, runs the model's embedding look-up and
# layer norm from it, and compares with NumPy.
#
#   run.sh            downloads sentence-transformers/all-MiniLM-L6-v2 (91 MB)
#   run.sh FOLDER     takes the folder's model.safetensors and config.json
#   run.sh --random   takes a small stand-in with random weights
#
# KNINJA_EXAMPLE_PYTHON names a Python that has requirements.txt. Otherwise a venv is made for it.
set -euo pipefail
# shellcheck source=driver/cmake/bootstrap.sh
source "$(dirname -- "$0")/../../driver/cmake/bootstrap.sh"

(($# <= 1)) || die "usage: $0 [FOLDER | --random]"
model=${1:-}
if [[ -n $model && $model != --random ]]; then
  for file in model.safetensors config.json; do
    [[ -f $model/$file ]] || die "there is no $file in '$model'"
  done
  model=$(CDPATH='' cd -- "$model" && pwd -P)
fi
enter_example "$0"
read -ra cc <<<"${CC:-cc}"

python=${KNINJA_EXAMPLE_PYTHON:-$OUT/venv/bin/python}
if [[ -z ${KNINJA_EXAMPLE_PYTHON:-} ]] && ! cmp -s {.,"$OUT/venv"}/requirements.txt; then
  ensure_python
  ensure_packages python3-venv
  say "Installing NumPy, safetensors and huggingface_hub in $OUT/venv"
  quietly "$PYTHON" -m venv "$OUT/venv" || die "cannot make a virtual environment"
  quietly "$python" -m pip install -r requirements.txt || die "cannot install requirements.txt"
  cp requirements.txt "$OUT/venv/"
fi

case $model in
  '') model=$("$python" -B checkpoint.py download) ;;
  --random) model=$("$python" -B checkpoint.py random "$OUT/random") ;;
esac

# The manifest names the checkpoint relative to itself, so outputs elsewhere take a copy of it.
source=.
if [[ ! $OUT -ef kninja-out ]]; then
  source=$OUT/source
  mkdir -p "$source/kninja-out"
  cp -R kninja.yaml kernels "$source/"
fi
ln -sfn "$model" "$source/kninja-out/checkpoint"

echo "== Build the kernels and $model into one library"
"$KNINJA" build "$source/kninja.yaml" -B "$OUT"

echo "== Run them from C, through the generated header, and compare with NumPy"
"${cc[@]}" -O2 embed.c -I"$OUT/include" -L"$OUT/lib" -lbert \
  -Xlinker -rpath -Xlinker "$OUT/lib" -o "$OUT/embed"
"$python" -B check_embeddings.py "$model" "$OUT/embed"
