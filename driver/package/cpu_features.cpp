#include "driver/package/cpu_features.h"

#include <array>
#include <cstdint>

#include "toolchains/text.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace kninja {
namespace {

using Features = std::map<std::string, bool, std::less<>>;

/// `bits` is a list of "name:bit".
[[maybe_unused]] void add_bits(uint64_t word, std::string_view bits, Features& features) {
  for (const std::string_view entry : split(bits, " ")) {
    const size_t colon = entry.find(':');
    const int bit = std::stoi(std::string(entry.substr(colon + 1)));
    features.emplace(entry.substr(0, colon), (word >> bit & 1) != 0);
  }
}

#if defined(__x86_64__)

// __builtin_cpu_supports() knows only the features that kninja's own compiler does.
enum class Register : uint8_t { A, B, C, D };

/// The registers that the kernel must save for a feature to be usable, as bits of XCR0.
constexpr uint64_t kAvx = 0x6;
constexpr uint64_t kAvx512 = 0xe6;
constexpr uint64_t kAmx = 0x60000;

struct Word {
  uint32_t leaf;
  uint32_t subleaf;
  Register where;
  uint64_t state;
  std::string_view bits;
};

constexpr std::array kWords = {
    Word{1, 0, Register::D, 0, "mmx:23 fxsr:24 sse:25 sse2:26"},
    Word{1, 0, Register::C, 0,
         "sse3:0 pclmul:1 ssse3:9 sse4_1:19 sse4_2:20 crc32:20 movbe:22 popcnt:23 aes:25 "
         "xsave:26 rdrnd:30"},
    Word{1, 0, Register::C, kAvx, "fma:12 avx:28 f16c:29"},
    Word{7, 0, Register::B, 0,
         "fsgsbase:0 bmi:3 bmi2:8 rtm:11 rdseed:18 adx:19 clflushopt:23 clwb:24 sha:29"},
    Word{7, 0, Register::B, kAvx, "avx2:5"},
    Word{7, 0, Register::B, kAvx512,
         "avx512f:16 avx512dq:17 avx512ifma:21 avx512pf:26 avx512er:27 avx512cd:28 avx512bw:30 "
         "avx512vl:31"},
    Word{7, 0, Register::C, 0, "waitpkg:5 gfni:8 rdpid:22 movdiri:27 movdir64b:28"},
    Word{7, 0, Register::C, kAvx, "vaes:9 vpclmulqdq:10"},
    Word{7, 0, Register::C, kAvx512,
         "avx512vbmi:1 avx512vbmi2:6 avx512vnni:11 avx512bitalg:12 avx512vpopcntdq:14"},
    Word{7, 0, Register::D, kAvx512, "avx512vp2intersect:8 avx512fp16:23"},
    Word{7, 0, Register::D, kAmx, "amx_bf16:22 amx_tile:24 amx_int8:25"},
    Word{7, 1, Register::A, kAvx, "sha512:0 sm3:1 sm4:2 avxvnni:4 avxifma:23"},
    Word{7, 1, Register::A, kAvx512, "avx512bf16:5"},
    Word{7, 1, Register::A, kAmx, "amx_fp16:21"},
    Word{7, 1, Register::D, kAvx, "avxvnniint8:4 avxneconvert:5 avxvnniint16:10"},
    Word{7, 1, Register::D, kAmx, "amx_complex:8"},
    Word{0x80000001, 0, Register::C, 0, "lzcnt:5 abm:5 sse4a:6 sse4_a:6 prfchw:8 tbm:21"},
    Word{0x80000001, 0, Register::C, kAvx, "xop:11 fma4:16"},
};

uint32_t ask_cpu(uint32_t leaf, uint32_t subleaf, Register where) {
  std::array<uint32_t, 4> answer{};
  __get_cpuid_count(leaf, subleaf, &answer[0], &answer[1], &answer[2], &answer[3]);
  return answer[static_cast<size_t>(where)];
}

uint64_t saved_state() {
  if ((ask_cpu(1, 0, Register::C) & bit_OSXSAVE) == 0) return 0;
  uint32_t low = 0;
  __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

#endif

}  // namespace

Features this_cpu_features() {
  Features features;
#if defined(__x86_64__)
  const uint64_t state = saved_state();
  for (const Word& word : kWords) {
    const bool usable = (state & word.state) == word.state;
    add_bits(usable ? ask_cpu(word.leaf, word.subleaf, word.where) : 0, word.bits, features);
  }
#elif defined(__aarch64__)
  add_bits(::getauxval(AT_HWCAP),
           "fma:0 neon:1 aes:3 sha2:6 crc32:7 atomics:8 fp16_scalar_arithmetic:9 "
           "fp16_vector_arithmetic:10 qrdmx:12 sha3:17 dotprod:20 sve:22 fp16_fml:23",
           features);
  add_bits(::getauxval(AT_HWCAP2),
           "sve2:1 matmul_int8:13 bf16:14 bf16_vector_arithmetic:14 sme:23 sme2:37", features);
#endif
  return features;
}

}  // namespace kninja
