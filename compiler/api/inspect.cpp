#include <fmt/format.h>
#include <cmath>

#include "compiler/api/command.h"
#include "compiler/api/describe.h"
#include "compiler/api/inputs.h"
#include "compiler/api/netx_models.h"
#include "runtime/base/text.h"
#include "runtime/program/dump.h"

namespace lifc::api {
namespace {

Result inspect_program(const Compiled& compiled) {
  const ProgramFile& file = compiled.file();
  Result result{
      fmt::format("target: {}\n{}{}{}", printable(file.target), dump(file.program),
                  cores_text(file, file.mapping.cores.size()), notes_text(file, file.notes.size())),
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
  const auto add = [&](const char* key, const auto& value) {
    json.set(key, value);
    if (value) text += fmt::format(" {} {}", option(key), printable(fmt::format("{}", *value)));
  };
  add("from", settings.source);
  add("dt", settings.dt);
  add("reset", name(settings.reset));
  add("fire", name(settings.comparison));
  add("u0", settings.initial_potential);
  if (settings.floor && std::isfinite(*settings.floor)) add("floor", settings.floor);
  if (settings.max_spikes) add("max-spikes", settings.max_spikes);
  add("steps", settings.steps);
  add("decode", name(settings.decoder));
  add("classes", settings.classes);
  if (!text.empty()) result.text += "settings:" + text + "\n";
  result.json.set("settings", json);
}

Result inspect_model(const ModelSummary& model, const char* format) {
  Result result{.warnings = model.warnings};
  result.text =
      fmt::format("{} model: input {}, {}, {}\n", format, shape_text(model.input_shape),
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
    needs.push_back({{"option", spelled(missing.option, Spelling::flag)},
                     {"advice", Json::Message{missing.advice}}});
  }
  result.json.set("needs", needs);
  return result;
}

Result inspect(const Request& request) {
  if (!request.names_program()) {
    const std::string& path = request.operands.front();
    const ModelSettings settings = model_settings(request);
    if (const auto chain = netx::read_chain(path))
      return inspect_model(summarise_chain(*chain), "NetX");
    return inspect_model(summarise_model(path, settings), "NIR");
  }
  const Compiled& compiled = request.compiled();
  refuse_model_options(request, compiled.program());
  return inspect_program(compiled);
}

}  // namespace

Command inspect_command() {
  return {
      "inspect",         "MODEL|DIR", {}, "Describe a NIR or NetX model, or a compiled directory.",
      {model_options()}, inspect};
}

}  // namespace lifc::api
