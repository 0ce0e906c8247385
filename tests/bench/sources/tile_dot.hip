// The dot product of each tile of BLOCK * ITEMS elements, reduced in shared memory.
#include <hip/hip_runtime.h>

namespace {

constexpr int kTile = BLOCK * ITEMS;

__global__ void dot_tiles(const float* a, const float* b, float* out, int n) {
  __shared__ float sums[BLOCK];
  const int thread = threadIdx.x;
  float sum = 0;
  for (int item = 0; item < ITEMS; ++item) {
    const int i = blockIdx.x * kTile + item * BLOCK + thread;
    if (i < n) sum += a[i] * b[i];
  }
  sums[thread] = sum;
  for (int half = BLOCK / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) sums[thread] += sums[thread + half];
  }
  if (thread == 0) out[blockIdx.x] = sums[0];
}

}  // namespace

// Returns the number of tiles, and with a null `out` does no more. -1: no GPU. -2: it failed.
extern "C" int tile_dot(const float* a, const float* b, float* out, int n) {
  const int tiles = (n + kTile - 1) / kTile;
  if (out == nullptr) return tiles;
  int gpus = 0;
  if (hipGetDeviceCount(&gpus) != hipSuccess || gpus == 0) return -1;

  float* device = nullptr;
  if (hipMalloc(&device, sizeof(float) * (2 * n + tiles)) != hipSuccess) return -2;
  bool ok = hipMemcpy(device, a, sizeof(float) * n, hipMemcpyHostToDevice) == hipSuccess &&
            hipMemcpy(device + n, b, sizeof(float) * n, hipMemcpyHostToDevice) == hipSuccess;
  if (ok) {
    dot_tiles<<<tiles, BLOCK>>>(device, device + n, device + 2 * n, n);
    ok = hipGetLastError() == hipSuccess &&
         hipMemcpy(out, device + 2 * n, sizeof(float) * tiles, hipMemcpyDeviceToHost) == hipSuccess;
  }
  return hipFree(device) == hipSuccess && ok ? tiles : -2;
}
