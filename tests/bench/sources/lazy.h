// A small expression-template library over AVX2, standing in for a numerical library's core header.
// Most of its weight is the standard headers, which are those that such libraries include.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace lazy {

struct Packet {
  static constexpr int kSize = 8;
  __m256 lanes;
};

template <class T>
T splat(float value) {
  if constexpr (std::is_same_v<T, Packet>) {
    return {_mm256_set1_ps(value)};
  } else {
    return value;
  }
}

template <class T>
T load(const float* from) {
  if constexpr (std::is_same_v<T, Packet>) {
    return {_mm256_loadu_ps(from)};
  } else {
    return *from;
  }
}

// Each operation works on a float and on a Packet.
namespace op {

struct Add {
  float operator()(float x, float y) const { return x + y; }
  Packet operator()(Packet x, Packet y) const { return {_mm256_add_ps(x.lanes, y.lanes)}; }
};

struct Subtract {
  float operator()(float x, float y) const { return x - y; }
  Packet operator()(Packet x, Packet y) const { return {_mm256_sub_ps(x.lanes, y.lanes)}; }
};

struct Multiply {
  float operator()(float x, float y) const { return x * y; }
  Packet operator()(Packet x, Packet y) const { return {_mm256_mul_ps(x.lanes, y.lanes)}; }
};

struct Divide {
  float operator()(float x, float y) const { return x / y; }
  Packet operator()(Packet x, Packet y) const { return {_mm256_div_ps(x.lanes, y.lanes)}; }
};

struct Min {
  float operator()(float x, float y) const { return std::min(x, y); }
  Packet operator()(Packet x, Packet y) const { return {_mm256_min_ps(x.lanes, y.lanes)}; }
};

struct Max {
  float operator()(float x, float y) const { return std::max(x, y); }
  Packet operator()(Packet x, Packet y) const { return {_mm256_max_ps(x.lanes, y.lanes)}; }
};

struct Abs {
  float operator()(float x) const { return std::abs(x); }
  Packet operator()(Packet x) const { return {_mm256_andnot_ps(_mm256_set1_ps(-0.0f), x.lanes)}; }
};

struct Sqrt {
  float operator()(float x) const { return std::sqrt(x); }
  Packet operator()(Packet x) const { return {_mm256_sqrt_ps(x.lanes)}; }
};

struct Exp {
  float operator()(float x) const { return std::exp(x); }
  Packet operator()(Packet x) const {
    const __m256 k = _mm256_round_ps(_mm256_mul_ps(x.lanes, _mm256_set1_ps(1.44269504f)), 0);
    const __m256 r = _mm256_fnmadd_ps(k, _mm256_set1_ps(0.69314718f), x.lanes);
    __m256 series = _mm256_set1_ps(1.0f / 120);
    for (float coefficient : {1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f}) {
      series = _mm256_fmadd_ps(series, r, _mm256_set1_ps(coefficient));
    }
    const __m256i exponent = _mm256_slli_epi32(_mm256_cvtps_epi32(k), 23);
    return {_mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(series), exponent))};
  }
};

}  // namespace op

// An expression has size() and at<float or Packet>(index). Nothing is computed until it is read.
struct Expression {};

template <class T>
inline constexpr bool kIsExpression = std::is_base_of_v<Expression, T>;

template <class... Ts>
using IfAnyExpression = std::enable_if_t<(kIsExpression<Ts> || ...)>;

struct Constant : Expression {
  Constant(float value) : value(value) {}
  int size() const { return 0; }
  template <class T>
  T at(int) const {
    return splat<T>(value);
  }
  float value;
};

template <class T>
using Operand = std::conditional_t<kIsExpression<T>, T, Constant>;

template <class Op, class X>
struct Unary : Expression {
  explicit Unary(const X& x) : x(x) {}
  int size() const { return x.size(); }
  template <class T>
  T at(int index) const {
    return Op()(x.template at<T>(index));
  }
  X x;
};

template <class Op, class X, class Y>
struct Binary : Expression {
  Binary(const X& x, const Y& y) : x(x), y(y) {}
  int size() const { return std::max(x.size(), y.size()); }
  template <class T>
  T at(int index) const {
    return Op()(x.template at<T>(index), y.template at<T>(index));
  }
  Operand<X> x;
  Operand<Y> y;
};

template <class Element>
class View : public Expression {
 public:
  View(Element* data, int size) : data_(data), size_(size) {}
  View(const View&) = default;

  int size() const { return size_; }
  template <class T>
  T at(int index) const {
    return load<T>(data_ + index);
  }

  template <class X, class = IfAnyExpression<X>>
  View& operator=(const X& x) {
    int i = 0;
    for (; i + Packet::kSize <= size_; i += Packet::kSize) {
      _mm256_storeu_ps(data_ + i, x.template at<Packet>(i).lanes);
    }
    for (; i < size_; ++i) data_[i] = x.template at<float>(i);
    return *this;
  }

 private:
  Element* data_;
  int size_;
};

using Input = View<const float>;
using Output = View<float>;

template <class X, class Y, class = IfAnyExpression<X, Y>>
auto operator+(const X& x, const Y& y) {
  return Binary<op::Add, X, Y>(x, y);
}

template <class X, class Y, class = IfAnyExpression<X, Y>>
auto operator-(const X& x, const Y& y) {
  return Binary<op::Subtract, X, Y>(x, y);
}

template <class X, class Y, class = IfAnyExpression<X, Y>>
auto operator*(const X& x, const Y& y) {
  return Binary<op::Multiply, X, Y>(x, y);
}

template <class X, class Y, class = IfAnyExpression<X, Y>>
auto operator/(const X& x, const Y& y) {
  return Binary<op::Divide, X, Y>(x, y);
}

template <class X, class Y, class = IfAnyExpression<X, Y>>
auto min(const X& x, const Y& y) {
  return Binary<op::Min, X, Y>(x, y);
}

template <class X, class Y, class = IfAnyExpression<X, Y>>
auto max(const X& x, const Y& y) {
  return Binary<op::Max, X, Y>(x, y);
}

template <class X, class = IfAnyExpression<X>>
auto abs(const X& x) {
  return Unary<op::Abs, X>(x);
}

template <class X, class = IfAnyExpression<X>>
auto sqrt(const X& x) {
  return Unary<op::Sqrt, X>(x);
}

template <class X, class = IfAnyExpression<X>>
auto exp(const X& x) {
  return Unary<op::Exp, X>(x);
}

template <class Op, class X>
float reduce(const X& x, float identity) {
  const int size = x.size();
  Packet partial = splat<Packet>(identity);
  int i = 0;
  for (; i + Packet::kSize <= size; i += Packet::kSize) {
    partial = Op()(partial, x.template at<Packet>(i));
  }
  std::array<float, Packet::kSize> lanes;
  _mm256_storeu_ps(lanes.data(), partial.lanes);
  float result = std::accumulate(lanes.begin(), lanes.end(), identity, Op());
  for (; i < size; ++i) result = Op()(result, x.template at<float>(i));
  return result;
}

template <class X>
float sum(const X& x) {
  return reduce<op::Add>(x, 0);
}

template <class X>
float maximum(const X& x) {
  return reduce<op::Max>(x, -std::numeric_limits<float>::infinity());
}

}  // namespace lazy
