"""What the checks build."""

RESULT_H = """
#include <cuda_runtime.h>

// What a launch leaves in one int, or minus CUDA's error.
template <class Launch> static int result_of(Launch launch) {
  int *out = 0, value = 0;
  if (const int error = cudaMalloc(&out, sizeof(int))) return -error;
  cudaMemset(out, 0, sizeof(int));
  launch(out);
  cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(out);
  const int error = cudaGetLastError();
  return error ? -error : value;
}
"""

# Each gives 100 * N, through names that all of its variants have. A batch must keep those apart.
SAME_NAMES = {
    "plain": """
__device__ __noinline__ int helper() { return 100 * N; }
__global__ void fill(int* out) { *out = helper(); }
extern "C" int plain() { return result_of([](int* out) { fill<<<1, 1>>>(out); }); }
""",
    "templated": """
template <class T> __global__ void fill_any(T* out) { *out = 100 * N; }
extern "C" int templated() { return result_of([](int* out) { fill_any<<<1, 1>>>(out); }); }
""",
    "variables": """
__constant__ int factor;
__device__ int total = 40 * N;
static __global__ void add(int* out) { *out = total += 60 * factor; }
extern "C" int variables() {
  const int n = N;
  cudaMemcpyToSymbol(factor, &n, sizeof n);
  return result_of([](int* out) { add<<<1, 1>>>(out); });
}
""",
}

# It gives ON_DEVICE + ON_HOST, which the check writes into the text.
SUM = """
#include "result.h"
__global__ void fill(int* out) { *out = ON_DEVICE; }
extern "C" int sum() { return result_of([](int* out) { fill<<<1, 1>>>(out); }) + ON_HOST; }
"""

SCALE = """
__global__ static void run(const float* x, float* out, int n) {
  for (int i = blockIdx.x * 128 + threadIdx.x; i < n; i += BLOCKS * 128) out[i] = FACTOR * x[i];
}
extern "C" void scale(const float* x, float* out, int n) { run<<<BLOCKS, 128>>>(x, out, n); }
"""

TRITON_SCALE = """
import triton
import triton.language as tl

@triton.jit
def scale(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)
"""

# Each gives how many of 5,000 values its argument doubles, or minus an error.
COUNT_DOUBLED = """
#include <cuda_runtime.h>

template <class Call> static int count(Call call) {
  const int n = 5000;
  static float values[n];
  float *x = 0, *out = 0;
  for (int i = 0; i < n; ++i) values[i] = i + 1;
  if (const int error = cudaMalloc(&x, sizeof values)) return -error;
  if (const int error = cudaMalloc(&out, sizeof values)) return -error;
  cudaMemcpy(x, values, sizeof values, cudaMemcpyHostToDevice);
  cudaMemset(out, 0, sizeof values);
  if (const int error = call(x, out, n)) return error < 0 ? error : -error;
  if (const int error = cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost))
    return -error;
  int right = 0;
  for (int i = 0; i < n; ++i) right += values[i] == 2 * (i + 1);
  return right;
}

extern "C" int doubled_by_function(void* entry) {
  return count([=](float* x, float* out, int n) {
    ((void (*)(const float*, float*, int))entry)(x, out, n);
    return (int)cudaGetLastError();
  });
}

extern "C" int doubled_by_launcher(void* entry) {
  typedef int Launcher(void*, unsigned, unsigned, unsigned, float*, float*, int);
  return count([=](float* x, float* out, int n) {
    return ((Launcher*)entry)(0, (n + 255) / 256, 1, 1, x, out, n);
  });
}
"""

HARNESS = """
#include <kninja_harness.h>

static int n;
static float *x, *out;
__global__ void twice(float* x, float* y) { y[blockIdx.x] = 2 * x[blockIdx.x]; }

void kninja_setup(void) {
  n = kninja_value("n");
  x = (float*)kninja_input(KNINJA_FLOAT32, n);
  out = (float*)kninja_output(KNINJA_FLOAT32, n);
}
void kninja_reference(void) { twice<<<n, 1>>>(x, out); }
void kninja_run(void* entry) { ((void (*)(const float*, float*, int))entry)(x, out, n); }
"""

BINDING = """
#include <torch/extension.h>

extern "C" void scale(const float* x, float* out, int n);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("twice", [](torch::Tensor x) {
    torch::Tensor out = torch::empty_like(x);
    scale(x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
    return out;
  });
}
"""
