// c = a * b for row-major host matrices, on tensor cores in TF32.
#include <cutlass/gemm/device/gemm.h>

namespace {

using Rows = cutlass::layout::RowMajor;
using Gemm = cutlass::gemm::device::Gemm<
    float, Rows, float, Rows, float, Rows, float, cutlass::arch::OpClassTensorOp,
    cutlass::arch::Sm80, cutlass::gemm::GemmShape<TILE, TILE, 16>,
    cutlass::gemm::GemmShape<TILE / 2, TILE / 2, 16>, cutlass::gemm::GemmShape<16, 8, 8>>;

cudaError_t multiply(float* a, float* b, float* c, int m, int n, int k) {
  const Gemm::Arguments arguments({m, n, k}, {a, k}, {b, n}, {c, n}, {c, n}, {1.0f, 0.0f});
  if (Gemm::can_implement(arguments) != cutlass::Status::kSuccess) return cudaErrorInvalidValue;
  if (Gemm()(arguments) != cutlass::Status::kSuccess) return cudaErrorLaunchFailure;
  return cudaDeviceSynchronize();
}

}  // namespace

// Returns a CUDA error code, or -1 if there is no GPU. `threads` gets the size of a block.
extern "C" int gemm(const float* a, const float* b, float* c, int m, int n, int k, int* threads) {
  *threads = Gemm::GemmKernel::kThreadCount;
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) return -1;
  float* all = nullptr;
  cudaError_t status = cudaMallocManaged(&all, (m * k + k * n + m * n) * sizeof(float));
  if (status != cudaSuccess) return status;
  float* const on_b = all + m * k;
  float* const on_c = on_b + k * n;
  memcpy(all, a, m * k * sizeof(float));
  memcpy(on_b, b, k * n * sizeof(float));
  status = multiply(all, on_b, on_c, m, n, k);
  if (status == cudaSuccess) memcpy(c, on_c, m * n * sizeof(float));
  cudaFree(all);
  return status;
}
