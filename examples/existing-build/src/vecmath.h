// Arithmetic on arrays of floats. `n` is a multiple of 4.
#pragma once

#include <stddef.h>

void vm_add(const float* x, const float* y, float* out, size_t n);
void vm_axpy(float a, const float* x, const float* y, float* out, size_t n);
void vm_clamp(const float* x, float low, float high, float* out, size_t n);
float vm_dot(const float* x, const float* y, size_t n);
void vm_gemv(const float* matrix, const float* x, float* out, size_t rows, size_t n);
void vm_maximum(const float* x, const float* y, float* out, size_t n);
void vm_multiply(const float* x, const float* y, float* out, size_t n);
/// The highest power's term comes first.
void vm_polynomial(const float* terms, size_t count, const float* x, float* out, size_t n);
void vm_relu(const float* x, float* out, size_t n);
float vm_sum(const float* x, size_t n);
