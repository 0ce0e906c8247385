#include "driver/database/database.h"

#include "driver/base/files.h"
#include "rules/spec/json.h"

namespace kninja {
namespace {

/// No path or argument can hold a zero byte.
Expected<std::string> string_from(const llvm::json::Value& value, std::string_view what) {
  const auto text = value.getAsString();
  if (!text) return failure(cat(what, " is not a string"));
  if (text->contains('\0')) return failure(cat(what, " holds a zero byte"));
  return text->str();
}

Expected<std::string> required_string(const llvm::json::Object& listed, const char* key) {
  const llvm::json::Value* value = listed.get(key);
  if (value == nullptr) return failure(cat("it has no '", key, "'"));
  return string_from(*value, cat("'", key, "'"));
}

Expected<Strings> words_of_command(const std::string& command) {
  // A word that is added stands alone only if every quote before it is closed.
  Strings words = split_words(command + " .");
  if (words.back() != ".") return failure("'command' has a quote that is not closed");
  words.pop_back();
  for (const std::string& word : words) {
    if (is_one_of(word, {"&&", "||", "|", ";", ">", ">>", "<", "2>", "2>&1"}))
      return failure(cat("'command' holds the shell's '", word, "'; it must be one compiler call"));
  }
  return words;
}

Expected<Strings> argv_of_call(const llvm::json::Object& listed) {
  const llvm::json::Value* arguments = listed.get("arguments");
  if (arguments == nullptr) {
    if (listed.get("command") == nullptr)
      return failure("it has neither 'arguments' nor 'command'");
    KNINJA_ASSIGN(const std::string command, required_string(listed, "command"));
    return words_of_command(command);
  }
  if (arguments->getAsArray() == nullptr) return failure("'arguments' is not a list");
  Strings argv;
  for (const llvm::json::Value& argument : *arguments->getAsArray()) {
    KNINJA_ASSIGN(argv.emplace_back(), string_from(argument, "one of 'arguments'"));
  }
  return argv;
}

/// Fills in `listed.file` first, for the error.
Error read_listed_call(const llvm::json::Value& value, const std::string& database_folder,
                       ListedCall& listed) {
  const llvm::json::Object* object = value.getAsObject();
  if (object == nullptr) return failure("it is not an object");
  KNINJA_ASSIGN(listed.file, required_string(*object, "file"));
  KNINJA_ASSIGN(const std::string directory, required_string(*object, "directory"));
  if (object->get("output") != nullptr) {
    KNINJA_ASSIGN(listed.output, required_string(*object, "output"));
  }
  KNINJA_ASSIGN(listed.argv, argv_of_call(*object));
  if (listed.argv.empty() || listed.argv[0].empty()) return failure("it names no compiler");
  listed.directory = tidy_path(join_path(database_folder, directory));
  if (stamp_of(listed.directory).value_or(Stamp()).is_directory()) return Error::success();
  return failure(cat("there is no folder '", printable(listed.directory),
                     "'; if the project has moved, configure it again"));
}

}  // namespace

bool is_database(const std::string& path) {
  if (file_name(path) == "compile_commands.json") return true;
  if (!path.ends_with(".json") || !is_file(path)) return false;
  return trim(without_bom(read_start(path, 4096))).starts_with('[');
}

Expected<std::vector<ListedCall>> read_database(const std::string& path) {
  const std::string name = cat("'", path, "'");
  Expected<std::string> text = read_file(path);
  if (!text) {
    return usage_error(cat(llvm::toString(text.takeError()),
                           "\nCMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"));
  }
  Expected<llvm::json::Value> json = parse_json(name, *text);
  if (!json) return usage_error(llvm::toString(json.takeError()));
  if (json->getAsArray() == nullptr)
    return usage_error(cat(name, " is not a compilation database, which is a list of calls"));

  const std::string folder = absolute_path(std::string(parent_path(path)));
  std::vector<ListedCall> listed_calls;
  for (const llvm::json::Value& value : *json->getAsArray()) {
    ListedCall& listed = listed_calls.emplace_back();
    if (Error error = read_listed_call(value, folder, listed)) {
      return usage_error(cat(name, ", call ", std::to_string(listed_calls.size()),
                             listed.file.empty() ? "" : cat(" (", printable(listed.file), ")"),
                             ": ", llvm::toString(std::move(error))));
    }
  }
  return listed_calls;
}

Expected<std::vector<ListedCall>> read_cmake_calls(const std::string& path, std::string_view word) {
  KNINJA_ASSIGN(const std::string text, read_file(path));
  std::vector<ListedCall> calls;
  for (size_t at = 0; (at = text.find(word, at)) != std::string::npos;) {
    // Each call's braces start a line.
    const size_t begin = text.rfind("\n{", at);
    at = text.find("\n}", at);
    if (begin == std::string::npos || at == std::string::npos) break;
    // CMake leaves the escape for Make or Ninja in a '$'.
    const std::string call = replace_all(text.substr(begin, at + 2 - begin), "\\$$", "\\$");
    KNINJA_ASSIGN(const llvm::json::Value value, parse_json(cat("'", path, "'"), call));
    KNINJA_TRY(read_listed_call(value, "", calls.emplace_back()));
  }
  return calls;
}

}  // namespace kninja
