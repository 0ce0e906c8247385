// What the option tables say of a compiler's option.
#pragma once

#include <cstdint>

namespace kninja {

/// Which table reads a call. Hip is clang's, with what hipcc adds.
enum class Dialect : uint8_t { Gcc, Clang, Nvcc, Hip };

/// The program that acts on an option in the end.
enum class Receiver : uint8_t { Driver, Preprocessor, Compiler, Assembler, Linker, DeviceTool };

/// What an option is for, however it is spelled. Options that nothing asks about are Other.
enum class Meaning : uint8_t {
  Other,
  Input,          ///< No option: a source, an object or a library. "-" is standard input.
  Output,         ///< -o
  Language,       ///< -x
  Compile,        ///< -c, and nvcc's -dc and -dw
  CompileText,    ///< -S, and nvcc's -ptx, -cubin, -fatbin and the like: one file that is no object
  Preprocess,     ///< -E, -M, -MM
  Query,          ///< Compiles nothing: --version, --help, -print-*, -dumpmachine, -###, --dryrun
  Define,         ///< -D
  Undefine,       ///< -U
  IncludeDir,     ///< -I, -iquote
  SystemDir,      ///< -isystem, -idirafter
  SearchRule,     ///< Any other change to the include path: -nostdinc, --sysroot, -iprefix, -stdlib
  ForcedInclude,  ///< -include
  ForcedMacros,   ///< -imacros
  UsePch,         ///< -include-pch
  Depfile,        ///< -MD. Its value is the file in "-Wp,-MD,FILE", and otherwise empty.
  UserDepfile,    ///< -MMD, likewise
  DepfilePath,    ///< -MF
  DepfileTarget,  ///< -MT
  DepfileQuotedTarget,  ///< -MQ
  DepfilePhony,         ///< -MP
  Debug,                ///< An option that turns debug information on, or as -g0 does, off
  DeviceDebug,          ///< nvcc's -G and -lineinfo
  FilePrefixMap,
  DebugPrefixMap,
  MacroPrefixMap,
  Color,          ///< Whether diagnostics have colours
  SideFile,       ///< Writes a file beside the object: see Command::side_files()
  KeepTemps,      ///< -save-temps, and nvcc's --keep and --keep-dir
  Profile,        ///< Has the code write a profile, or the compiler read one: see profiles()
  Sanitize,       ///< -fsanitize= and -fno-sanitize=
  Modules,        ///< C++ or clang modules
  MakePch,        ///< -Xclang -emit-pch
  ResponseFile,   ///< One that was not opened: @FILE, or nvcc's --options-file
  ConfigFile,     ///< clang's --config
  ForHipcc,       ///< Only hipcc knows it, and makes other options of it: -use_fast_math
  Optimize,       ///< -O
  Standard,       ///< -std
  OpenMp,         ///< -fopenmp, and the options that start with it
  Lto,            ///< -flto, and the options that start with it
  DeviceLto,      ///< nvcc's -dlto
  Relocatable,    ///< Whether device code is: -rdc, -fgpu-rdc, -fno-gpu-rdc
  GpuArch,        ///< -arch, -gencode, --offload-arch
  GpuCode,        ///< nvcc's -code
  HostCompiler,   ///< nvcc's -ccbin
  CudaRuntime,    ///< nvcc's -cudart
  ResourceUsage,  ///< Prints each GPU kernel's registers: -res-usage, -Xptxas -v
  Library,        ///< -l
  LibraryDir,     ///< -L
  LinkerWords,    ///< -Wl, and -Xlinker. See linker_words().
  UseLinker,      ///< -fuse-ld, --ld-path
  Pie,            ///< -pie and -no-pie, which would undo -shared
};

/// Facts about an option, as bits.
enum Trait : uint16_t {
  kPathValue = 1U << 0,   ///< Its value is a path. Set along with the next two.
  kReadsFile = 1U << 1,   ///< Its value names a file that is read, and is in no depfile.
  kWritesFile = 1U << 2,  ///< Its value names a file that is written.
  kNoEffect = 1U << 3,    ///< It cannot change any output, diagnostics included: -pipe, --threads.
  kChoosesTools = 1U << 4,  ///< It changes which programs run, or their built-in paths.
  kChoosesCpu = 1U << 5,    ///< -march, -mavx2 and their kin.
  /// It reads or writes files that cannot be named beforehand, or its output differs from run to
  /// run or shows the whole command: -save-temps, -fdump-*, -v, -H, gcc's -fprofile-use.
  kUntracked = 1U << 6,
  /// The output then holds paths that no prefix map removes: coverage, sanitizers, LTO.
  kEmbedsPaths = 1U << 7,
  /// With a precompiled header the output or the diagnostics could differ: -g3, -Wunused-macros.
  kSeesHeaders = 1U << 8,
  kReachesLink = 1U << 9,  ///< A link of the object needs it: -lm, -pthread, -fsanitize=address.
  /// It acts on a file as a whole, so that sources compiled as one could differ: -fcommon.
  kWholeFile = 1U << 10,
  /// Compiling preprocessed text with it, on another machine, could give another object.
  kStaysHere = 1U << 11,
  /// It asks for a depfile or shapes one, even where it is handed on and has no Meaning.
  kShapesDepfile = 1U << 12,
  /// It writes or reads files that are named after the object: -fstack-usage, -save-temps. With
  /// kEmbedsPaths, the output depends on where the object is: --coverage, -gsplit-dwarf.
  kBesideObject = 1U << 13,
  /// Neither its value nor a depfile names all that it reads: modules, -ivfsoverlay. With
  /// kBesideObject, it also writes files that nothing names, elsewhere.
  kHidesInputs = 1U << 14,
};

}  // namespace kninja
