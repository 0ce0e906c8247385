/* Launches a library's Triton kernels. The drivers are found at run time, so the library loads
   without them. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { kNoDriver = -1, kNoBinary = -2, kMostDevices = 64 };

/* The header's kninja_device_binary. */
struct Binary {
  const char* function;
  const char* arch;
  const void* data;
  unsigned long long size;
  unsigned block[3], warps, shared_memory;
};

/* Each kernel has one for each device. */
struct Loaded {
  const struct Binary* binary;
  void* function;
};

typedef int Launch(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_memory,
                   void* stream, void** arguments, void** extra);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* NVIDIA's and AMD's, once each has been looked for. */
static struct Driver {
  int tried;
  void* handle;
  Launch* launch;
  int (*current_device)(int* device);
  int (*ask_stream)(void* stream, void* answer); /* NVIDIA's context, or AMD's device. */
  int (*push)(void* context);
  int (*pop)(void** context);
} nvidia, amd;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `types` is a parameter list. */
#define CALL(driver, name, types, ...) ((int(*) types)dlsym((driver).handle, name))(__VA_ARGS__)

static void* open_nvidia(void) {
  void* found = dlopen("libcuda.so.1", RTLD_LAZY);
  /* Libraries, which need no context, came with CUDA 12. */
  if (found == NULL || dlsym(found, "cuLibraryLoadData") == NULL) return NULL;
  return ((int (*)(unsigned))dlsym(found, "cuInit"))(0) == 0 ? found : NULL;
}

static void* open_amd(void) {
  static const char* const kNames[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                       "libamdhip64.so"};
  /* A stream means something only to the runtime that the program has loaded already. */
  for (int i = 0; i < 8; ++i) {
    void* found = dlopen(kNames[i % 4], RTLD_LAZY | (i < 4 ? RTLD_NOLOAD : 0));
    int count = 0;
    if (found == NULL) continue;
    return ((int (*)(int*))dlsym(found, "hipGetDeviceCount"))(&count) == 0 && count > 0 ? found
                                                                                        : NULL;
  }
  return NULL;
}

static int is_present(struct Driver* driver) {
  const int is_nvidia = driver == &nvidia;
  if (!driver->tried) {
    driver->tried = 1;
    driver->handle = is_nvidia ? open_nvidia() : open_amd();
    if (driver->handle == NULL) return 0;
    driver->launch =
        (Launch*)dlsym(driver->handle, is_nvidia ? "cuLaunchKernel" : "hipModuleLaunchKernel");
    driver->current_device =
        (int (*)(int*))dlsym(driver->handle, is_nvidia ? "cuCtxGetDevice" : "hipGetDevice");
    driver->ask_stream = (int (*)(void*, void*))dlsym(
        driver->handle, is_nvidia ? "cuStreamGetCtx" : "hipStreamGetDevice");
    driver->push = (int (*)(void*))dlsym(driver->handle, "cuCtxPushCurrent_v2");
    driver->pop = (int (*)(void**))dlsym(driver->handle, "cuCtxPopCurrent_v2");
  }
  return driver->handle != NULL;
}

/* The binaries are sorted by arch, so AMD's come first. */
static const struct Driver* driver_for(const struct Binary* binaries, int count) {
  if (binaries[count - 1].arch[0] == 's' && is_present(&nvidia)) return &nvidia;
  return binaries[0].arch[0] == 'g' && is_present(&amd) ? &amd : NULL;
}

/* A thread that has no context yet gets that of device 0, as it would from the CUDA runtime. */
static int find_device(const struct Driver* driver, int* device) {
  int status = driver->current_device(device);
  void* context = NULL;
  if (status == 0 || driver != &nvidia) return status;
  status = CALL(nvidia, "cuDevicePrimaryCtxRetain", (void**, int), &context, 0);
  if (status == 0) status = CALL(nvidia, "cuCtxSetCurrent", (void*), context);
  return status == 0 ? driver->current_device(device) : status;
}

/* A stream may be another device's than the current one. That device is then current until
   leave_device() is given `before`, which stays -1 otherwise. */
static int enter_device(const struct Driver* driver, void* stream, int* device, int* before) {
  int status = find_device(driver, device);
  const int current = *device;
  /* 0, 1 and 2 stand for default streams, which every device has. */
  if (status != 0 || (size_t)stream <= 2 || driver->ask_stream == NULL) return status;
  if (driver == &amd) {
    status = driver->ask_stream(stream, device);
    if (status != 0 || *device == current) return status;
    *before = current;
    return CALL(amd, "hipSetDevice", (int), *device);
  }
  void* context = NULL;
  status = driver->ask_stream(stream, (void*)&context);
  if (status == 0) status = driver->push(context);
  if (status != 0) return status;
  *before = current;
  return driver->current_device(device);
}

static void leave_device(const struct Driver* driver, int before) {
  void* context = NULL;
  if (before >= 0 && driver == &amd) CALL(amd, "hipSetDevice", (int), before);
  if (before >= 0 && driver == &nvidia) driver->pop(&context);
}

static int load_nvidia(const struct Binary* binaries, int count, int device,
                       struct Loaded* result) {
  const int major_version = 75, minor_version = 76, max_dynamic_shared_size = 8;
  int major = 0, minor = 0;
  int status =
      CALL(nvidia, "cuDeviceGetAttribute", (int*, int, int), &major, major_version, device);
  if (status == 0)
    status = CALL(nvidia, "cuDeviceGetAttribute", (int*, int, int), &minor, minor_version, device);
  const struct Binary* best = NULL;
  for (int i = 0; i < count; ++i) {
    char* suffix = NULL;
    const long number = binaries[i].arch[0] == 's' ? strtol(binaries[i].arch + 3, &suffix, 10) : 0;
    if (number > 0 && number / 10 == major &&
        (*suffix == 'a' ? number % 10 == minor : number % 10 <= minor))
      best = &binaries[i];
  }
  if (status != 0 || best == NULL) return status != 0 ? status : kNoBinary;
  void* library = NULL;
  status = CALL(nvidia, "cuLibraryLoadData",
                (void**, const void*, void*, void*, unsigned, void*, void*, unsigned), &library,
                best->data, NULL, NULL, 0, NULL, NULL, 0);
  if (status == 0)
    status = CALL(nvidia, "cuLibraryGetKernel", (void**, void*, const char*), &result->function,
                  library, best->function);
  if (status == 0 && best->shared_memory > 48 * 1024) {
    status = CALL(nvidia, "cuKernelSetAttribute", (int, int, void*, int), max_dynamic_shared_size,
                  (int)best->shared_memory, result->function, device);
  }
  if (status == 0) result->binary = best;
  return status;
}

/* The runtime refuses code for another arch. Asking it for the arch would tie this to one version.
 */
static int load_amd(const struct Binary* binaries, int count, struct Loaded* result) {
  for (int i = 0; i < count && binaries[i].arch[0] == 'g'; ++i) {
    void* module = NULL;
    if (CALL(amd, "hipModuleLoadData", (void**, const void*), &module, binaries[i].data) == 0 &&
        CALL(amd, "hipModuleGetFunction", (void**, void*, const char*), &result->function, module,
             binaries[i].function) == 0) {
      result->binary = &binaries[i];
      return 0;
    }
    ((int (*)(void))dlsym(amd.handle, "hipGetLastError"))();
  }
  return kNoBinary;
}

/* Weak, because each of several archives has these. */
__attribute__((weak, visibility("hidden"))) const struct Binary* kninja_find_binary(
    const struct Binary* binaries, int count, const char* arch) {
  for (int i = 0; arch != NULL && i < count; ++i) {
    if (strcmp(arch, binaries[i].arch) == 0) return &binaries[i];
  }
  return NULL;
}

__attribute__((weak, visibility("hidden"))) int kninja_launch(const struct Binary* binaries,
                                                              int count, struct Loaded* loaded,
                                                              void* stream, unsigned x, unsigned y,
                                                              unsigned z, void** arguments) {
  int device = 0, before = -1;
  if (x == 0 || y == 0 || z == 0) return 0;
  pthread_mutex_lock(&lock);
  const struct Driver* driver = driver_for(binaries, count);
  int status = driver == NULL ? kNoDriver : enter_device(driver, stream, &device, &before);
  if (status == 0 && (device < 0 || device >= kMostDevices)) status = kNoBinary;
  if (status == 0 && loaded[device].binary == NULL) {
    status = driver == &nvidia ? load_nvidia(binaries, count, device, &loaded[device])
                               : load_amd(binaries, count, &loaded[device]);
  }
  pthread_mutex_unlock(&lock);
  if (status == 0) {
    const struct Binary* binary = loaded[device].binary;
    status = driver->launch(loaded[device].function, x, y, z, binary->block[0], 1, 1,
                            binary->shared_memory, stream, arguments, NULL);
  }
  leave_device(driver, before);
  return status;
}
