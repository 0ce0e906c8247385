// Keeps the builds for different ISAs apart within a library, and chooses among them on load.
//
// This happens at the link, so a kernel's object is the same whether or not it is in a list.
#pragma once

#include <set>

#include "rules/compile/compile.h"
#include "rules/elf/object_file.h"

namespace kninja {

/// The kernels of a library that are built alike for the CPU.
struct IsaGroup {
  Strings features;
  Strings list;     ///< The ISAs of which one is chosen on load. Empty if there is no choice.
  std::string isa;  ///< Its own in that list.

  bool operator==(const IsaGroup&) const = default;
  KNINJA_FIELDS(features, list, isa)
};

struct GroupedObject {
  ObjectFile* object;
  size_t group;
};

/// What the dispatcher must provide, once the objects are changed.
struct Dispatch {
  struct Function {
    std::string name;
    bool hidden = false;
  };
  /// A part of .init_array or .fini_array, which must run only if its build is chosen.
  struct Calls {
    std::string symbol;
    size_t count = 0;
    int priority = 0;
    bool on_unload = false;
  };
  struct Build {
    std::string isa;
    std::string suffix;  ///< Of its symbols.
    Strings features;
    std::vector<Calls> calls;
  };
  struct List {
    std::vector<Build> builds;
    std::vector<Function> functions;  ///< Those that every build has.
  };

  std::vector<List> lists;
  std::set<std::string> made_private;  ///< Symbols that the library no longer exports.
};

/// Changes the objects so that a list's builds can stand side by side, and share no code.
Expected<Dispatch> separate_isas(const std::string& library, const std::vector<IsaGroup>& groups,
                                 const std::vector<GroupedObject>& objects);

/// C. `machine` is x86_64 or aarch64.
std::string dispatcher_source(const std::string& library, const std::string& machine,
                              const Dispatch& dispatch);

/// For the library's header.
std::string dispatcher_declarations(const std::string& library);

}  // namespace kninja
