#include "rules/link/cmake_link.h"

#include "rules/link/link_flags.h"

namespace kninja {

Strings cmake_link_flags(const LinkSetup& setup) {
  // CMake gives the soname, from the same flag.
  Strings flags;
  const Strings given = flags_after_objects(setup);
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string_view next = i + 1 < given.size() ? given[i + 1] : std::string_view();
    if (given[i] == "-Xlinker" && is_one_of(next, {"-soname", "--soname", "-h"})) {
      i += 3;
    } else if (given[i] == "-Xlinker" && starts_with_any(next, {"-soname=", "--soname="})) {
      i += 1;
    } else {
      flags.push_back(given[i]);
    }
  }
  const auto is_cpp = [](const std::string& stamp) { return stamp.ends_with(".cpp"); };
  if (setup.needs_cpp && std::ranges::none_of(setup.cmake.stamps, is_cpp))
    flags.push_back(cpp_runtime(setup.flags));
  flags.emplace_back("-Wl,--pop-state");
  return flags;
}

LinkSetup trial_link(const LinkSetup& setup) {
  const Command link(kLinkDialect, setup.flags);
  LinkSetup trial = setup;
  trial.cmake = {};
  trial.flags = link.words_where([](const Argument& argument) {
    return argument.has(kChoosesTools) || argument.meaning == Meaning::Lto;
  });
  append(trial.flags, {"-O0", "-Wl,-S"});
  Strings scripts = linker_option_values(link, {"version-script"});
  append(scripts, setup.cmake.version_scripts);
  for (const std::string& script : scripts)
    append(trial.flags, {"-Xlinker", "--version-script=" + script});
  // A script may name what the target's other sources and libraries define.
  if (contains(setup.linker.version, "lld")) trial.flags.emplace_back("-Wl,--undefined-version");
  return trial;
}

std::string stamp_source(std::string_view state) {
  return cat("/* Written by kninja: ", state, " */\nextern int kninja_stamp(void);\n");
}

}  // namespace kninja
