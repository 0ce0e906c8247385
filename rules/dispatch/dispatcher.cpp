#include "rules/constants/constants.h"
#include "rules/dispatch/dispatch.h"
#include "rules/embedded/embedded.h"
#include "toolchains/cpu/features.h"
#include "toolchains/cpu/isa.h"

namespace kninja {
namespace {

using std::to_string;

/// A jump through a slot, not an indirect function: a resolver runs before the environment can be
/// read, and before the constructors of the build that it would pick.
std::string stub(const Dispatch::Function& function, const std::string& slot,
                 const std::string& machine) {
  const std::string name = cat("\"", function.name, "\"");
  return cat(".globl ", name, "\n", function.hidden ? cat(".hidden ", name, "\n") : "", ".type ",
             name, ",%function\n", ".balign 16\n", name, ":\n",
             machine == "x86_64"
                 ? cat("endbr64\njmp *", slot, "(%rip)\n")
                 : cat("hint 34\nadrp x16,", slot, "\nldr x16,[x16,:lo12:", slot, "]\nbr x16\n"),
             ".size ", name, ",.-", name, "\n");
}

std::string hidden_symbol(const std::string& type, const std::string& name,
                          const std::string& symbol, bool weak) {
  return cat("extern ", type, name, "[]", contains(type, "(") ? ")(void)" : "", " __asm__(",
             c_quote(symbol), ") __attribute__((", weak ? "weak, " : "",
             "visibility(\"hidden\")));\n");
}

class Writer {
 public:
  Writer(const std::string& library, const std::string& machine)
      : library_(library), machine_(machine) {
    for (const Isa& isa : isas()) {
      if (isa.suits(machine) && isa.name != "native") names_.emplace_back(isa.name);
    }
  }

  void add_list(const Dispatch::List& list, size_t index) {
    const std::string slots = "slots" + to_string(index);
    Strings isas;
    for (const Dispatch::Build& build : list.builds) isas.push_back(build.isa);
    tables_ += cat("static void refuse_", slots, "(void) { refuse(", c_quote(library_), ", ",
                   c_quote(join(isas, " ")), "); }\n", "__attribute__((used)) static void* ", slots,
                   "[] = {");
    for (size_t i = 0; i < list.functions.size(); ++i) {
      tables_ += cat("(void*)refuse_", slots, ", ");
      stubs_ += stub(list.functions[i], cat(slots, "+", to_string(8 * i)), machine_);
    }
    tables_ += "0};\n";
    for (const Dispatch::Build& build : list.builds) add_build(list, build, index);
  }

  std::string text() const {
    std::string names;
    for (const std::string& name : names_) names += c_quote(name) + ", ";
    return cat("#define _GNU_SOURCE\n", embedded_text("dispatch.c"), tables_,
               "static struct Build builds[] = {\n", rows_, "};\n",
               "static const char* const names[] = {", names,
               "};\nstatic const char* chosen_isa;\n",
               "__attribute__((constructor(0))) static void choose_on_load(void) {\n",
               "  chosen_isa = choose(builds, ", to_string(builds_), ", highest_rank(names, ",
               to_string(names_.size()), "));\n}\n", calls_, "const char* ",
               as_identifier(library_), "_chosen_isa(void) { return chosen_isa; }\n", "__asm__(",
               c_quote(cat(".pushsection .text\n", stubs_, ".popsection\n")), ");\n");
  }

 private:
  void add_build(const Dispatch::List& list, const Dispatch::Build& build, size_t list_index) {
    const std::string id = to_string(builds_++);
    Strings features;
    for (const auto& [name, bit] : feature_bits(machine_)) {
      if (!std::ranges::binary_search(build.features, name)) continue;
      features.push_back(cat("{", to_string(bit.leaf), "u, ", to_string(bit.subleaf), ", ",
                             to_string(bit.word), ", ", to_string(bit.bit), ", ",
                             to_string(bit.state), "}, "));
    }
    std::string code;
    for (size_t i = 0; i < list.functions.size(); ++i) {
      const std::string name = cat("code", id, "_", to_string(i));
      tables_ += hidden_symbol("char ", name, list.functions[i].name + build.suffix, false);
      code += name + ", ";
    }
    tables_ += cat("static const struct Feature features", id, "[] = {", join(features, ""),
                   "{0}};\n", "static void* const code", id, "[] = {", code, "0};\n");
    rows_ += cat("  {", c_quote(build.isa), ", ", to_string(list_index), ", ",
                 to_string(std::ranges::find(names_, build.isa) - names_.begin()), ", features", id,
                 ", ", to_string(features.size()), ", code", id, ", slots", to_string(list_index),
                 ", ", to_string(list.functions.size()), "},\n");
    for (size_t i = 0; i < build.calls.size(); ++i) {
      const Dispatch::Calls& calls = build.calls[i];
      const std::string name = cat("calls", id, "_", to_string(i));
      calls_ += cat(hidden_symbol("void (*const ", name, calls.symbol, true), "__attribute__((",
                    calls.on_unload ? "destructor(" : "constructor(",
                    to_string(std::max(calls.priority, 1)), "))) static void run_", name,
                    "(void) {\n  run_calls(&builds[", id, "], ", name, ", ", to_string(calls.count),
                    ", ", calls.on_unload ? "1" : "0", ");\n}\n");
    }
  }

  const std::string& library_;
  const std::string& machine_;
  Strings names_;
  size_t builds_ = 0;
  std::string tables_;
  std::string rows_;
  std::string calls_;
  std::string stubs_;
};

}  // namespace

std::string dispatcher_source(const std::string& library, const std::string& machine,
                              const Dispatch& dispatch) {
  Writer writer(library, machine);
  for (size_t i = 0; i < dispatch.lists.size(); ++i) writer.add_list(dispatch.lists[i], i);
  return writer.text();
}

std::string dispatcher_declarations(const std::string& library) {
  return cat("const char* ", as_identifier(library),
             "_chosen_isa(void); /* NULL if this CPU runs no build. */\n");
}

}  // namespace kninja
