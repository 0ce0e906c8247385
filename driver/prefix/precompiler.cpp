#include "driver/prefix/precompiler.h"

#include <future>

#include "driver/base/scratch.h"
#include "driver/inputs/header_inputs.h"
#include "driver/prefix/instance_maker.h"

namespace kninja {
namespace {

/// Returns whether the inputs could be read.
bool note_probed(Prefix& prefix, std::string_view encoded_inputs) {
  return all_of_encoded<Input>(encoded_inputs, [&](const Input& input) {
    if (input.kind == Input::Kind::Present) prefix.probed.push_back(input.name);
    return true;
  });
}

}  // namespace

Expected<Precompiler::Form> Precompiler::simplest_form(const Head& head, const Rehearsed& rehearsed,
                                                       bool with_instances) {
  const std::string_view ending = with_instances ? kEndOfPrefix : "";
  const Form whole{cat(head.text(), ending), rehearser_.macro_words(nullptr)};
  const Head shorter = head.without_repeats();
  const Form simple{cat(shorter.text(), ending), rehearser_.macro_words(&rehearsed.macros)};
  if (simple.text == whole.text && simple.macros == whole.macros) return whole;
  // A header can paste a macro's name together, or do more when it is read again.
  KNINJA_ASSIGN(const Rehearsed other, rehearser_.rehearse_with(shorter, simple.macros));
  Strings files = rehearsed.files;
  Strings other_files = other.files;
  sort_unique(files);
  sort_unique(other_files);
  return other.obstacle.empty() && other.first_reading == rehearsed.first_reading &&
                 other_files == files
             ? simple
             : whole;
}

RecipeKey Precompiler::prefix_key(const Form& form) const {
  return make_key(rehearser_.group(), std::string_view("precompiled"), form.macros, form.text);
}

Prefix Precompiler::described(const Head& head, const Rehearsed& rehearsed,
                              const Strings& files) const {
  Prefix prefix{head.id(), setting_.toolchain.family == Family::Clang, rehearsed.hides_warnings};
  size_t placed = 0;
  const auto place_open_headers = [&](uint32_t line) {
    for (; placed < head.open_headers.size() && head.open_headers[placed].line <= line; ++placed) {
      prefix.open_headers.push_back(without_here(head.open_headers[placed].path));
      prefix.files.push_back(prefix.open_headers.back());
    }
  };
  // The compiler may have read more than the preprocessor alone, which ignores target pragmas.
  std::map<std::string_view, uint32_t> lines;
  for (size_t i = 0; i < rehearsed.files.size() && !head.open_headers.empty(); ++i)
    lines.emplace(rehearsed.files[i], rehearsed.lines[i]);
  for (const std::string& file : files) {
    if (const auto line = lines.find(file); line != lines.end()) place_open_headers(line->second);
    prefix.files.push_back(file);
  }
  place_open_headers(UINT32_MAX);
  return prefix;
}

Expected<std::optional<Prefix>> Precompiler::find(const Head& head, const Rehearsed& rehearsed,
                                                  bool with_instances) {
  KNINJA_ASSIGN(const Form form, simplest_form(head, rehearsed, with_instances));
  const RecipeKey key = prefix_key(form);
  for (const Record& record : store_.records(key)) {
    const std::optional<std::string> path = store_.blob_path(record.output);
    if (!path || !rehearser_.lookup().inputs_hold(record)) continue;
    const std::optional<FileState> state = value_of(digests_.state_of(*path));
    if (!state || state->digest != record.output) continue;
    store_.mark_used(Category::Records, key.digest);
    store_.mark_used(Category::Blobs, record.inputs);
    // Marking it changes its stamp, and it then has to be hashed again: a minute for each 16 MiB.
    constexpr int64_t kMinute = 60'000'000'000;
    if (state->stamp.modified + kMinute * static_cast<int64_t>(1 + (state->stamp.size >> 24)) <
        now())
      store_.mark_used(Category::Blobs, record.output);
    Prefix prefix = described(head, rehearsed, record.exports);
    if (!note_probed(prefix, store_.read_blob(record.inputs).value_or(""))) continue;
    if (with_instances) {
      prefix.instances = decode<TakenNames>(join(record.diagnostics, ""));
      if (!prefix.instances) continue;
    }
    prefix.path = *path;
    prefix.text_path = record.prototypes;
    prefix.microseconds = record.microseconds;
    return prefix;
  }
  return std::nullopt;
}

/// clang can emit a precompiled header's own variables, and so initialise them, in another order.
Expected<bool> Precompiler::emits_as_plain(const Prefix& prefix, const Strings& macros,
                                           const std::string& scratch) const {
  const Strings plain = {"-S",
                         "-emit-llvm",
                         "-g0",
                         "-w",
                         "-Xclang",
                         "-disable-llvm-passes",
                         "-x",
                         gnu_language(setting_.language),
                         prefix.text_path,
                         "-o",
                         "-"};
  Strings loaded = prefix.flags(scratch);
  append(loaded, plain);
  KNINJA_ASSIGN(const ProcessResult with, rehearser_.run(macros, loaded, scratch));
  if (!with.ok() || !contains_any(with.out, {"\ndefine ", "\n@"})) return with.ok();
  KNINJA_ASSIGN(const ProcessResult without, rehearser_.run(macros, plain, scratch));
  return with.out == without.out;
}

Expected<std::optional<Prefix>> Precompiler::make(const Head& head, const Rehearsed& rehearsed,
                                                  bool with_instances) {
  KNINJA_ASSIGN(const Form form, simplest_form(head, rehearsed, with_instances));
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(setting_.temp_dir));
  const int64_t begin = now();
  // Diagnostics and debug information name the text, so it lies where it will stay.
  KNINJA_TRY(store_.put_blob(digest_of(form.text), form.text));
  const std::string text_path = store_.blob_path(digest_of(form.text)).value_or("");
  const std::string output = Prefix{.is_clang = true}.link(scratch.path());
  const bool is_clang = setting_.toolchain.family == Family::Clang;
  Strings arguments = {"-Wp,-v",  "-MD",         "-MT", "head",
                       "-MF",     output + ".d", "-x",  gnu_language(setting_.language) + "-header",
                       text_path, "-o",          output};
  if (is_clang) append(arguments, {"-Xclang", "-fno-pch-timestamp"});
  Observer observer(setting_.directory, &digests_);
  observer.look_into(named_search_folders(setting_.command, setting_.environment));
  const RunCompiler run_with = [&](const Strings& more) {
    return rehearser_.run(form.macros, more, scratch.path());
  };
  std::future<Expected<std::optional<TakenNames>>> search_for_names;
  if (with_instances) {
    KNINJA_ASSIGN(
        arguments.emplace_back(),
        build_instantiator({setting_.toolchain.command, scratch.path(), setting_.environment},
                           scratch.path()));
    search_for_names =
        std::async(std::launch::async, find_taken_names, run_with, text_path, scratch.path());
  }
  KNINJA_ASSIGN(const ProcessResult result, run_with(arguments));
  if (result.signal != 0 || result.timed_out) return failure("the compiler was stopped");
  std::optional<TakenNames> taken;
  if (with_instances) {
    KNINJA_ASSIGN(taken, search_for_names.get());
    if (!taken) return std::nullopt;
  }
  const SearchReport search = take_search_report(result.err);
  const uint64_t size = stamp_of(output).value_or(Stamp()).size;
  const uint64_t room = store_.location().max_size / 4;
  // A compile that uses it would not repeat its warnings.
  if (!result.ok() || !trim(search.rest + result.out).empty() || (room != 0 && size > room))
    return std::nullopt;

  // A prefix has no exports, prototypes or diagnostics, so those fields hold its files, its text's
  // path and its taken names.
  Record record{.exports = observe_head(observer, setting_, head, output + ".d", search),
                .prototypes = text_path,
                .microseconds = static_cast<uint64_t>(now() - begin) / 1000};
  if (observer.refusal()) return failure(describe(observer.refusal()));
  Prefix prefix = described(head, rehearsed, record.exports);
  prefix.text_path = text_path;
  prefix.instances = taken;
  if (taken) record.diagnostics = {encode(*taken)};
  if (is_clang) {
    KNINJA_ASSIGN(const bool same, emits_as_plain(prefix, form.macros, scratch.path()));
    if (!same) return std::nullopt;
  }
  const std::string inputs = encode(observer.inputs());
  note_probed(prefix, inputs);
  record.inputs = digest_of(inputs);
  KNINJA_ASSIGN(record.output, digest_file(output));
  KNINJA_TRY(store_.put_blob(record.inputs, inputs));
  KNINJA_TRY(store_.move_blob_from(record.output, output));
  KNINJA_TRY(store_.add_record(prefix_key(form), record));
  prefix.path = store_.blob_path(record.output).value_or("");
  prefix.microseconds = record.microseconds;
  prefix.is_new = true;
  return prefix;
}

}  // namespace kninja
