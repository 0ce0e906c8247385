#include "toolchains/cpu/features.h"

#include <sys/auxv.h>
#include <sys/utsname.h>

#include <array>
#include <span>

#include "toolchains/support/text.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace kninja {
namespace {

// __builtin_cpu_supports() knows only the features that the compiler at hand does.
struct Word {
  uint32_t leaf;
  uint32_t subleaf;
  uint32_t word;
  uint32_t state;
  std::string_view bits;  ///< A list of "name:bit".
};

constexpr uint32_t kEax = 0;
constexpr uint32_t kEbx = 1;
constexpr uint32_t kEcx = 2;
constexpr uint32_t kEdx = 3;
constexpr uint32_t kAvx = 0x6;
constexpr uint32_t kAvx512 = 0xe6;
constexpr uint32_t kAmx = 0x60000;

constexpr std::array kX86Words = {
    Word{1, 0, kEdx, 0, "mmx:23 fxsr:24 sse:25 sse2:26"},
    Word{1, 0, kEcx, 0,
         "sse3:0 pclmul:1 ssse3:9 sse4_1:19 sse4_2:20 crc32:20 movbe:22 popcnt:23 aes:25 "
         "xsave:26 rdrnd:30"},
    Word{1, 0, kEcx, kAvx, "fma:12 avx:28 f16c:29"},
    Word{7, 0, kEbx, 0,
         "fsgsbase:0 bmi:3 bmi2:8 rtm:11 rdseed:18 adx:19 clflushopt:23 clwb:24 sha:29"},
    Word{7, 0, kEbx, kAvx, "avx2:5"},
    Word{7, 0, kEbx, kAvx512,
         "avx512f:16 avx512dq:17 avx512ifma:21 avx512pf:26 avx512er:27 avx512cd:28 avx512bw:30 "
         "avx512vl:31"},
    Word{7, 0, kEcx, 0, "waitpkg:5 gfni:8 rdpid:22 movdiri:27 movdir64b:28"},
    Word{7, 0, kEcx, kAvx, "vaes:9 vpclmulqdq:10"},
    Word{7, 0, kEcx, kAvx512,
         "avx512vbmi:1 avx512vbmi2:6 avx512vnni:11 avx512bitalg:12 avx512vpopcntdq:14"},
    Word{7, 0, kEdx, kAvx512, "avx512vp2intersect:8 avx512fp16:23"},
    Word{7, 0, kEdx, kAmx, "amx_bf16:22 amx_tile:24 amx_int8:25"},
    Word{7, 1, kEax, kAvx, "sha512:0 sm3:1 sm4:2 avxvnni:4 avxifma:23"},
    Word{7, 1, kEax, kAvx512, "avx512bf16:5"},
    Word{7, 1, kEax, kAmx, "amx_fp16:21"},
    Word{7, 1, kEdx, kAvx, "avxvnniint8:4 avxneconvert:5 avxvnniint16:10"},
    Word{7, 1, kEdx, kAmx, "amx_complex:8"},
    Word{0x80000001, 0, kEcx, 0, "lzcnt:5 abm:5 sse4a:6 sse4_a:6 prfchw:8 tbm:21"},
    Word{0x80000001, 0, kEcx, kAvx, "xop:11 fma4:16"},
};

constexpr std::array kArmWords = {
    Word{AT_HWCAP, 0, 0, 0,
         "fma:0 neon:1 aes:3 sha2:6 crc32:7 atomics:8 fp16_scalar_arithmetic:9 "
         "fp16_vector_arithmetic:10 qrdmx:12 sha3:17 dotprod:20 sve:22 fp16_fml:23"},
    Word{AT_HWCAP2, 0, 0, 0,
         "sve2:1 matmul_int8:13 bf16:14 bf16_vector_arithmetic:14 sme:23 sme2:37"},
};
constexpr std::array kPowerWords = {Word{AT_HWCAP, 0, 0, 0, "vsx:7"}};
constexpr std::array kZWords = {Word{AT_HWCAP, 0, 0, 0, "vx:11"}};

std::span<const Word> words_of(std::string_view machine) {
  if (machine == "x86_64") return kX86Words;
  if (machine == "aarch64") return kArmWords;
  if (machine == "ppc64le") return kPowerWords;
  if (machine == "s390x") return kZWords;
  return {};
}

#if defined(__x86_64__)

uint32_t ask_cpu(uint32_t leaf, uint32_t subleaf, uint32_t word) {
  std::array<uint32_t, 4> answer{};
  __get_cpuid_count(leaf, subleaf, &answer[0], &answer[1], &answer[2], &answer[3]);
  return answer.at(word);
}

bool is_usable(const FeatureBit& feature) {
  uint32_t saved = 0;
  if (feature.state != 0 && (ask_cpu(1, 0, kEcx) & bit_OSXSAVE) != 0)
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return (saved & feature.state) == feature.state &&
         (ask_cpu(feature.leaf, feature.subleaf, feature.word) >> feature.bit & 1) != 0;
}

#else

bool is_usable(const FeatureBit& feature) {
  return (::getauxval(feature.leaf) >> feature.bit & 1) != 0;
}

#endif

}  // namespace

std::map<std::string, FeatureBit, std::less<>> feature_bits(std::string_view machine) {
  std::map<std::string, FeatureBit, std::less<>> features;
  for (const Word& word : words_of(machine)) {
    for (const std::string_view entry : split(word.bits, " ")) {
      const size_t colon = entry.find(':');
      const auto bit = static_cast<uint32_t>(std::stoi(std::string(entry.substr(colon + 1))));
      features.emplace(entry.substr(0, colon),
                       FeatureBit{word.leaf, word.subleaf, word.word, bit, word.state});
    }
  }
  return features;
}

std::string this_machine() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

std::map<std::string, bool, std::less<>> this_cpu_features() {
  std::map<std::string, bool, std::less<>> features;
  for (const auto& [name, bit] : feature_bits(this_machine())) features[name] = is_usable(bit);
  return features;
}

}  // namespace kninja
