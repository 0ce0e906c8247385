#include "rules/generate/python_job.h"

#include "rules/embedded/embedded.h"
#include "rules/generate/generator.h"
#include "rules/spec/json.h"

namespace kninja {

Expected<std::map<std::string, std::string>> python_job_files(
    const CompileSetup& setup, const std::vector<const Kernel*>& kernels, double time_limit) {
  const GeneratorRules& rules = generator_rules(setup.language);
  std::map<std::string, std::string> files;
  for (const std::string& name :
       Strings{"worker.py", "observer.py", cat(rules.python_backend, ".py")})
    files[name] = embedded_text(name);

  llvm::json::Array sources;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const Kernel& kernel = *kernels[i];
    if (i == 0 || kernel.source != kernels[i - 1]->source || kernel.text != kernels[i - 1]->text) {
      sources.push_back(llvm::json::Array());
      files[cat(std::to_string(sources.size()), ".source")] = kernel.text;
    }
    Strings search = {kernel.is_inline ? "." : std::string(parent_path(kernel.source))};
    for (const std::string& flag : setup.generator_flags) search.push_back(flag.substr(2));
    llvm::json::Object params;
    for (const Macro& param : kernel.params) params[param.name] = param.value;
    KNINJA_ASSIGN(const Strings arguments, rules.arguments(setup, kernel));
    sources.back().getAsArray()->push_back(
        llvm::json::Object{{"folder", std::to_string(i)},
                           {"source", json_string(kernel.source)},
                           {"text", cat(std::to_string(sources.size()), ".source")},
                           {"search", json_strings(search)},
                           {"entry", kernel.entry},
                           {"params", std::move(params)},
                           {"signature", json_strings(kernel.signature)},
                           {"arguments", json_strings(arguments)}});
  }
  files["job.json"] =
      json_line(llvm::json::Object{{"backend", rules.python_backend},
                                   {"package", json_string(setup.generator.library_dirs.at(0))},
                                   {"targets", json_strings(setup.gpu_targets)},
                                   {"time_limit", time_limit},
                                   {"sources", std::move(sources)}});
  return files;
}

Strings python_job_command(const CompileSetup& setup, const std::string& folder) {
  return {setup.generator.command[0], "-B", "-X", "utf8", folder + "/worker.py",
          folder + "/job.json"};
}

Expected<PythonInputs> parse_python_inputs(std::string_view json) {
  KNINJA_ASSIGN(const llvm::json::Value value, parse_json("the generator's list of inputs", json));
  PythonInputs inputs;
  llvm::json::Path::Root root;
  llvm::json::ObjectMapper fields(value, root);
  if (fields && fields.map("paths", inputs.paths) && fields.map("found", inputs.found) &&
      fields.map("refusal", inputs.refusal))
    return inputs;
  return root.getError();
}

}  // namespace kninja
