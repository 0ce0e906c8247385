#include "driver/tune/buffer.h"

#include <llvm/Support/MathExtras.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "toolchains/support/text.h"

namespace kninja {
namespace {

constexpr size_t kMargin = 4096;
constexpr size_t kLargestCount = size_t{1} << 40;

struct ElementType {
  size_t size;
  double tolerance;  ///< 0 for integers, which must be equal.
};
constexpr std::array<ElementType, KNINJA_INT64 + 1> kElementTypes = {
    {{2, 1e-2}, {2, 4e-2}, {4, 1e-4}, {8, 1e-9}, {1, 0}, {1, 0}, {2, 0}, {4, 0}, {8, 0}}};

double from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(1024 + fraction, exponent - 25);
  return (bits & 0x8000) != 0 ? -size : size;
}

/// In its low bytes.
uint64_t random_element(int type, uint64_t bits) {
  const double real = std::ldexp(static_cast<double>(static_cast<int64_t>(bits)), -63);
  const auto single = std::bit_cast<uint32_t>(static_cast<float>(real));
  const uint32_t exponent = single >> 23 & 255;
  switch (type) {
    case KNINJA_FLOAT16:
      return exponent < 113
                 ? 0
                 : (single >> 16 & 0x8000) | (exponent - 112) << 10 | (single >> 13 & 1023);
    case KNINJA_BFLOAT16:
      return single >> 16;
    case KNINJA_FLOAT32:
      return single;
    case KNINJA_FLOAT64:
      return std::bit_cast<uint64_t>(real);
    default:
      return bits % 8;
  }
}

}  // namespace

Buffer::Buffer(const KninjaLink& link, int type, size_t count, bool is_output)
    : link_(&link),
      type_(type),
      count_(count),
      is_output_(is_output),
      start_(count * kElementTypes.at(type).size + 2 * kMargin, '\xff') {}

Expected<Buffer> Buffer::create(const KninjaLink& link, int type, size_t count, bool is_output,
                                std::mt19937_64& random) {
  if (type < 0 || type > KNINJA_INT64 || count > kLargestCount)
    return failure(
        "a buffer takes a type such as KNINJA_FLOAT32, and then a count that is not negative");
  Buffer buffer(link, type, count, is_output);
  const size_t size = kElementTypes.at(type).size;
  for (size_t i = 0; !is_output && i < count; ++i) {
    const uint64_t element = random_element(type, random());
    std::memcpy(&buffer.start_[kMargin + i * size], &element, size);
  }
  // Unlike an unwritten output or a zero, so that a stray write of either shows. Read, it is NaN.
  for (size_t i = 0; i < kMargin; i += 2)
    buffer.start_[i] = buffer.start_[buffer.start_.size() - kMargin + i] = '\xfe';
  void* memory = nullptr;
  const char* error =
      link.gpu_allocate != nullptr ? link.gpu_allocate(&memory, buffer.start_.size())
      : ::posix_memalign(&memory, kMargin, buffer.start_.size()) != 0 ? "out of memory"
                                                                      : nullptr;
  if (error != nullptr) return failure(cat("cannot allocate a buffer: ", error));
  buffer.memory_ = static_cast<char*>(memory);
  KNINJA_TRY(buffer.restore());
  return buffer;
}

void* Buffer::data() const { return memory_ + kMargin; }

Error Buffer::copy(void* to, const void* from) const {
  if (link_->gpu_copy == nullptr) {
    std::memcpy(to, from, start_.size());
  } else if (const char* error = link_->gpu_copy(to, from, start_.size())) {
    return failure(error);
  }
  return Error::success();
}

Error Buffer::keep_as_start() { return copy(start_.data(), memory_); }
Error Buffer::restore() const { return copy(memory_, start_.data()); }

double Buffer::element(const std::string& bytes, size_t index) const {
  const size_t size = kElementTypes.at(type_).size;
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes[kMargin + index * size], size);
  // clang-format off
  switch (type_) {
    case KNINJA_FLOAT16:  return from_half(bits);
    case KNINJA_BFLOAT16: return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case KNINJA_FLOAT32:  return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case KNINJA_FLOAT64:  return std::bit_cast<double>(bits);
    case KNINJA_UINT8:    return static_cast<double>(bits);
    default:              return static_cast<double>(llvm::SignExtend64(bits, 8 * size));
  }
  // clang-format on
}

Expected<bool> Buffer::keep_as_expected() {
  expected_ = start_;
  KNINJA_TRY(copy(expected_.data(), memory_));
  double squares = 0;
  double finite = 0;
  for (size_t i = 0; i < count_; ++i) {
    const double value = element(expected_, i);
    if (!std::isfinite(value * value)) continue;
    squares += value * value;
    ++finite;
  }
  typical_ = finite == 0 ? 0 : std::sqrt(squares / finite);
  return expected_ != start_;
}

Expected<Buffer::Difference> Buffer::compare(double tolerance) const {
  std::string found(start_.size(), '\0');
  KNINJA_TRY(copy(found.data(), memory_));
  const size_t end = start_.size() - kMargin;
  if (found.compare(0, kMargin, start_, 0, kMargin) != 0 ||
      found.compare(end, kMargin, start_, end, kMargin) != 0)
    return Difference{" was written past its ends", true};
  if (!is_output_) return Difference{found == start_ ? "" : " was changed"};
  const ElementType& type = kElementTypes.at(type_);
  if (tolerance == 0 || type.tolerance == 0) tolerance = type.tolerance;
  for (size_t i = 0; i < count_; ++i) {
    const size_t at = kMargin + i * type.size;
    if (std::memcmp(&found[at], &expected_[at], type.size) == 0) continue;
    const double is = element(found, i);
    const double wanted = element(expected_, i);
    const bool close =
        std::isfinite(wanted) && std::abs(is - wanted) <= tolerance * (std::abs(wanted) + typical_);
    if (type.tolerance != 0 && (close || (std::isnan(is) && std::isnan(wanted)))) continue;
    const bool unwritten = std::memcmp(&found[at], &start_[at], type.size) == 0;
    return Difference{cat("[", std::to_string(i), "] ",
                          unwritten ? "was left as it was" : formatted("is %.9g", is),
                          formatted(", and should be %.9g", wanted))};
  }
  return Difference{};
}

}  // namespace kninja
