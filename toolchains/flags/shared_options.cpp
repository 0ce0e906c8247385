// The options that gcc and clang both take.
#include "toolchains/flags/table.h"

namespace kninja::options {
namespace {

constexpr Row kSharedRows[] = {
    // What the call makes.
    {"-o*>|--output=>", M::Output, kPathValue | kWritesFile, R::Driver},
    {"-x*>|--language=>", M::Language, kStaysHere, R::Driver},
    {"-c|--compile", M::Compile, 0, R::Driver},
    {"-S|--assemble", M::CompileText, 0, R::Driver},
    {"-fsyntax-only", M::CompileText, kUntracked | kStaysHere, R::Driver},
    {"-E|--preprocess -M|--dependencies -MM|--user-dependencies", M::Preprocess, 0, R::Driver},
    {"--version --help --help=* --target-help -### -print-~ --print-~ -dumpmachine -dumpversion "
     "-dumpfullversion -dumpspecs",
     M::Query, 0, R::Driver},
    {"-print-file-name=*|--print-file-name=> -print-prog-name=*|--print-prog-name=>", M::Query, 0,
     R::Driver},
    {"-pipe|--pipe", M::Other, kNoEffect, R::Driver},

    // The preprocessor.
    {"-D*>|--define-macro=>", M::Define, 0, R::Preprocessor},
    {"-U*>|--undefine-macro=>", M::Undefine, 0, R::Preprocessor},
    {"-I*>|--include-directory=> -iquote*>", M::IncludeDir, kPathValue, R::Preprocessor},
    {"-isystem*> -idirafter*>|--include-directory-after=>", M::SystemDir, kPathValue,
     R::Preprocessor},
    {"-I-|--include-barrier -nostdinc|--no-standard-includes -nostdinc++ -imultilib*> "
     "-iwithprefix*>|--include-with-prefix=>|--include-with-prefix-after=> "
     "-iwithprefixbefore*>|--include-with-prefix-before=>",
     M::SearchRule, 0, R::Preprocessor},
    {"-iprefix*>|--include-prefix=> -isysroot*> -F*> -iframework*> --embed-dir=*", M::SearchRule,
     kPathValue, R::Preprocessor},
    {"--sysroot=>", M::SearchRule, kPathValue | kChoosesTools | kReachesLink, R::Driver},
    {"-stdlib=*|--stdlib=>", M::SearchRule, kChoosesTools | kReachesLink, R::Driver},
    {"-include*>|--include=>", M::ForcedInclude, kPathValue, R::Preprocessor},
    {"-imacros*>|--imacros=>", M::ForcedMacros, kPathValue, R::Preprocessor},
    {"-MD|--write-dependencies", M::Depfile, kShapesDepfile, R::Preprocessor},
    {"-MMD|--write-user-dependencies", M::UserDepfile, kShapesDepfile, R::Preprocessor},
    {"-MF*>", M::DepfilePath, kShapesDepfile | kPathValue | kWritesFile, R::Preprocessor},
    {"-MT*>", M::DepfileTarget, kShapesDepfile, R::Preprocessor},
    {"-MQ*>", M::DepfileQuotedTarget, kShapesDepfile, R::Preprocessor},
    {"-MP", M::DepfilePhony, kShapesDepfile, R::Preprocessor},
    {"-MG|--print-missing-file-dependencies", M::Other, kShapesDepfile | kUntracked,
     R::Preprocessor},
    {"-H|--trace-includes", M::Other, kUntracked, R::Preprocessor},
    {"-A*>|--assert=> -undef -trigraphs|--trigraphs -C|--comments -CC|--comments-in-macros "
     "-P|--no-line-commands"},
    {"-traditional|--traditional -traditional-cpp|--traditional-cpp", M::Other,
     kSeesHeaders | kWholeFile},
    {"-finput-charset=*", M::Other, kSeesHeaders | kWholeFile | kStaysHere},
    {"-fpch-~ -fpreprocessed -fdirectives-only -Wsystem-headers~ -Werror=system-headers "
     "-Wunused-macros -Werror=unused-macros",
     M::Other, kSeesHeaders},
    {"-fmodules~ -fmodule-~", M::Modules, kModules},

    // Words for other tools. The parser opens the first two rows' options.
    {"-Wp,* -Xpreprocessor>", M::Other, kStaysHere, R::Preprocessor},
    {"-Wa,* -Xassembler>|--for-assembler=>", M::Other, kStaysHere, R::Assembler},
    {"-Wl,* -Xlinker>|--for-linker=>", M::LinkerWords, kReachesLink, R::Linker},

    // Debug information, and paths in the output.
    {"-g -g0 -g1 -g2 -ggdb -ggdb0 -ggdb1 -ggdb2 -gdwarf -gdwarf-* --debug --debug=* -gcodeview",
     M::Debug},
    {"-g3 -ggdb3", M::Debug, kSeesHeaders | kStaysHere},
    {"-ffile-prefix-map=*", M::FilePrefixMap},
    {"-fdebug-prefix-map=*", M::DebugPrefixMap},
    {"-fmacro-prefix-map=*", M::MacroPrefixMap},
    {"-fdiagnostics-color|-fdiagnostics-color=* -fno-diagnostics-color", M::Color},

    // Files beside the object.
    {"-ftest-coverage", M::SideFile, kBeside | kEmbedsPaths},
    // gcc runs objcopy for it.
    {"-gsplit-dwarf|-gsplit-dwarf=*", M::SideFile, kBeside | kEmbedsPaths | kChoosesTools},
    {"--coverage|-coverage", M::SideFile, kBeside | kEmbedsPaths | kReachesLink},
    {"-fstack-usage", M::SideFile, kBeside},
    {"-gno-split-dwarf -fno-test-coverage -fno-stack-usage -fno-save-optimization-record",
     M::SideFile, kUntracked},
    {"-save-temps|-save-temps=*|--save-temps|--save-temps=*", M::KeepTemps, kBeside | kUntracked},
    {"-fdump-~ -d~", M::Other, kBeside | kUntracked},
    // It moves the files that are named after the object, profiles among them.
    {"-dumpdir>|--dumpdir>", M::Other, kHidesInputs | kUntracked | kWholeFile | kStaysHere},
    {"-v|--verbose -time -ftime-report~ -frecord-gcc-switches", M::Other, kUntracked | kStaysHere},

    // Instrumentation, profiles and plugins. What a plugin reads or writes is its own affair.
    {"-fsanitize=*", M::Sanitize, kEmbedsPaths | kWholeFile | kReachesLink},
    {"-fno-sanitize=*", M::Sanitize},
    {"-fprofile-arcs", M::Profile, kBeside | kEmbedsPaths | kReachesLink},
    {"-fprofile-generate|-fprofile-generate=* -fprofile-dir=* -fprofile-~", M::Profile,
     kEmbedsPaths | kWholeFile | kStaysHere | kReachesLink},
    {"-fplugin=*", M::Other, kReads | kUntracked},
    {"-fplugin-arg-~", M::Other, kUntracked | kStaysHere},
    {"-fcommon -finstrument~ -fwhole-program -fpermissive -fno-toplevel-reorder -fno-weak "
     "-fexec-charset=* -fpatchable~ -fno-function-sections -fno-data-sections "
     "-fkeep-~ -femit-all-decls",
     M::Other, kWholeFile},
    {"-fno-ident -Qn", M::Other, kStaysHere},

    // Code.
    {"-O*|--optimize|--optimize=*", M::Optimize},
    {"-std=*|--std=> -ansi|--ansi", M::Standard},
    {"-flto|-flto=* -flto-~", M::Lto, kEmbedsPaths | kReachesLink},
    {"-fopenmp|-fopenmp=* -fopenmp-~", M::OpenMp, kReachesLink},
    {"-pthread -fsplit-stack -p|--profile -pg -gz|-gz=*", M::Other, kReachesLink},
    {"-march=* -mcpu=* -mtune=* -m~", M::Other, kChoosesCpu},
    {"-m32 -mx32 -m16", M::Other, kChoosesCpu | kChoosesTools | kReachesLink},
    {"-f~ -W~ -g~ -G*> --param=> -w|--no-warnings -pedantic|--pedantic -Qy "
     "-pedantic-errors|--pedantic-errors -Wall|--all-warnings -Wextra|--extra-warnings"},

    // Tools.
    {"-B*>|--prefix=>", M::Other, kPathValue | kChoosesTools | kReachesLink | kStaysHere,
     R::Driver},
    {"-specs=>|--specs=>", M::Other, kReads | kChoosesTools, R::Driver},
    {"-no-canonical-prefixes|--no-canonical-prefixes -no-integrated-cpp|--no-integrated-cpp",
     M::Other, kChoosesTools, R::Driver},

    // The link.
    {"-l*>", M::Library, kReachesLink, R::Linker},
    {"-L*>|--library-directory=>", M::LibraryDir, kPathValue | kReachesLink, R::Linker},
    {"-fuse-ld=*", M::UseLinker, kChoosesTools | kReachesLink, R::Linker},
    {"-T*>", M::Other, kPathValue | kReachesLink, R::Linker},
    {"-static~ --static -shared-~ -rdynamic -s -z*> -u*>|--force-link=> -Tbss=> -Tdata=> -Ttext=>",
     M::Other, kReachesLink, R::Linker},
    {"-pie|--pie -no-pie", M::Pie, kReachesLink, R::Linker},
    {"-e*>|--entry=> -nostdlib -nostdlib++ -nodefaultlibs -nostartfiles -nolibc", M::Other,
     kReachesLink, R::Linker},
    {"-shared|--shared -r -symbolic", M::Other, 0, R::Linker},
};

constexpr Row kPreprocessorRows[] = {
    {"-MD>", M::Depfile, kShapesDepfile | kPathValue | kWritesFile},
    {"-MMD>", M::UserDepfile, kShapesDepfile | kPathValue | kWritesFile},
};

constexpr Row kAssemblerRows[] = {
    {"-I*>", M::IncludeDir, kPathValue},
    {"-g --gen-debug --gdwarf~ -gdwarf~ --gstabs~", M::Debug},
    {"-a~ -o*> --statistics -v -version --version --help --listing-~", M::Other, kUntracked},
    {"--MD=>|-MD>", M::Other, kWrites | kUntracked},
    {"--defsym=>|-defsym> --debug-prefix-map=> -m~ -O~ --32 --64 --x32 --noexecstack --execstack "
     "--compress-debug-sections~ --nocompress-debug-sections --fatal-warnings -W --no-warn --warn "
     "-L --keep-locals --generate-missing-build-notes=* --gsframe"},
};

}  // namespace

Table shared_table() { return table_of<kSharedRows>(); }
Table preprocessor_table() { return table_of<kPreprocessorRows>(); }
Table assembler_table() { return table_of<kAssemblerRows>(); }

}  // namespace kninja::options
