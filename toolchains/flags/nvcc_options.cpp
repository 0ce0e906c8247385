// nvcc's own options. It hands any other to the host compiler.
#include "toolchains/flags/table.h"

namespace kninja::options {
namespace {

constexpr Row kNvccRows[] = {
    {"-o=>|--output-file=>", M::Output, kPathValue | kWritesFile, R::Driver},
    {"-x=>|--x=>", M::Language, 0, R::Driver},
    {"-c|--compile -dc|--device-c -dw|--device-w", M::Compile, 0, R::Driver},
    {"-ptx|--ptx -cubin|--cubin -fatbin|--fatbin -cuda|--cuda -optix-ir|--optix-ir -ltoir|--ltoir",
     M::CompileText, 0, R::Driver},
    {"-E|--preprocess -M|--generate-dependencies -MM|--generate-nonsystem-dependencies",
     M::Preprocess, 0, R::Driver},
    {"--version|-V --help|-h --dryrun|-dryrun --list-gpu-code|-code-ls --list-gpu-arch|-arch-ls",
     M::Query, 0, R::Driver},
    {"-optf=>|--options-file=>", M::ResponseFile, kReads | kUntracked | kWholeFile, R::Driver},
    {"-t*>|--threads=> -jobserver|--jobserver", M::Other, kNoEffect, R::Driver},
    {"-dlink|--device-link -link|--link -lib|--lib -run|--run -run-args=>|--run-args=> "
     "-v|--verbose -clean|--clean-targets "
     "-fdevice-syntax-only|--fdevice-syntax-only -idp=>|--input-drive-prefix=> "
     "-ddp=>|--dependency-drive-prefix=> -dp=>|--drive-prefix=>",
     M::Other, kUntracked, R::Driver},
    {"-keep|--keep -save-temps|--save-temps", M::KeepTemps, kBeside | kUntracked, R::Driver},
    {"-keep-dir=>|--keep-dir=>", M::KeepTemps, kPathValue | kUntracked, R::Driver},
    {"-odir=>|--output-directory=>", M::Other, kPathValue | kUntracked, R::Driver},
    {"-time=>|--time=> -fdevice-time-trace=>|--fdevice-time-trace=>", M::Other,
     kWrites | kUntracked, R::Driver},

    {"-D*>|--define-macro=>", M::Define, 0, R::Preprocessor},
    {"-U*>|--undefine-macro=>", M::Undefine, 0, R::Preprocessor},
    {"-I*>|--include-path=>", M::IncludeDir, kPathValue, R::Preprocessor},
    {"-isystem=>|--system-include=>", M::SystemDir, kPathValue, R::Preprocessor},
    {"-include=>|--pre-include=>", M::ForcedInclude, kPathValue, R::Preprocessor},
    {"-MD|--generate-dependencies-with-compile", M::Depfile, kShapesDepfile, R::Preprocessor},
    {"-MMD|--generate-nonsystem-dependencies-with-compile", M::UserDepfile, kShapesDepfile,
     R::Preprocessor},
    {"-MF=>|--dependency-output=>", M::DepfilePath, kShapesDepfile | kPathValue | kWritesFile,
     R::Preprocessor},
    {"-MT=>|--dependency-target-name=>", M::DepfileTarget, kShapesDepfile, R::Preprocessor},
    {"-MP|--generate-dependency-targets", M::DepfilePhony, kShapesDepfile, R::Preprocessor},

    // The parser opens the first two rows' options.
    {"-Xcompiler=>|--compiler-options=>"},
    {"-Xptxas=>|--ptxas-options=> -Xcicc=>|--cicc-options=> -Xcudafe=>|--cudafe-options=> "
     "-Xfatbin=>|--fatbin-options=> -Xnvlink=>|--nvlink-options=> -Xnvasm=>|--nvasm-options=> "
     "-Xnvdisasm=>|--nvdisasm-options=>",
     M::Other, 0, R::DeviceTool},
    {"-Xlinker=>|--linker-options=>", M::LinkerWords, kReachesLink, R::Linker},

    {"-ccbin=>|--compiler-bindir=>", M::HostCompiler, kPathValue | kChoosesTools, R::Driver},
    {"-ldir=>|--libdevice-directory=> -arbin=>|--archiver-binary=>", M::Other,
     kPathValue | kChoosesTools, R::Driver},
    {"-allow-unsupported-compiler|--allow-unsupported-compiler -noprof|--dont-use-profile "
     "-target-dir=>|--target-directory=> -m=>|--machine=> -m64|--m64 -m32|--m32 "
     "-qpp-config=>|--qpp-config=>",
     M::Other, kChoosesTools, R::Driver},

    {"-g|--debug", M::Debug},
    {"-G|--device-debug -lineinfo|--generate-line-info", M::DeviceDebug, kEmbedsPaths},
    {"-opt-info=>|--optimization-info=> -sanitize=>|--sanitize=>", M::Other, kEmbedsPaths},
    {"-O*>|--optimize=>", M::Optimize},
    {"-std=>|--std=>", M::Standard},
    {"-arch=>|--gpu-architecture=> -gencode=>|--generate-code=>", M::GpuArch, 0, R::Driver},
    {"-code=>|--gpu-code=>", M::GpuCode, 0, R::Driver},
    {"-rdc=>|--relocatable-device-code=>", M::Relocatable},
    {"-dlto|--dlink-time-opt|-lto|--lto", M::DeviceLto, kEmbedsPaths},
    {"-res-usage|--resource-usage", M::ResourceUsage},

    {"-e=>|--entries=> -maxrregcount=>|--maxrregcount=> -ftz=>|--ftz=> "
     "-prec-div=>|--prec-div=> -prec-sqrt=>|--prec-sqrt=> -fmad=>|--fmad=> -dopt=>|--dopt=> "
     "-Ofc=>|--Ofast-compile=> -default-stream=>|--default-stream=> -Werror=>|--Werror=> "
     "-ftemplate-backtrace-limit=>|--ftemplate-backtrace-limit=> -jtd=>|--jump-table-density=> "
     "-ftemplate-depth=>|--ftemplate-depth=> -frandom-seed=>|--frandom-seed=> "
     "-static-global-template-stub=>|--static-global-template-stub=> "
     "-device-entity-has-hidden-visibility=>|--device-entity-has-hidden-visibility=> "
     "-split-compile=>|--split-compile=> -split-compile-extended=>|--split-compile-extended=> "
     "-diag-error=>|--diag-error=> -diag-suppress=>|--diag-suppress=> -diag-warn=>|--diag-warn=> "
     "-brief-diag=>|--brief-diagnostics=> -compress-mode=>|--compress-mode=> "
     "-device-stack-protector=>|--device-stack-protector=>"},
    {"-use_fast_math|--use_fast_math -expt-relaxed-constexpr|--expt-relaxed-constexpr "
     "-extended-lambda|--extended-lambda|-expt-extended-lambda|--expt-extended-lambda "
     "-forward-unknown-to-host-compiler|--forward-unknown-to-host-compiler -pg|--profile "
     "-forward-unknown-to-host-linker|--forward-unknown-to-host-linker -noeh|--no-exceptions "
     "-forward-unknown-opts|--forward-unknown-opts -objtemp|--objdir-as-tempdir "
     "-use-local-env|--use-local-env -force-cl-env-setup|--force-cl-env-setup "
     "-gen-opt-lto|--gen-opt-lto -nohdinitlist|--no-host-device-initializer-list "
     "-nohdmoveforward|--no-host-device-move-forward --no-align-double -w|--disable-warnings "
     "-extra-device-vectorization|--extra-device-vectorization -restrict|--restrict "
     "-keep-device-functions|--keep-device-functions -src-in-ptx|--source-in-ptx "
     "-Wreorder|--Wreorder -Wdefault-stream-launch|--Wdefault-stream-launch "
     "-Wmissing-launch-bounds|--Wmissing-launch-bounds -ewp|--extensible-whole-program "
     "-Wext-lambda-captures-this|--Wext-lambda-captures-this -no-compress|--no-compress "
     "-Wno-deprecated-declarations|--Wno-deprecated-declarations -reloc-ptx|--relocatable-ptx "
     "-Wno-deprecated-gpu-targets|--Wno-deprecated-gpu-targets -err-no|--display-error-number "
     "-astoolspatch|--compile-as-tools-patch -no-err-no|--no-display-error-number"},

    {"-l*>|--library=>", M::Library, kReachesLink, R::Linker},
    {"-L*>|--library-path=>", M::LibraryDir, kPathValue | kReachesLink, R::Linker},
    {"-cudart=>|--cudart=>", M::CudaRuntime, 0, R::Linker},
    {"-shared|--shared -cudadevrt=>|--cudadevrt=> -Xarchive=>|--archive-options=> "
     "-nodlink|--no-device-link -hls=>|--host-linker-script=> -r|--relocatable-link "
     "-aug-hls|--augment-host-linker-script",
     M::Other, 0, R::Linker},
};

constexpr Row kDeviceToolRows[] = {
    {"-v|--verbose", M::ResourceUsage},
    {"-g|--device-debug -lineinfo|--generate-line-info", M::DeviceDebug, kEmbedsPaths},
    {"-optf=>|--options-file=>", M::ResponseFile, kReads | kUntracked, R::DeviceTool},
    {"-o=> --apply-controls=>", M::Other, kUntracked},
};

}  // namespace

Table nvcc_table() { return table_of<kNvccRows>(); }
Table device_tool_table() { return table_of<kDeviceToolRows>(); }

}  // namespace kninja::options
