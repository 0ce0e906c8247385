#include "driver/compile/compiler.h"

#include <fcntl.h>
#include <llvm/Support/SaveAndRestore.h>
#include <unistd.h>

#include <ctime>

#include "driver/compile/launcher.h"
#include "driver/inputs/header_inputs.h"
#include "driver/job/aux_folder.h"
#include "driver/steps/hip_steps.h"
#include "driver/steps/sent_steps.h"
#include "rules/batch/gpu_resources.h"
#include "rules/compile/aux_files.h"
#include "rules/compile/launch.h"
#include "rules/source/clock.h"
#include "rules/source/includes.h"
#include "rules/source/preprocessed.h"
#include "rules/steps/text_compile.h"

namespace kninja {
namespace {

constexpr std::string_view kClockMark = "kninja_reads_the_clock";

/// Only gcc reads SOURCE_DATE_EPOCH in every version, and not for __TIMESTAMP__.
std::vector<Macro> pinned_clock(const std::string& epoch) {
  if (epoch.empty()) return {};
  const time_t seconds = std::strtoll(epoch.c_str(), nullptr, 10);
  std::tm time{};
  ::gmtime_r(&seconds, &time);
  const auto format = [&](const char* pattern) {
    std::array<char, 64> text{};
    return c_quote({text.data(), std::strftime(text.data(), text.size(), pattern, &time)});
  };
  return {{"__DATE__", format("%b %e %Y")},
          {"__TIME__", format("%T")},
          {"__TIMESTAMP__", format("%a %b %e %T %Y")}};
}

}  // namespace

Compiler::Compiler(const CompileJob& job, Scratch scratch, const RecipeKey& seed)
    : job_(job),
      scratch_(std::move(scratch)),
      invocation_(job.setup, job.context.root, scratch_.path(), seed.digest.short_hex()),
      seed_(seed) {
  for (const auto& [name, text] : job.kernel_headers) invocation_.add_header(name, text);
}

Expected<Compiler> Compiler::create(const CompileJob& job, const RecipeKey& seed) {
  KNINJA_ASSIGN(Scratch scratch, Scratch::create(job.context.temp_dir));
  return Compiler(job, std::move(scratch), seed);
}

void Compiler::set_macros(std::vector<Macro> macros) {
  macros_ = macros;
  append(macros, pinned_clock(job_.context.source_date_epoch));
  invocation_.set_macros(std::move(macros));
}

void Compiler::use_kernel(const Kernel& kernel) {
  kernel_ = &kernel;
  set_macros(macros_alone(job_.setup, kernel));
  invocation_.set_kernel(kernel);
}

void Compiler::use_batch(const Kernel& first, size_t members, BatchText text) {
  kernel_ = &first;
  set_macros(std::move(text.macros));
  invocation_.set_batch(std::move(text.text), members);
}

/// The batch is not in the source's folder, where a quoted name is looked for first.
IncludeResolver Compiler::resolver() {
  return [this](const Kernel& kernel, const std::string& name) {
    const std::string folder(parent_path(kernel.source));
    const bool beside = !kernel.is_inline && !name.starts_with('/') &&
                        is_file(join_path(join_path(job_.context.root, folder), name));
    return beside ? join_path(invocation_.alias(folder), name) : name;
  };
}

Strings Compiler::real_paths(const Strings& files) const {
  Strings paths;
  for (const std::string& file : files) {
    if (std::string path = real_path(file); !path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

void Compiler::observe_before(Observer& observer, const std::vector<const Kernel*>& kernels) {
  const Command command = whole_command_of(job_.setup);
  const Strings folders = named_search_folders(command, job_.context.tool_environment);
  Strings paths = folders;
  for (const Kernel* kernel : kernels) {
    unlisted_.speak_for(*kernel, macros_);
    unlisted_.look_for_own_pch(folders);
    paths.push_back(kernel->source);
  }
  observer.look_into(paths);
  found_before_ = command.profiles(invocation_.object());
  std::erase_if(found_before_,
                [&](const auto& path) { return !is_file(join_path(job_.context.root, path)); });
}

void Compiler::observe_as(const Kernel& member, Strings files) {
  kernel_ = &member;
  files_of_member_ = std::move(files);
  unlisted_.speak_for(member, macros_);
}

Expected<ProcessResult> Compiler::run(const Strings& argv, bool is_compile) {
  if (!job_.kernel_headers.empty())
    KNINJA_TRY(make_directories(invocation_.on_disk(invocation_.header_folder())));
  for (const Invocation::File& file : invocation_.files())
    KNINJA_TRY(write_file(invocation_.on_disk(file.path), file.text));
  for (const Invocation::Alias& alias : invocation_.aliases()) {
    if (alias.link == Invocation::kWorkingDirectory) continue;
    KNINJA_TRY(set_link(invocation_.on_disk(alias.link), join_path(job_.context.root, alias.target))
                   .takeError());
  }
  Process command{argv, job_.context.root, job_.context.tool_environment,
                  static_cast<double>(job_.context.time_limit_ms) / 1000};
  command.environment["TMPDIR"] = scratch_.path();
  command.environment["PWD"] = invocation_.root_name();
  const FileDescriptor folder = invocation_.names_scratch_by_descriptor()
                                    ? open_file(scratch_.path(), O_RDONLY | O_DIRECTORY)
                                    : FileDescriptor();
  command.inherited_fd = folder.get();
  command.inherited_as = Invocation::kScratchDescriptor;
  const auto run_plainly = [&] {
    return run_instead_ && kernel_->aux_folder.empty() ? run_instead_(command)
                                                       : run_process(command);
  };
  KNINJA_ASSIGN(ProcessResult result, is_compile
                                          ? unlisted_.run(command, *kernel_, macros_, run_plainly)
                                          : run_process(command));
  result.err = replace_all(invocation_.without_aliases(result.err), scratch_.path() + "/", "");
  return result;
}

Expected<ProcessResult> Compiler::preprocess(const Strings& pass) {
  return run(invocation_.preprocess_command(pass));
}

Expected<ProcessResult> Compiler::run_compile() {
  const std::string& folder = kernel_->aux_folder;
  if (folder.empty()) {
    // It must not be credited with an earlier run's object.
    ::unlink(invocation_.object().c_str());
    return run(invocation_.compile_command(), true);
  }
  KNINJA_ASSIGN(const AuxFiles before, clear_aux_folder(folder));
  KNINJA_ASSIGN(ProcessResult result, run(invocation_.compile_command(), true));
  for (const std::string& path : named_outputs(command_of(job_.setup))) {
    const std::string written = invocation_.stand_in_for(path);
    if (const std::optional<std::string> bytes = read_if_present(written))
      KNINJA_TRY(write_file(join_path(folder, named_output_copy(path)), *bytes));
    ::unlink(written.c_str());
  }
  KNINJA_TRY(settle_aux_folder(folder, before, result.ok()));
  return result;
}

Expected<ProcessResult> Compiler::compile() {
  // A compiler may append to the list.
  ::unlink(invocation_.dependency_file().c_str());
  files_with_prefix_.clear();
  precompiled_.clear();
  expansion_.reset();
  KNINJA_ASSIGN(ProcessResult result, run_compile());
  search_ = take_search_report(result.err);
  result.err = search_.rest;
  if (job_.setup.language == Language::Cuda) {
    usages_ = take_usage_report(result.err);
    if (command_of(job_.setup).last(Meaning::ResourceUsage)) result.err = search_.rest;
  }
  return result;
}

Expected<ProcessResult> Compiler::compile_by_steps(StepMeans& means, const RecipeKey& name) {
  // Internal names that survive an edit let the device code be used again. But where device code
  // is linked, only the recipe's key is sure to differ from every other object's.
  if (!needs_device_link(job_.setup)) seed_ = name;
  invocation_.set_module_name(seed_.digest.short_hex());
  if (!job_.context.uses_steps) return compile();
  const llvm::SaveAndRestore<RunCompile> lent(run_instead_, [&](const Process& command) {
    const Command flags = whole_command_of(job_.setup);
    const StepCall call{command,
                        job_.setup.toolchain,
                        job_.setup_parts,
                        flags,
                        scratch_.path(),
                        make_key(name, job_.setup.flags),
                        seed_,
                        "",
                        {},
                        needs_device_link(job_.setup)};
    return job_.setup.language == Language::Hip ? compile_hip_in_steps(call, means)
                                                : compile_in_steps(call, means);
  });
  return compile();
}

Expected<std::optional<ProcessResult>> Compiler::compile_on_cluster(StepMeans& means,
                                                                    const PastCompile& expected) {
  if (!kernel_->aux_folder.empty() || job_.setup.toolchain.is_wrapped ||
      input_language(job_.setup).starts_with("assembler"))
    return std::nullopt;
  bool stays_here = false;
  const llvm::SaveAndRestore<RunCompile> lent(
      run_instead_, [&](const Process& command) -> Expected<ProcessResult> {
        KNINJA_ASSIGN(Placement placement,
                      send_compile({command, job_.setup.toolchain.family, job_.setup.language,
                                    scratch_.path(), expected},
                                   means, means.slot));
        stays_here = !placement.run;
        if (!stays_here)
          means.runs.push_back({"compile", "", StepRun::How::Cluster, placement.begin, now()});
        return std::move(placement.run).value_or(ProcessResult());
      });
  KNINJA_ASSIGN(ProcessResult run, compile());
  return stays_here ? std::nullopt : std::optional(std::move(run));
}

Expected<ProcessResult> Compiler::preprocess_after(const Prefix& prefix) {
  KNINJA_TRY(set_link(prefix.link(scratch_.path()), prefix.path).takeError());
  invocation_.set_prefix(&prefix);
  Expected<ProcessResult> result = preprocess({"-fpch-preprocess"});
  invocation_.set_prefix(nullptr);
  return result;
}

Expected<std::optional<ProcessResult>> Compiler::compile_with(const Prefix& prefix) {
  KNINJA_TRY(set_link(prefix.link(scratch_.path()), prefix.path).takeError());
  invocation_.set_prefix(&prefix);
  Expected<ProcessResult> result = compile();
  invocation_.set_prefix(nullptr);
  if (!result) return result.takeError();
  if (!result->ok()) return std::nullopt;
  Strings listed = parse_depfile(read_if_present(invocation_.dependency_file()).value_or(""));
  for (std::string& file : listed) file = invocation_.without_aliases(file);
  const std::optional<Strings> files = as_plain_compile(
      prefix,
      {job_.context.root, invocation_.source(), listed, result->out + result->err, read_object()});
  if (!files) return std::nullopt;
  files_with_prefix_ = *files;
  precompiled_ = only_precompiled(prefix, listed);
  append(found_before_, prefix.probed);
  return std::move(*result);
}

Expected<std::optional<ProcessResult>> Compiler::compile_elsewhere(std::optional<Slot>& slot,
                                                                   std::string& warning) {
  if (!kernel_->aux_folder.empty()) return std::nullopt;
  const std::string suffix = launched_suffix(job_);
  const std::string source = cat(scratch_.path(), "/kninja.launched", suffix);
  KNINJA_ASSIGN(ProcessResult first, run(invocation_.first_step_command(source), true));
  if (!first.ok() || !means_the_same(read_if_present(source).value_or(""))) return std::nullopt;
  // What the compiler that is in the key signs its objects with.
  const std::string blank = cat(scratch_.path(), "/blank", suffix);
  KNINJA_TRY(write_file(blank, "int kninja_blank;\n"));
  KNINJA_TRY(run(invocation_.second_step_command(blank)).takeError());
  std::string own = read_object();
  const std::string expected = take_compiler_mark(own);
  ::unlink(invocation_.object().c_str());
  if (expected.empty()) return std::nullopt;

  slot.reset();
  KNINJA_ASSIGN(ProcessResult second,
                launch(job_.context, invocation_.second_step_command(source), scratch_.path()));
  std::string object = second.ok() ? read_object() : "";
  const std::string mark = take_compiler_mark(object);
  if (mark != expected) {
    warning = launcher_warning(job_.context, second, mark, expected);
    return std::nullopt;
  }
  // Preprocessed text draws false warnings, and these would be shown on every later hit.
  if (!without_launcher_notes(second.err).empty()) return std::nullopt;
  KNINJA_TRY(write_file(invocation_.object(), object));
  search_ = take_search_report(first.err);
  first.err = search_.rest;
  first.peak_memory = std::max(first.peak_memory, second.peak_memory);
  return first;
}

std::string Compiler::read_object() const {
  return read_if_present(invocation_.object()).value_or("");
}

std::string Compiler::kept_host_text() const {
  Strings texts = job_.setup.toolchain.family == Family::Nvcc ? kept_texts(".cpp4.ii") : Strings();
  return texts.size() == 1 ? std::move(texts[0]) : "";
}

bool Compiler::kernels_may_share_resources() const {
  if (job_.setup.language == Language::Hip) return amd_kernels_may_share_resources(read_object());
  return job_.setup.language == Language::Cuda &&
         std::ranges::any_of(kept_texts(".ptx"), ptx_kernels_may_share_resources);
}

/// Of the files that nvcc kept.
Strings Compiler::kept_texts(std::string_view suffix) const {
  return read_files_ending(invocation_.keep_folder(), suffix);
}

/// Empty for kninja's own files.
std::string Compiler::real_path(const std::string& path) const {
  std::string real = tidy_path(invocation_.without_aliases(path));
  const bool is_own = real.starts_with(scratch_.path()) ||
                      (kernel_->is_inline && real == tidy_path(invocation_.source()));
  return is_own ? "" : real;
}

void Compiler::scan_macros(const Strings& files, const Strings& vendor_dirs,
                           const OwnedNames& watched, HeaderMacros& macros) const {
  for (const std::string& file : files) {
    const std::string path = real_path(file);
    if (path.empty()) continue;
    macros.scan(read_if_present(join_path(job_.context.root, path)).value_or(""),
                is_under_any(file, vendor_dirs), watched);
  }
}

std::optional<Strings> Compiler::listed_files() const {
  Strings files;
  if (job_.setup.toolchain.family == Family::Nvcc) {
    for (const std::string& text : kept_texts(".ii")) append(files, entered_files(text));
  } else {
    const std::string text = read_if_present(invocation_.dependency_file()).value_or("");
    if (!is_gpu(job_.setup.language)) {
      files = files_with_prefix_.empty() ? parse_depfile(text) : files_with_prefix_;
    } else {
      for (const std::string_view line : split(text, "\n"))
        files.push_back(string_value(cat("\"", line, "\"")));
    }
  }
  std::erase_if(files, is_made_up_file);
  sort_unique(files);
  return files.empty() ? std::nullopt : std::optional(files);
}

Error Compiler::write_named_depfile(const Scans& scans) const {
  const std::string path = kernel_->aux_folder.empty() ? "" : named_depfile(job_.setup);
  if (path.empty()) return Error::success();
  Strings files;
  for (const auto& [file, scan] : scans) {
    if (is_file(join_path(job_.context.root, file))) files.push_back(file);
  }
  return write_file(join_path(kernel_->aux_folder, named_output_copy(path)),
                    named_depfile_text(job_.setup, *kernel_, files));
}

Error Compiler::observe_assembly(Observer& observer) {
  const Command command = whole_command_of(job_.setup);
  std::string text(kernel_->text);
  if (input_language(job_.setup) != "assembler") {
    KNINJA_ASSIGN(ProcessResult expansion, preprocess({}));
    if (!expansion.ok()) observer.refuse(Cause::NotExpanded);
    text = std::move(expansion.out);
  }
  // The assembler searches the -I folders, whether or not a preprocessor has reported them.
  observe_assembler_files(observer, job_.context.root, command,
                          {{command.values(Meaning::IncludeDir)}}, text);
  return Error::success();
}

Expected<bool> Compiler::observe(Observer& observer, const OwnedNames& watched) {
  for (const std::string& path : whole_command_of(job_.setup).profiles(invocation_.object()))
    observer.add(path, Input::Kind::Content);
  const std::string language = input_language(job_.setup);
  const std::optional<Strings> listed = listed_files();
  if (language != "assembler" && (!listed || search_.lists.empty()))
    observer.refuse(Cause::HeadersUnlisted);

  // As the search report spells it, once the scratch folder's name is taken out.
  const std::string own_headers(file_name(invocation_.header_folder()));
  Scans scans;
  HeaderMacros macros;
  const Strings all = listed.value_or(Strings());
  for (const std::string& file : files_of_member_.empty() ? all : files_of_member_) {
    if (parent_path(file) == invocation_.header_folder()) {
      const std::string name(file_name(file));
      observer.add_variable(name, variable(job_.kernel_headers, name));
      // So that a header of the user's that comes to shadow it is noticed.
      scans[join_path(own_headers, name)];
    }
    const std::string path = real_path(file);
    if (path.empty() || path == tidy_path(kernel_->source) || scans.contains(path)) continue;
    scans[path] = observer.add_header(path);
    scans[path].from_vendor = is_under_any(file, job_.setup.toolchain.include_dirs);
    if (!watched.empty() && !scans[path].from_vendor)
      macros.scan(observer.add_text(path), false, watched);
  }

  KNINJA_TRY(write_named_depfile(scans));
  if (language.starts_with("assembler")) KNINJA_TRY(observe_assembly(observer));

  std::string command_line = as_directives(whole_command_of(job_.setup));
  for (const Macro& macro : macros_) command_line += define_line(macro);
  scans[kCommandLine] = scan_includes(command_line);
  scans[tidy_path(kernel_->source)] = scan_includes(kernel_->text);
  observe_probes(
      observer, job_.context.root,
      {{kCommandLine, command_line}, {tidy_path(kernel_->source), std::string(kernel_->text)}},
      scans);
  observe_search(observer, scans, search_, precompiled_, own_headers);
  has_own_pch_ = unlisted_.add_own_pch(observer, search_, scans);
  observer.expect(found_before_);
  if (has_own_pch_ || needs_expansion(scans)) KNINJA_TRY(observe_expansion(observer));
  Strings others = files_of_member_.empty() ? Strings() : real_paths(all);
  // Inline code may have been written into the kernel's folder.
  others.push_back(tidy_path(invocation_.source()));
  KNINJA_TRY(unlisted_.add_rest(observer, std::move(others), invocation_.object()));
  return !macros.seen.empty();
}

Expected<Compiler::Expansion> Compiler::expand() {
  Expansion found;
  // nvcc has left its passes' texts. They will do, unless something in them looks like a date.
  const Strings kept = job_.setup.toolchain.family == Family::Nvcc ? kept_texts(".ii") : Strings();
  const auto has_date = [](const std::string& text) { return clock_use(text) != ClockUse::None; };
  if (!kept.empty() && !has_own_pch_ && std::ranges::none_of(kept, has_date)) {
    std::ranges::transform(kept, std::back_inserter(found.assembly), inline_assembly);
    return found;
  }
  std::vector<Macro> macros = macros_;
  for (const char* name : {"__DATE__", "__TIME__", "__TIMESTAMP__"})
    macros.push_back({name, std::string(kClockMark)});
  invocation_.set_macros(macros);
  for (const Strings& pass : preprocessor_passes(job_.setup)) {
    KNINJA_ASSIGN(const ProcessResult run, preprocess(pass));
    found.failed |= !run.ok();
    found.reads_clock |= contains(run.out, kClockMark);
    found.assembly.push_back(inline_assembly(run.out));
  }
  return found;
}

/// A mention may be in a branch that is off or a macro that is never used, so ask the preprocessor.
Error Compiler::observe_expansion(Observer& observer) {
  if (!expansion_) {
    KNINJA_ASSIGN(expansion_, expand());
  }
  if (expansion_->failed) observer.refuse(Cause::NotExpanded);
  if (expansion_->reads_clock) {
    observer.add_variable("SOURCE_DATE_EPOCH", job_.context.source_date_epoch);
    if (job_.context.source_date_epoch.empty()) observer.refuse(Cause::UsesClock);
  }
  for (const std::string& assembly : expansion_->assembly)
    observe_assembler_files(observer, job_.context.root, whole_command_of(job_.setup), search_,
                            assembly);
  return Error::success();
}

}  // namespace kninja
