// The options that gcc has and clang lacks, or reads otherwise.
#include "toolchains/flags/table.h"

namespace kninja::options {
namespace {

constexpr Row kGccRows[] = {
    {"-imultiarch*>", M::SearchRule, 0, R::Preprocessor},
    // It looks for a header.gcc in every folder that it searches.
    {"-remap", M::SearchRule, kHidesInputs | kUntracked, R::Preprocessor},
    {"--no-sysroot-suffix", M::SearchRule, kChoosesTools, R::Driver},
    {"-fdeps-~ -Mmodules -Mno-modules", M::Modules, kModules},
    {"--completion=* -fhelp~ -fversion", M::Query, 0, R::Driver},
    {"-gctf* -gbtf -gstabs* -gxcoff* -gvms*", M::Debug},
    {"-fdiagnostics-plain-output"},

    {"-fcallgraph-info|-fcallgraph-info=*", M::SideFile, kBeside},
    {"-aux-info=>", M::SideFile, kWrites},
    // With "=FILE" it is kUntracked.
    {"-fopt-info~"},
    // gcc finds a profile by the object's name, even in a folder that is given.
    {"-fprofile-use|-fprofile-use=* -fbranch-probabilities", M::Profile,
     kBeside | kEmbedsPaths | kUntracked | kReachesLink},
    {"-fprofile-generate|-fprofile-generate=*", M::Profile, kBeside | kEmbedsPaths | kReachesLink},
    {"-fauto-profile|-fauto-profile=*", M::Profile, kUntracked | kWholeFile | kStaysHere},
    {"-fprofile-note=*", M::Other, kWrites | kUntracked},
    {"-dumpbase>|--dumpbase> -dumpbase-ext>|--dumpbase-ext>", M::Other,
     kHidesInputs | kUntracked | kWholeFile | kStaysHere},
    {"--dump=> -fsave-optimization-record", M::Other, kBeside | kUntracked},
    {"-fdump-ada-spec~", M::Other, kBeside | kHidesInputs | kUntracked},
    {"--output-pch=*> --output-pch> -fprofile-report -fcompare-debug~ -fmem-report~ -fstats -Q "
     "-time=* "
     "-fpre-ipa-mem-report -fpost-ipa-mem-report -flto-report~ -fdbg-cnt~ -gtoggle -fself-test=* "
     "-fdiagnostics-format=json-file -fdiagnostics-format=sarif~ -fdiagnostics-add-output=* "
     "-fdiagnostics-set-output=* -freport-bug -fenable-~ -fdisable-~ -fprofile-abs-path",
     M::Other, kUntracked | kStaysHere},
    {"-fcondition-coverage -fpath-coverage", M::Other, kEmbedsPaths | kWholeFile | kStaysHere},
    {"-fopenacc", M::Other, kEmbedsPaths | kReachesLink},
    {"-fgnu-tm -ftree-parallelize-loops=*", M::Other, kReachesLink},
    {"-fgnu-unique", M::Other, kWholeFile},
    {"-iplugindir=*", M::Other, kPathValue | kStaysHere},
    {"-wrapper>", M::Other, kChoosesTools | kUntracked | kStaysHere, R::Driver},
    {"-pass-exit-codes|--pass-exit-codes", M::Other, 0, R::Driver},
    {"--machine=>|--machine-*", M::Other, kChoosesCpu},
    {"-cudart=>|--cudart=>", M::CudaRuntime, 0, R::Linker},  // As in clang's table.
    {"-h*> -R*> -n -N -t", M::Other, 0, R::Linker},
    // Those of other languages, which the driver reads all the same.
    {"-Hd*> -Hf*> -Xf*> -J*> -gnatO> -fintrinsic-modules-path=>"},
};

}  // namespace

Table gcc_table() { return table_of<kGccRows>(); }

}  // namespace kninja::options
