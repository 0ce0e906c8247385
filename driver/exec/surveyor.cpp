#include "driver/exec/surveyor.h"

#include "rules/batch/survey.h"

namespace kninja {
namespace {

Members without_obstacles(Members members) {
  std::erase_if(members, [](const Member* member) { return !member->obstacle.empty(); });
  return members;
}

/// A member that leaves takes its names with it. The batch is a function of who is in it in the
/// end, whoever else was tried.
Members settle(Members members, Language language) {
  for (size_t before = 0; before != members.size();) {
    members = without_obstacles(members);
    before = members.size();
    resolve_names(members, language);
    members = without_obstacles(members);
  }
  return members;
}

}  // namespace

Expected<Survey> survey(Compiler& compiler, const CompileSetup& setup, const Members& members) {
  Survey result;
  const OwnedNames varying = varying_macros(members);
  OwnedNames watched = varying;
  for (Member* member : members) {
    *member = {member->kernel, std::move(member->outline)};
    for (const Macro& macro : member->kernel->variant) watched.emplace(bare_name(macro));
  }
  HeaderMacros macros;
  for (const Directive& directive : members[0]->outline.prelude) {
    macros.scan(cat("#", directive.keyword, " ", directive.rest), false, watched);
  }

  std::vector<Macro> given = members[0]->kernel->macros();
  append(given, members[0]->outline.leading);
  for (const Macro& macro : given) {
    if (contains(macro.value, "defined")) macros.scan(cat("#if ", macro.value), false, watched);
  }

  compiler.use_batch(*members[0]->kernel, members.size(),
                     [&](const IncludeResolver& resolve) { return survey_text(members, resolve); });
  Strings scanned;
  for (const Strings& pass : preprocessor_passes(setup)) {
    KNINJA_ASSIGN(ProcessResult run, compiler.preprocess(pass));
    Strings files = entered_files(run.out);
    std::erase_if(
        files, [&](const std::string& file) { return std::ranges::binary_search(scanned, file); });
    compiler.scan_macros(files, watched, macros);
    append(scanned, files);
    sort_unique(scanned);

    OwnedNames seen = poison_in_headers(run.out);
    seen.insert(macros.seen.begin(), macros.seen.end());
    if (seen.contains("__BASE_FILE__")) macros.obstacle = "a header uses __BASE_FILE__";
    if (!macros.obstacle.empty()) {
      for (Member* member : members) member->obstacle = macros.obstacle;
      return result;
    }
    std::erase_if(seen, [&](const std::string& name) { return !varying.contains(name); });
    if (!seen.empty()) {
      result.groups = split_by_macros(members, seen);
      for (const Members& group : result.groups) {
        if (group.size() == 1)
          group[0]->obstacle = cat("its headers depend on the macro ", *seen.begin());
      }
      return result;
    }
    if (!run.ok() || !read_survey(run.out, setup, macros, members)) {
      result.failed = std::move(run);
      return result;
    }
  }
  result.accepted = settle(members, setup.language);
  return result;
}

}  // namespace kninja
