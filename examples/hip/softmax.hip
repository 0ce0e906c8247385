// The softmax of each row of a matrix, with one block of BLOCK threads for a row.
#include <hip/hip_runtime.h>

namespace {

// Combines one value from each thread. Shared memory makes it right for any wavefront size.
template <class Combine>
__device__ float across_block(float value, Combine combine) {
  __shared__ float values[BLOCK];
  const int thread = threadIdx.x;
  values[thread] = value;
  __syncthreads();
  for (int half = BLOCK / 2; half > 0; half /= 2) {
    if (thread < half) values[thread] = combine(values[thread], values[thread + half]);
    __syncthreads();
  }
  return values[0];
}

__global__ void normalize_rows(float* matrix, int columns) {
  float* row = matrix + blockIdx.x * columns;
  float highest = -INFINITY;
  for (int i = threadIdx.x; i < columns; i += BLOCK) highest = fmaxf(highest, row[i]);
  highest = across_block(highest, [](float a, float b) { return fmaxf(a, b); });

  float total = 0;
  for (int i = threadIdx.x; i < columns; i += BLOCK) total += expf(row[i] - highest);
  total = across_block(total, [](float a, float b) { return a + b; });

  for (int i = threadIdx.x; i < columns; i += BLOCK) row[i] = expf(row[i] - highest) / total;
}

}  // namespace

// Works in place on a matrix in host memory. Returns a hipError_t.
// `launch` receives the number of blocks, the threads in each and the most columns for a thread.
// With a null `matrix` that is all it does, and it needs no GPU.
extern "C" int softmax(float* matrix, int rows, int columns, int* launch) {
  launch[0] = rows;
  launch[1] = BLOCK;
  launch[2] = (columns + BLOCK - 1) / BLOCK;
  if (matrix == nullptr) return hipSuccess;

  const size_t size = sizeof(float) * rows * columns;
  float* device = nullptr;
  hipError_t status = hipMalloc(&device, size);
  if (status != hipSuccess) return status;
  status = hipMemcpy(device, matrix, size, hipMemcpyHostToDevice);
  if (status == hipSuccess) {
    normalize_rows<<<rows, BLOCK>>>(device, columns);
    status = hipGetLastError();
  }
  if (status == hipSuccess) status = hipMemcpy(matrix, device, size, hipMemcpyDeviceToHost);
  const hipError_t freed = hipFree(device);
  return status == hipSuccess ? freed : status;
}
