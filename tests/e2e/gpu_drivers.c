/* Stands in for a GPU driver, to see what a launcher asks of it. The vendors' own headers check
   these signatures and give the constants. GPU is "8.6", or an AMD arch. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int report(void* function, unsigned x, unsigned threads, unsigned shared, void* stream,
                  void** arguments) {
  printf("launch %s grid %u threads %u shared %u stream %p: %p %d %g\n", (const char*)function, x,
         threads, shared, stream, *(void**)arguments[0], *(int*)arguments[1],
         *(float*)arguments[2]);
  return 0;
}

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

hipError_t hipGetDeviceCount(int* count) {
  *count = 1;
  return hipSuccess;
}
hipError_t hipGetDevice(int* device) {
  *device = 0;
  return hipSuccess;
}
hipError_t hipGetLastError(void) { return hipSuccess; }
hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  *module = (hipModule_t)image;
  return memmem(image, 4096, getenv("GPU"), strlen(getenv("GPU"))) ? hipSuccess
                                                                   : hipErrorNoBinaryForGpu;
}
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  *function = (hipFunction_t)name;
  return hipSuccess;
}
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z,
                                 unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned shared, hipStream_t stream, void** arguments,
                                 void** extra) {
  return report(function, x * y * z, block_x * block_y * block_z, shared, stream, arguments);
}

#else
#include <cuda.h>

static CUcontext current;

CUresult cuInit(unsigned flags) {
  return getenv("GPU")[0] == 'g' ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}
CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = (CUcontext)&current;
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = atoi(getenv("GPU"));
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *value = atoi(strchr(getenv("GPU"), '.') + 1);
  return CUDA_SUCCESS;
}
CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option* jit,
                           void** jit_values, unsigned jit_count, CUlibraryOption* options,
                           void** values, unsigned count) {
  printf("load %s\n", code == NULL ? "nothing" : (const char*)memmem(code, 1 << 16, "sm_", 3) ?: "?");
  *library = (CUlibrary)code;
  return CUDA_SUCCESS;
}
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  *kernel = (CUkernel)name;
  return CUDA_SUCCESS;
}
CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) printf("allow %d\n", value);
  return CUDA_SUCCESS;
}
CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,
                        void** arguments, void** extra) {
  return report(function, x * y * z, block_x * block_y * block_z, shared, stream, arguments);
}
#endif
