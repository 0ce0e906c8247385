#include "toolchains/gpu/clang_cuda.h"

#include "toolchains/gpu/nvcc.h"
#include "toolchains/host/gnu.h"

namespace kninja {

Expected<Toolchain> probe_clang_cuda(const ToolRequest& request, Prober& prober) {
  ToolRequest direct = request;
  // Whether it accepts the toolkit is settled by reading the toolkit's headers, not by a warning.
  direct.command.emplace_back("-Wno-unknown-cuda-version");
  append(direct.flags, {"--offload-arch=sm_75", "-fuse-cuid=none"});
  Expected<Toolchain> toolchain = probe_gnu(direct, prober);
  if (!toolchain) {
    const std::string said = llvm::toString(toolchain.takeError());
    const size_t error = said.find("error: ");
    return failure(
        cat("'", request.command[0], "' does not accept this CUDA toolkit: ",
            error == std::string::npos ? said : split(said.substr(error + 7), "\n").at(0),
            "\ninstall a newer clang, set CUDA_HOME to an older toolkit, or use nvcc"));
  }
  toolchain->default_arch = "sm_75";

  const std::string ptxas = toolchain->file("ptxas");
  const std::string home(parent_path(parent_path(ptxas)));
  // clang searches the toolkit's headers last, after any other toolkit's in /usr/local/include.
  if (home != "/usr" && prober.has(home + "/include", "cuda.h"))
    append(toolchain->command, {"-isystem", home + "/include"});
  for (const char* dir : {"/lib64", "/lib"}) {
    if (prober.has(home + dir, "libcudart_static.a"))
      toolchain->runtime_flags.push_back("-L" + home + dir);
  }
  append(toolchain->runtime_flags, cuda_runtime_libraries());

  Strings question = request.command;
  append(question, {"--target=nvptx64", "--print-supported-cpus"});
  KNINJA_ASSIGN(const std::string known, prober.run(question, {}));
  KNINJA_ASSIGN(const std::string assembled, prober.run({ptxas, "--help"}, {}));
  for (const std::string_view word : split(known, " \t\n")) {
    if (word.starts_with("sm_") && is_digit(word.back()) &&
        contains(assembled, cat("'", word, "'")))
      toolchain->archs.emplace_back(word.substr(3));
  }
  return toolchain;
}

}  // namespace kninja
