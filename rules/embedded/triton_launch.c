/* Launches one Triton kernel. The drivers are found at run time, so the library loads without them.
   The kernel's binaries and its entry follow this text. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { kNoDriver = -1, kNoBinary = -2, kNotDivisible = -3, kMostDevices = 64 };

struct Binary {
  const char* arch;
  const char* function;
  const void* data;
  unsigned threads, shared_memory;
};

struct Loaded {
  const struct Binary* binary;
  void* function;
};

typedef int Launch(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_memory,
                   void* stream, void** arguments, void** extra);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct Loaded loaded[kMostDevices];
static void* driver;
static int is_nvidia;
static Launch* launch_kernel;
static int (*current_device)(int* device);

#define CALL(name, types, ...) ((int(*) types)dlsym(driver, name))(__VA_ARGS__)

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

/* The binaries are sorted by arch, so AMD's come first. */
static int open_driver(const struct Binary* binaries, int count) {
  if (binaries[count - 1].arch[0] == 's') driver = open_nvidia();
  is_nvidia = driver != NULL;
  if (!is_nvidia && binaries[0].arch[0] == 'g') driver = open_amd();
  if (driver == NULL) return kNoDriver;
  launch_kernel = (Launch*)dlsym(driver, is_nvidia ? "cuLaunchKernel" : "hipModuleLaunchKernel");
  current_device = (int (*)(int*))dlsym(driver, is_nvidia ? "cuCtxGetDevice" : "hipGetDevice");
  return 0;
}

/* A thread that has no context yet gets that of device 0, as it would from the CUDA runtime. */
static int find_device(int* device) {
  int status = current_device(device);
  void* context = NULL;
  if (status == 0 || !is_nvidia) return status;
  status = CALL("cuDevicePrimaryCtxRetain", (void**, int), &context, 0);
  if (status == 0) status = CALL("cuCtxSetCurrent", (void*), context);
  return status == 0 ? current_device(device) : status;
}

static int load_nvidia(const struct Binary* binaries, int count, int device,
                       struct Loaded* result) {
  const int major_version = 75, minor_version = 76, max_dynamic_shared_size = 8;
  int major = 0, minor = 0;
  int status = CALL("cuDeviceGetAttribute", (int*, int, int), &major, major_version, device);
  if (status == 0)
    status = CALL("cuDeviceGetAttribute", (int*, int, int), &minor, minor_version, device);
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
  status = CALL("cuLibraryLoadData",
                (void**, const void*, void*, void*, unsigned, void*, void*, unsigned), &library,
                best->data, NULL, NULL, 0, NULL, NULL, 0);
  if (status == 0)
    status = CALL("cuLibraryGetKernel", (void**, void*, const char*), &result->function, library,
                  best->function);
  if (status == 0 && best->shared_memory > 48 * 1024) {
    status = CALL("cuKernelSetAttribute", (int, int, void*, int), max_dynamic_shared_size,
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
    if (CALL("hipModuleLoadData", (void**, const void*), &module, binaries[i].data) == 0 &&
        CALL("hipModuleGetFunction", (void**, void*, const char*), &result->function, module,
             binaries[i].function) == 0) {
      result->binary = &binaries[i];
      return 0;
    }
    ((int (*)(void))dlsym(driver, "hipGetLastError"))();
  }
  return kNoBinary;
}

static int launch(const struct Binary* binaries, int count, void* stream, unsigned x, unsigned y,
                  unsigned z, void** arguments) {
  int device = 0;
  if (x == 0 || y == 0 || z == 0) return 0;
  pthread_mutex_lock(&lock);
  int status = driver == NULL ? open_driver(binaries, count) : 0;
  if (status == 0) status = find_device(&device);
  if (status == 0 && (device < 0 || device >= kMostDevices)) status = kNoBinary;
  if (status == 0 && loaded[device].binary == NULL) {
    status = is_nvidia ? load_nvidia(binaries, count, device, &loaded[device])
                       : load_amd(binaries, count, &loaded[device]);
  }
  pthread_mutex_unlock(&lock);
  if (status != 0) return status;
  const struct Binary* binary = loaded[device].binary;
  return launch_kernel(loaded[device].function, x, y, z, binary->threads, 1, 1,
                       binary->shared_memory, stream, arguments, NULL);
}
