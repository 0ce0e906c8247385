#include "rules/steps/nvcc_plan.h"

#include "rules/source/preprocessed.h"
#include "rules/source/tokens.h"

namespace kninja {
namespace {

using Kind = Step::Kind;

constexpr std::string_view kMakesModuleId = "--gen_module_id_file";

bool has_word(const Strings& words, std::string_view word) {
  return std::ranges::count(words, word) > 0;
}

/// Of the last such option, in one word or two.
std::string option_value(const Strings& words, std::string_view option) {
  std::string value;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == option && i + 1 < words.size()) value = words[i + 1];
    if (words[i].starts_with(cat(option, "="))) value = words[i].substr(option.size() + 1);
  }
  return value;
}

/// The word before "-o", or else the last.
std::string main_input(const Strings& words) {
  return words.size() > 3 && words.end()[-2] == "-o" ? words.end()[-3] : words.back();
}

class PlanReader {
 public:
  PlanReader(const std::string& folder, bool has_host_code)
      : folder_(folder), has_host_code_(has_host_code) {}

  bool add_line(std::string_view line) {
    if (!line.starts_with("#$ ")) {
      plan.warnings += cat(line, "\n");
      return line.starts_with("nvcc warning");
    }
    line.remove_prefix(3);
    const size_t equals = line.find('=');
    if (equals != std::string_view::npos && is_identifier(line.substr(0, equals))) {
      plan.settings[std::string(line.substr(0, equals))] = line.substr(equals + 1);
      return plan.steps.empty();
    }
    constexpr std::string_view kFilter = "-- Filter Dependencies -- > ";
    if (line.starts_with(kFilter)) {
      plan.steps.push_back(
          {Kind::Depfile, "", "", "", preprocessed_, {std::string(line.substr(kFilter.size()))}});
      return true;
    }
    // With --threads, nvcc collects what each step prints in two files.
    if (trim(line).ends_with("_stderr")) line = line.substr(0, line.rfind(" > "));
    const Strings words = split_words(line);
    if (words.size() == 2 && words[0] == "rm") return true;
    std::optional<Step> step = words.size() < 2 ? std::nullopt : read_step(line, words);
    if (!step || !accounts_for_files(*step, words)) return false;
    step->command = trim(line);
    append(written_, step->writes);
    plan.steps.push_back(std::move(*step));
    return true;
  }

  NvccPlan plan;

 private:
  std::optional<Step> read_step(std::string_view line, const Strings& words) {
    const auto value = [&](std::string_view option) { return option_value(words, option); };
    const std::string tool(file_name(words[0]));
    Step step{.name = tool, .arch = value("-arch"), .reads = {main_input(words)}};
    if (tool == "cudafe++") {
      step.kind = Kind::SplitHost;
      step.writes = {value("--gen_c_file_name")};
      host_includes_.push_back(join_path(folder_, value("--stub_file_name")));
    } else if (tool == "cicc") {
      // With these its output is no PTX, or quotes the sources.
      for (const char* option : {"-lto", "-olto", "-gen-opt-lto", "--emit-optix-ir", "-show-src"}) {
        if (has_word(words, option)) return std::nullopt;
      }
      if (words.end()[-2] != "-o" || !contains(line, " -o ")) return std::nullopt;
      step.kind = Kind::CompileDevice;
      step.writes = {value("-o")};
      (has_host_code_ ? step.writes : step.leftovers).push_back(value("--stub_file_name"));
      append(step.leftovers, {value("--gen_c_file_name"), value("--gen_device_file_name")});
      std::erase(step.leftovers, "");
    } else if (tool == "ptxas") {
      step.kind = Kind::Assemble;
      // For an arch that gets only PTX, it just checks that.
      if (!value("-o").empty()) step.writes = {value("-o")};
    } else if (tool == "fatbinary") {
      step = {.kind = Kind::Bundle, .name = tool};
      for (const std::string& word : words) {
        if (word.starts_with("--image")) step.reads.push_back(word.substr(word.find("file=") + 5));
      }
      for (const char* option : {"--create", "--embedded-fatbin"}) {
        if (!value(option).empty()) step.writes.push_back(value(option));
      }
      append(host_includes_, step.writes);
    } else if (has_word(words, "-E") && value("-o").ends_with(".ii")) {
      // For -cuda it preprocesses what the other steps wrote.
      if (contains(step.reads[0], ".cudafe1.")) return std::nullopt;
      step = {.kind = Kind::Preprocess, .name = "preprocess", .writes = {value("-o")}};
      preprocessed_.push_back(value("-o"));
      if (const std::string number = value("-D__CUDA_ARCH__"); !number.empty())
        step.arch = "compute_" + number.substr(0, number.size() - 1);
    } else if (has_word(words, "-c") && step.reads[0].ends_with(".cudafe1.cpp")) {
      step = {Kind::CompileHost, "host", "", "", step.reads, {value("-o")}};
      append(step.reads, host_includes_);
    } else {
      return std::nullopt;
    }
    if (step.kind == Kind::SplitHost || step.kind == Kind::CompileDevice) {
      // For -ptx, cicc is told to write the id and does not.
      Strings& made = value("--stub_file_name").empty() ? step.leftovers : step.writes;
      (has_word(words, kMakesModuleId) ? made : step.reads)
          .push_back(value("--module_id_file_name"));
    }
    return step;
  }

  bool accounts_for_files(const Step& step, const Strings& words) const {
    Strings known = step.writes;
    append(known, step.leftovers);
    append(known, step.reads);
    const auto is_written = [&](const std::string& file) { return has_word(written_, file); };
    if (has_word(known, "") || !std::ranges::all_of(step.reads, is_written)) return false;
    // What the other kinds make is not stored, so they may have files of their own.
    if (step.kind != Kind::SplitHost && step.kind != Kind::CompileDevice &&
        step.kind != Kind::Assemble)
      return true;
    for (size_t i = 1; i < words.size(); ++i) {
      if (contains(words[i], folder_) && !has_word(known, words[i]) &&
          !words[i - 1].starts_with("--orig_src_"))
        return false;
    }
    return true;
  }

  const std::string& folder_;
  bool has_host_code_;
  Strings written_;
  Strings preprocessed_;
  Strings host_includes_;  ///< What the host's source includes, which its command does not show.
};

}  // namespace

std::optional<NvccPlan> read_nvcc_plan(std::string_view dry_run, const std::string& folder) {
  PlanReader reader(folder, contains(dry_run, "cudafe++"));
  for (const std::string_view line : split(dry_run, "\n")) {
    if (!reader.add_line(line)) return std::nullopt;
  }
  if (std::ranges::count(reader.plan.steps, Kind::CompileDevice, &Step::kind) == 0)
    return std::nullopt;
  return std::move(reader.plan);
}

void seed_module_id(Step& step, const std::string& seed) {
  if (contains(step.command, "--frandom-seed")) return;
  step.command = replace_all(step.command, cat(" ", kMakesModuleId, " "),
                             cat(" --frandom-seed ", seed, " ", kMakesModuleId, " "));
}

std::string without_replaced_path(std::string command) {
  constexpr std::string_view kOwn = " --orig_src_path_name \"";
  const size_t own = command.find(kOwn);
  const size_t end = own == std::string::npos ? own : command.find("\" ", own + kOwn.size());
  if (command.find("--orig_src_path_name=", end) != std::string::npos)
    command.erase(own, end + 1 - own);
  return command;
}

bool makes_linked_module_id(const Step& step) {
  return contains(step.command, kMakesModuleId) &&
         contains_any(step.command, {"--device-c", "--partial-link"}) &&
         !contains(step.command, "--frandom-seed");
}

Step front_end_of(const Step& cicc, const std::string& folder) {
  Step front = cicc;
  front.name = "compare";
  front.command.resize(front.command.rfind(" -o "));
  for (Strings* files : {&front.reads, &front.writes, &front.leftovers}) {
    for (std::string& file : *files) {
      const std::string moved = join_path(folder, file_name(file));
      front.command = replace_all(front.command, cat("\"", file, "\""), cat("\"", moved, "\""));
      file = moved;
    }
  }
  front.writes[0] = join_path(folder, "kninja.ir");
  // cicc writes the C text only along with a stub and the host's part.
  for (const char* option : {"--stub_file_name", "--gen_c_file_name", "--gen_device_file_name"}) {
    if (contains(cicc.command, option)) continue;
    front.leftovers.push_back(join_path(folder, cat("kninja", option)));
    front.command += cat(" ", option, " \"", front.leftovers.back(), "\"");
  }
  front.command += cat(" -lto -O0 -o \"", front.writes[0], "\"");
  return front;
}

Strings files_for_depfile(std::string_view preprocessed, bool with_system) {
  return marked_files(preprocessed, [&](std::string_view line, const LineMarker& marker) {
    // With -g, one marker names the working directory.
    return line.starts_with("# 1 ") && !marker.file.ends_with("//\"") &&
           (with_system || !marker.is_system);
  });
}

Strings ptx_sources(std::string_view ptx) {
  Strings files;
  for (size_t at = 0; (at = ptx.find("\t.file\t", at)) != std::string_view::npos; ++at) {
    const std::string_view line = ptx.substr(at, ptx.find('\n', at) - at);
    const size_t open = line.find('"');
    if (open != std::string_view::npos)
      files.push_back(string_value(line.substr(open, line.rfind('"') + 1 - open)));
  }
  return files;
}

}  // namespace kninja
