// A long unrolled loop, which gives the optimiser something to do.
__host__ __device__ inline double harmonic(double x) {
  double sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int term = 1; term <= 400; ++term) sum += x / term;
  return sum;
}

extern "C" __global__ void harmonic_kernel(double* x) { x[threadIdx.x] = harmonic(x[threadIdx.x]); }

extern "C" double harmonic_on_host(double x) { return harmonic(x); }
