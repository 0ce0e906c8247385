// Stands in for the CUDA runtime with a clock of its own, in microseconds. The CPU takes 5 to
// launch a kernel, and the GPU starts on one when it is queued and all before it has ended.
#pragma once

#include <stdlib.h>
#include <string.h>

#include <algorithm>

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
using cudaError_t = int;
using cudaStream_t = void*;
using cudaEvent_t = double*;
enum { cudaSuccess, cudaMemcpyDefault };

inline double cpu_time, gpu_time;
inline void (*holder)(cudaStream_t, cudaError_t, void*);
inline void* holder_data;

/// Behind a callback all is queued before any of it runs.
inline void queue_work(double microseconds) {
  cpu_time += 5;
  gpu_time = std::max(gpu_time, holder != nullptr ? 0 : cpu_time) + microseconds;
}

inline int cudaStreamAddCallback(cudaStream_t, decltype(holder) function, void* data, unsigned) {
  holder = function;
  holder_data = data;
  return 0;
}
inline int cudaDeviceSynchronize() {
  if (holder != nullptr) holder(nullptr, 0, holder_data);
  holder = nullptr;
  cpu_time = gpu_time = std::max(cpu_time, gpu_time);
  return 0;
}
inline int cudaEventCreate(cudaEvent_t* event) { return (*event = new double) == nullptr; }
inline int cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  queue_work(0);
  *event = gpu_time;
  return 0;
}
inline int cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  *milliseconds = static_cast<float>((*stop - *start) / 1000);
  return 0;
}
inline int cudaMalloc(void** memory, size_t size) { return (*memory = malloc(size)) == nullptr; }
inline int cudaMemcpy(void* to, const void* from, size_t size, int) {
  return memcpy(to, from, size) == nullptr;
}
inline int cudaGetLastError() { return 0; }
inline const char* cudaGetErrorString(int) { return "out of memory"; }
// NOLINTEND(readability-identifier-naming)
