// What to build, as plain values: a manifest after globs, variants and inherited options.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "toolchains/gpu/arch.h"
#include "toolchains/support/fields.h"
#include "toolchains/support/language.h"
#include "toolchains/support/text.h"

namespace kninja {

struct Macro {
  std::string name;   ///< An identifier, with its parameter list if it has one: "MAX(a,b)".
  std::string value;  ///< One line.

  KNINJA_FIELDS(name, value)
  bool operator==(const Macro&) const = default;
};

/// The options of a library with those of one kernel laid over them, for one language.
struct CompileOptions {
  Strings include_dirs;        ///< The kernel's, then the library's.
  std::vector<Macro> defines;  ///< Sorted by name. A kernel's value replaces its library's.
  Strings flags;               ///< The library's, then the kernel's.
  Strings generator_flags;     ///< For a C++ generator itself. Its `flags` are those for C.
  Strings isas;      ///< From isa_names(), in that order. Several are chosen among on load.
  Strings packages;  ///< See toolchains/discovery/packages.h.
  std::vector<CudaArch> cuda_archs;  ///< Normalized. Empty leaves the choice to the environment.
  Strings hip_archs;                 ///< Likewise.
  bool batch = true;

  KNINJA_FIELDS(include_dirs, defines, flags, generator_flags, isas, packages, cuda_archs,
                hip_archs, batch)
};

/// One source with one value for each variant macro.
struct KernelSpec {
  std::string name;  ///< For people: "src/relu.cpp", "scale", "src/gemm.cu[DTYPE=half,TILE=64]".
  Language language = Language::Cpp;
  /// A path from the project's root, or an absolute one. For inline code, the name that it has in
  /// diagnostics: the kernel's name and its language's suffix.
  std::string source;
  std::shared_ptr<const std::string> code;  ///< Inline code, or null.
  std::string entry;                        ///< The extern "C" function in the source, or empty.
  std::string symbol;                       ///< What `entry` is exported as. Empty if `entry` is.
  std::vector<Macro> variant;               ///< In the manifest's order.
  std::shared_ptr<const CompileOptions> options;
  std::vector<Macro> params;  ///< What a generator is given, its variant's values included.
  Strings signature;          ///< A generator's: "type" in order, or "name=type".
  bool is_support = false;  ///< What kninja adds for generated kernels, and does not count as one.
};

/// The sizes of a problem, by name.
using Shape = std::map<std::string, int64_t>;

struct TunedShape {
  Shape shape;
  double flops = 0;  ///< Of one call. 0 if not given, as is `bytes`.
  double bytes = 0;
};

enum class Search : uint8_t { Exhaustive, Descent };

struct TuneSpec {
  KernelSpec harness;
  std::vector<TunedShape> shapes;  ///< At least one. All have the same names.
  Search search = Search::Exhaustive;
  std::string precision;
  std::string tag;
  std::string results;   ///< A shipped JSON file, or empty.
  double tolerance = 0;  ///< 0 leaves it to each output's type.
  double time_limit = 10;
};

struct DispatchSpec {
  size_t fallback = 0;  ///< Among the set's variants.
  bool keep_all = false;
  std::string device;     ///< Whose timings count. Empty for this machine's.
  std::string prototype;  ///< Empty if the source says it.
};

/// The variants of one entry, where they are to be tuned or chosen among.
struct VariantSet {
  std::string name;  ///< The entry, or what `dispatch` exports.
  size_t first = 0;  ///< Into LibrarySpec::kernels.
  size_t count = 0;
  std::vector<Strings> values;  ///< Each macro's, in the manifest's order.
  std::string when;             ///< Over the macros and the shape. May be empty.
  std::optional<TuneSpec> tune;
  std::optional<DispatchSpec> dispatch;
};

enum class ConstantFormat : uint8_t { Raw, Safetensors, SafetensorsIndex, Npy, Npz };

/// A file of one or more tensors. Raw bytes count as one.
struct ConstantSpec {
  std::string name;  ///< The tensor's, or a prefix for those of a file of several. May be empty.
  std::string file;
  ConstantFormat format = ConstantFormat::Raw;
  uint32_t align = 64;
  bool writable = false;
  bool side = false;  ///< In a file beside the library, not in it.
};

/// One kernel of a cubin, fatbin or hsaco file, for one arch, and how to launch it.
struct DeviceBinarySpec {
  std::string file;
  std::string kernel;
  std::string arch;
  std::vector<uint32_t> block;  ///< x, y and z.
  uint32_t warps = 0;
  uint32_t shared_memory = 0;

  KNINJA_FIELDS(file, kernel, arch, block, warps, shared_memory)
};

enum class LibraryKind : uint8_t { Shared, Static, Object, Executable, Ptx, Cubin, Fatbin, Hsaco };

inline constexpr std::array<std::string_view, 8> kKindNames = {
    "shared", "static", "object", "executable", "ptx", "cubin", "fatbin", "hsaco"};

/// Whether it is a folder of GPU code, with nothing for the host.
inline bool is_device_only(LibraryKind kind) { return kind >= LibraryKind::Ptx; }

/// Whether it is ready to load, and so takes in the libraries that it links.
inline bool is_linked(LibraryKind kind) {
  return kind == LibraryKind::Shared || kind == LibraryKind::Executable;
}

inline std::string_view kind_name(LibraryKind kind) {
  return kKindNames.at(static_cast<size_t>(kind));
}

struct PublicHeader {
  std::string file;
  std::string name;  ///< Its path in an installed include folder.
};

/// What a library's users get from it.
struct PublicSpec {
  std::vector<PublicHeader> headers;  ///< Its own.
  /// These two also have what the libraries that it links pass on.
  Strings include_dirs;
  std::vector<Macro> defines;
};

/// For a library that is a target of a CMake project, which then links it.
struct CmakeTarget {
  /// Empty sources of the target. kninja rewrites them to have CMake link again.
  Strings stamps;
  Strings version_scripts;  ///< Those that the project gives to the link.

  explicit operator bool() const { return !stamps.empty(); }
  KNINJA_FIELDS(stamps, version_scripts)
};

struct LibrarySpec {
  std::string name;  ///< Letters, digits and "_-.+", starting with a letter, a digit or '_'.
  LibraryKind kind = LibraryKind::Shared;
  std::vector<KernelSpec> kernels;
  std::vector<ConstantSpec> constants;
  std::vector<DeviceBinarySpec> device_binaries;
  /// In order: names for -l, paths, linker flags, and names of other libraries of the project.
  Strings link;
  std::vector<VariantSet> variant_sets;

  std::string version;  ///< May be empty, as may `soversion`.
  std::string soversion;
  std::optional<std::string> header;  ///< As the manifest names it. Empty if it is off.
  PublicSpec for_users;
  Strings globs;  ///< The patterns that its kernels come from.
  /// For a program that builds and loads it as it runs. All its calls then stay within it.
  bool is_replaceable = false;
  CmakeTarget cmake;

  /// The generated header's path in the include folder. Empty if there is none.
  std::string header_name() const {
    return is_device_only(kind) ? "" : header.value_or(name + ".h");
  }
  /// The public headers, and then the generated one.
  std::vector<PublicHeader> installed_headers(const std::string& build_dir) const {
    std::vector<PublicHeader> headers = for_users.headers;
    if (const std::string own = header_name(); !own.empty())
      headers.push_back({build_dir + "/include/" + own, own});
    return headers;
  }
};

/// What the command line chooses of a manifest.
struct ManifestChoices {
  std::string config;
  std::map<std::string, std::string, std::less<>> variables;
  Strings libraries;  ///< If there are any, only these and what they link are read.
  /// A parent build gives its own flags for `config`, so the manifest need not know that.
  bool has_parent = false;

  KNINJA_FIELDS(config, variables)
};

struct ProjectSpec {
  std::string root;                    ///< Absolute. Relative paths and compilers start here.
  std::vector<LibrarySpec> libraries;  ///< Each after the libraries that it links.
  bool has_harness = false;            ///< Lets its kernels include <kninja_harness.h>.
  bool is_part = false;                ///< Its manifest has other libraries too.
};

}  // namespace kninja
