#include "driver/pipeline/build_dir.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>

#include "driver/base/interrupt.h"
#include "driver/base/long_wait.h"
#include "driver/base/process_info.h"
#include "driver/link/outputs.h"
#include "rules/spec/json.h"
#include "toolchains/discovery/packages.h"

namespace kninja {
namespace {

constexpr std::string_view kRequestLabel = "request 1";

/// Those of a compilation database that are about files which still exist, other than `files`.
llvm::json::Array other_entries(const std::string& database, const std::set<std::string>& files) {
  llvm::json::Array others;
  const auto parsed = value_of(llvm::json::parse(read_if_present(database).value_or("[]")));
  if (!parsed || parsed->getAsArray() == nullptr) return others;
  for (const llvm::json::Value& entry : *parsed->getAsArray()) {
    if (entry.getAsObject() == nullptr) continue;
    const auto name = entry.getAsObject()->getString("file");
    const std::string file = name ? name->str() : "";
    if (!files.contains(file) && is_file(file)) others.push_back(entry);
  }
  return others;
}

std::string request_file(const std::string& build_dir) {
  return cat(build_dir, "/", kPrivateFolder, "/request");
}

/// Beside the request, whose format has no place for them.
constexpr std::string_view kChoicesLabel = "choices 1";

std::string choices_file(const std::string& build_dir) {
  return cat(build_dir, "/", kPrivateFolder, "/choices");
}

std::string ninja_file(const std::string& build_dir) {
  return cat(build_dir, "/", kPrivateFolder, "/ninja");
}

/// The plain Ninja that has taken the directory, unless that is this process's parent. Else 0.
pid_t other_ninja(const std::string& build_dir) {
  const Strings words = split_words(read_if_present(ninja_file(build_dir)).value_or(""));
  if (words.size() != 2 || words[0] == std::to_string(::getppid())) return 0;
  const ProcessInfo info = process_info(words[0]);
  return !info.ended && info.is_ninja() && info.started == words[1] ? std::atoi(words[0].c_str())
                                                                    : 0;
}

bool is_remembered(std::string_view name) {
  // Credentials stay off the disk, and a remote without its secret would take unsigned records.
  return (name.starts_with("KNINJA_") && !is_remote_variable(name) && name != "KNINJA_USE_LOG") ||
         is_package_variable(name) ||
         is_one_of(name, {"CC", "CXX", "CXX_FOR_BUILD", "CUDA_ROOT", "CUDAToolkit_ROOT",
                          "CUDAARCHS", "NVCC_CCBIN", "CUDACXX", "CUDA_HOME", "CUDA_PATH",
                          "CUDAHOSTCXX", "HIPCXX", "ROCM_PATH", "ROCM_HOME", "TORCH_CUDA_ARCH_LIST",
                          "PYTORCH_ROCM_ARCH", "MAX_JOBS"});
}

/// Ninja runs in the build directory, so a relative path must not be left to mean another place.
std::string anchored(std::string_view name, const std::string& value) {
  const bool is_path = is_one_of(name, {"KNINJA_CACHE_DIR", "KNINJA_BASE_DIR"}) ||
                       ((name == "KNINJA_TIMINGS" || contains(value, "/")) && stamp_of(value));
  return is_path && !value.empty() ? join_path(absolute_path("."), value) : value;
}

}  // namespace

Expected<LockFile> lock_build_dir(const std::string& build_dir) {
  const std::string folder = join_path(build_dir, kPrivateFolder);
  KNINJA_TRY(make_directories(folder));
  LockFile lock(folder + "/lock");
  const int64_t speak_at = now() + 2'000'000'000;
  for (bool said = false;;) {
    if (lock.try_lock(0)) {
      if (other_ninja(build_dir) == 0) return lock;
      lock.unlock(0);  // It may be about to plan again.
    }
    if (now() > speak_at && !std::exchange(said, true)) {
      const pid_t ninja = other_ninja(build_dir);
      const std::vector<pid_t> holders = ninja != 0 ? std::vector{ninja} : lock.holders(0, 0);
      say_at_once(
          cat(kWaitingPrefix, "for another build in ", build_dir, ": ", describe_holders(holders)));
    }
    KNINJA_TRY(pause_for(std::chrono::milliseconds(10)));
  }
}

Error claim_for_parent_ninja(const std::string& build_dir) {
  const std::string parent = std::to_string(::getppid());
  const ProcessInfo info = process_info(parent);
  return info.is_ninja() ? write_file(ninja_file(build_dir), cat(parent, " ", info.started))
                         : Error::success();
}

Expected<SavedRequest> load_request(const std::string& build_dir) {
  auto saved = decode_sealed<SavedRequest>(kRequestLabel,
                                           read_if_present(request_file(build_dir)).value_or(""));
  if (!saved)
    return usage_error(cat("'", build_dir, "' does not say what to build; run kninja gen again"));
  Request& request = saved->request;
  if (const std::optional<std::string> text = read_if_present(choices_file(build_dir))) {
    const auto choices = decode_sealed<ManifestChoices>(kChoicesLabel, *text);
    if (!choices)
      return usage_error(cat("'", choices_file(build_dir), "' is damaged; run kninja gen again"));
    request.choices = *choices;
  }
  if (request.build_dir != build_dir) {
    std::string& first = request.manifest.empty() ? request.sources.at(0) : request.manifest;
    const auto moved = [&](const std::string& path) {
      return absolute_path(join_path(
          build_dir, std::filesystem::path(path).lexically_relative(request.build_dir).native()));
    };
    const std::string manifest = moved(absolute_path(join_path(request.directory, first)));
    if (is_file(manifest)) {
      request.directory =
          request.manifest.empty() ? moved(request.directory) : std::string(parent_path(manifest));
      if (!request.manifest.empty()) first = file_name(manifest);
    }
    request.build_dir = build_dir;
  }
  return std::move(*saved);
}

Error save_request(const Request& request, const ProjectSpec& project,
                   const Environment& environment) {
  SavedRequest saved{request};
  for (const auto& [name, value] : environment) {
    if (is_remembered(name)) saved.environment[name] = anchored(name, value);
  }
  for (const LibrarySpec& library : project.libraries) saved.libraries[library.name] = library.kind;

  const auto manifest_of = [](const Request& r) {
    return r.manifest.empty() ? "" : absolute_path(join_path(r.directory, r.manifest));
  };
  const auto before = value_of(load_request(request.build_dir));
  if (before && before->libraries != saved.libraries && !request.manifest.empty() &&
      manifest_of(before->request) == manifest_of(request)) {
    for (const auto& [name, kind] : before->libraries) {
      if (project.is_part) saved.libraries.emplace(name, kind);
      const auto kept = saved.libraries.find(name);
      if (kept == saved.libraries.end() || kept->second != kind)
        remove_outputs(request.build_dir, name, kind, kept == saved.libraries.end());
    }
  }
  KNINJA_TRY(write_if_changed(choices_file(request.build_dir),
                              seal(kChoicesLabel, encode(request.choices)))
                 .takeError());
  return write_if_changed(request_file(request.build_dir), seal(kRequestLabel, encode(saved)))
      .takeError();
}

Error write_compile_commands(const JobContext& context, const Actions& actions, bool is_part) {
  const std::string inline_folder = cat(context.build_dir, "/", kPrivateFolder, "/inline");
  const Strings present = list_directory(inline_folder);
  std::set<std::string> stale(present.begin(), present.end());
  std::string text = "[";
  llvm::raw_string_ostream out(text);
  bool is_first = true;
  std::set<std::string> files;
  std::vector<bool> is_opaque;
  is_opaque.reserve(actions.setups.size());
  for (const CompileJob& job : actions.setups) is_opaque.push_back(makes_opaque_objects(job.setup));
  for (const PlannedKernel& planned : actions.kernels) {
    const Kernel& kernel = planned.action.kernel;
    const CompileSetup& own = actions.setups[planned.job].setup;
    if (is_python(own.language) || planned.action.is_support) continue;
    const std::optional<CompileSetup> generator =
        is_generator(own.language) ? std::optional(generator_setup(own)) : std::nullopt;
    const CompileSetup& setup = generator ? *generator : own;
    const std::string file = kernel.is_inline ? join_path(context.build_dir, inline_file(kernel))
                                              : join_path(context.root, kernel.source);
    if (is_part) files.insert(file);
    if (kernel.is_inline) stale.erase(std::string(file_name(parent_path(file))));
    if (kernel.is_inline && !is_file(file)) {
      KNINJA_TRY(make_directories(std::string(parent_path(file))));
      KNINJA_TRY(write_file(file, kernel.text));
    }
    out << (std::exchange(is_first, false) ? "\n" : ",\n");
    llvm::json::OStream json(out);
    json.object([&] {
      json.attribute("directory", json_string(context.root));
      json.attribute("file", json_string(file));
      json.attributeArray("arguments", [&] {
        for (const std::string& argument : plain_command(
                 setup, generator ? kernel.defines : macros_alone(is_opaque[planned.job], kernel),
                 file, actions.kernel_headers.empty() ? "" : context.build_dir + "/include"))
          json.value(json_string(argument));
      });
    });
  }
  const std::string path = context.build_dir + "/compile_commands.json";
  if (is_part) {
    for (const llvm::json::Value& entry : other_entries(path, files))
      out << (std::exchange(is_first, false) ? "\n" : ",\n") << entry;
  } else {
    for (const std::string& name : stale) remove_tree(join_path(inline_folder, name));
  }
  out << "\n]\n";
  return write_if_changed(path, out.str()).takeError();
}

Expected<size_t> clean_build_dir(const std::string& build_dir) {
  if (!stamp_of(join_path(build_dir, kPrivateFolder))) return 0;
  KNINJA_ASSIGN(const LockFile lock, lock_build_dir(build_dir));
  size_t count = 0;
  // Several manifests may have been built here, so go by the stable links.
  for (const LibraryKind kind : {LibraryKind::Shared, LibraryKind::Static, LibraryKind::Object,
                                 LibraryKind::Executable, LibraryKind::Ptx}) {
    const OutputNames bare = output_names("", kind);
    const std::string folder = join_path(build_dir, bare.folder);
    for (const std::string& file : list_directory(folder)) {
      if (!file.starts_with(bare.stem) || !file.ends_with(bare.suffix)) continue;
      const std::string name =
          file.substr(bare.stem.size(), file.size() - bare.stem.size() - bare.suffix.size());
      if (!output_names(name, kind).is_hashed(link_target(join_path(folder, file))) ||
          file.ends_with(".weights"))
        continue;
      remove_outputs(build_dir, name, kind, /*with_header=*/true);
      ++count;
    }
  }
  for (const std::string_view folder : {kWorkFolder, kFailedFolder, kTuneFolder})
    remove_tree(join_path(build_dir, folder));
  return count;
}

std::string noexec_warning(const std::string& build_dir) {
  struct statvfs status {};
  if (::statvfs(build_dir.c_str(), &status) != 0 || (status.f_flag & ST_NOEXEC) == 0) return "";
  std::string mount = build_dir;
  const auto device = [](std::string_view path) {
    return stamp_of(std::string(path)).value_or(Stamp()).device;
  };
  while (mount != "/" && device(parent_path(mount)) == device(mount))
    mount = std::string(parent_path(mount));
  return cat("kninja: warning: '", mount, "' is mounted noexec, so nothing in '", build_dir,
             "' can be loaded or run; choose another build directory with -B\n");
}

}  // namespace kninja
