// A matrix product through shared memory. The manifest picks DTYPE and TILE.
#include <cuda_runtime.h>

namespace {

__global__ void multiply(const DTYPE* a, const DTYPE* b, DTYPE* c, int m, int n, int k) {
  __shared__ DTYPE a_tile[TILE][TILE];
  __shared__ DTYPE b_tile[TILE][TILE];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * TILE + y;
  const int column = blockIdx.x * TILE + x;

  DTYPE sum = 0;
  for (int start = 0; start < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    b_tile[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < TILE; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

}  // namespace

// c[m][n] = a[m][k] * b[k][n], all in host memory. Returns a cudaError_t.
// `launch` receives the grid's width and height and each block's bytes of shared memory.
// With a null `c` that is all it does, and it needs no GPU.
extern "C" int matmul(const DTYPE* a, const DTYPE* b, DTYPE* c, int m, int n, int k, int* launch) {
  const dim3 grid((n + TILE - 1) / TILE, (m + TILE - 1) / TILE);
  launch[0] = grid.x;
  launch[1] = grid.y;
  launch[2] = 2 * TILE * TILE * sizeof(DTYPE);
  if (c == nullptr) return cudaSuccess;

  DTYPE* device_a = nullptr;
  cudaError_t status = cudaMalloc(&device_a, sizeof(DTYPE) * (m * k + k * n + m * n));
  if (status != cudaSuccess) return status;
  DTYPE* device_b = device_a + m * k;
  DTYPE* device_c = device_b + k * n;
  cudaMemcpy(device_a, a, sizeof(DTYPE) * m * k, cudaMemcpyHostToDevice);
  cudaMemcpy(device_b, b, sizeof(DTYPE) * k * n, cudaMemcpyHostToDevice);
  multiply<<<grid, dim3(TILE, TILE)>>>(device_a, device_b, device_c, m, n, k);
  cudaMemcpy(c, device_c, sizeof(DTYPE) * m * n, cudaMemcpyDeviceToHost);
  status = cudaGetLastError();
  cudaFree(device_a);
  return status;
}
