#include "driver/adopt/call_runner.h"

#include <unistd.h>

#include "driver/inputs/header_inputs.h"
#include "driver/steps/hip_steps.h"
#include "driver/steps/sent_steps.h"
#include "rules/source/preprocessed.h"

namespace kninja {
namespace {

constexpr std::string_view kOwnDepfile = "kninja.d";
constexpr std::string_view kHeaderList = "kninja.headers";

/// The same for other archs.
RecipeKey name_for_steps(const Command& command) {
  return make_key(command.words_where([](const Argument& argument) {
    return argument.meaning != Meaning::GpuArch && argument.meaning != Meaning::GpuCode &&
           argument.meaning != Meaning::Output && !argument.has(kNoEffect) &&
           !is_depfile_option(argument);
  }));
}

}  // namespace

CallRunner::CallRunner(const Recipe& recipe, Scratch scratch, bool verifies)
    : recipe_(recipe),
      call_(recipe.call),
      scratch_(std::move(scratch)),
      watch_(recipe.tool.toolchain, recipe.call.command, verifies) {}

Expected<CallRunner> CallRunner::create(const Recipe& recipe, bool verifies) {
  KNINJA_ASSIGN(Scratch scratch, Scratch::create(recipe.context.temp_dir));
  return CallRunner(recipe, std::move(scratch), verifies);
}

Process CallRunner::process(Strings first, const Strings& words, const Strings& last,
                            const Environment& more) const {
  Process process{std::move(first), ".", more};
  process.argv.insert(process.argv.begin(), call_.compiler);
  // The user's own maps come later, and so win.
  append(process.argv, recipe_.place.map_flags());
  append(process.argv, words);
  append(process.argv, last);
  process.environment["TMPDIR"] = scratch_.path();
  process.environment.insert(recipe_.environment.begin(), recipe_.environment.end());
  return process;
}

Strings CallRunner::bare_words(bool with_macros) const {
  return call_.command.words_where([&](const Argument& argument) {
    const Meaning meaning = argument.meaning;
    const bool is_macro = meaning == Meaning::Define || meaning == Meaning::Undefine ||
                          meaning == Meaning::ForcedInclude || meaning == Meaning::ForcedMacros ||
                          meaning == Meaning::UsePch;
    return !argument.from_environment && !is_depfile_option(argument) &&
           (with_macros || !is_macro) && meaning != Meaning::Input && meaning != Meaning::Output &&
           meaning != Meaning::Language && meaning != Meaning::Compile &&
           meaning != Meaning::CompileText && meaning != Meaning::SideFile &&
           meaning != Meaning::Color;
  });
}

Strings CallRunner::source_words() const {
  return {"-x",
          call_.is_nvcc()     ? "cu"
          : call_.is_assembly ? "assembler-with-cpp"
                              : gnu_language(call_.language),
          call_.source};
}

Strings CallRunner::gpu_flags() const {
  // nvcc's files are all that shows the headers of every pass. Keeping them only takes the process
  // id out of their names.
  Strings flags = call_.is_nvcc() ? Strings{"--keep", "--keep-dir", scratch_.path()} : Strings();
  if (!recipe_.place.maps() || !is_gpu(call_.language)) return flags;
  const std::string seed = make_key(recipe_.flags).digest.short_hex();
  const std::string path = "--orig_src_path_name=" + seed;
  append(flags,
         call_.is_nvcc() ? Strings{"-Xcudafe", path, "-Xcicc", path} : Strings{"-cuid=" + seed});
  return flags;
}

Strings CallRunner::own_depfile() const {
  return {"-MD", "-MT", "object", "-MF", own_file(kOwnDepfile)};
}

Expected<ProcessResult> CallRunner::run_nvcc() {
  Strings last = gpu_flags();
  DepfileRequest depfile = call_.depfile;
  if (depfile.path.empty()) {
    append(last, own_depfile());
    depfile = {own_file(kOwnDepfile), {"object"}};
  }
  const Process nvcc = process({}, call_.words, last);
  if (step_means_ == nullptr || watch_.is_needed()) return watch_.run(nvcc);
  const RecipeKey name = name_for_steps(call_.command);
  // With mapped paths the object must not depend on the folder, which those words may hold.
  const RecipeKey seed = recipe_.place.maps() ? make_key(recipe_.flags) : name;
  const bool maps_lines = recipe_.variables.contains(kMappedLines) &&
                          call_.command.last(Meaning::DeviceDebug) != nullptr;
  return compile_in_steps(
      {nvcc, recipe_.tool.toolchain, recipe_.parts, call_.command, scratch_.path(), name, seed,
       call_.source, depfile, false, maps_lines ? recipe_.place.roots().folders() : Strings()},
      *step_means_);
}

Expected<ProcessResult> CallRunner::run_clang_gpu() {
  // A flag would change the hash of the call. These would make -MMD list the system's headers.
  const Environment listing = {{"CC_PRINT_HEADERS", "1"},
                               {"CC_PRINT_HEADERS_FILE", own_file(kHeaderList)}};
  const Process clang =
      process({}, call_.words, gpu_flags(), call_.depfile.with_system ? listing : Environment());
  if (step_means_ == nullptr || call_.language != Language::Hip || watch_.is_needed())
    return watch_.run(clang);
  return compile_hip_in_steps({clang, recipe_.tool.toolchain, recipe_.parts, call_.command,
                               scratch_.path(), name_for_steps(call_.command)},
                              *step_means_);
}

Expected<ProcessResult> CallRunner::compile(const Prefix* prefix) {
  ::unlink(own_file(kOwnDepfile).c_str());
  if (call_.is_nvcc()) return run_nvcc();
  if (call_.is_clang_gpu()) return run_clang_gpu();
  Strings last = own_depfile();
  if (recipe_.adds_colors) last.emplace_back("-fdiagnostics-color=always");
  if (prefix != nullptr) {
    KNINJA_TRY(set_link(prefix->link(scratch_.path()), prefix->path).takeError());
    last.push_back(here_map(prefix->is_clang));
  }
  return watch_.run(process(prefix != nullptr ? prefix->flags(scratch_.path()) : Strings(),
                            call_.command.words_where(std::not_fn(is_depfile_option)), last));
}

Expected<Placement> CallRunner::compile_on_cluster(const PastCompile& expected) {
  const Toolchain& toolchain = recipe_.tool.toolchain;
  if (step_means_ == nullptr || step_means_->cluster == nullptr || is_gpu(call_.language) ||
      call_.is_assembly || call_.is_header || watch_.is_needed() || toolchain.is_wrapped)
    return Placement();
  const Process plain =
      process({}, call_.command.words_where(std::not_fn(is_depfile_option)), own_depfile());
  return send_compile({plain, toolchain.family, call_.language, scratch_.path(), expected},
                      *step_means_, step_means_->slot);
}

Expected<ProcessResult> CallRunner::preprocess_after(const Prefix& prefix) {
  KNINJA_TRY(set_link(prefix.link(scratch_.path()), prefix.path).takeError());
  Strings last = source_words();
  append(last, {"-E", "-w", "-fpch-preprocess"});
  return run_process(process(prefix.flags(scratch_.path()), bare_words(true), last));
}

Expected<ProcessResult> CallRunner::compile_plainly() {
  Strings last = gpu_flags();
  if (recipe_.adds_colors) last.emplace_back("-fdiagnostics-color=always");
  return watch_.run(process({}, call_.words, last));
}

Strings CallRunner::depfile_list() const {
  const bool is_users = is_gpu(call_.language) && !call_.depfile.path.empty();
  return parse_depfile(
      read_if_present(is_users ? call_.depfile.path : own_file(kOwnDepfile)).value_or(""));
}

Expected<Strings> CallRunner::files_read() {
  if (!is_gpu(call_.language)) return depfile_list();
  Strings texts = call_.is_nvcc() ? kept_files(".ii") : Strings();
  if (call_.is_clang_gpu() && !call_.depfile.with_system) {
    KNINJA_ASSIGN(std::optional<std::string> text, expansion());
    texts = {std::move(text).value_or("")};
  }
  Strings files;
  for (const std::string& text : texts) append(files, entered_files(text));
  const std::string list = read_if_present(own_file(kHeaderList)).value_or("");
  for (const std::string_view line : split(list, "\n"))
    files.push_back(string_value(cat("\"", line, "\"")));
  std::erase_if(files, is_made_up_file);
  sort_unique(files);
  if (!files.empty()) files.insert(files.begin(), call_.source);
  return files;
}

Expected<std::optional<std::string>> CallRunner::expansion() {
  if (call_.is_nvcc()) {
    const Strings texts = kept_files(".ii");
    return texts.empty() ? std::nullopt : std::optional(join(texts, "\n"));
  }
  Strings last = source_words();
  append(last, {"-E", "-w"});
  KNINJA_ASSIGN(ProcessResult result, run_process(process({}, bare_words(true), last)));
  return result.ok() ? std::optional(std::move(result.out)) : std::nullopt;
}

Expected<Strings> CallRunner::ask_for_headers(bool with_system, const std::string& header) {
  Strings last = source_words();
  if (!header.empty()) last.back() = header;
  append(last, {with_system ? "-M" : "-MM", "-MT", "object", "-w"});
  // A compile's depfile is that of its last pass.
  if (call_.is_clang_gpu()) last.emplace_back("--cuda-host-only");
  // With this gcc takes a precompiled header for its headers, as it does in a compile.
  if (call_.command.dialect() == Dialect::Gcc && header.empty())
    last.emplace_back("-fpch-preprocess");
  KNINJA_ASSIGN(const ProcessResult result, run_process(process({}, bare_words(true), last)));
  return result.ok() ? parse_depfile(result.out) : Strings();
}

Expected<SearchReport> CallRunner::search_path(const Store& store) {
  Strings words = bare_words(false);
  // nvcc preprocesses for one arch only.
  if (call_.is_nvcc()) {
    words = Command(Dialect::Nvcc, words).words_where([](const Argument& argument) {
      return argument.meaning != Meaning::GpuArch && argument.meaning != Meaning::DeviceLto;
    });
  }
  append(words, source_words());
  words.back() = "/dev/null";
  append(words, call_.is_nvcc() ? Strings{"-Xcompiler=-Xpreprocessor,-v"} : Strings{"-Wp,-v"});
  append(words, {"-E", "-w"});

  const RecipeKey key =
      make_key(std::string_view("search path"), recipe_.tools, call_.directory, words);
  const auto is_there = [](const std::string& dir) { return stamp_of(dir).has_value(); };
  if (auto known = store.read<SearchReport>(Category::Probes, key);
      known && std::ranges::none_of(known->missing, is_there) &&
      std::ranges::all_of(known->lists,
                          [&](const Strings& list) { return std::ranges::all_of(list, is_there); }))
    return std::move(*known);
  KNINJA_ASSIGN(const ProcessResult result, run_process(process({}, words, {}, {{"LC_ALL", "C"}})));
  SearchReport report = take_search_report(result.err);
  if (!report.lists.empty()) best_effort(store.write(Category::Probes, key, encode(report)));
  return report;
}

bool CallRunner::hashed_the_path(std::string_view object) const {
  if (!is_gpu(call_.language) || recipe_.place.maps()) return false;
  if (!call_.is_nvcc()) return contains_any(object, {"_cuid_", ".static.", ".intern.", "CCOB"});
  // The module's id starts with that hash: _a8320c0f_4_k_cu.
  const Strings ids = kept_files(".module_id");
  if (ids.empty() && object.starts_with("//"))
    return contains_any(object, {"_INTERNAL_", "_GLOBAL__N_", "__nv_static", ".file"});
  if (ids.empty() || split(ids[0], "_").empty()) return true;
  const std::string_view hash = split(ids[0], "_")[0];
  const auto has_hash = [&](std::string_view text) { return contains(text, hash); };
  return has_hash(object) || std::ranges::any_of(kept_files(".ptx"), has_hash);
}

}  // namespace kninja
