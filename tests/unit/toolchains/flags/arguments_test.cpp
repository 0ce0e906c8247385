// The exact words that compilers and linkers are given.
#include <gmock/gmock.h>

#include "rules/compile/gpu.h"
#include "rules/compile/invocation.h"
#include "rules/link/link.h"
#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

struct Kind {
  const char* program;
  Language language;
  Family family;
};
constexpr Kind kGcc = {"g++", Language::Cpp, Family::Gcc};
constexpr Kind kClang = {"clang", Language::C, Family::Clang};
constexpr Kind kNvcc = {"nvcc", Language::Cuda, Family::Nvcc};
constexpr Kind kHip = {"clang++", Language::Hip, Family::Clang};

Strings flags_for(const Kind& kind, std::string_view flags, std::string_view isa = "") {
  const CompileOptions options{.include_dirs = {"inc"}, .flags = split_words(flags)};
  return compile_flags(options, isa, kind.language, dialect_of(Toolchain{kind.family}), {"/p"});
}

CompileSetup setup_for(const Kind& kind, std::string_view flags, bool is_inline = false) {
  const Toolchain toolchain{
      kind.family, kind.family == Family::Nvcc ? Family::Gcc : kind.family, {kind.program}};
  return llvm::cantFail(compile_setup(kind.language, flags_for(kind, flags), toolchain, is_inline));
}

Invocation invocation_for(const CompileSetup& setup) {
  Invocation invocation(setup, "/p", "/s", "seed");
  invocation.set_kernel({.source = "k.src"});
  invocation.set_macros({{"V", "1"}});
  return invocation;
}

Strings compile_words(const CompileSetup& setup) { return invocation_for(setup).compile_command(); }

Strings batch_words(const CompileSetup& setup) {
  Invocation invocation = invocation_for(setup);
  invocation.set_batch("", 2);
  return invocation.compile_command();
}

std::string macro_file(const CompileSetup& setup) {
  Invocation invocation = invocation_for(setup);
  invocation.compile_command();
  return invocation.files().at(0).text;
}

Strings link_flags_for(const Kind& kind, std::string_view flags) {
  return link_flags_among({dialect_of(Toolchain{kind.family}), split_words(flags)});
}

Strings link_words(LibraryKind kind, std::string_view flags) {
  LinkSetup setup{"ops", kind, {.command = {"g++"}}, {.command = {"ar"}}, split_words(flags)};
  setup.soname = "libops.so.1";
  return link_command(setup, "in.rsp", "out", "out.d");
}

Strings device_link_words(const CompileSetup& setup) {
  return device_link_run(device_link_for(setup), {"a.o"}, "/s", "out.o").argv;
}

Strings choosing(std::string_view flags) { return tool_choosing_flags(split_words(flags)); }

TEST(Arguments, CompileFlags) {
  EXPECT_EQ(shell_join(flags_for(kGcc, "")), "-O3 -fPIC -Iinc");
  EXPECT_EQ(
      shell_join(
          flags_for(kGcc, "-O1 -I/p/a -I /p/b -isystem /p/c -I/pq -DP=/p/d -fopenmp", "avx2")),
      "-fPIC -mavx2 -mfma -mf16c -Iinc -O1 -I./a -I ./b -isystem ./c -I/pq -DP=/p/d -fopenmp");
  EXPECT_EQ(shell_join(flags_for(kGcc,
                                 "-lm -l z -Ld -L e -Wl,-z,now -z now -Xlinker -x -fuse-ld=lld "
                                 "-static-libgcc -rdynamic -pthread")),
            "-O3 -fPIC -Iinc -pthread");
  EXPECT_EQ(shell_join(flags_for(kGcc, "-lineinfo -cudart shared --cudart=none")),
            "-O3 -fPIC -Iinc -lineinfo");
  EXPECT_EQ(shell_join(flags_for(kClang, "-mllvm -licm-x -Xclang -load -Xclang p.so -std=c11")),
            "-O3 -fPIC -Iinc -mllvm -licm-x -Xclang -load -Xclang p.so -std=c11");
  EXPECT_EQ(shell_join(flags_for(kNvcc, "", "avx2")),
            "-O3 -Xcompiler -fPIC -Xcompiler -mavx2 -Xcompiler -mfma -Xcompiler -mf16c -Iinc");
  EXPECT_EQ(
      shell_join(flags_for(
          kNvcc, "-O1 -std=c++14 -O2 -std=c++17 -Xptxas -O1 -lineinfo -lcuda -cudart shared")),
      "-Xcompiler -fPIC -Iinc -O2 -std=c++17 -Xptxas -O1 -lineinfo");
  EXPECT_EQ(
      shell_join(flags_for(kNvcc, "-mavx2 -m64 -maxrregcount=64 -fopenmp -dlto -Xcompiler -O1")),
      "-Xcompiler -fPIC -rdc=true -Iinc -Xcompiler -mavx2 -m64 -maxrregcount=64 -Xcompiler "
      "-fopenmp -dlto -Xcompiler -O1");
  EXPECT_EQ(shell_join(flags_for(kHip, "-fopenmp -ffast-math", "avx2")),
            "-O3 -fPIC -std=c++17 -Xarch_host -mavx2 -Xarch_host -mfma -Xarch_host -mf16c -Iinc "
            "-Xarch_host -fopenmp -ffast-math");
}

TEST(Arguments, CompileSetups) {
  EXPECT_EQ(shell_join(setup_for(kGcc, "-pipe -fdiagnostics-color=never -Wall", true).flags),
            "-iquote. -O3 -fPIC -Iinc -Wall");
  EXPECT_EQ(shell_join(setup_for(kGcc, "-pipe").unkeyed_flags), "-pipe");
  EXPECT_EQ(shell_join(setup_for(kNvcc, "-t 4 -G", true).flags),
            "-forward-unknown-to-host-compiler -Xcompiler -iquote. -O3 -Xcompiler -fPIC -Iinc -G");
  EXPECT_EQ(shell_join(setup_for(kNvcc, "-t 4 -t2 -t=3 --threads 5 --threads=6").unkeyed_flags),
            "-t 4 -t2 -t=3 --threads 5 --threads=6");
  EXPECT_EQ(shell_join(setup_for(kHip, "-parallel-jobs=2 -fcolor-diagnostics").unkeyed_flags),
            "-parallel-jobs=2");
}

TEST(Arguments, Compiles) {
  EXPECT_EQ(shell_join(compile_words(setup_for(kGcc, "-DA -pipe"))),
            "g++ -O3 -fPIC -Iinc -DA -DV=1 -fno-canonical-system-headers -ffile-prefix-map=/s=. "
            "-fdebug-prefix-map=/p=. -x c++ k.src -pipe -ffunction-sections -fdata-sections "
            "-fdiagnostics-color=always -fno-gnu-unique -frandom-seed=seed -Wp,-v -MD -MT object "
            "-MF /s/kninja.deps -Wp,-MD,/s/kninja.deps -c -o /s/kninja.o");
  EXPECT_EQ(shell_join(compile_words(setup_for(kClang, "-g"))),
            "clang -O3 -fPIC -Iinc -g -DV=1 -ffile-prefix-map=/s=. -fdebug-prefix-map=/p=. -x c "
            "k.src -ffunction-sections -fdata-sections -fdiagnostics-color=always -Wp,-v -MD -MT "
            "object -MF /s/kninja.deps -Xclang -sys-header-deps -c -o /s/kninja.o");
  EXPECT_EQ(shell_join(compile_words(
                setup_for(kNvcc, "-DA '-Ia b' -isystem 'c d' -include e.h -Xcompiler -DH -t2"))),
            "nvcc -Xcompiler -imacros -Xcompiler /s/kninja.macros.h "
            "-forward-unknown-to-host-compiler -O3 -Xcompiler -fPIC -Iinc -I/s/kninja.1.alias "
            "-isystem /s/kninja.2.alias -include e.h -Xcompiler -DH -Xcompiler "
            "-fno-canonical-system-headers -Xcompiler -ffile-prefix-map=/s=. -Xcompiler "
            "-fdebug-prefix-map=/proc/self/cwd=. -Xcompiler -ffile-prefix-map=/proc/self/cwd/= -x "
            "cu k.src -t2 -Xcompiler -ffunction-sections -Xcompiler -fdata-sections -Xcompiler "
            "-fdiagnostics-color=always -Xcompiler -fno-gnu-unique -Xcompiler -frandom-seed=seed "
            "-Xcompiler -Xpreprocessor -Xcompiler -v -Xcudafe --orig_src_path_name=seed -Xcicc "
            "--orig_src_path_name=seed --keep --keep-dir /s -Xptxas -v -c -o /s/kninja.o");
  EXPECT_EQ(shell_join(compile_words(setup_for(kNvcc, "-lineinfo"))),
            "nvcc -Xcompiler -imacros -Xcompiler /proc/self/fd/99/kninja.macros.h "
            "-forward-unknown-to-host-compiler -O3 -Xcompiler -fPIC -Iinc -lineinfo -Xcompiler "
            "-fno-canonical-system-headers -Xcompiler -ffile-prefix-map=/s=. -Xcompiler "
            "-fdebug-prefix-map=/proc/self/cwd=. -Xcompiler -ffile-prefix-map=/proc/self/fd/99=. "
            "-Xcompiler -ffile-prefix-map=/proc/self/cwd/= -x cu k.src -Xcompiler "
            "-ffunction-sections -Xcompiler -fdata-sections -Xcompiler -fdiagnostics-color=always "
            "-Xcompiler -fno-gnu-unique -Xcompiler -frandom-seed=seed -Xcompiler -Xpreprocessor "
            "-Xcompiler -v -Xcudafe --orig_src_path_name=seed -Xcicc --orig_src_path_name=seed "
            "--keep --keep-dir /s -Xptxas -v -c -o /s/kninja.o");
  EXPECT_EQ(shell_join(compile_words(setup_for(kHip, "--offload-arch=gfx90a"))),
            "clang++ -O3 -fPIC -std=c++17 -Iinc --offload-arch=gfx90a -DV=1 -ffile-prefix-map=/s=. "
            "-fdebug-prefix-map=/p=. -ffile-prefix-map=/proc/self/fd/99=. -x hip k.src "
            "-ffunction-sections -fdata-sections "
            "-fdiagnostics-color=always -Wp,-v -cuid=seed -Xclang -sys-header-deps -Xclang "
            "-header-include-file -Xclang /s/kninja.deps -c -o /s/kninja.o");
}

TEST(Arguments, Batches) {
  EXPECT_EQ(shell_join(batch_words(setup_for(kGcc, ""))),
            "g++ -O3 -fPIC -Iinc -DV=1 -fno-canonical-system-headers -ffile-prefix-map=/s=. "
            "-fdebug-prefix-map=/p=. -x c++ /s/kninja.batch.cpp -ffunction-sections "
            "-fdata-sections -fdiagnostics-color=always -fno-gnu-unique -frandom-seed=seed "
            "-fno-ipa-icf -fno-devirtualize-speculatively --param=large-unit-insns=20000 "
            "--param=max-inline-insns-auto=60 -Wp,-v "
            "-MD -MT object -MF /s/kninja.deps -Wp,-MD,/s/kninja.deps -c -o /s/kninja.o");
  EXPECT_EQ(shell_join(batch_words(setup_for(kGcc, "-O3 -finline-limit=9"))),
            "g++ -fPIC -Iinc -O3 -finline-limit=9 -DV=1 -fno-canonical-system-headers "
            "-ffile-prefix-map=/s=. -fdebug-prefix-map=/p=. -x c++ /s/kninja.batch.cpp "
            "-ffunction-sections -fdata-sections -fdiagnostics-color=always -fno-gnu-unique "
            "-frandom-seed=seed -fno-ipa-icf -fno-devirtualize-speculatively "
            "--param=large-unit-insns=20000 -Wp,-v -MD -MT object "
            "-MF /s/kninja.deps -Wp,-MD,/s/kninja.deps -c -o /s/kninja.o");
}

TEST(Arguments, NvccsMacros) {
  EXPECT_EQ(macro_file(setup_for(
                kNvcc, R"(-DA -D B=2 -UC '-DD=1\,2' '-DE=f<a,b,c>' '-DF="x\n"' -DG=1,2)")),
            "#ifdef __CUDACC_VER_MAJOR__\n#define A 1\n#define B 2\n#undef C\n#define D "
            "1,2\n#define E f<a,b,c>\n#define F "
            "\"x\\n\"\n#define G 1,2\n#define V 1\n#endif\n");
}

TEST(Arguments, StepsForALauncher) {
  EXPECT_EQ(shell_join(invocation_for(setup_for(kGcc, "-DA")).first_step_command("k.ii")),
            "g++ -O3 -fPIC -Iinc -DA -DV=1 -fno-canonical-system-headers -ffile-prefix-map=/s=. "
            "-fdebug-prefix-map=/p=. -x c++ k.src -ffunction-sections -fdata-sections "
            "-fdiagnostics-color=always -fno-gnu-unique -frandom-seed=seed -Wp,-v -MD -MT object "
            "-MF /s/kninja.deps -Wp,-MD,/s/kninja.deps -E -o k.ii");
  EXPECT_EQ(
      shell_join(
          invocation_for(
              setup_for(
                  kGcc,
                  "-D A -include a.h -Wp,-DB --sysroot=/r -Werror -pedantic-errors -Wall -mavx2"))
              .second_step_command("k.ii")),
      "g++ -O3 -fPIC -Wall -mavx2 -ffile-prefix-map=/s=. -fdebug-prefix-map=/p=. "
      "-ffunction-sections -fdata-sections -fdiagnostics-color=always -fno-gnu-unique "
      "-frandom-seed=seed -frecord-gcc-switches -c k.ii -o /s/kninja.o");
  EXPECT_EQ(shell_join(invocation_for(setup_for(kClang, "-isystem s")).second_step_command("k.c")),
            "clang -O3 -fPIC -ffile-prefix-map=/s=. -fdebug-prefix-map=/p=. -ffunction-sections "
            "-fdata-sections -fdiagnostics-color=always -Wno-unused-command-line-argument "
            "-fdebug-compilation-dir=. -undef -nostdinc -c k.c -o /s/kninja.o");
}

TEST(Arguments, Preprocessing) {
  EXPECT_EQ(shell_join(invocation_for(setup_for(kClang, "")).preprocess_command({})),
            "clang -O3 -fPIC -Iinc -DV=1 -ffile-prefix-map=/s=. -fdebug-prefix-map=/p=. -x c k.src "
            "-w -E");
  EXPECT_EQ(
      shell_join(invocation_for(setup_for(kNvcc, "")).preprocess_command({"-arch=sm_80"})),
      "nvcc -Xcompiler -imacros -Xcompiler /s/kninja.macros.h -forward-unknown-to-host-compiler "
      "-O3 -Xcompiler -fPIC -Iinc -Xcompiler -fno-canonical-system-headers -Xcompiler "
      "-ffile-prefix-map=/s=. -Xcompiler -fdebug-prefix-map=/proc/self/cwd=. -Xcompiler "
      "-ffile-prefix-map=/proc/self/cwd/= -x cu k.src -arch=sm_80 -Xcompiler -w -E");
}

TEST(Arguments, PlainCommands) {
  EXPECT_EQ(shell_join(plain_command(setup_for(kGcc, ""), {{"V", "1,2"}}, "k.cpp", "gen")),
            "g++ -O3 -fPIC -Iinc -DV=1,2 -idirafter gen -x c++ -c k.cpp -o /dev/null");
  EXPECT_EQ(shell_join(plain_command(setup_for(kNvcc, ""), {{"V", "1,2"}}, "k.cu", "gen")),
            "nvcc -forward-unknown-to-host-compiler -O3 -Xcompiler -fPIC -Iinc '-DV=1\\,2' "
            "-isystem gen -x cu -c k.cu -o /dev/null");
}

TEST(Arguments, LinkFlags) {
  EXPECT_EQ(
      shell_join(link_flags_for(kGcc,
                                "-O2 -lm -l z -Ld -L e -Wl,-z,now -z now -Xlinker -x -T s.ld -u f "
                                "-B b -fuse-ld=lld -static-libgcc -rdynamic -shared -s")),
      "-lm -l z -Ld -L e -Wl,-z,now -z now -Xlinker -x -T s.ld -u f -B b -fuse-ld=lld "
      "-static-libgcc -rdynamic -s");
  EXPECT_EQ(shell_join(link_flags_for(kGcc,
                                      "-fopenmp -fsanitize=address -flto=2 -pthread "
                                      "-fprofile-generate -m32 -mavx2 --sysroot /r -lineinfo")),
            "-fopenmp -fsanitize=address -flto=2 -pthread -fprofile-generate -m32 --sysroot /r");
  EXPECT_EQ(shell_join(link_flags_for(kClang,
                                      "-target t --target=u --gcc-toolchain=/g -stdlib=libc++ "
                                      "-mllvm -licm-x -Xclang -fopenmp")),
            "-target t --target=u --gcc-toolchain=/g -stdlib=libc++");
  EXPECT_EQ(
      shell_join(link_flags_for(kNvcc,
                                "-Xcompiler -fopenmp,-Wall --compiler-options=-pthread -lineinfo "
                                "-lcuda -L d -cudart=shared -Xlinker -x -Xptxas -lx")),
      "-fopenmp -pthread -lcuda -L d -Xlinker -x");
  EXPECT_EQ(shell_join(link_flags_for(kHip, "-fgpu-rdc -fopenmp -lm")), "-fopenmp -lm");
}

TEST(Arguments, Links) {
  EXPECT_EQ(shell_join(link_words(LibraryKind::Shared, "-lz -m32")),
            "g++ -o out @in.rsp -Wl,--dependency-file=out.d -shared -Xlinker -soname -Xlinker "
            "libops.so.1 -Wl,-z,noexecstack -lz -m32 -Wl,--as-needed -lm");
  EXPECT_EQ(
      shell_join(link_words(LibraryKind::Executable, "-lz")),
      "g++ -o out @in.rsp -Wl,--dependency-file=out.d -Wl,-z,noexecstack -lz -Wl,--as-needed -lm");
  EXPECT_EQ(shell_join(link_words(LibraryKind::Object, "-lz -m32 -Xlinker -melf -fuse-ld=lld")),
            "g++ -o out @in.rsp -m32 -fuse-ld=lld -r -nostdlib");
  EXPECT_EQ(shell_join(link_words(LibraryKind::Static, "-lz")), "ar qcsD out @in.rsp");
}

TEST(Arguments, DeviceLinks) {
  EXPECT_EQ(
      shell_join(device_link_words(setup_for(kNvcc, "-rdc=true -arch sm_80 -ccbin g++-12 -G"))),
      "nvcc -arch sm_80 -ccbin g++-12 a.o -o out.o -dlink -Xcompiler -fPIC -Xnvlink -v -Xptxas -v "
      "-Wno-deprecated-gpu-targets");
  EXPECT_EQ(shell_join(device_link_words(
                setup_for(kNvcc, "-rdc=true -gencode=arch=compute_80,code=lto_80"))),
            "nvcc -gencode=arch=compute_80,code=sm_80 -dlto a.o -o out.o -dlink -Xcompiler -fPIC "
            "-Xnvlink -v -Xptxas -v -Wno-deprecated-gpu-targets");
  EXPECT_EQ(shell_join(device_link_words(setup_for(kNvcc, "-dlto -arch=sm_80"))),
            "nvcc -arch=sm_80 -dlto a.o -o out.o -dlink -Xcompiler -fPIC -Xnvlink -v -Xptxas -v "
            "-Wno-deprecated-gpu-targets");
  EXPECT_EQ(shell_join(device_link_words(setup_for(kHip, "-fgpu-rdc --offload-arch=gfx90a"))),
            "clang++ --offload-arch=gfx90a a.o -o out.o -O3 -fgpu-rdc --hip-link -r -nostdlib "
            "-no-hip-rt -Wl,-z,noexecstack -Qunused-arguments");
}

TEST(Arguments, ToolChoosingFlags) {
  EXPECT_EQ(shell_join(choosing("-O2 -B b -Bc -specs=s --sysroot /r -m32 -march=native -fopenmp "
                                "-flto -fuse-ld=lld @f -DX=native")),
            "-B b -Bc -specs=s --sysroot /r -m32 -march=native -fopenmp -flto -fuse-ld=lld @f");
  EXPECT_EQ(
      shell_join(choosing(
          "-target t --gcc-toolchain=/g -stdlib=libc++ -fno-integrated-as -mllvm -mx -Xclang -my")),
      "-target t --gcc-toolchain=/g -stdlib=libc++ -fno-integrated-as");
  EXPECT_EQ(shell_join(choosing("-Xcompiler -fPIC -Xcompiler -mavx2 -Xcompiler=-mfma -ccbin c "
                                "-arch native -arch=sm_80 -allow-unsupported-compiler")),
            "-Xcompiler -mavx2 -Xcompiler=-mfma -ccbin c -arch native -allow-unsupported-compiler");
  EXPECT_EQ(shell_join(choosing("-Xarch_host -mavx2 --rocm-path=/r --hip-path=/h "
                                "--offload-arch=native --offload-arch=gfx90a")),
            "-Xarch_host -mavx2 --rocm-path=/r --hip-path=/h --offload-arch=native");
}

TEST(Arguments, OnlyTheHostsLevelReplacesTheDefault) {
  EXPECT_EQ(shell_join(flags_for(kNvcc, "-Xptxas -O3")), "-O3 -Xcompiler -fPIC -Iinc -Xptxas -O3");
  EXPECT_EQ(shell_join(flags_for(kNvcc, "-Xcompiler=-O1")),
            "-Xcompiler -fPIC -Iinc -Xcompiler=-O1");
}

TEST(Arguments, DefaultsGiveWayToFlagsAfterTheCompilersName) {
  EXPECT_EQ(shell_join(compile_flags({}, "", Language::Hip, Dialect::Clang, {"/p"},
                                     {"-O1", "-std=c++20"})),
            "-fPIC");
}

TEST(Arguments, ALevelForOnePassLeavesTheOthersTheDefault) {
  EXPECT_EQ(shell_join(flags_for(kHip, "-Xarch_host -O1")),
            "-O3 -fPIC -std=c++17 -Iinc -Xarch_host -O1");
}

TEST(Arguments, OnlySanitizersThatStayOnReachTheLink) {
  EXPECT_EQ(link_flags_for(kGcc, "-fsanitize=address,undefined -fno-sanitize=address"),
            Strings{"-fsanitize=undefined"});
  EXPECT_EQ(link_flags_for(kGcc, "-fsanitize=leak -fno-sanitize=all -fsanitize=thread"),
            Strings{"-fsanitize=thread"});
}

TEST(Arguments, FlagsForNvlinkReachTheDeviceLink) {
  EXPECT_THAT(shell_join(device_link_words(setup_for(kNvcc, "-dc -Xnvlink -w -Xptxas -O1"))),
              testing::StartsWith("nvcc -Xnvlink -w a.o"));
}

TEST(Arguments, NativeReachesTheProbeInEverySpelling) {
  for (const char* flags : {"-march=native", "-Xcompiler '-Wall -mtune=native'", "-arch native",
                            "--compiler-options=-O2,-mcpu=native", "--gpu-architecture=native"})
    EXPECT_THAT(shell_join(tool_choosing_flags(flags_for(kNvcc, flags))),
                testing::HasSubstr("native"))
        << flags;
  for (const char* flags : {"--machine-arch=native", "--machine arch=native",
                            "-Xarch_host -march=native", "--offload-arch=gfx90a,native"})
    EXPECT_EQ(shell_join(choosing(flags)), flags);
}

TEST(Arguments, NvccKeepsOptionsThatLookLikeAnothers) {
  const char* flags = "-maxrregcount 64 -static-global-template-stub=false";
  EXPECT_EQ(shell_join(flags_for(kNvcc, flags)), cat("-O3 -Xcompiler -fPIC -Iinc ", flags));
  EXPECT_EQ(link_flags_for(kNvcc, flags), Strings());
  EXPECT_EQ(tool_choosing_flags(flags_for(kNvcc, flags)), Strings());
}

TEST(Arguments, NvccsProbeGetsTheHostsToolsThroughXcompiler) {
  EXPECT_EQ(shell_join(tool_choosing_flags(flags_for(kNvcc, "-no-canonical-prefixes -B/p/bin"))),
            "-Xcompiler -no-canonical-prefixes -Xcompiler -B./bin");
}

TEST(Arguments, NvccsListsAreOpened) {
  EXPECT_EQ(flags_for(kNvcc, "-U X"), flags_for(kNvcc, "-UX"));
  EXPECT_EQ(macro_file(setup_for(kNvcc, "-D X -U X -DA=1,B=2 --define-macro=C")),
            "#ifdef __CUDACC_VER_MAJOR__\n#define X 1\n#undef X\n#define A 1\n#define B 2\n#define "
            "C 1\n#define V 1\n#endif\n");
  EXPECT_EQ(shell_join(tool_choosing_flags(flags_for(kNvcc, "-Xcompiler=-Wall,-march=native"))),
            "-Xcompiler -march=native");
  EXPECT_EQ(shell_join(link_flags_for(kNvcc, "-Xlinker=-z,now --library a,b")),
            "-Xlinker -z -Xlinker now -la -lb");
}

TEST(Arguments, AnIncludeFolderWithACommaIsOneFolderForNvcc) {
  const Strings flags =
      compile_flags({.include_dirs = {"a,b"}}, "", Language::Cuda, Dialect::Nvcc, {"/p"});
  EXPECT_EQ(Command(Dialect::Nvcc, flags).values(Meaning::IncludeDir), Strings{"a,b"});
}

}  // namespace
}  // namespace kninja
