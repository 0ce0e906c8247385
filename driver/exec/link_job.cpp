#include "driver/exec/link_job.h"

#include "driver/base/scratch.h"
#include "driver/exec/compile_job.h"
#include "driver/exec/outputs.h"
#include "driver/exec/problem.h"
#include "driver/exec/publish.h"
#include "driver/exec/slots.h"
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
  Linker(const LinkJob& job, const LinkInputs& inputs, const Store& store, const Scratch& scratch,
         JobResult& result)
      : job_(job),
        inputs_(inputs),
        store_(store),
        scratch_(scratch.path()),
        result_(result),
        observer_(job.context.root) {}

  Error run() {
    const int64_t begin = now();
    KNINJA_TRY(gather_objects());
    if (!job_.constants.empty()) {
      KNINJA_ASSIGN(const bool embedded, embed_constants());
      if (!embedded) return Error::success();
    }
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
      if (users[digest].size() >= users[digest][0]->batch_size) {
        KNINJA_TRY(add_input(name, path));
        continue;
      }
      Strings wanted;
      for (const Record* record : users[digest]) append(wanted, record->exports);
      KNINJA_ASSIGN(ObjectFile object, ObjectFile::parse(bytes));
      keep_only(object, wanted);
      files_.push_back(in_scratch(name));
      KNINJA_TRY(write_file(files_.back(), object.serialize()));
    }
    return Error::success();
  }

  Expected<bool> embed_constants() {
    Strings paths;
    for (const ConstantSpec& constant : job_.constants) {
      paths.push_back(in_scratch(constant.name + ".constant"));
      KNINJA_TRY(set_link(paths.back(), join_path(job_.context.root, constant.file)).takeError());
    }
    const std::string source = in_scratch("constants.s");
    files_.push_back(in_scratch("constants.o"));
    KNINJA_TRY(write_file(source, embed_text(job_.constants, paths)));
    return run_tool(embed_command(job_.setup, source, files_.back()), files_.back());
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
      observer_.add(path, Input::Kind::Content);
    }
    for (const std::string& path : paths_searched_first(job_.setup, read))
      observer_.add(path, Input::Kind::Present);
  }

  Error install(const std::string& output) {
    KNINJA_ASSIGN(record_.output, digest_file(output));
    const std::string path = hashed_path(job_, record_.output);
    KNINJA_TRY(make_directories(std::string(parent_path(path))));
    // The same bytes again must not look new to a build system that uses them.
    if (value_of(digest_file(path)) != record_.output) {
      KNINJA_ASSIGN(const bool copied,
                    copy_verified(output, path, record_.output, output_mode(job_.setup.kind)));
      if (!copied)
        return failure(
            cat("the linker's output for ", job_.setup.name, " changed while it was copied"));
    }
    observe();
    append(result_.messages, record_.diagnostics);
    if (!observer_.refusal().empty()) {
      result_.messages.push_back(
          cat("kninja: ", job_.setup.name, " is not cached: ", observer_.refusal(), "\n"));
    } else if (Error error =
                   publish(store_, observer_, output, {{link_key(job_, inputs_), &record_}})) {
      result_.messages.push_back(unstored_warning(std::move(error)));
    }
    result_.libraries.push_back({job_.setup.name, record_.output, path});
    return make_current(job_, record_.output, inputs_.members);
  }

  const LinkJob& job_;
  const LinkInputs& inputs_;
  const Store& store_;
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

Expected<bool> use_cached_library(const LinkJob& job, const LinkInputs& inputs, const Store& store,
                                  Lookup& lookup, DigestCache& digests, JobResult& result) {
  const std::optional<Record> record = lookup.find(link_key(job, inputs));
  if (!record) return false;
  const std::string path = hashed_path(job, record->output);
  const std::optional<FileState> present = value_of(digests.state_of(path));
  if (!present || present->digest != record->output) {
    KNINJA_TRY(make_directories(std::string(parent_path(path))));
    KNINJA_ASSIGN(const bool copied,
                  store.copy_blob(record->output, path, output_mode(job.setup.kind)));
    if (!copied) return false;
  }
  KNINJA_TRY(make_current(job, record->output, inputs.members));
  result.libraries.push_back({job.setup.name, record->output, path});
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
  return Linker(job, inputs, store, scratch, result).run();
}

}  // namespace kninja
