// Four floats at a time, with SSE or NEON.
#pragma once

#if defined(__x86_64__)
#include <immintrin.h>

typedef __m128 f32x4;
static inline f32x4 load(const float* p) { return _mm_loadu_ps(p); }
static inline void store(float* p, f32x4 v) { _mm_storeu_ps(p, v); }
static inline f32x4 splat(float x) { return _mm_set1_ps(x); }
static inline f32x4 min4(f32x4 a, f32x4 b) { return _mm_min_ps(a, b); }
static inline f32x4 max4(f32x4 a, f32x4 b) { return _mm_max_ps(a, b); }
#else
#include <arm_neon.h>

typedef float32x4_t f32x4;
static inline f32x4 load(const float* p) { return vld1q_f32(p); }
static inline void store(float* p, f32x4 v) { vst1q_f32(p, v); }
static inline f32x4 splat(float x) { return vdupq_n_f32(x); }
static inline f32x4 min4(f32x4 a, f32x4 b) { return vminq_f32(a, b); }
static inline f32x4 max4(f32x4 a, f32x4 b) { return vmaxq_f32(a, b); }
#endif

static inline float add_lanes(f32x4 v) { return (v[0] + v[1]) + (v[2] + v[3]); }
