/* What a harness for `kninja tune` defines, and what it may call. For C, C++, CUDA and HIP.
 *
 * A harness runs in a process of its own for each shape, so it keeps its state in static variables
 * and frees nothing. In a CUDA or HIP harness, buffers are GPU memory and times come from events on
 * the default stream. */
#ifndef KNINJA_HARNESS_H
#define KNINJA_HARNESS_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define KNINJA_GPU_(name) hip##name
#elif defined(__CUDACC__)
#include <cuda_runtime.h>
#define KNINJA_GPU_(name) cuda##name
#endif

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Makes the buffers. Each call that is checked starts from what they hold when this returns. */
void kninja_setup(void);
/* Writes the right values into the outputs. */
void kninja_reference(void);
/* Calls a candidate's entry once. All that it does is timed. */
void kninja_run(void* entry);

enum {
  KNINJA_FLOAT16,
  KNINJA_BFLOAT16,
  KNINJA_FLOAT32,
  KNINJA_FLOAT64,
  KNINJA_INT8,
  KNINJA_UINT8,
  KNINJA_INT16,
  KNINJA_INT32,
  KNINJA_INT64
};

/* Between kninja and the functions below. Those of a GPU return an error's text, or null. */
struct KninjaLink {
  int64_t (*value)(const char* name);
  void* (*buffer)(int type, size_t count, int is_output);
  void (*fail)(const char* reason);

  const char* (*gpu_allocate)(void** memory, size_t size);
  const char* (*gpu_copy)(void* to, const void* from, size_t size);
  const char* (*gpu_time)(void* entry, int64_t calls, double* seconds);
};

#ifndef KNINJA_HARNESS_TYPES_ONLY

__attribute__((weak)) struct KninjaLink kninja_link;

/* A size of the shape. Within kninja_run(), also a macro of the variant that is a number. */
static inline int64_t kninja_value(const char* name) { return kninja_link.value(name); }

/* `count` random values: between -1 and 1, or integers from 0 to 7. No candidate may change them.
 */
static inline void* kninja_input(int type, size_t count) {
  return kninja_link.buffer(type, count, 0);
}

/* `count` values to compare with the reference's. Every bit starts as 1, which is NaN. */
static inline void* kninja_output(int type, size_t count) {
  return kninja_link.buffer(type, count, 1);
}

/* Gives up on the candidate, or outside kninja_run() on the tuning. It does not return. */
static inline void kninja_fail(const char* reason) { kninja_link.fail(reason); }

#ifdef KNINJA_GPU_
static const char* kninja_gpu_text(KNINJA_GPU_(Error_t) status) {
  if (status == KNINJA_GPU_(Success)) status = KNINJA_GPU_(GetLastError)();
  return status == KNINJA_GPU_(Success) ? NULL : KNINJA_GPU_(GetErrorString)(status);
}

static const char* kninja_gpu_allocate(void** memory, size_t size) {
  return kninja_gpu_text(KNINJA_GPU_(Malloc)(memory, size));
}

static const char* kninja_gpu_copy(void* to, const void* from, size_t size) {
  const char* error = kninja_gpu_text(KNINJA_GPU_(DeviceSynchronize)());
  if (error != NULL) return error;
  return kninja_gpu_text(KNINJA_GPU_(Memcpy)(to, from, size, KNINJA_GPU_(MemcpyDefault)));
}

/* Holds the stream until all calls of a sample are queued, so that the GPU runs them back to back.
 * Otherwise a short kernel would be timed at the rate at which the CPU launches. It gives up after
 * 20 ms, since a call may itself wait for the GPU. */
static void kninja_hold_stream(KNINJA_GPU_(Stream_t), KNINJA_GPU_(Error_t), void* is_queued) {
  struct timespec start, time;
  clock_gettime(CLOCK_MONOTONIC, &start);
  do {
    clock_gettime(CLOCK_MONOTONIC, &time);
  } while (!*(volatile int*)is_queued &&
           (time.tv_sec - start.tv_sec) * 1000000000 + time.tv_nsec - start.tv_nsec < 20000000);
}

static const char* kninja_gpu_time(void* entry, int64_t calls, double* seconds) {
  static KNINJA_GPU_(Event_t) start, stop;
  static int is_queued;
  float milliseconds = 0;
  if (start == NULL) {
    (void)KNINJA_GPU_(EventCreate)(&start);
    (void)KNINJA_GPU_(EventCreate)(&stop);
  }
  *(volatile int*)&is_queued = 0;
  (void)KNINJA_GPU_(StreamAddCallback)(0, kninja_hold_stream, &is_queued, 0);
  (void)KNINJA_GPU_(EventRecord)(start, 0);
  for (; calls > 0; --calls) kninja_run(entry);
  (void)KNINJA_GPU_(EventRecord)(stop, 0);
  *(volatile int*)&is_queued = 1;
  const char* error = kninja_gpu_text(KNINJA_GPU_(DeviceSynchronize)());
  if (error == NULL)
    error = kninja_gpu_text(KNINJA_GPU_(EventElapsedTime)(&milliseconds, start, stop));
  *seconds = (double)milliseconds / 1000;
  return error;
}

__attribute__((constructor)) static void kninja_use_gpu(void) {
  kninja_link.gpu_allocate = kninja_gpu_allocate;
  kninja_link.gpu_copy = kninja_gpu_copy;
  kninja_link.gpu_time = kninja_gpu_time;
}
#endif

#endif

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
