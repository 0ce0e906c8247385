#!/usr/bin/env bash
# Stands for nvcc in a build that names its own archs, and keeps only sm_90 of them.
words=()
while (($#)); do
  if [[ $1 == -gencode && $2 != *sm_90 ]]; then shift; else words+=("$1"); fi
  shift
done
exec ccache nvcc "${words[@]}"
