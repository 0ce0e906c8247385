// The dot product of each tile of BLOCK * ITEMS elements, through CUB's block primitives.
#include <cub/cub.cuh>

namespace {

constexpr int kTile = BLOCK * ITEMS;

__global__ void dot_tiles(const float* a, const float* b, float* out, int n) {
  using Load = cub::BlockLoad<float, BLOCK, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Reduce = cub::BlockReduce<float, BLOCK>;
  __shared__ union {
    Load::TempStorage load;
    Reduce::TempStorage reduce;
  } storage;

  const int start = blockIdx.x * kTile;
  float x[ITEMS];
  float y[ITEMS];
  Load(storage.load).Load(a + start, x, n - start, 0.0f);
  __syncthreads();
  Load(storage.load).Load(b + start, y, n - start, 0.0f);
  __syncthreads();
  for (int i = 0; i < ITEMS; ++i) x[i] *= y[i];
  const float sum = Reduce(storage.reduce).Sum(x);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

}  // namespace

// Returns the number of tiles, and with a null `out` does no more. -1: no GPU. -2: it failed.
extern "C" int tile_dot(const float* a, const float* b, float* out, int n) {
  const int tiles = (n + kTile - 1) / kTile;
  if (out == nullptr) return tiles;
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) return -1;

  float* device = nullptr;
  if (cudaMalloc(&device, sizeof(float) * (2 * n + tiles)) != cudaSuccess) return -2;
  cudaMemcpy(device, a, sizeof(float) * n, cudaMemcpyHostToDevice);
  cudaMemcpy(device + n, b, sizeof(float) * n, cudaMemcpyHostToDevice);
  dot_tiles<<<tiles, BLOCK>>>(device, device + n, device + 2 * n, n);
  cudaMemcpy(out, device + 2 * n, sizeof(float) * tiles, cudaMemcpyDeviceToHost);
  cudaFree(device);
  return cudaGetLastError() == cudaSuccess ? tiles : -2;
}
