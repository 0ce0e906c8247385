// One of a harness's inputs or outputs, in the memory of the CPU or of a GPU.
#pragma once

#include <random>

#include "toolchains/support/error.h"

#define KNINJA_HARNESS_TYPES_ONLY
#include "rules/embedded/files/kninja_harness.h"

namespace kninja {

/// It has a margin on either side, which shows a write past its ends. Its memory is never freed.
class Buffer {
 public:
  static Expected<Buffer> create(const KninjaLink& link, int type, size_t count, bool is_output,
                                 std::mt19937_64& random);

  void* data() const;
  bool is_output() const { return is_output_; }

  /// What it holds now is what restore() puts back.
  Error keep_as_start();
  Error restore() const;
  /// What it holds now is right. Returns whether that differs from the start.
  Expected<bool> keep_as_expected();

  struct Difference {
    std::string text;  ///< Empty if there is none.
    bool is_outside = false;
  };
  /// A `tolerance` of 0 is that of its type.
  Expected<Difference> compare(double tolerance) const;

 private:
  Buffer(const KninjaLink& link, int type, size_t count, bool is_output);

  Error copy(void* to, const void* from) const;
  double element(const std::string& bytes, size_t index) const;

  const KninjaLink* link_;
  int type_;
  size_t count_;
  bool is_output_;
  char* memory_ = nullptr;
  std::string start_;
  std::string expected_;  ///< An output's.
  double typical_ = 0;    ///< The root mean square of those values.
};

}  // namespace kninja
