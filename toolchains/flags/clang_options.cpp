// The options that clang has and gcc lacks, or reads otherwise, and those that hipcc adds.
#include "toolchains/flags/table.h"

namespace kninja::options {
namespace {

constexpr Row kClangRows[] = {
    {"-help --help-hidden --autocomplete=* -ccc-print-~ -mcpu=help -mtune=help", M::Query, 0,
     R::Driver},
    {"-parallel-jobs=>|--offload-jobs=*", M::Other, kNoEffect, R::Driver},
    {"-fcolor-diagnostics -fno-color-diagnostics", M::Color},

    // The parser opens these.
    {"-Xclang=> -Xarch_*> -mllvm=>", M::Other, kStaysHere},
    {"-Xcuda-ptxas> -Xcuda-fatbinary>", M::Other, kStaysHere, R::DeviceTool},

    {"-cxx-isystem*> -isystem-after*> -stdlib++-isystem*>", M::SearchRule, kPathValue,
     R::Preprocessor},
    {"-iwithsysroot*> -iframeworkwithsysroot*> -nostdlibinc -nobuiltininc -ibuiltininc "
     "-nogpuinc|-nocudainc -nohipwrapperinc --system-header-prefix=> --no-system-header-prefix=>",
     M::SearchRule, 0, R::Preprocessor},
    {"-ivfsoverlay*>|-vfsoverlay*>|--vfsoverlay*>", M::SearchRule,
     kReads | kHidesInputs | kUntracked, R::Preprocessor},
    {"-include-pch>", M::UsePch, kReads, R::Preprocessor},
    {"-Weverything -fdebug-macro", M::Other, kSeesHeaders},
    {"--precompile -fcxx-modules -fimplicit-module~ -fprebuilt-~ -fbuiltin-module-map -gmodules "
     "-fmodules-user-build-path> -module-dependency-dir> -fmodule-implementation-of> "
     "-iapinotes-modules*> -fapinotes~",
     M::Modules, kModules},
    {"-gline-tables-only|-gmlt -gline-directives-only -gfull -gused -glldb -gsce -gdbx", M::Debug},

    {"-ftime-trace", M::SideFile, kBeside},
    {"-fsave-optimization-record|-fsave-optimization-record=*", M::SideFile, kBeside},
    {"-ftime-trace=* -foptimization-record-file=* "
     "--serialize-diagnostics>|-serialize-diagnostics>",
     M::SideFile, kWrites},
    {"-save-stats|-save-stats=*|--save-stats|--save-stats=*", M::Other, kBeside | kUntracked},
    {"-dependency-file>", M::Other, kShapesDepfile | kWrites | kUntracked},
    {"-MV", M::Other, kShapesDepfile | kUntracked},
    {"-working-directory=> -working-directory*", M::Other, kHidesInputs | kUntracked | kStaysHere},
    {"-MJ*> -dependency-dot> -gen-cdb-fragment-path> -fthin-link-bitcode=* "
     "-fproc-stat-report=* -arcmt-migrate-report-output> -dsym-dir*>",
     M::Other, kWrites | kUntracked},
    {"-frecord-command-line -grecord-command-line|-grecord-gcc-switches -fproc-stat-report "
     "-foptimization-record-passes=* -- "
     "--analyze -Xanalyzer> --analyzer-output*> -emit-ast -extract-api "
     "-emit-interface-stubs -emit-merged-ifs -module-file-info -verify-pch -fuse-cuid=random "
     "-rewrite-~ --migrate -ccc-arcmt-migrate> -ccc-objcmt-migrate> "
     "-objcmt-~ -gen-reproducer~ -fembed-bitcode~ -gembed-source -cc1~ --driver-mode=* "
     "-Xopenmp-target> -Xopenmp-target=*> -mmlir> -fbasic-block-sections=list=* "
     "-fdiagnostics-format=sarif -index-store-path> -index-unit-output-path> -fcrash-diagnostics~",
     M::Other, kUntracked | kStaysHere},

    // Where the value is no file named *.profdata, the first row's options are kUntracked.
    {"-fprofile-use|-fprofile-use=* -fprofile-instr-use|-fprofile-instr-use=*", M::Profile,
     kReads | kWholeFile | kReachesLink},
    {"-fprofile-sample-use|-fprofile-sample-use=*|-fauto-profile|-fauto-profile=* "
     "-fprofile-list=* -fprofile-remapping-file=> -fmemory-profile-use=*",
     M::Other, kReads | kWholeFile},
    {"-fsanitize-ignorelist=*|-fsanitize-blacklist=* -fxray-attr-list=*> "
     "-fsanitize-system-ignorelist=*|-fsanitize-system-blacklist=* -fxray-never-instrument=*> "
     "-fsanitize-coverage-allowlist=*|-fsanitize-coverage-whitelist=* -fxray-always-instrument=*> "
     "-fsanitize-coverage-ignorelist=*|-fsanitize-coverage-blacklist=* -fembed-offload-object=* "
     "-fexperimental-sanitize-metadata-ignorelist=* -frandomize-layout-seed-file=* "
     "--warning-suppression-mappings=* -fbuild-session-file=* -fcodegen-data-use=* "
     "--gpu-instrument-lib=* "
     "-fms-secure-hotpatch-functions-file=* -multi-lib-config=>|--multi-lib-config=>",
     M::Other, kReads},
    {"-fpass-plugin=* --hipspv-pass-plugin=* -fthinlto-index=* "
     "-fopenmp-host-ir-file-path>",
     M::Other, kReads | kUntracked},
    {"--config=>", M::ConfigFile, kReads | kChoosesTools | kUntracked, R::Driver},
    {"--config-system-dir=* --config-user-dir=*", M::Other, kChoosesTools | kUntracked, R::Driver},
    // It writes no file, but its tool needs the sources' real paths, as gcov does.
    {"-fcoverage-mapping", M::Profile, kBeside | kEmbedsPaths},
    {"-fcs-profile-generate~", M::Profile, kEmbedsPaths | kWholeFile | kReachesLink},
    {"-fmemory-profile~ -fxray-instrument", M::Other, kEmbedsPaths | kReachesLink},
    {"-fsanitize-minimal-runtime -fsanitize-link-~", M::Other, kReachesLink},
    {"-fsanitize-coverage=* -fdiagnostics-absolute-paths -emit-llvm "
     "-funique-internal-linkage-names -fpseudo-probe-for-profiling",
     M::Other, kEmbedsPaths},
    {"-fopenmp-targets=*", M::OpenMp, kReachesLink | kWholeFile | kEmbedsPaths},

    {"--target=*|-target> --gcc-triple=*", M::Other, kChoosesTools | kReachesLink, R::Driver},
    {"--gcc-toolchain=*|-gcc-toolchain> --gcc-install-dir=*", M::Other,
     kPathValue | kChoosesTools | kReachesLink, R::Driver},
    {"--cuda-path=* --rocm-path=* --hip-path=* --ptxas-path=* -resource-dir=> -ccc-install-dir> "
     "--hip-device-lib-path=*|--rocm-device-lib-path=* --libomptarget-amdgcn-bc-path=* "
     "--libomptarget-amdgpu-bc-path=* --libomptarget-nvptx-bc-path=* --hipstdpar-path=* "
     "--hipstdpar-prim-path=* --hipstdpar-thrust-path=*",
     M::Other, kPathValue | kChoosesTools, R::Driver},
    {"-fno-integrated-as|-no-integrated-as -fintegrated-as|-integrated-as --hip-~ --rocm-~ "
     "--cuda-path-ignore-env --no-default-config -ccc-gcc-name> -nogpulib|-nocudalib",
     M::Other, kChoosesTools, R::Driver},
    {"--ld-path=*", M::UseLinker, kChoosesTools | kReachesLink, R::Linker},
    // This is nvcc's. A manifest may give it to every language, and only the link then heeds it.
    {"-cudart=>|--cudart=>", M::CudaRuntime, 0, R::Linker},

    {"--offload-arch=*|--cuda-gpu-arch=*|--amdgpu-target=*", M::GpuArch, 0, R::Driver},
    {"-fgpu-rdc|-fcuda-rdc -fno-gpu-rdc|-fno-cuda-rdc", M::Relocatable},
    {"--cuda-~ --no-cuda-~ --offload~ --no-offload-~ --gpu-~ --no-gpu-~ -cuid=* -no-hip-rt"},

    {"-R~ -Qunused-arguments --start-no-unused-arguments --end-no-unused-arguments -cl-~ -arch> "
     "-meabi> -mthread-model> -b*> -V*> -darwin-target-variant> -darwin-target-variant-triple> "
     "-fdebug-compilation-dir=> -fnew-alignment=> -ftrapv-handler=> -object-file-name=> "
     "-fxray-instruction-threshold=*> -fxray-instrumentation-bundle=*> -fxray-modes=*> "
     "-fexperimental-openacc-macro-override=> -hlsl-entry> -validator-version> "
     "-interface-stub-version=*> --mhwdiv=> "
     "--encoding=> --classpath=> --CLASSPATH=> --bootclasspath=> --extdirs=> --resource=> "
     "--output-class-directory=> -fxray-instruction-threshold> -ObjC -ObjC++"},
    {"-rtlib=*|--rtlib=> -unwindlib=*|--unwindlib=* -rpath>", M::Other, kReachesLink, R::Linker},
    {"--dyld-prefix=> -Xoffload-linker*> "
     "-Zlinker-input> -framework> -weak_framework> -weak_library> -lazy_framework> -lazy_library> "
     "-allowable_client> -arch_only> -bundle_loader> -client_name*> -compatibility_version*> "
     "-current_version*> -dylib_file> -dylinker_install_name*> -exported_symbols_list> -filelist> "
     "-force_load> -image_base> -init> -install_name> -multiply_defined> -pagezero_size*> "
     "-multiply_defined_unused> -read_only_relocs> -seg1addr*> -seg_addr_table> -umbrella> "
     "-seg_addr_table_filename> -segs_read_only_addr> -segs_read_write_addr> -sub_library*> "
     "-sub_umbrella*> -undefined*> -unexported_symbols_list> -weak_reference_mismatches> "
     "-sectalign>>> -sectcreate>>> -sectorder>>> -segcreate>>> -segprot>>> -sectobjectsymbols>> "
     "-segaddr>> -reexport_framework> -reexport_library>",
     M::Other, 0, R::Linker},
};

constexpr Row kFrontEndRows[] = {
    {"-emit-pch", M::MakePch},
    {"-sys-header-deps", M::Other, kShapesDepfile | kUntracked},
    {"-fno-pch-timestamp -fno-validate-pch -fallow-pch-with-compiler-errors", M::Other,
     kSeesHeaders},
    {"-mlink-builtin-bitcode> -mlink-bitcode-file> -fcuda-include-gpubinary> "
     "-fprofile-instrument-use-path=*",
     M::Other, kReads},
    {"-load>", M::Other, kReads | kUntracked},
    {"-header-include-file> -split-dwarf-output> -opt-record-file> -stats-file=* "
     "-serialize-diagnostic-file> -diagnostic-log-file> -stack-usage-file>",
     M::Other, kWrites | kUntracked},
    {"-plugin> -add-plugin> -plugin-arg-~ -ast-~ -analyze~ -emit-~ -print-stats", M::Other,
     kUntracked},
    {"-fcuda-allow-variadic-functions -fallow-half-arguments-and-returns -fnative-half-type "
     "-fnative-half-arguments-and-returns -target-feature> -target-abi> -disable-llvm-passes "
     "-disable-O0-optnone"},
};

constexpr Row kHipccRows[] = {
    {"--genco", M::CompileText, 0, R::Driver},
    {"--short-version --cxxflags --ldflags", M::Query, 0, R::Driver},
    {"-use_fast_math --amdhsa-code-object-version=* --hipcc-~", M::ForHipcc},
    {"-use-staticlib -use-sharedlib", M::ForHipcc, 0, R::Linker},
};

}  // namespace

Table clang_table() { return table_of<kClangRows>(); }
Table front_end_table() { return table_of<kFrontEndRows>(); }
Table hipcc_table() { return table_of<kHipccRows>(); }

}  // namespace kninja::options
