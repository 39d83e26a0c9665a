#include <fmt/format.h>

#include "compiler/cli/command.h"
#include "compiler/cli/describe.h"
#include "compiler/cli/inputs.h"
#include "runtime/base/text.h"
#include "runtime/program/dump.h"

namespace lifc::cli {
namespace {

Result inspect_program(const CompiledDirectory& compiled) {
  const ProgramFile& file = compiled.file();
  Result result{fmt::format("target: {}\n{}{}{}", printable(file.target), dump(file.program),
                            cores_text(file, file.mapping.cores.size()), notes_text(file)),
                program_json(file)};
  add_tunings(result, file);
  add_safety(result, file, file.safety.size());
  add_routes(result, file);
  return result;
}

void add_settings(Result& result, const ModelSettings& settings) {
  const auto name = [](const auto& choice) {
    return choice ? std::optional(name_of(*choice)) : std::nullopt;
  };
  std::string text;
  Json json;
  const auto add = [&](const char* option, const auto& value) {
    json.set(option, value);
    if (value) text += fmt::format(" --{} {}", option, *value);
  };
  add("from", settings.source);
  add("dt", settings.dt);
  add("reset", name(settings.reset));
  add("fire", name(settings.comparison));
  add("u0", settings.initial_potential);
  add("steps", settings.steps);
  add("decode", name(settings.decoder));
  add("classes", settings.classes);
  if (!text.empty()) result.text += "settings:" + printable(text) + "\n";
  result.json.set("settings", json);
}

Result inspect_model(const ModelSummary& model) {
  Result result{.warnings = model.warnings};
  result.text =
      fmt::format("NIR model: input {}, {}, {}\n", shape_text(model.input_shape),
                  counted(model.neurons, "neuron"), counted(model.parameters, "parameter"));
  Json::List nodes;
  for (const NodeSummary& node : model.nodes) {
    std::vector<std::string> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& input : node.inputs) inputs.push_back(quote(input));
    result.text += fmt::format("  {:<14} {:<10} {}", quote(node.name), printable(node.type),
                               shape_text(node.output_shape));
    if (!inputs.empty()) result.text += fmt::format(" from {}", fmt::join(inputs, " + "));
    result.text += node.detail.empty() ? "\n" : ": " + node.detail + "\n";
    nodes.push_back({{"name", node.name},
                     {"type", node.type},
                     {"output_shape", node.output_shape},
                     {"parameters", node.parameters},
                     {"inputs", node.inputs}});
  }
  result.json = {{"input_shape", model.input_shape},
                 {"neurons", model.neurons},
                 {"parameters", model.parameters},
                 {"nodes", nodes}};
  add_settings(result, model.settings);
  Json::List needs;
  for (const MissingSetting& missing : model.missing) {
    result.text += fmt::format("needs {}: {}\n", missing.option, missing.advice);
    needs.push_back({{"option", missing.option}, {"advice", missing.advice}});
  }
  result.json.set("needs", needs);
  return result;
}

Result inspect(const Arguments& arguments) {
  const std::string& path = arguments.operand("a NIR model or a compiled directory");
  if (const auto directory = as_compiled_directory(path)) {
    const CompiledDirectory compiled(*directory);
    refuse_model_options(arguments, compiled.program());
    return inspect_program(compiled);
  }
  return inspect_model(summarise_model(path, model_settings(arguments)));
}

}  // namespace

Command inspect_command() {
  return {"inspect",
          "MODEL|DIR",
          "Describe a NIR model or a compiled directory.",
          {model_options()},
          inspect};
}

}  // namespace lifc::cli
