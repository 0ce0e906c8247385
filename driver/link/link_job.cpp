#include "driver/link/link_job.h"

#include "driver/base/scratch.h"
#include "driver/constants/npz.h"
#include "driver/inputs/publish.h"
#include "driver/job/aux_folder.h"
#include "driver/job/failure_summary.h"
#include "driver/link/declarations.h"
#include "driver/link/link_objects.h"
#include "driver/link/outputs.h"
#include "driver/schedule/slots.h"
#include "rules/constants/segments.h"
#include "rules/constants/tables.h"

#include "driver/job/fetch.h"
#include "rules/link/cmake_link.h"
#include "rules/link/link_flags.h"
#include "rules/source/includes.h"
#include "rules/symbols/mangling.h"

namespace kninja {
namespace {

constexpr uint64_t kLinkMemory = uint64_t{256} << 20;

/// The linker would name two files in a scratch folder.
std::string duplicate_export(const LinkJob& job, const LinkInputs& inputs) {
  if (is_device_only(job.setup.kind)) return "";
  std::unordered_map<std::string_view, size_t> exporters;
  for (size_t i = 0; i < inputs.members.size(); ++i) {
    // Of a kernel's builds for several ISAs, the first stands for all.
    const IsaGroup& group = job.groups[job.members[i].group];
    if (!group.list.empty() && group.isa != group.list[0]) continue;
    for (const std::string& symbol : inputs.members[i]->exports) {
      const auto [first, is_new] = exporters.emplace(symbol, i);
      if (is_new) continue;
      return cat("'", demangled(symbol), "' is defined by both ", job.members[first->second].name,
                 " and ", job.members[i].name,
                 "; make one static, or give it an entry and a symbol");
    }
  }
  return "";
}

bool has_relocatable_cuda(const std::string& path) {
  bool found = false;
  std::string window;
  best_effort(read_pieces(path, [&](std::string_view piece) {
    window.erase(0, window.size() - std::min(window.size(), kRelocatableCudaSection.size()));
    found = found || contains(window.append(piece), kRelocatableCudaSection);
    return Error::success();
  }));
  return found;
}

class Linker {
 public:
  Linker(const LinkJob& job, const LinkInputs& inputs, const Store& store, DigestCache& digests,
         const Scratch& scratch, JobResult& result)
      : job_(job),
        inputs_(inputs),
        store_(store),
        digests_(digests),
        scratch_(scratch.path()),
        result_(result),
        observer_(job.context.root, &digests) {}

  Error run() {
    const int64_t begin = now();
    const std::string output = in_scratch("output");
    Error error = is_device_only(job_.setup.kind) ? collect_device_files(output) : link(output);
    if (error && result_.failures.empty()) return error;
    result_.events.push_back({"link " + job_.setup.name, "", begin, now()});
    if (llvm::errorToBool(std::move(error))) return Error::success();
    record_.microseconds = std::max<int64_t>(now() - begin, 0) / 1000;
    return install(output);
  }

 private:
  std::string in_scratch(std::string_view name) const { return join_path(scratch_, name); }

  /// Ends the link. The job itself succeeds, with this among its result's failures.
  Error fail(const std::string& why, const std::string& output = "") {
    result_.failures.push_back({cat("linking ", job_.setup.name, ": ", why), output});
    return failure(why);
  }

  /// Returns the objects that wait for HIP's device link. The rest become inputs. Linkers write
  /// the names of their inputs into what they make, so those say nothing of this build.
  Expected<Strings> add_objects(const std::vector<LinkObject>& objects) {
    Strings relocatable;
    for (size_t i = 0; i < objects.size(); ++i) {
      const std::string name = in_scratch(cat("kernels", std::to_string(i), ".o"));
      KNINJA_TRY(set_link(name, objects[i].path).takeError());
      (objects[i].is_relocatable_hip ? relocatable : files_).push_back(name);
    }
    return relocatable;
  }

  Error link_device_code(const DeviceLink& link, const Strings& inputs) {
    const std::string output = in_scratch(cat(language_name(link.language), "-link.o"));
    const DeviceLinkRun step = device_link_run(link, inputs, scratch_, output);
    for (const auto& [path, target] : step.links) KNINJA_TRY(set_link(path, target).takeError());
    KNINJA_TRY(run_tool(step.argv, output, step.first_on_path));
    KNINJA_ASSIGN(const std::string bytes, read_file(output));
    KNINJA_ASSIGN(ObjectFile object, ObjectFile::parse(bytes));
    settle_device_link(link, object);
    if (link.language == Language::Hip) append(linked_usages_, amd_usages(bytes));
    files_.insert(files_.begin(), output);
    return write_file(output, object.serialize());
  }

  /// The archives and objects among the link's flags that have device code. nvcc adds CUDA's own.
  Expected<Strings> outside_device_code() {
    Strings found;
    for (const Strings& places : places_of_link_inputs(job_.setup)) {
      for (const std::string& place : places) {
        const std::string path = tidy_path(join_path(job_.context.root, place));
        const bool is_shared = path.ends_with(".so") || contains(file_name(path), ".so.");
        observer_.add(tidy_path(place), is_shared ? Input::Kind::Present : Input::Kind::Content);
        if (!is_file(path)) continue;
        if (!is_shared && file_name(path) != "libcudadevrt.a" && has_relocatable_cuda(path) &&
            std::ranges::count(found, path) == 0)
          found.push_back(path);
        break;
      }
    }
    // nvcc goes by the suffix, and hands the names to a shell.
    for (size_t i = 0; i < found.size(); ++i) {
      const bool is_archive = read_start(found[i], 2) == "!<";
      const std::string link =
          in_scratch(cat("outside", std::to_string(i), is_archive ? ".a" : ".o"));
      KNINJA_TRY(set_link(link, std::exchange(found[i], link)).takeError());
    }
    return found;
  }

  Error link(const std::string& output) {
    KNINJA_ASSIGN(const LinkObjects gathered, gather_objects(job_, inputs_, scratch_));
    KNINJA_ASSIGN(const Strings relocatable, add_objects(gathered.objects));
    Strings siblings;
    for (const LibraryResult& sibling : inputs_.siblings) {
      siblings.push_back(in_scratch(cat("sibling-", sibling.name, "-", file_name(sibling.path))));
      KNINJA_TRY(set_link(siblings.back(), sibling.path).takeError());
    }
    Strings with_archives = files_;
    std::ranges::copy_if(siblings, std::back_inserter(with_archives), [](const std::string& path) {
      return path.ends_with(".a") || path.ends_with(".o");
    });
    for (const DeviceLink& device_link : job_.setup.device_links) {
      if (device_link.language == Language::Cuda) {
        KNINJA_ASSIGN(const Strings outside, outside_device_code());
        append(with_archives, outside);
      }
      KNINJA_TRY(link_device_code(
          device_link, device_link.language == Language::Hip ? relocatable : with_archives));
    }
    if (job_.has_dispatch()) {
      const std::string source =
          dispatcher_source(job_.setup.name, job_.setup.linker.machine, gathered.dispatch);
      KNINJA_TRY(compile_generated("dispatcher", ".c", source, /*apart=*/true));
    }
    KNINJA_TRY(embed(gathered.dispatch));
    if (!job_.setup.cmake) append(files_, siblings);
    KNINJA_TRY(write_file(in_scratch("inputs"), response_text(files_)));
    KNINJA_ASSIGN(std::string library, run_linker(output, gathered.symbols));
    KNINJA_TRY(check_device_links(library));
    if (job_.setup.cmake) library = link_on_trial(gathered.symbols);
    record_.prototypes = declarations(job_, inputs_.members, library);
    return Error::success();
  }

  /// Returns the output, if that is ready to load.
  Expected<std::string> run_linker(const std::string& output, const DefinedSymbols& expected) {
    const LinkSetup& setup = job_.setup;
    const std::string list = in_scratch("for-loader");
    const size_t said = record_.diagnostics.size();
    const auto run = [&](const DefinedSymbols& symbols,
                         const Strings& binding) -> Expected<std::string> {
      record_.diagnostics.resize(said);
      if (symbols.has_weak_functions) KNINJA_TRY(write_file(list, dynamic_list(symbols)));
      KNINJA_TRY(run_tool(
          link_command(setup, in_scratch("inputs"), output, in_scratch("deps"), binding), output));
      return setup.is_final() ? read_file(output) : "";
    };
    KNINJA_ASSIGN(std::string library, run(expected, binding_flags(setup, expected, list)));
    DefinedSymbols found;
    found.add(library, SHT_DYNSYM);
    const auto corrected = corrected_binding(setup, expected, library, found, list);
    return corrected ? run(found, *corrected) : std::move(library);
  }

  /// Callers compile with the header before CMake has linked. Empty if it would hide nothing.
  std::string link_on_trial(const DefinedSymbols& symbols) const {
    const LinkSetup trial = trial_link(job_.setup);
    if (trial.kind != LibraryKind::Shared || trial.header.empty() ||
        (!symbols.may_hide &&
         linker_option_values({kLinkDialect, trial.flags}, {"version-script"}).empty()))
      return "";
    const std::string output = in_scratch("trial");
    // What is wrong with it, CMake's link will report.
    best_effort(run_process(process_for(link_command(trial, in_scratch("inputs"), output,
                                                     in_scratch("deps"))))
                    .takeError());
    return read_if_present(output).value_or("");
  }

  /// A linker lets a shared library keep undefined symbols.
  Error check_device_links(std::string_view library) {
    const bool has_cuda = !job_.requirements.cuda_archs.empty();
    if ((!has_cuda && job_.requirements.hip_archs.empty()) || !lacks_device_link(library))
      return Error::success();
    return fail(cat("it has relocatable ", has_cuda ? "CUDA" : "HIP",
                    " code that no device link has taken in; ",
                    has_cuda ? "compile its CUDA kernels with -rdc=true"
                             : "list the sources of such archives and objects among its kernels"));
  }

  /// The output is all of the folder's files in one.
  Error collect_device_files(const std::string& output) {
    DeviceFiles files{{std::string(kDescriptionFile), describe({})}};
    std::map<std::string, Strings> fatbins;
    for (size_t i = 0; i < inputs_.members.size(); ++i) {
      const std::string& name = job_.members[i].file;
      KNINJA_ASSIGN(std::string bytes, read_output(job_.context, inputs_.members[i]->output));
      bytes = object_in(std::move(bytes));
      if (job_.setup.kind == LibraryKind::Fatbin) {
        KNINJA_TRY(write_file(
            fatbins[name.substr(0, name.find('.')) + ".fatbin"].emplace_back(in_scratch(name)),
            bytes));
      } else {
        files[name] = std::move(bytes);
      }
    }
    for (const auto& [name, parts] : fatbins) {
      KNINJA_TRY(
          run_tool(fatbin_command(job_.setup.linker, parts, in_scratch(name)), in_scratch(name)));
      KNINJA_ASSIGN(files[name], read_file(in_scratch(name)));
    }
    return write_file(output, encode(files));
  }

  std::string describe(const Dispatch& dispatch) const {
    const LinkSetup& setup = job_.setup;
    Description description{setup.name, setup.kind, job_.requirements,
                            is_linked(setup.kind) ? Strings() : setup.flags};
    description.version = setup.version;
    description.soname = setup.soname;
    description.header = setup.header;
    std::set<std::tuple<Digest, std::string, std::string>> seen;
    for (size_t i = 0; i < inputs_.members.size(); ++i) {
      const Record& record = *inputs_.members[i];
      std::ranges::copy_if(
          record.exports, std::back_inserter(description.exports),
          [&](const std::string& name) { return !dispatch.made_private.contains(name); });
      for (const GpuUsage& usage : record.gpu_usages) {
        // A batch's members each list the functions of its headers, if not their own.
        if (usage.is_own || seen.emplace(record.output, usage.function, usage.arch).second)
          description.gpu_kernels.emplace_back(job_.members[i].name, usage);
      }
    }
    sort_unique(description.exports);
    add_linked_usages(linked_usages_, description);
    for (const IsaGroup& group : job_.groups) {
      if (!group.list.empty() && std::ranges::count(description.isas, group.isa) == 0)
        description.isas.push_back(group.isa);
    }
    return description_json(description, job_.constants);
  }

  Error compile_generated(const std::string& name, const std::string& suffix,
                          const std::string& text, bool apart = false) {
    const std::string source = in_scratch(name + suffix);
    KNINJA_TRY(write_file(source, text));
    // The driver that links can compile too, which saves a run of it, unless that would instrument
    // kninja's own code.
    if (!apart && !job_.setup.is_archive() &&
        !Command(kLinkDialect, job_.setup.flags).first_with(kWholeFile)) {
      append(files_, embed_arguments(source));
      return Error::success();
    }
    files_.push_back(in_scratch(name + ".o"));
    return run_tool(embed_command(job_.setup, source, files_.back()), files_.back());
  }

  /// The library's description, its constants, and the tables that find them.
  Error embed(const Dispatch& dispatch) {
    const LinkSetup& setup = job_.setup;
    const std::string description = describe(dispatch);
    KNINJA_TRY(write_file(in_scratch("description"), description));

    Constants constants = job_.constants;
    std::vector<Area> assembled = {Area::ReadOnly, Area::Writable};
    std::erase_if(assembled, [&](Area area) {
      return setup.has_segments && is_segment(lay_out(constants, area));
    });
    KNINJA_TRY(unpack_compressed(constants, assembled, job_.context.root, scratch_));
    // Without a .file, GNU ld records the name of a temporary one.
    const std::string assembly =
        cat(".file \"constants.s\"\n",
            description_assembly(in_scratch("description"), description.size()),
            setup.has_segments ? spare_note_assembly(setup.linker.version) : "",
            constants_assembly(
                setup.name, constants,
                [&](const Tensor& tensor) { return join_path(job_.context.root, tensor.file); },
                setup.has_segments));
    KNINJA_TRY(compile_generated("constants", ".s", assembly));
    if (constants.empty()) return Error::success();
    const std::string side(file_name(side_file_names(setup.name, setup.kind).stable()));
    return compile_generated("tables", ".c",
                             constants_source(setup.name, constants, side, setup.has_segments));
  }

  Process process_for(const Strings& argv) const {
    Process command{argv, job_.context.root, job_.context.tool_environment};
    command.environment["TMPDIR"] = scratch_;
    return command;
  }

  Error run_tool(const Strings& argv, const std::string& output,
                 const std::string& first_on_path = "") {
    Process command = process_for(argv);
    if (!first_on_path.empty()) command.environment["PATH"].insert(0, first_on_path + ":");
    KNINJA_ASSIGN(const ProcessResult run, run_process(command));
    std::string said = replace_all(run.out + run.err, scratch_ + "/", "");
    append(linked_usages_, take_usage_report(said));
    if (!run.ok() || stamp_of(output).value_or(Stamp{}).size == 0)
      return fail(summarize_failure(run, "linker", 0), said);
    if (!said.empty()) record_.diagnostics.push_back(said);
    record_.peak_memory = std::max(record_.peak_memory, run.peak_memory);
    return Error::success();
  }

  void observe() {
    if (const std::string changed = first_changed(job_.declared); !changed.empty()) {
      observer_.refuse({Cause::ChangedMeanwhile, changed});
    }
    observer_.look_again();
    if (!job_.setup.is_final()) return;
    for (const std::string& path : linker_side_files({kLinkDialect, job_.setup.flags}))
      observer_.refuse({Cause::LinkWrites, path});
    Strings read = parse_linker_depfile(read_if_present(in_scratch("deps")).value_or(""));
    if (read.empty()) observer_.refuse(Cause::LinkInputsUnlisted);
    // Link-time optimisation adds temporary files of its own, also in the scratch folder.
    std::erase_if(read, [&](const std::string& path) { return path.starts_with(scratch_); });
    sort_unique(read);
    for (std::string& path : read) {
      if (!is_file(join_path(job_.context.root, path))) path = join(parse_depfile(":" + path), " ");
      if (!is_file(join_path(job_.context.root, path)))
        observer_.refuse({Cause::InputVanished, path});
      path = tidy_path(path);
      if (path.ends_with(".a") &&
          read_start(join_path(job_.context.root, path), 8) == "!<thin>\n") {
        observer_.refuse({Cause::ThinArchive, path});
      }
      observer_.add(path, Input::Kind::Content);
    }
    for (const std::string& path : paths_searched_first(job_.setup, read))
      observer_.add(path, Input::Kind::Present);
  }

  Error install(const std::string& output) {
    KNINJA_ASSIGN(record_.output, digest_file(output));
    observe();
    append(result_.messages, record_.diagnostics);
    const RecipeKey key = link_key(job_, inputs_);
    if (observer_.refusal()) {
      result_.messages.push_back(cat("kninja: ", job_.setup.name, " is not cached: ",
                                     kninja::describe(observer_.refusal()), "\n"));
    } else if (Error error = publish(store_, observer_, output, {{key, &record_}})) {
      result_.messages.push_back(unstored_warning(std::move(error)));
    }
    best_effort(store_.add_history(link_history_name(job_), {.key = key, .parts = job_.parts}));
    const LinkedFile linked{record_.output,
                            [&](const std::string& to, mode_t mode) {
                              return copy_verified(output, to, record_.output, mode);
                            },
                            record_.prototypes};
    KNINJA_ASSIGN(const std::optional<LibraryResult> library,
                  put_in_place(job_, linked, inputs_.members, digests_));
    if (!library)
      return failure(
          cat("the linker's output for ", job_.setup.name, " changed while it was copied"));
    result_.libraries.push_back(*library);
    result_.links.push_back({key, record_, true});
    return Error::success();
  }

  const LinkJob& job_;
  const LinkInputs& inputs_;
  const Store& store_;
  DigestCache& digests_;
  std::string scratch_;
  JobResult& result_;
  Observer observer_;
  Strings files_;
  GpuUsages linked_usages_;
  Record record_;
};

}  // namespace

RecipeKey link_key(const LinkJob& job, const LinkInputs& inputs) {
  Encoder encoder;
  for (const Record* record : inputs.members)
    encoder.bytes += encode(record->output, record->batch_position, record->prototypes);
  // The link then assembles the kernels, and so reads the files that their .incbin lines name.
  if (Command(kLinkDialect, job.setup.flags).last(Meaning::Lto) != nullptr) {
    for (const Record* record : inputs.members) encoder.put(record->inputs);
  }
  std::vector<Digest> siblings;
  for (const LibraryResult& sibling : inputs.siblings) siblings.push_back(sibling.digest);
  return make_key(job.parts, encoder.bytes, siblings);
}

RecipeKey link_history_name(const LinkJob& job) {
  return make_key(std::string_view("link"), job.setup.name);
}

Expected<bool> use_cached_library(const LinkJob& job, const LinkInputs& inputs, const Store& store,
                                  Lookup& lookup, DigestCache& digests, JobResult& result) {
  const RecipeKey key = link_key(job, inputs);
  const std::optional<Record> record = lookup.find(key);
  if (!record) return false;
  const LinkedFile linked{
      record->output,
      [&](const std::string& to, mode_t mode) { return store.copy_blob(record->output, to, mode); },
      record->prototypes};
  KNINJA_ASSIGN(const std::optional<LibraryResult> library,
                put_in_place(job, linked, inputs.members, digests));
  if (!library) return false;
  result.libraries.push_back(*library);
  result.links.push_back({key, *record});
  append(result.messages, record->diagnostics);
  return true;
}

Error run_link_job(const LinkJob& job, const OuterBuild& outer, JobResult& result) {
  std::map<RecipeKey, Record> records;
  std::map<std::string, LibraryResult> libraries;
  std::vector<Failure> failures;
  for (const std::string& source : job.sources) {
    KNINJA_ASSIGN(JobResult earlier,
                  read_work_file<JobResult>(join_path(job.context.build_dir, result_file(source))));
    for (KernelResult& kernel : earlier.kernels) records[kernel.key] = std::move(kernel.record);
    for (const LibraryResult& library : earlier.libraries) libraries[library.name] = library;
    append(failures, earlier.failures);
  }
  LinkInputs inputs;
  for (const LinkMember& member : job.members) {
    if (records.contains(member.key)) {
      inputs.members.push_back(&records[member.key]);
      continue;
    }
    // Only an independent library comes to be linked after a failure.
    auto cause = std::ranges::find(failures, std::vector{member.key}, &Failure::kernels);
    if (cause == failures.end())
      cause = std::ranges::find(failures, std::vector<RecipeKey>(), &Failure::kernels);
    if (cause == failures.end())
      return failure(cat(member.name, " was not compiled; run the build again"));
    result.failures.push_back(*cause);
  }
  if (!result.failures.empty()) return Error::success();
  for (const std::string& name : job.siblings) {
    if (!libraries.contains(name))
      return failure(cat(name, " was not linked; run the build again"));
    inputs.siblings.push_back(libraries[name]);
  }
  if (const std::string duplicate = duplicate_export(job, inputs); !duplicate.empty()) {
    result.failures.push_back({cat("linking ", job.setup.name, ": ", duplicate)});
    return Error::success();
  }

  const Store store(job.context.store);
  DigestCache digests(store, join_path(job.context.build_dir, kDigestFile));
  Lookup lookup = make_lookup(job.context, store, digests);
  KNINJA_ASSIGN(const bool cached, use_cached_library(job, inputs, store, lookup, digests, result));
  if (cached) return Error::success();
  const Slots slots(job.context, outer);
  KNINJA_ASSIGN(const Slot slot, slots.acquire(kLinkMemory));
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(job.context.temp_dir));
  return Linker(job, inputs, store, digests, scratch, result).run();
}

}  // namespace kninja
