#include "driver/pipeline/graph.h"

namespace kninja {
namespace {

/// For the value of a variable. Paths need no escaping: kninja makes them all from safe characters.
std::string escaped(std::string_view text) {
  std::string value = replace_all(text, "$", "$$");
  std::ranges::replace_if(
      value, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  return value;
}

std::string preamble(const std::string& program) {
  return cat(kGraphMark, " It holds only the work that is missing; edits are lost.\n",
             "ninja_required_version = 1.10\n", "kninja = ", escaped(shell_quote(program)), "\n\n");
}

std::string edges(const Plan& plan, bool described) {
  std::string text;
  for (const Edge& edge : plan.edges) {
    text += cat("build ", result_file(edge.job),
                edge.links()     ? ": link "
                : edge.uploads() ? ": upload "
                                 : ": compile ",
                job_file(edge.job));
    for (const std::string& earlier : edge.after) text += cat(" ", result_file(earlier));
    text += cat("\n  job = ", edge.job, "\n",
                described ? cat("  what = ", escaped(edge.description), "\n") : "");
  }
  return text;
}

}  // namespace

std::string standalone_graph(const Plan& plan, const std::string& program, unsigned jobs) {
  std::string text =
      cat(preamble(program),
          "rule plan\n  command = exec $kninja replan\n  description = Checking content\n",
          "  generator = 1\n  restat = 1\n",
          "build .kninja/always: phony\nbuild build.ninja: plan .kninja/always\n\n");
  if (!plan.edges.empty()) {
    text +=
        cat("pool jobs\n  depth = ", std::to_string(jobs), "\n",
            "rule compile\n  command = exec $kninja run $job\n  description = Compiling "
            "$what\n  pool = jobs\n",
            "rule link\n  command = exec $kninja run $job\n  description = Linking $what\n  "
            "pool = jobs\n",
            "rule upload\n  command = exec $kninja run $job\n  description = Uploading $what\n\n",
            edges(plan, true), "\n");
  }
  std::string paths;
  for (const Target& target : plan.targets) {
    const std::string link = target.job.empty() ? "" : " " + result_file(target.job);
    text += cat("build ", target.path, target.header.empty() ? "" : " include/" + target.header,
                ": phony", link, "\n");
    if (!is_one_of(target.library, {"all", "build.ninja"}))
      text += cat("build ", target.library, ": phony ", target.path, "\n");
    paths += " " + target.path;
  }
  if (!plan.edges.empty() && plan.edges.back().uploads()) paths += " " + result_file(kUploadJob);
  return cat(text, "build all: phony", paths, "\ndefault all\n");
}

std::string supervised_graph(const Plan& plan, const std::string& program) {
  std::string text = preamble(program);
  for (const char* rule : {"compile", "link", "upload"}) {
    text +=
        cat("rule ", rule, "\n  command = exec $kninja run --quiet $job\n  description = $job\n");
  }
  return text + edges(plan, false);
}

}  // namespace kninja
