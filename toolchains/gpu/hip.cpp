#include "toolchains/gpu/hip.h"

#include "toolchains/flags/choices.h"
#include "toolchains/flags/command.h"
#include "toolchains/host/gnu.h"

namespace kninja {
namespace {

/// What the last --rocm-path says, or `otherwise`.
std::string rocm_path(const Strings& words, std::string_view otherwise) {
  std::string path(otherwise);
  const Command command(Dialect::Clang, words);
  for (const Argument& argument : command.arguments()) {
    if (argument.name == "--rocm-path") path = argument.value;
  }
  return path;
}

/// What clang needs to find a ROCm that it does not look for: Debian's, which is spread over /usr.
Strings rocm_flags(const Strings& command, Prober& prober) {
  if (rocm_path(command, "/usr") != "/usr" || !command[0].starts_with("/usr/") ||
      !prober.has("/usr/include/hip", "hip_runtime.h"))
    return {};
  for (const std::string& name : prober.list_directory("/usr/lib")) {
    const std::string dir = cat("/usr/lib/", name, "/amdgcn/bitcode");
    if (name.ends_with("-linux-gnu") && prober.has(dir, "ocml.bc"))
      return {"--rocm-path=/usr", "--hip-device-lib-path=" + dir};
  }
  return {};
}

/// The clang command that hipcc would run, without what belongs to one compile.
Expected<Strings> clang_behind(const Strings& command, const std::string& arch, Prober& prober) {
  Strings argv = command;
  if (is_clang_command(command)) {
    append(argv, rocm_flags(command, prober));
    return argv;
  }
  // hipcc goes on to run the command, so that is one with a short answer.
  append(argv, {arch, "-x", "hip", "-E", "--cuda-host-only", "-dumpversion", "/dev/null"});
  KNINJA_ASSIGN(const std::string output, prober.run(argv, {{"HIPCC_VERBOSE", "1"}}));
  for (const std::string_view line : split(output, "\n")) {
    if (!line.starts_with("hipcc-cmd: ")) continue;
    Strings clang = split_words(line.substr(line.find(' ')));
    std::erase_if(clang, [&](const std::string& word) {
      return is_one_of(word, {arch, "-x", "hip", "-c", "-E", "--cuda-host-only", "-dumpversion",
                              "/dev/null", "-std=c++11", "-use_fast_math"});
    });
    if (!clang.empty()) return clang;
  }
  return command;
}

/// The folder that holds the runtime, or "" if the system's own packages installed it. The compiler
/// may be a link from elsewhere, and ROCm's clang lies as deep as lib/llvm/bin.
std::string runtime_folder(const Strings& command, const std::string& program, Prober& prober) {
  Strings homes = {rocm_path(command, "")};
  for (std::string path : {prober.real_path(program), program}) {
    path = std::string(parent_path(path));
    for (int level = 0; level < 3; ++level) homes.push_back(path = std::string(parent_path(path)));
  }
  for (const std::string& home : homes) {
    if (home.empty() || !prober.has(home + "/lib", "libamdhip64.so")) continue;
    // /opt/rocm is a link that outlasts the version which it leads to.
    const std::string as_given(parent_path(parent_path(program)));
    return (prober.real_path(as_given) == home ? as_given : home) + "/lib";
  }
  return "";
}

}  // namespace

Expected<Toolchain> probe_hip(const ToolRequest& request, Prober& prober) {
  const std::string arch = cat("--offload-arch=", kDefaultHipArch);
  ToolRequest direct = request;
  KNINJA_ASSIGN(direct.command, clang_behind(request.command, arch, prober));
  append(direct.flags, {arch, "-fuse-cuid=none"});
  KNINJA_ASSIGN(Toolchain toolchain, probe_gnu(direct, prober));
  toolchain.files.push_back(request.command[0]);

  // The probe names the device libraries of one arch and one set of math flags; take them all.
  const auto bitcode = std::ranges::find_if(
      toolchain.files, [](const std::string& file) { return file.ends_with(".bc"); });
  const std::string dir(bitcode == toolchain.files.end() ? "" : parent_path(*bitcode));
  for (const std::string& name : prober.list_directory(dir)) {
    if (!name.ends_with(".bc")) continue;
    toolchain.files.push_back(join_path(dir, name));
    if (name.starts_with("oclc_isa_version_")) {
      const size_t start = name.rfind('_') + 1;
      toolchain.archs.push_back("gfx" + name.substr(start, name.rfind('.') - start));
    }
  }

  // A device link needs the LLVM tools of clang's own version, which a bare name may not give.
  Strings question = direct.command;
  question.emplace_back("-print-resource-dir");
  KNINJA_ASSIGN(const std::string resources, prober.run(question, {}));
  const std::string bin = cat(parent_path(parent_path(parent_path(trim(resources)))), "/bin");
  for (const char* name : {"lld", "llvm-mc", "llvm-objcopy"}) {
    if (!prober.has(bin, name)) continue;
    toolchain.files.push_back(join_path(bin, name));
    toolchain.tool_dir = bin;
  }

  if (const std::string lib = runtime_folder(direct.command, request.command[0], prober);
      !lib.empty())
    append(toolchain.runtime_flags, {"-L" + lib, "-Wl,-rpath," + lib});
  toolchain.runtime_flags.emplace_back("-lamdhip64");
  return toolchain;
}

}  // namespace kninja
