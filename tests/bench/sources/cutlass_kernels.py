"""Prints, as JSON, sources for some of the kernels that CUTLASS's generator puts in its library."""

import json
import re
from pathlib import Path
from typing import Any

import cutlass_library
from cutlass_library import gemm_operation, generator

WANTED = re.compile(
    r"cutlass_(simt_sgemm_.*x5_nn_align1|tensorop_s1688tf32gemm_.*_16x[3-6]_nn_align4)"
)
HEAD = """#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/default_gemm_universal.h>
"""
CALLER = """
// The product of two 128 by 128 matrices. -1: no GPU. -2: it failed.
extern "C" int run_KERNEL(const float* a, const float* b, float* out, int) {
  using Gemm = cutlass::gemm::device::GemmUniversalAdapter<KERNEL>;
  constexpr int kSide = 128, kCount = kSide * kSide;
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) return -1;
  float* all = nullptr;
  if (cudaMallocManaged(&all, 3 * kCount * sizeof(float)) != cudaSuccess) return -2;
  memcpy(all, a, kCount * sizeof(float));
  memcpy(all + kCount, b, kCount * sizeof(float));
  float* const c = all + 2 * kCount;
  const Gemm::Arguments arguments(cutlass::gemm::GemmUniversalMode::kGemm, {kSide, kSide, kSide}, 1,
                                  {1.0f, 0.0f}, all, all + kCount, c, c, 0, 0, 0, 0,
                                  kSide, kSide, kSide, kSide);
  const bool ran =
      Gemm()(arguments) == cutlass::Status::kSuccess && cudaDeviceSynchronize() == cudaSuccess;
  if (ran) memcpy(out, c, kCount * sizeof(float));
  cudaFree(all);
  return ran ? 0 : -2;
}
"""


class Operations(list[Any]):
    """Stands for the generator's manifest."""

    kernel_filter = "*"


operations = Operations()
generator.GenerateSM80_Simt_f32(operations, "12.0")
generator.GenerateSM80_TensorOp_1688_fast_math(operations, "12.0")
emitter = gemm_operation.EmitGemmUniversalInstance()
kernels = [
    (f"run_{name}", HEAD + emitter.emit(operation) + CALLER.replace("KERNEL", name))
    for operation in operations
    if WANTED.fullmatch(name := operation.procedural_name())
]
include = Path(cutlass_library.__path__[0]) / "source/include"
print(json.dumps({"kernels": kernels[:16], "include": str(include)}))
