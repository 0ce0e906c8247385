#include "toolchains/flags/parser.h"

#include "toolchains/flags/lists.h"
#include "toolchains/flags/table.h"

namespace kninja::options {
namespace {

using Arguments = std::vector<Argument>;

/// Ends the reading of files that name each other.
constexpr size_t kMostOpenedFiles = 200;

/// Who reads a list of words.
enum class Reader : uint8_t {
  Gcc,
  Clang,
  Hipcc,
  Nvcc,
  Host,  ///< nvcc's host compiler, which may be gcc or clang.
  OneArch,
  Preprocessor,
  FrontEnd,
  Assembler,
  Llvm,
  DeviceTool
};

std::vector<Table> tables_of(Reader reader) {
  switch (reader) {
    case Reader::Gcc:
      return {gcc_table(), shared_table()};
    case Reader::Clang:
    case Reader::OneArch:
      return {clang_table(), shared_table()};
    case Reader::Hipcc:
      return {hipcc_table(), clang_table(), shared_table()};
    case Reader::Nvcc:
      return {nvcc_table()};
    case Reader::Host:
      return {gcc_table(), shared_table(), clang_table()};
    case Reader::Preprocessor:
      return {preprocessor_table(), gcc_table(), shared_table(), clang_table()};
    case Reader::FrontEnd:
      return {front_end_table(), clang_table(), shared_table()};
    case Reader::Assembler:
      return {assembler_table()};
    case Reader::DeviceTool:
      return {device_tool_table()};
    case Reader::Llvm:
      break;
  }
  return {};
}

bool is_among(Meaning meaning, std::initializer_list<Meaning> meanings) {
  return std::ranges::find(meanings, meaning) != meanings.end();
}

/// Whether it says what the call reads or makes, which only the outermost driver may.
bool shapes_call(Meaning meaning) {
  return is_among(meaning, {M::Input, M::Output, M::Language, M::Compile, M::CompileText,
                            M::Preprocess, M::Query});
}

void give_up_on(Argument& argument) {
  argument.meaning = M::Other;
  argument.known = false;
  argument.traits |= kUntracked | kStaysHere;
}

/// LLVM and nvcc's steps have thousands of options, and no list of them. Most set a number.
bool could_touch_files(std::string_view word) {
  return contains_any(word, {"/", "file", "path", "dir", "list", "dump", "print", "stats", "time",
                             "debug", "output", "remarks", "dot-", "view-", "load=", "keep"}) ||
         (contains(word, ".") && !is_digit(word.back()));
}

/// Traits that depend on the value.
void judge_value(Argument& argument) {
  const std::string& name = argument.name;
  const std::string& value = argument.value;
  bool untracked = argument.has(kReadsFile) && value.empty();
  if (is_one_of(name, {"-fprofile-use", "-fprofile-instr-use"})) {
    untracked = !value.ends_with(".profdata");  // It may be a folder.
  } else if (name == "-ftime-trace") {
    untracked = !value.empty() && !value.ends_with(".json");  // Likewise.
  } else if (name == "-specs") {
    untracked = !value.starts_with('/');  // gcc looks in its own folders first.
  } else if (argument.meaning == M::Language && value.starts_with("assembler")) {
    argument.traits |= kSeesHeaders | kWholeFile;
  } else if (const size_t equals = name.find('=');
             equals != std::string::npos &&
             starts_with_any(name, {"-fopt-info", "-fdump-", "-a"})) {
    // The last is the assembler's listing.
    argument.value = name.substr(equals + 1);
    argument.name.resize(equals);
    untracked = !is_one_of(value, {"stderr", "stdout"});
    if (untracked) argument.traits |= kWrites;
  }
  if (untracked) argument.traits |= kUntracked;
  if (argument.has(kChoosesCpu) && (value.starts_with("native") || name.ends_with("=native")))
    argument.traits |= kStaysHere;
}

/// Whether it has the form NAME or NAME=VALUE.
bool is_definition(std::string_view item) { return is_identifier(item.substr(0, item.find('='))); }

/// Corrects what a table says of an argument for the tool that it was handed to.
void adapt(Reader reader, bool is_family, Argument& argument) {
  const Meaning meaning = argument.meaning;
  if (meaning == M::ResponseFile) return;
  switch (reader) {
    case Reader::Host:
    case Reader::OneArch:
      if (shapes_call(meaning) || argument.has(kShapesDepfile)) give_up_on(argument);
      break;
    case Reader::Preprocessor:
    case Reader::FrontEnd:
      // The driver does not see these, so it neither names their files nor passes them to a link.
      if (shapes_call(meaning) || is_among(meaning, {M::SideFile, M::Debug}) ||
          (reader == Reader::FrontEnd && argument.has(kShapesDepfile)))
        give_up_on(argument);
      if (is_family || argument.receiver == R::Linker) argument.known = false;
      if (argument.receiver == R::Linker) argument.meaning = M::Other;
      argument.traits &= ~(kReachesLink | kNoEffect);
      if (reader == Reader::Preprocessor) argument.receiver = R::Preprocessor;
      if (argument.receiver == R::Linker) argument.receiver = R::Compiler;
      break;
    case Reader::Assembler:
      if (meaning == M::Input) give_up_on(argument);
      argument.receiver = R::Assembler;
      break;
    case Reader::Llvm:
    case Reader::DeviceTool:
      if (meaning == M::Input) argument.meaning = M::Other;
      argument.known = true;
      if (argument.meaning == M::Other && could_touch_files(argument.words[0]))
        argument.traits |= kUntracked;
      argument.receiver = reader == Reader::Llvm ? R::Compiler : R::DeviceTool;
      break;
    default:
      break;
  }
}

/// An option that hands words to another tool.
struct Carrier {
  Reader reader;
  std::string name;
  Strings typed;
  Strings carried;
};

std::optional<Carrier> as_carrier(Reader outer, const Argument& argument) {
  const std::string& name = argument.name;
  if (argument.has(kUntracked) || !argument.known) return std::nullopt;
  const auto carrier = [&](Reader reader, Strings carried) -> std::optional<Carrier> {
    if (carried.empty()) return std::nullopt;
    return Carrier{reader, name, argument.words, std::move(carried)};
  };
  if (outer == Reader::Nvcc && name == "-Xcompiler")
    return carrier(Reader::Host, nvcc_tool_words(argument.value));
  if (argument.receiver == R::DeviceTool) {
    return carrier(Reader::DeviceTool, name.starts_with("-Xcuda-")
                                           ? Strings{argument.value}
                                           : nvcc_tool_words(argument.value));
  }
  if (name == "-Wp,") return carrier(Reader::Preprocessor, split_commas(argument.value));
  if (name == "-Wa,") return carrier(Reader::Assembler, split_commas(argument.value));
  if (name == "-Xpreprocessor") return carrier(Reader::Preprocessor, {argument.value});
  if (name == "-Xassembler") return carrier(Reader::Assembler, {argument.value});
  if (name == "-Xclang") return carrier(Reader::FrontEnd, {argument.value});
  if (name == "-mllvm") return carrier(Reader::Llvm, {argument.value});
  if (name.starts_with("-Xarch_")) return carrier(Reader::OneArch, {argument.value});
  return std::nullopt;
}

/// The words that hand `inner` on. They are those of the carriers at `next`, if it fills them.
Strings carrying_words(const std::vector<Carrier>& run, size_t& next, const Strings& inner) {
  for (size_t first = next; first < run.size(); ++first) {
    Strings typed;
    Strings carried;
    size_t end = first;
    for (; end < run.size() && carried.size() < inner.size(); ++end) {
      append(typed, run[end].typed);
      append(carried, run[end].carried);
    }
    if (carried != inner) continue;
    next = end;
    return typed;
  }
  const Carrier& carrier = run[0];
  if (is_one_of(carrier.name, {"-Wp,", "-Wa,"})) return {carrier.name + join(inner, ",")};
  const bool is_list = carrier.reader == Reader::Host || carrier.reader == Reader::DeviceTool;
  Strings words;
  for (const std::string& word : inner)
    append(words, {carrier.name, is_list ? nvcc_tool_list(word) : word});
  return words;
}

class Parser {
 public:
  Parser(Dialect dialect, const FileReader& read, Strings& opened)
      : dialect_(dialect), read_(read), opened_(opened) {}

  Arguments parse(Reader reader, Strings words) {
    const bool is_driver = reader <= Reader::Host;
    if (is_driver && reader != Reader::Nvcc) open_response_files(words);
    const std::vector<Table> tables = tables_of(reader);
    Arguments all;
    all.reserve(words.size());
    // An option and its value may come in two carriers, so neighbours of one name are read as one.
    std::vector<Carrier> run;
    for (size_t at = 0; at < words.size();) {
      Match match = find_option(tables, words[at]);
      const bool forwarded = reader == Reader::Nvcc && !match.row && words[at].starts_with('-') &&
                             words[at].size() > 1;
      if (forwarded) match = find_option(tables_of(Reader::Host), words[at]);
      Argument argument = take(match, words, at);
      const bool is_own = reader == Reader::Nvcc && !forwarded;
      if (is_own && open_option_files(argument, words, at)) continue;
      if (forwarded) forward(argument);
      // gcc and clang open a response file even where a value should be.
      if (!is_own && argument.words.size() > 1 && argument.value.starts_with('@'))
        argument.traits |= kUntracked;
      std::optional<Carrier> carrier;
      if (is_driver || reader == Reader::OneArch) carrier = open_carrier(reader, argument);
      if (!run.empty() && (!carrier || carrier->name != run[0].name)) unload(reader, run, all);
      if (carrier) {
        run.push_back(std::move(*carrier));
      } else if (is_own) {
        add_each_item(std::move(argument), all);
      } else {
        adapt(reader, match.is_family, argument);
        all.push_back(std::move(argument));
      }
    }
    if (!run.empty()) unload(reader, run, all);
    return all;
  }

 private:
  /// Reads the argument at `at`, and moves past it.
  static Argument take(const Match& match, const Strings& words, size_t& at) {
    const std::string& word = words[at++];
    Argument argument;
    argument.words = {word};
    if (match.row) {
      argument.meaning = match.row->meaning;
      argument.receiver = match.row->receiver;
      argument.traits = match.row->traits;
      argument.name = match.name;
      argument.value = match.value;
      size_t wanted = match.next_words;
      if (is_one_of(match.name, {"-Xarch_", "-Xopenmp-target", "-Xoffload-linker"})) {
        // These have a target in the same word, and their value in the next.
        wanted = 1;
        if (match.name == "-Xarch_") argument.name = word;
      }
      for (; wanted > 0 && at < words.size(); --wanted)
        argument.value = argument.words.emplace_back(words[at++]);
      judge_value(argument);
      argument.lacks_value = wanted > 0;
      if (argument.lacks_value) give_up_on(argument);
    } else if (word.starts_with('@')) {
      argument.meaning = M::ResponseFile;
      argument.receiver = R::Driver;
      argument.traits = kReads | kUntracked | kWholeFile;
      argument.name = "@";
      argument.value = word.substr(1);
    } else if (word.size() > 1 && word.starts_with('-')) {
      argument.known = false;
      argument.name = word;
    } else {
      argument.meaning = M::Input;
      argument.receiver = R::Driver;
      argument.traits = word == "-" ? 0 : kPathValue;
      argument.value = word;
    }
    return argument;
  }

  /// nvcc passes on one word at a time, and takes a separate value for an input.
  static void forward(Argument& argument) {
    argument.for_host = true;
    if (argument.words.size() > 1) argument.traits |= kUntracked;
    adapt(Reader::Host, false, argument);
  }

  std::optional<Carrier> open_carrier(Reader reader, Argument& argument) const {
    std::optional<Carrier> carrier = as_carrier(reader, argument);
    if (!carrier) return carrier;
    const Strings& carried = carrier->carried;
    const auto asks_depfile = [](const std::string& word) {
      return word == "-MD" || word == "-MMD";
    };
    // clang knows "-Wp,-MD,FILE" only in just that form.
    const bool is_odd_depfile = dialect_ != Dialect::Gcc &&
                                carrier->reader == Reader::Preprocessor &&
                                std::ranges::any_of(carried, asks_depfile) &&
                                !(carried.size() == 2 && asks_depfile(carried[0]));
    const bool asks_shell =
        reader == Reader::Nvcc && argument.value.find_first_of("$`;|&<>*?") != std::string::npos;
    if (!is_odd_depfile && !asks_shell) return carrier;
    if (is_odd_depfile && asks_depfile(carried[0])) argument.traits |= kShapesDepfile;
    if (asks_shell && contains_any(argument.value, {"$(", "`"})) argument.traits |= kHidesInputs;
    give_up_on(argument);
    return std::nullopt;
  }

  void unload(Reader outer, std::vector<Carrier>& run, Arguments& all) {
    const Carrier& carrier = run[0];
    Strings carried;
    for (const Carrier& each : run) append(carried, each.carried);
    size_t next = 0;
    for (Argument& argument : parse(carrier.reader, std::move(carried))) {
      argument.carried = std::move(argument.words);
      argument.words = carrying_words(run, next, argument.carried);
      argument.via = carrier.name;
      if (carrier.reader != Reader::Preprocessor) argument.traits |= kStaysHere;
      if (carrier.name == "-Xarch_host" ||
          (outer == Reader::Nvcc && carrier.reader != Reader::DeviceTool)) {
        argument.for_host = true;
      } else if (carrier.reader == Reader::OneArch && argument.meaning == M::Debug) {
        argument.meaning = M::DeviceDebug;
      }
      // Each of a GPU compile's passes would write it.
      if ((outer >= Reader::Nvcc) && argument.has(kShapesDepfile)) give_up_on(argument);
      all.push_back(std::move(argument));
    }
    run.clear();
  }

  /// For nvcc, "-DA=1,B=2" is two macros.
  static void add_each_item(Argument argument, Arguments& all) {
    const bool is_list = is_among(argument.meaning,
                                  {M::Define, M::Undefine, M::IncludeDir, M::SystemDir,
                                   M::ForcedInclude, M::Library, M::LibraryDir, M::ResponseFile}) &&
                         argument.name != "@";
    const bool is_letter = argument.name.size() == 2 && argument.name[0] == '-';
    if (is_letter && argument.words.size() == 1 &&
        argument.words[0].starts_with(argument.name + "=") &&
        argument.value == argument.words[0].substr(2))
      argument.value.erase(0, 1);
    Strings items = is_list ? split_nvcc_list(argument.value) : Strings();
    // nvcc would break "-DT=pair<int,int>". It stays whole, for those who can pass it in a file.
    if (argument.meaning == M::Define && items.size() > 1 &&
        !std::all_of(items.begin() + 1, items.end(), is_definition))
      items = {argument.value};
    if (items.empty()) all.push_back(argument);
    for (const std::string& item : items) {
      Argument& one = all.emplace_back(argument);
      one.value = nvcc_item_value(item);
      if (items.size() == 1) continue;
      // After '=' an item cannot run into the name, as "ib" would after "-l".
      const bool joins = is_letter && is_one_of(argument.name, {"-D", "-U", "-I", "-L"});
      one.words = {cat(argument.name, joins && !item.starts_with('=') ? "" : "=", item)};
    }
  }

  std::optional<std::string> open(const std::string& path) const {
    return read_ && opened_.size() < kMostOpenedFiles ? read_(path) : std::nullopt;
  }

  void open_response_files(Strings& words) {
    for (size_t at = 0; at < words.size();) {
      const auto text = words[at].starts_with('@') ? open(words[at].substr(1)) : std::nullopt;
      if (!text) {
        ++at;
        continue;
      }
      opened_.push_back(words[at].substr(1));
      const Strings held = split_words(without_bom(*text), Quoting::ResponseFile);
      words.insert(words.erase(words.begin() + static_cast<ptrdiff_t>(at)), held.begin(),
                   held.end());
    }
  }

  /// If `argument` names option files that can all be read, puts their words at `at`.
  bool open_option_files(const Argument& argument, Strings& words, size_t at) {
    if (argument.meaning != M::ResponseFile || argument.name == "@") return false;
    Strings paths = split_nvcc_list(argument.value);
    Strings held;
    for (std::string& path : paths) {
      path = nvcc_item_value(path);
      const std::optional<std::string> text = open(path);
      const std::optional<Strings> more = text ? split_option_file(*text) : std::nullopt;
      if (!more) return false;
      append(held, *more);
    }
    append(opened_, paths);
    words.insert(words.begin() + static_cast<ptrdiff_t>(at), held.begin(), held.end());
    return !paths.empty();
  }

  Dialect dialect_;
  const FileReader& read_;
  Strings& opened_;
};

}  // namespace

std::vector<Argument> parse_arguments(Dialect dialect, const Strings& words, const FileReader& read,
                                      Strings& opened) {
  const Reader reader = dialect == Dialect::Gcc     ? Reader::Gcc
                        : dialect == Dialect::Clang ? Reader::Clang
                        : dialect == Dialect::Hip   ? Reader::Hipcc
                                                    : Reader::Nvcc;
  return Parser(dialect, read, opened).parse(reader, words);
}

}  // namespace kninja::options
