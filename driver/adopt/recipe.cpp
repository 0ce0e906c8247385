#include "driver/adopt/recipe.h"

#include "driver/adopt/launcher.h"
#include "driver/job/settings.h"
#include "driver/prefix/prefixes.h"
#include "rules/source/tokens.h"
#include "toolchains/discovery/discovery.h"
#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

/// Changes whenever the same call would give another result, or a record of another form.
constexpr std::string_view kCallRules = "calls 4";

/// A manifest's compiler never sees these. This one gets the caller's whole environment.
constexpr std::string_view kAlsoKeyed =
    "GCC_EXEC_PREFIX COMPILER_PATH CLANG_NO_DEFAULT_CONFIG NVCC_CCBIN CUDAFE_FLAGS PTXAS_FLAGS "
    "HIP_PLATFORM HIP_COMPILER HIP_RUNTIME HIP_ROCCLR_HOME HCC_AMDGPU_TARGET "
    "GCC_EXTRA_DIAGNOSTIC_OUTPUT ";

/// nvcc adds these to its steps' commands. Its nvcc.profile may extend them, and use others.
Environment nvcc_profile_variables(const Toolchain& toolchain, const Environment& environment) {
  if (toolchain.family != Family::Nvcc) return {};
  std::string text = "INCLUDES SYSTEM_INCLUDES\n";
  for (const std::string& file : toolchain.files) {
    if (file_name(file) == "nvcc.profile") text += read_if_present(file).value_or("");
  }
  Environment used;
  NameSet hidden = {"PATH", "LD_LIBRARY_PATH", "LIBRARIES"};
  for (const std::string_view line : split(text, "\n")) {
    // "NAME = value" hides the caller's variable from there on, but "+=" and "=+" do not.
    const std::string_view name = trim(line.substr(0, line.find('=')));
    const bool assigns = contains(line, "=") && !contains(line, "=+") && is_identifier(name);
    for (const std::string_view word :
         split(line.substr(assigns ? line.find('=') : 0), " \t\r=+?$()\"/:")) {
      const auto set = environment.find(std::string(word));
      if (set != environment.end() && !hidden.contains(word)) used.insert(*set);
    }
    if (assigns) hidden.insert(name);
  }
  return used;
}

/// AMD's script only runs clang, and reads no more for a call than it did for the probe. But with
/// no arch named it asks the machine, and for a response file it runs other tools.
bool is_plain_hipcc(const Call& call) {
  return call.command.dialect() == Dialect::Hip && call.command.last(Meaning::GpuArch) != nullptr &&
         call.command.opened_files().empty() && is_amds_script(call.compiler);
}

Expected<Tool> find_tool(const Call& call, JobContext& context, const Environment& environment,
                         const Store& store, DigestCache& digests) {
  Environment keyed = environment;
  keyed["KNINJA_PASS_ENV"].insert(0, kAlsoKeyed);
  const Strings flags = call.command.words_where([](const Argument& argument) {
    // The compiler reads its variables for the probe too, but only a flag makes the probe volatile.
    return asks_for_native(argument)
               ? !argument.from_environment || argument.meaning == Meaning::GpuArch
               : !argument.from_environment && argument.has(kChoosesTools);
  });
  const auto load = [&] {
    return ToolchainFinder(context, keyed, store, digests)
        .load({.language = call.language, .command = {call.compiler}, .flags = flags});
  };
  const bool is_a_script = is_script(program_behind(call.compiler));
  if (!is_a_script) {
    KNINJA_ASSIGN(Tool tool, load());
    if (!tool.toolchain.is_wrapped) return tool;
  }
  // A wrapper may choose a compiler, or flags, by any variable. It is asked again when one changes.
  Environment all = environment;
  for (const char* name : {"_", "PWD", "OLDPWD", "SHLVL", "MAKEFLAGS", "MFLAGS", "MAKELEVEL"})
    all.erase(name);
  context.tool_environment.merge(all);
  KNINJA_ASSIGN(Tool tool, load());
  // Here hipcc itself runs, and not only the command that it stands for.
  tool.toolchain.is_wrapped |= is_a_script && !is_plain_hipcc(call);
  // What a script does only for a real compile does not show in its answers.
  for (const auto& [name, script] : tool.mentioned) {
    if (environment.contains(name))
      tool.parts.push_back({"$" + name, {variable(environment, name)}});
  }
  return tool;
}

/// Each run of nvcc may then give its object an id, which no other in a device link may have.
bool asks_for_device_link(const Argument& argument) {
  return (argument.meaning == Meaning::Relocatable && argument.value == "true") ||
         is_one_of(argument.name, {"-dc", "-ewp"});
}

/// A result for the plain call does not depend on its output's name, unless it records that, or
/// must differ from the same call's other outputs.
bool names_its_output(const Call& call) {
  return std::ranges::any_of(call.command.arguments(), [](const Argument& argument) {
    return !argument.known || argument.has(kEmbedsPaths) || argument.meaning == Meaning::SideFile ||
           asks_for_device_link(argument);
  });
}

Error add_parts(Recipe& recipe, const Environment& environment, DigestCache& digests) {
  const Call& call = recipe.call;
  const CallRoots& roots = recipe.place.roots();
  KeyParts& parts = recipe.parts = recipe.tool.parts;
  // An input in a root must be found again through that root, and not through a fixed path to it.
  Strings fixed = recipe.tool.toolchain.include_dirs;
  for (const std::string& name : compiler_variables(call.language))
    fixed.push_back(variable(environment, name));
  for (const auto& [name, value] : nvcc_profile_variables(recipe.tool.toolchain, environment)) {
    parts.push_back({"$" + name, {value}});
    for (const std::string& word : split_words(value))
      fixed.push_back(word.starts_with("-I") ? word.substr(2) : word);
  }
  parts.push_back({"the folders that the compiler searches by itself",
                   {make_key(fixed, roots.hide_all(join(fixed, "/:") + "/")).digest.hex()}});
  recipe.tools = make_key(parts);

  recipe.flags.name = "flags";
  for (const Argument& argument : call.command.arguments()) {
    if (is_depfile_option(argument) || argument.has(kNoEffect) ||
        argument.meaning == Meaning::Color || argument.meaning == Meaning::Output)
      continue;
    recipe.flags.values.push_back(roots.key_text(argument));
    if (!argument.has(kReadsFile)) continue;
    KNINJA_ASSIGN(const FileState state, digests.state_of(argument.value));
    parts.push_back({"file " + roots.hide_path(argument.value), {state.digest.hex()}});
    recipe.declared[argument.value] = state.stamp;
  }
  for (const std::string& file : call.command.opened_files())
    recipe.declared[file] = stamp_of(file).value_or(Stamp());
  KNINJA_ASSIGN(const FileState source, digests.state_of(call.source));
  recipe.source = source.digest;
  Digest keyed_source = source.digest;
  if (!roots.folders().empty()) {
    KNINJA_ASSIGN(const std::string text, read_file(call.source));
    const std::string hidden = roots.hide_includes(text, recipe.rooted_includes);
    if (!recipe.rooted_includes.empty()) {
      recipe.source = digest_of(text);
      keyed_source = make_key(std::string_view("without roots"), hidden).digest;
    }
  }
  append(parts, {{"kninja's rules", {std::string(kCallRules)}},
                 {"language", {std::string(language_name(call.language))}},
                 recipe.flags,
                 {"$KNINJA_MAP_PATHS", {recipe.place.maps() ? "1" : ""}},
                 {"output", {names_its_output(call) ? roots.hide_path(call.outputs[0]) : ""}},
                 {"the source", {keyed_source.hex()}}});
  recipe.key = make_key(parts);
  recipe.history_name = make_key(kCallRules, roots.hide_path(call.source));
  return Error::success();
}

void add_variables(Recipe& recipe, const Environment& environment, bool terminal) {
  const Command& command = recipe.call.command;
  const Argument* colors = command.last(Meaning::Color);
  recipe.adds_colors = terminal && !is_gpu(recipe.call.language) &&
                       !is_one_of(variable(environment, "TERM"), {"", "dumb"}) &&
                       variable(environment, "NO_COLOR").empty() &&
                       (colors == nullptr || colors->value == "auto");
  Strings style = colors != nullptr ? colors->words : Strings();
  for (const char* name : {"LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LC_CTYPE", "GCC_COLORS",
                           "GCC_URLS", "TERM_URLS"})
    style.push_back(variable(environment, name));
  recipe.variables = recipe.place.variables();
  recipe.variables[kDiagnosticsStyle] = encode(style, recipe.adds_colors);
  recipe.variables["SOURCE_DATE_EPOCH"] = variable(environment, "SOURCE_DATE_EPOCH");
  if (recipe.place.maps() && !recipe.context.verifies) recipe.variables[kMappedLines] = "on";
  if (recipe.context.shares_instances) recipe.variables[kInstancesVariable] = kPrefixesOn;
  if (recipe.context.precompiles) recipe.variables[kPrefixVariable] = kPrefixesOn;
}

}  // namespace

Lookup Recipe::lookup(const Store& store, DigestCache& digests) const {
  Lookup made(store, digests, "", variables);
  if (!place.roots().folders().empty())
    made.spell_with([this](const std::string& name) { return place.roots().show(name); });
  return made;
}

Strings Recipe::keyed_files() const {
  Strings files = {call.source};
  for (const auto& [path, stamp] : declared) files.push_back(path);
  return files;
}

Expected<JobContext> call_context(const Environment& environment) {
  // A call is one job, and finding the number of cores is slow.
  return make_context({.jobs = environment.contains("MAX_JOBS") ? 0U : 1U}, absolute_path("."),
                      environment);
}

Expected<Recipe> make_recipe(Call call, JobContext context, const Environment& environment,
                             bool terminal, const Store& store, DigestCache& digests) {
  const int64_t began = now();
  Expected<Tool> tool = find_tool(call, context, environment, store, digests);
  if (!tool) {
    const std::string said = llvm::toString(tool.takeError());
    call.reason = PassReason::Compiler;
    call.detail = said.substr(0, said.find('\n'));
  } else if (tool->toolchain.family == Family::Clang && call.command.dialect() == Dialect::Gcc) {
    Strings argv = {call.compiler};
    append(argv, call.words);
    call = read_call(argv, Dialect::Clang, environment);
  }
  Place place(call, environment);
  Recipe recipe{std::move(call), std::move(place), {}, std::move(context), environment, began};
  if (recipe.call.reason != PassReason::None) return recipe;
  recipe.tool = std::move(*tool);
  recipe.declared = recipe.tool.declared;
  recipe.environment[kNestedVariable] = "1";
  KNINJA_TRY(add_parts(recipe, environment, digests));
  add_variables(recipe, environment, terminal);
  return recipe;
}

}  // namespace kninja
