/* Stands in for a GPU driver, to see what a launcher asks of it. The vendors' own headers check
   these signatures and give the constants. GPU is "8.6", or an AMD arch. SECOND_GPU is that
   of another, which has the streams with odd numbers. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int current_device;

static const char* arch_of(int device) { return getenv(device == 0 ? "GPU" : "SECOND_GPU"); }

static int report(void* function, unsigned x, unsigned threads, unsigned shared, void* stream,
                  void** arguments) {
  printf("launch %s grid %u threads %u shared %u stream %p: %p %d %g%s\n", (const char*)function, x,
         threads, shared, stream, *(void**)arguments[0], *(int*)arguments[1], *(float*)arguments[2],
         current_device == 0 ? "" : " on the second GPU");
  return 0;
}

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

hipError_t hipGetDeviceCount(int* count) {
  *count = 1;
  return hipSuccess;
}
hipError_t hipGetDevice(int* device) {
  *device = current_device;
  return hipSuccess;
}
hipError_t hipSetDevice(int device) {
  current_device = device;
  return hipSuccess;
}
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  *device = (size_t)stream % 2;
  return hipSuccess;
}
hipError_t hipGetLastError(void) { return hipSuccess; }
hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  const char* arch = arch_of(current_device);
  *module = (hipModule_t)image;
  return memmem(image, 4096, arch, strlen(arch)) ? hipSuccess : hipErrorNoBinaryForGpu;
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

/* A context is the address of its device's element. */
static char contexts[2];
static CUcontext current, stack[8];
static int depth;

CUresult cuInit(unsigned flags) {
  return getenv("GPU")[0] == 'g' ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}
CUresult cuCtxGetDevice(CUdevice* device) {
  *device = current_device;
  return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = (CUcontext)&contexts[device];
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  current_device = context == (CUcontext)&contexts[1];
  return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  stack[depth++] = current;
  return cuCtxSetCurrent(context);
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = current;
  return cuCtxSetCurrent(stack[--depth]);
}
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return cuDevicePrimaryCtxRetain(context, (size_t)stream % 2);
}
CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  snprintf(name, size, "%s", device == 0 ? "Fast" : "Slow");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = atoi(arch_of(device));
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *value = atoi(strchr(arch_of(device), '.') + 1);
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
