#include "rules/steps/bitcode.h"

#include <llvm/ADT/StringRef.h>

#include <set>

#include "rules/elf/elf_reader.h"
#include "rules/source/assembly.h"

namespace kninja {
namespace {

/// They write the order of each value's uses too, which the optimiser's choices follow.
const Strings& unoptimised_flags() {
  static const Strings flags = {"-disable-llvm-passes", "-emit-llvm-uselists"};
  return flags;
}

/// Without the options that have done their work once there is bitcode.
Strings back_end_words(const Strings& words) {
  Strings kept;
  for (size_t i = 0; i < words.size(); ++i) {
    if (is_one_of(words[i],
                  {"-D", "-U", "-include", "-imacros", "-dependency-file", "-MT",
                   "-header-include-file", "-mlink-builtin-bitcode", "-mlink-bitcode-file"})) {
      ++i;
    } else if (!is_one_of(words[i], {"-v", "-MP", "-sys-header-deps"}) &&
               !starts_with_any(words[i], {"-cuid=", "-header-include-"})) {
      kept.push_back(words[i]);
    }
  }
  return kept;
}

bool needs_whole_step(std::string_view word) {
  // Remarks name lines, and a library may be linked again after the optimiser.
  if (word.starts_with("-R") || word.ends_with("-postopt")) return true;
  // clang ignores the options of the language when it reads bitcode. These also steer its back end.
  return is_one_of(word,
                   {"-ffast-math", "-ffp-contract=fast", "-ffinite-math-only",
                    "-funsafe-math-optimizations", "-menable-unsafe-fp-math", "-menable-no-infs",
                    "-menable-no-nans", "-fno-signed-zeros", "-fapprox-func", "-mreassociate",
                    "-freciprocal-math", "-mthread-model", "-ffreestanding"}) ||
         starts_with_any(word,
                         {"-cl-", "-fno-builtin", "-exception-model", "-fopenmp", "--hipstdpar"});
}

/// For a line of IR. Its assembly has "$" before an operand, and may use another line's macro.
bool may_read_file(std::string_view line) {
  const size_t keyword = line.find(" asm ");
  if (keyword == std::string_view::npos) return false;
  std::string assembly = replace_all(line.substr(keyword), "$", "%");
  for (const char* gap : {"\"", "\\0A", "\\0D", "\\09"})
    assembly = replace_all(assembly, gap, "\n");
  return has_assembler_macro(assembly) || mentions_file_directive(assembly) ||
         assembler_files(replace_all(assembly, "\\22", "\"")) != Strings();
}

}  // namespace

std::optional<DeviceHalves> halves_of(const Step& device) {
  Strings words = split_words(device.command);
  if (std::ranges::any_of(words, needs_whole_step)) return std::nullopt;
  const std::string source = words.back();
  words.resize(words.size() - 5);
  const std::string& object = device.writes[0];
  const std::string bitcode = object + ".bc";
  DeviceHalves halves{{Step::Kind::CompileDevice, "compare", device.arch, "", {}, {bitcode}},
                      {Step::Kind::Assemble, device.name, device.arch, "", {bitcode}, {object}}};

  Strings back = back_end_words(words);
  append(back, {"-Wno-unknown-warning-option", "-o", object, "-x", "ir", bitcode});
  halves.back.command = shell_join(back);

  std::ranges::replace(words, std::string("-emit-obj"), std::string("-emit-llvm-bc"));
  append(words, unoptimised_flags());
  append(words, {"-o", bitcode, "-x", "hip", source});
  halves.front.command = shell_join(words);
  return halves;
}

bool has_numbered_symbol(std::string_view object, std::string_view bitcode) {
  auto symbols = elf_symbols(object, SHT_SYMTAB);
  if (!symbols) {
    llvm::consumeError(symbols.takeError());
    return true;
  }
  return std::ranges::any_of(*symbols, [&](const ObjectFile::Symbol& symbol) {
    // The optimiser numbers its copies by a counter that the front end has advanced.
    const llvm::StringRef number = llvm::StringRef(symbol.name).rsplit('.').second;
    return !number.empty() && std::ranges::all_of(number, is_digit) &&
           !contains(bitcode, symbol.name);
  });
}

Step disassembly_of(const DeviceHalves& halves, const std::string& path) {
  Step step{Step::Kind::Bundle, halves.front.name, "", "", {path}, {path + ".ll"}};
  Strings words = {split_words(halves.back.command)[0], "-cc1", "-triple", "amdgcn-amd-amdhsa",
                   "-emit-llvm"};
  append(words, unoptimised_flags());
  append(words, {"-o", step.writes[0], "-x", "ir", path});
  step.command = shell_join(words);
  return step;
}

std::optional<std::string> comparable_ir(std::string_view text) {
  constexpr std::string_view kPlace = "!srcloc ";
  const std::vector<std::string_view> lines = split(text, "\n");
  // Equal lists of numbers are one node, so a place may also be an alignment or a size.
  std::set<std::string_view> places;
  std::set<std::string_view> others;
  for (const std::string_view line : lines) {
    if (may_read_file(line)) return std::nullopt;
    for (size_t at = 0; (at = line.find('!', at + 1)) != std::string_view::npos;) {
      const size_t end = line.find_first_not_of("0123456789", at + 1);
      (line.substr(0, at).ends_with(kPlace) ? places : others).insert(line.substr(at, end - at));
    }
  }
  // Each node keeps its name, since the back end merges only assembly from the same place.
  std::string result;
  for (const std::string_view line : lines) {
    const std::string_view name = line.substr(0, line.find(' '));
    if (line.starts_with("; ModuleID = ")) continue;
    result.append(places.contains(name) && !others.contains(name) ? name : line) += '\n';
  }
  return result;
}

}  // namespace kninja
