// One compiler call, parsed once. Whoever wants to know what a flag means asks this.
#pragma once

#include <functional>
#include <optional>

#include "toolchains/flags/option.h"
#include "toolchains/support/toolchain.h"

namespace kninja {

/// An option or an input. One that no table knows is kept, as Meaning::Other. So is one whose value
/// is missing, which is also kUntracked.
struct Argument {
  Meaning meaning = Meaning::Other;
  Receiver receiver = Receiver::Compiler;
  uint16_t traits = 0;
  bool known = true;
  /// Its usual spelling, without the value: "-I" for --include-directory=x. "" for an input.
  /// An option that only its family's row covers, such as -fPIC, is all name.
  std::string name;
  std::string value;
  /// Words that give this argument alone to the same driver. They are the words as typed, unless
  /// one word held several arguments: "-Wp,-DA,-DB" gives {"-Wp,-DA"} and {"-Wp,-DB"}.
  Strings words;
  /// The option that hands it to another tool, such as "-Wp,", "-Xclang" or "-Xcompiler", or "".
  std::string via;
  /// With `via`, the words that the other tool gets.
  Strings carried;
  /// Whether it reaches host code alone: through nvcc, or by -Xarch_host.
  bool for_host = false;
  /// Whether a variable such as NVCC_APPEND_FLAGS holds it.
  bool from_environment = false;
  /// Whether the words ended where its value should be.
  bool lacks_value = false;

  bool has(Trait trait) const { return (traits & trait) != 0; }
  /// Whether the program that is called reads it, and does not just hand it on.
  bool is_own() const { return via.empty() && !for_host; }
  /// Whether that program reads it, or the driver that compiles its host code.
  bool reaches_host_driver() const {
    return via.empty() ||
           (for_host && receiver != Receiver::Preprocessor && receiver != Receiver::Assembler);
  }
  bool operator==(const Argument&) const = default;
};

/// What a Meaning::LinkerWords argument hands to the linker: "-z" and "now" for "-Wl,-z,now".
Strings linker_words(const Argument& argument);

/// Whether the word after this one would be its value.
bool takes_value(Dialect dialect, const std::string& word);

/// Gives a response file's text, or nothing if it cannot be read.
using FileReader = std::function<std::optional<std::string>(const std::string& path)>;

class Command {
 public:
  /// `words` come after the program's name. Takes any words, and never fails. With `read`, response
  /// and option files are replaced by what they hold, at any depth up to a limit. One that is not
  /// opened stays, with the traits kReadsFile and kUntracked. The variables of `environment` that
  /// add flags, such as NVCC_APPEND_FLAGS, are read too.
  Command(Dialect dialect, const Strings& words, const FileReader& read = {},
          const Environment& environment = {});

  Dialect dialect() const { return dialect_; }
  const std::vector<Argument>& arguments() const { return arguments_; }
  /// The response and option files that were opened.
  const Strings& opened_files() const { return opened_files_; }

  /// Null if there is none.
  const Argument* last(Meaning meaning) const;
  const Argument* first_with(Trait trait) const;
  Strings values(Meaning meaning) const;
  /// The words of the arguments that `keep` accepts, in order.
  Strings words_where(const std::function<bool(const Argument&)>& keep) const;

  /// Whether the object has debug information for the host.
  bool has_debug_info() const;
  /// Whether that is more than the line tables of a backtrace.
  bool has_full_debug_info() const;
  /// The files besides `object` and the depfile that the compile writes: ".dwo", ".gcno", ".su",
  /// ".ci", time traces, optimisation records, serialised diagnostics. A compile with
  /// nothing to put in one may leave it out.
  Strings side_files(const std::string& object) const;
  /// Where a compile to `object`, an absolute path, may look for a profile. No depfile lists one.
  Strings profiles(const std::string& object) const;
  /// Whether the compiler of host code is given this option, with any value, or its opposite:
  /// "-fno-data-sections" decides "-fdata-sections".
  bool decides(std::string_view option) const;

 private:
  Dialect dialect_;
  std::vector<Argument> arguments_;
  Strings opened_files_;
};

}  // namespace kninja
