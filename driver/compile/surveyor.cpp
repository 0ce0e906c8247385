#include "driver/compile/surveyor.h"

#include "driver/inputs/header_inputs.h"
#include "rules/batch/mixing.h"
#include "rules/batch/survey.h"

namespace kninja {
namespace {

/// The folders of the toolchain's own headers. Flags may name one in another way, as CMake's do
/// CUDA's, and its headers then have that spelling.
Strings vendor_dirs_of(const CompileSetup& setup) {
  const Strings& own = setup.toolchain.include_dirs;
  const Command command = whole_command_of(setup);
  Strings dirs = own;
  for (const Meaning meaning : {Meaning::SystemDir, Meaning::IncludeDir}) {
    for (const std::string& dir : command.values(meaning)) {
      const auto is_same = [&](const std::string& other) { return is_same_file(dir, other); };
      if (dir.starts_with('/') && std::ranges::any_of(own, is_same)) dirs.push_back(dir);
    }
  }
  return dirs;
}

/// Prototypes are read from this, which saves preprocessing each member again.
void keep_expansions(const Preprocessed& unit, const SurveyParts& parts, const Members& members) {
  const auto headers = std::make_shared<const std::string>(unit.own_text(0, parts.headers_end));
  for (size_t i = 0; i < members.size(); ++i) {
    members[i]->expanded_headers = headers;
    members[i]->expanded_body = unit.own_text(parts.bodies[i].begin, parts.bodies[i].end);
  }
}

class Surveyor {
 public:
  Surveyor(Compiler& compiler, const CompileSetup& setup, Members members)
      : compiler_(compiler), setup_(setup), members_(std::move(members)) {}

  Expected<Survey> run() {
    for (Member* member : members_) member->obstacle = {};
    const std::vector<Members> alike = by_prelude(members_);
    is_mixed_ = alike.size() > 1;
    if (is_mixed_) KNINJA_TRY(keep_those_that_mix(alike));
    if (members_.size() > 1) {
      prelude_ = prelude_text(members_, compiler_.resolver());
      asked_ = guess_names(members_);
      KNINJA_TRY(look());
    }
    if (members_.size() > 1 && !result_.failed && !settle()) {
      KNINJA_TRY(look());
      if (!result_.failed && !settle()) drop_unproved();
    }
    if (result_.failed) return Survey{.failed = std::move(result_.failed)};
    if (members_.size() == 1) leave(std::exchange(members_, {}), Cause::OthersUnfit);
    // The headers of one that has left must leave with it, and the others be judged without them.
    if (!members_.empty() && prelude_text(members_, compiler_.resolver()) != prelude_)
      leave(std::exchange(members_, {}), {});
    if (alike.size() > 1) regroup_the_lonely();
    result_.accepted = members_;
    return std::move(result_);
  }

 private:
  std::vector<Members> by_prelude(const Members& members) const {
    return split_by(members,
                    [&](Member* member) { return prelude_text({member}, compiler_.resolver()); });
  }

  /// `reason` is for one that is left by itself, and has none.
  void leave(const Members& group, const Reason& reason) {
    if (group.empty()) return;
    if (group.size() == 1 && !group[0]->obstacle) group[0]->obstacle = reason;
    result_.groups.push_back(group);
  }

  /// What kept them from the others may have been in the others' headers.
  void regroup_the_lonely() {
    Members lonely;
    for (const Members& group : result_.groups) {
      if (group.size() == 1) lonely.push_back(group[0]);
    }
    std::erase_if(result_.groups, [](const Members& group) { return group.size() == 1; });
    append(result_.groups, by_prelude(lonely));
  }

  void keep_first(std::vector<Members> sets, const Reason& reason) {
    std::ranges::stable_sort(sets, std::greater(), &Members::size);
    members_ = sets.empty() ? Members() : sets[0];
    if (members_.size() == 1) members_.clear();
    for (size_t i = members_.empty() ? 0 : 1; i < sets.size(); ++i) leave(sets[i], reason);
  }

  void drop_obstructed() {
    for (Member* member : members_) {
      if (member->obstacle) leave({member}, {});
    }
    std::erase_if(members_,
                  [](const Member* member) { return static_cast<bool>(member->obstacle); });
  }

  Expected<ProcessResult> preprocess(const Members& members, const std::string& prelude,
                                     const Strings& pass) {
    compiler_.use_batch(*members[0]->kernel, members.size(), survey_text(members, prelude, asked_));
    return compiler_.preprocess(pass);
  }

  /// Gives each the tokens that it has after its own headers alone.
  Error read_alone(const Members& group, const std::shared_ptr<Catalogue>& catalogue) {
    for (Member* member : group) {
      member->renamed.clear();
      member->body_alone.clear();
    }
    const std::string prelude = prelude_text(group, compiler_.resolver());
    Reading reading{catalogue};
    for (const Strings& pass : preprocessor_passes(setup_)) {
      KNINJA_ASSIGN(const ProcessResult run, preprocess(group, prelude, pass));
      const Preprocessed unit(run.out, vendor_dirs_);
      const std::optional<SurveyParts> parts = find_parts(unit, group.size());
      if (!run.ok() || !parts) return Error::success();
      if (pragmas_may_name_macros(unit)) {
        group[0]->obstacle = Cause::OtherHeaders;
        return Error::success();
      }
      if (reading.passes.empty()) keep_expansions(unit, *parts, group);
      reading.passes.push_back(catalogue->read(unit, parts->headers_end, parts->bodies));
      append(reading.files, compiler_.real_paths(entered_files(run.out)));
      for (size_t i = 0; i < group.size(); ++i)
        group[i]->body_alone.push_back(body_text(parts->bodies[i]));
    }
    sort_unique(reading.files);
    const auto shared = std::make_shared<const Reading>(std::move(reading));
    for (Member* member : group) member->reading = shared;
    return Error::success();
  }

  Error keep_those_that_mix(const std::vector<Members>& alike) {
    const std::shared_ptr<const Reading> earlier = members_[0]->reading;
    const auto catalogue =
        earlier ? earlier->catalogue : std::make_shared<Catalogue>(setup_.language);
    Members read;
    for (const Members& group : alike) {
      if (!group[0]->reading) KNINJA_TRY(read_alone(group, catalogue));
      if (group[0]->reading) {
        append(read, group);
      } else {
        leave(group, Cause::NotPreprocessed);
      }
    }
    keep_first(catalogue->sets_of(read), Cause::OtherHeaders);
    is_mixed_ = by_prelude(members_).size() > 1;
    return Error::success();
  }

  Members misfits(const Preprocessed& unit, const SurveyParts& parts, size_t pass) const {
    Catalogue& catalogue = *members_[0]->reading->catalogue;
    const PassReading all = catalogue.read(unit, parts.headers_end, {});
    std::map<const Reading*, bool> fits;
    Members found;
    for (size_t i = 0; i < members_.size(); ++i) {
      const auto [entry, is_new] = fits.try_emplace(members_[i]->reading.get());
      if (is_new) entry->second = catalogue.fits(entry->first->passes[pass], all);
      if (!entry->second || body_text(parts.bodies[i]) != members_[i]->body_alone[pass])
        found.push_back(members_[i]);
    }
    return found;
  }

  /// Before the survey: what the preludes and the kernels' own macros do with the watched ones.
  HeaderMacros scan_own_directives(const OwnedNames& watched) const {
    HeaderMacros macros;
    macros.scan(prelude_, false, watched);
    // The survey cannot put back a definition that the flags or the compiler gave.
    macros.scan(as_directives(whole_command_of(setup_)), false, watched);
    for (const std::string& name : watched) {
      if (name.starts_with('_') || is_one_of(name, {"linux", "unix"})) macros.seen.insert(name);
    }
    std::vector<Macro> given = members_[0]->kernel->macros();
    append(given, members_[0]->outline.leading);
    for (const Macro& macro : given) {
      if (contains(macro.value, "defined")) macros.scan(cat("#if ", macro.value), false, watched);
    }
    return macros;
  }

  /// Returns whether they were divided.
  bool divide_by_macros(const HeaderMacros& macros, const ProcessResult& run,
                        const OwnedNames& varying) {
    OwnedNames seen = poison_in_headers(run.out);
    seen.merge(poison_in_headers(run.err));
    seen.insert(macros.seen.begin(), macros.seen.end());
    const Reason obstacle =
        seen.contains("__BASE_FILE__") ? Reason(Cause::HeaderBaseFile) : macros.obstacle;
    std::erase_if(seen, [&](const std::string& name) { return !varying.contains(name); });
    if (!obstacle && seen.empty()) return false;
    const Members all = std::exchange(members_, {});
    if (!obstacle) {
      for (const Members& group : split_by_macros(all, seen))
        leave(group, {Cause::HeaderSeesMacro, *seen.begin()});
    } else if (is_mixed_) {
      for (const Members& group : by_prelude(all)) leave(group, Cause::OtherHeaders);
    } else {
      for (Member* member : all) leave({member}, obstacle);
    }
    return true;
  }

  /// Runs the preprocessor's passes, and drops the members that they speak against.
  Error look() {
    const OwnedNames varying = varying_macros(members_);
    OwnedNames watched = varying;
    for (Member* member : members_) {
      member->found = {};
      for (const Macro& macro : member->kernel->variant) watched.emplace(bare_name(macro));
    }
    HeaderMacros macros = scan_own_directives(watched);
    Strings scanned;
    Members others;
    const std::vector<Strings> passes = preprocessor_passes(setup_);
    for (size_t pass = 0; pass < passes.size(); ++pass) {
      KNINJA_ASSIGN(ProcessResult run, preprocess(members_, prelude_, passes[pass]));
      Strings files = entered_files(run.out);
      std::erase_if(files,
                    [&](const auto& file) { return std::ranges::binary_search(scanned, file); });
      compiler_.scan_macros(files, vendor_dirs_, watched, macros);
      append(scanned, files);
      sort_unique(scanned);
      if (divide_by_macros(macros, run, varying)) return Error::success();

      const Preprocessed unit(run.out, vendor_dirs_);
      const std::optional<SurveyParts> parts = find_parts(unit, members_.size());
      if ((!run.ok() || !parts) && !is_mixed_ && result_.groups.empty()) {
        result_.failed = std::move(run);
        return Error::success();
      }
      if (!run.ok() || !parts) {
        for (const Members& group : by_prelude(std::exchange(members_, {})))
          leave(group, Cause::BatchNotPreprocessed);
        return Error::success();
      }
      for (Member* member : is_mixed_ ? misfits(unit, *parts, pass) : Members()) {
        if (std::ranges::count(others, member) == 0) others.push_back(member);
      }
      if (pass == 0 && !is_mixed_) keep_expansions(unit, *parts, members_);
      const OwnedNames set_once = read_survey(unit, *parts, setup_.language, members_);
      if (pass == 0) result_.set_once = set_once;
      std::erase_if(result_.set_once, [&](const auto& name) { return !set_once.contains(name); });
    }
    for (const std::string& macro : macros.that_ask_for_files()) {
      for (Member* member : members_) {
        if (has_word(member->kernel->text, macro)) member->obstacle = {Cause::UsesWord, macro};
      }
    }
    for (Member* member : others) {
      member->obstacle = {};
      std::erase(members_, member);
    }
    for (const Members& group : by_prelude(others)) leave(group, Cause::OtherHeaders);
    drop_obstructed();
    keep_first(compatible_sets(members_), Cause::OthersUnfit);
    return Error::success();
  }

  /// Sets the renamings that are needed. Returns whether the last survey has shown them to be safe,
  /// and none of the names to be a builtin. If not, the next one will try just these.
  bool settle() {
    const std::vector<Renamings> needed = needed_renamings(members_);
    unproved_.clear();
    OwnedNames names;
    for (size_t i = 0; i < members_.size(); ++i) {
      Member& member = *members_[i];
      bool is_proved = needed[i].empty() || (member.found.trial_held &&
                                             std::ranges::includes(member.renamed, needed[i]));
      for (const auto& [name, renaming] : member.found.owned) {
        is_proved &= asked_.contains(name);
        names.insert(name);
      }
      if (!is_proved) unproved_.push_back(&member);
      member.renamed = needed[i];
    }
    asked_ = std::move(names);
    return unproved_.empty();
  }

  void drop_unproved() {
    for (Member* member : unproved_) member->obstacle = Cause::SpelledName;
    drop_obstructed();
    const std::vector<Renamings> needed = needed_renamings(members_);
    for (size_t i = 0; i < members_.size(); ++i) members_[i]->renamed = needed[i];
  }

  Compiler& compiler_;
  const CompileSetup& setup_;
  Strings vendor_dirs_ = vendor_dirs_of(setup_);
  Members members_;  ///< Those that are still in.
  bool is_mixed_ = false;
  std::string prelude_;
  OwnedNames asked_;
  Members unproved_;
  Survey result_;
};

}  // namespace

Expected<Survey> survey(Compiler& compiler, const CompileSetup& setup, const Members& members) {
  return Surveyor(compiler, setup, members).run();
}

}  // namespace kninja
