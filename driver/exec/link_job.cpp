#include "driver/exec/link_job.h"

#include "driver/base/scratch.h"
#include "driver/constants/npz.h"
#include "driver/exec/compile_job.h"
#include "driver/exec/outputs.h"
#include "driver/exec/problem.h"
#include "driver/exec/publish.h"
#include "driver/exec/slots.h"
#include "rules/constants/segments.h"
#include "rules/constants/tables.h"
#include "rules/object/exports.h"
#include "rules/object/mangling.h"
#include "rules/source/includes.h"

namespace kninja {
namespace {

constexpr uint64_t kLinkMemory = uint64_t{256} << 20;

/// The linker would name two files in a scratch folder.
std::string duplicate_export(const LinkJob& job, const LinkInputs& inputs) {
  std::unordered_map<std::string_view, size_t> exporters;
  for (size_t i = 0; i < inputs.members.size(); ++i) {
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
        observer_(job.context.root) {}

  Error run() {
    const int64_t begin = now();
    KNINJA_TRY(gather_objects());
    KNINJA_ASSIGN(const bool embedded, embed());
    if (!embedded) return Error::success();
    for (const LibraryResult& sibling : inputs_.siblings) {
      KNINJA_TRY(add_input(cat("sibling-", file_name(sibling.path)), sibling.path));
    }
    const std::string list = in_scratch("inputs");
    const std::string output = in_scratch("output");
    KNINJA_TRY(write_file(list, response_text(files_)));
    KNINJA_ASSIGN(const bool linked,
                  run_tool(link_command(job_.setup, list, output, in_scratch("deps")), output));
    result_.events.push_back({"link " + job_.setup.name, "", begin, now()});
    if (!linked) return Error::success();
    record_.microseconds = std::max<int64_t>(now() - begin, 0) / 1000;
    return install(output);
  }

 private:
  std::string in_scratch(std::string_view name) const { return join_path(scratch_, name); }

  /// Linkers write the names of their inputs into what they make, so those say nothing of this
  /// build.
  Error add_input(const std::string& name, const std::string& path) {
    files_.push_back(in_scratch(name));
    return set_link(files_.back(), path).takeError();
  }

  Error gather_objects() {
    std::vector<Digest> order;
    std::map<Digest, std::vector<const Record*>> users;
    for (const Record* record : inputs_.members) {
      if (!users.contains(record->output)) order.push_back(record->output);
      users[record->output].push_back(record);
    }
    for (const Digest& digest : order) {
      const std::string name = cat("kernels", std::to_string(files_.size()), ".o");
      const std::string path = join_path(job_.context.build_dir, object_file(digest));
      KNINJA_ASSIGN(const std::string bytes, read_file(path));
      if (digest_of(bytes) != digest)
        return failure(cat("'", path, "' is damaged; run the build again"));
      const bool whole = users[digest].size() >= users[digest][0]->batch_size;
      std::optional<ObjectFile> object =
          whole && !job_.setup.has_segments ? std::nullopt : value_of(ObjectFile::parse(bytes));
      if (!object && !whole) return failure(cat("'", path, "' is not an object"));
      const bool changed =
          object && job_.setup.has_segments && keep_loads_from_got(*object, job_.constants);
      if (whole && !changed) {
        KNINJA_TRY(add_input(name, path));
        continue;
      }
      Strings wanted;
      for (const Record* record : users[digest]) append(wanted, record->exports);
      if (!whole) keep_only(*object, wanted);
      files_.push_back(in_scratch(name));
      KNINJA_TRY(write_file(files_.back(), object->serialize()));
    }
    return Error::success();
  }

  Expected<bool> compile_generated(const std::string& name, const std::string& suffix,
                                   const std::string& text) {
    const std::string source = in_scratch(name + suffix);
    KNINJA_TRY(write_file(source, text));
    // The driver that links can compile too, which saves a run of it.
    if (job_.setup.kind != LibraryKind::Static) {
      append(files_, embed_arguments(source));
      return true;
    }
    files_.push_back(in_scratch(name + ".o"));
    return run_tool(embed_command(job_.setup, source, files_.back()), files_.back());
  }

  /// The library's description, its constants, and the tables that find them.
  Expected<bool> embed() {
    const LinkSetup& setup = job_.setup;
    Strings exports;
    for (const Record* record : inputs_.members) append(exports, record->exports);
    sort_unique(exports);
    const bool links = setup.kind == LibraryKind::Shared || setup.kind == LibraryKind::Executable;
    const std::string description =
        description_json(setup.name, setup.kind, job_.requirements, links ? Strings() : setup.flags,
                         exports, job_.constants);
    KNINJA_TRY(write_file(in_scratch("description"), description));

    const Embedding embedding = setup.has_segments ? Embedding::Segments : Embedding::Assembler;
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
                embedding));
    KNINJA_ASSIGN(const bool embedded, compile_generated("constants", ".s", assembly));
    if (!embedded || constants.empty()) return embedded;
    const std::string side(file_name(side_file_names(setup.name, setup.kind).stable()));
    return compile_generated("tables", ".c",
                             constants_source(setup.name, constants, side, embedding));
  }

  Expected<bool> run_tool(const Strings& argv, const std::string& output) {
    Command command{argv, job_.context.root, job_.context.tool_environment};
    command.environment["TMPDIR"] = scratch_;
    KNINJA_ASSIGN(const ProcessResult run, run_process(command));
    const std::string said = replace_all(run.out + run.err, scratch_ + "/", "");
    if (!run.ok() || stamp_of(output).value_or(Stamp{}).size == 0) {
      result_.failures.push_back(
          {cat("linking ", job_.setup.name, ": ", describe_problem(run, "linker", 0)), said, ""});
      return false;
    }
    if (!said.empty()) record_.diagnostics.push_back(said);
    record_.peak_memory = std::max(record_.peak_memory, run.peak_memory);
    return true;
  }

  void observe() {
    if (const std::string changed = first_changed(job_.declared); !changed.empty()) {
      observer_.refuse(cat(changed, " changed during the build"));
    }
    if (job_.setup.kind == LibraryKind::Static || job_.setup.kind == LibraryKind::Object) return;
    Strings read = parse_linker_depfile(read_if_present(in_scratch("deps")).value_or(""));
    if (read.empty()) observer_.refuse("the linker did not say which files it read");
    // Link-time optimisation adds temporary files of its own, also in the scratch folder.
    std::erase_if(read, [&](const std::string& path) { return path.starts_with(scratch_); });
    sort_unique(read);
    for (std::string& path : read) {
      if (!is_file(join_path(job_.context.root, path))) path = join(parse_depfile(":" + path), " ");
      if (!is_file(join_path(job_.context.root, path)))
        observer_.refuse(cat(path, " was used, but cannot be read now"));
      path = tidy_path(path);
      if (path.ends_with(".a") &&
          read_start(join_path(job_.context.root, path), 8) == "!<thin>\n") {
        observer_.refuse(cat(path, " is a thin archive, whose members the linker does not list"));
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
    if (!observer_.refusal().empty()) {
      result_.messages.push_back(
          cat("kninja: ", job_.setup.name, " is not cached: ", observer_.refusal(), "\n"));
    } else if (Error error = publish(store_, observer_, output, {{key, &record_}})) {
      result_.messages.push_back(unstored_warning(std::move(error)));
    }
    best_effort(store_.add_history(link_history_name(job_), {.key = key, .parts = job_.parts}));
    const LinkedFile linked{record_.output, [&](const std::string& to, mode_t mode) {
                              return copy_verified(output, to, record_.output, mode);
                            }};
    KNINJA_ASSIGN(const std::optional<LibraryResult> library,
                  put_in_place(job_, linked, inputs_.members, digests_));
    if (!library)
      return failure(
          cat("the linker's output for ", job_.setup.name, " changed while it was copied"));
    result_.libraries.push_back(*library);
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
  Record record_;
};

}  // namespace

RecipeKey link_key(const LinkJob& job, const LinkInputs& inputs) {
  Encoder encoder;
  for (const Record* record : inputs.members)
    encoder.bytes += encode(record->output, record->batch_position);
  std::vector<Digest> siblings;
  for (const LibraryResult& sibling : inputs.siblings) siblings.push_back(sibling.digest);
  return make_key(job.parts, encoder.bytes, siblings);
}

RecipeKey link_history_name(const LinkJob& job) {
  return make_key(std::string_view("link"), job.setup.name);
}

Expected<bool> use_cached_library(const LinkJob& job, const LinkInputs& inputs, const Store& store,
                                  Lookup& lookup, DigestCache& digests, JobResult& result) {
  const std::optional<Record> record = lookup.find(link_key(job, inputs));
  if (!record) return false;
  const LinkedFile linked{record->output, [&](const std::string& to, mode_t mode) {
                            return store.copy_blob(record->output, to, mode);
                          }};
  KNINJA_ASSIGN(const std::optional<LibraryResult> library,
                put_in_place(job, linked, inputs.members, digests));
  if (!library) return false;
  result.libraries.push_back(*library);
  append(result.messages, record->diagnostics);
  return true;
}

Error run_link_job(const LinkJob& job, const OuterBuild& outer, JobResult& result) {
  std::map<RecipeKey, Record> records;
  std::map<std::string, LibraryResult> libraries;
  for (const std::string& source : job.sources) {
    KNINJA_ASSIGN(JobResult earlier,
                  read_work_file<JobResult>(join_path(job.context.build_dir, result_file(source))));
    for (KernelResult& kernel : earlier.kernels) records[kernel.key] = std::move(kernel.record);
    for (const LibraryResult& library : earlier.libraries) libraries[library.name] = library;
  }
  LinkInputs inputs;
  for (const LinkMember& member : job.members) {
    if (!records.contains(member.key))
      return failure(cat(member.name, " was not compiled; run the build again"));
    inputs.members.push_back(&records[member.key]);
  }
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
