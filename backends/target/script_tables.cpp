#include "backends/target/script_tables.h"

#include <fmt/format.h>

#include <algorithm>

namespace lifc {

Json ScriptTables::per_neuron(const std::vector<double>& values) {
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) return values[0];
  const auto [entry, is_new] = neuron_tables_.try_emplace(values);
  if (is_new) entry->second = table(fmt::format("neurons{}", neuron_tables_.size()), values);
  return entry->second;
}

Json ScriptTables::output(const Tap& tap, const Output& output) {
  Json::List parts;
  for (const TapPart& part : tap.parts) {
    parts.push_back({{"population", part.population},
                     {"variable", part.variable == Variable::voltage ? "v" : "u"},
                     {"positions", per_neuron({part.positions.begin(), part.positions.end()})},
                     {"gain", per_neuron(part.gain)},
                     {"offset", per_neuron(part.offset)},
                     {"spike_gain", per_neuron(part.spike_gain)}});
  }
  return {{"name", output.name},
          {"is_default", output.is_default},
          {"size", tap.size},
          {"spiking", tap.spiking},
          {"decoder", name_of(output.decoder)},
          {"classes", output.classes.value_or(tap.size)},
          {"parts", parts}};
}

std::vector<EmittedFile> ScriptTables::finish(Json description, const Program& program,
                                              const std::string& id) && {
  Json::List inputs;
  Json::List outputs;
  for (const Input& input : program.inputs) {
    inputs.push_back({{"name", input.name},
                      {"size", input.size()},
                      {"levels_per_unit", per_neuron(input.levels_per_unit)},
                      {"min", input.min},
                      {"max", input.max}});
  }
  for (const Output& one : program.outputs) outputs.push_back(output(program.taps[one.tap], one));
  description.set("format", 2);
  description.set("program_id", id);
  description.set("steps", program.steps);
  description.set("inputs", inputs);
  description.set("outputs", outputs);
  files_.push_back({folder_ + "network.json", description.text() + "\n"});
  return std::move(files_);
}

}  // namespace lifc
