#include "compiler/api/describe.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/targets/targets.h"
#include "runtime/base/text.h"
#include "runtime/program/dump.h"
#include "runtime/program/scales.h"

namespace lifc::api {
namespace {

Json levels_json(const Input& input) {
  return {{"levels_per_unit",
           input.has_one_scale() ? Json(input.scale_of(0)) : Json(input.levels_per_unit)},
          {"min", input.min},
          {"max", input.max}};
}

Json::List nodes_json(const Program& program) {
  Json::List nodes;
  for (const Tap& tap : program.taps) {
    std::size_t latency = 0;
    for (const TapPart& part : tap.parts) {
      latency = std::max(latency, program.populations[part.population].start_step);
    }
    nodes.push_back({{"name", tap.name},
                     {"size", tap.size},
                     {"spiking", tap.spiking},
                     {"latency_steps", latency}});
  }
  return nodes;
}

}  // namespace

const Output& usual_output(const Program& program) {
  return *std::ranges::max_element(program.outputs, {}, &Output::is_default);
}

Json program_json(const ProgramFile& file) {
  const Program& program = file.program;
  std::size_t weights = 0;
  Json::List populations;
  Json::List projections;
  Json::List cores;
  Json::List inputs;
  Json::List outputs;
  for (const Input& input : program.inputs)
    inputs.push_back(
        {{"name", input.name}, {"shape", input.shape}, {"levels", levels_json(input)}});
  for (const Output& output : program.outputs)
    outputs.push_back({{"name", output.name},
                       {"scale", output_scales(program.taps[output.tap], output.decoder)},
                       {"node", program.taps[output.tap].name},
                       {"decoder", name_of(output.decoder)}});
  for (const Population& population : program.populations) {
    populations.push_back({{"name", population.name},
                           {"size", population.size},
                           {"start_step", population.start_step}});
  }
  for (const Projection& projection : program.projections) {
    weights += stored_values(projection.weights).size();
    projections.push_back(
        {{"name", projection.name},
         {"source", is_input(projection.source) ? Json() : Json(projection.source)},
         {"input", is_input(projection.source)
                       ? Json(program.inputs[input_index(projection.source)].name)
                       : Json()},
         {"target", projection.target},
         {"form", form_name(projection.weights)},
         {"weights", stored_values(projection.weights).size()},
         {"weight_bits", projection.weight_bits},
         {"shift", projection.shift},
         {"delay_steps", projection.delay_steps}});
  }
  for (const Core& core : file.mapping.cores) {
    cores.push_back({{"chip", core.chip},
                     {"slot", core.slot},
                     {"population", core.population},
                     {"first_neuron", core.first_neuron},
                     {"neurons", core.neurons},
                     {"synapses", core.synapses},
                     {"memory_bytes", core.memory_bytes},
                     {"routing_entries", core.routing_entries}});
  }
  return {{"target", file.target},
          {"cores", file.mapping.cores.size()},
          {"chips", file.mapping.chips()},
          {"notes", Json::messages(file.notes)},
          {"steps", program.steps},
          {"latency_steps", latency_steps(program)},
          {"input_shape", program.inputs.front().shape},
          {"input_levels", levels_json(program.inputs.front())},
          {"inputs", inputs},
          {"outputs", outputs},
          {"nodes", nodes_json(program)},
          {"output_node", program.taps[usual_output(program).tap].name},
          {"neurons", neuron_count(program)},
          {"weights", weights},
          {"populations", populations},
          {"projections", projections},
          {"core_use", cores}};
}

std::string cores_text(const ProgramFile& file, std::size_t max_lines) {
  const CoreLimits& limits = find_target(file.target).limits;
  const auto& cores = file.mapping.cores;
  std::string text =
      fmt::format("{} on {}\n  chip  core  neurons  synapses  memory  routing  population\n",
                  counted(cores.size(), "core"), counted(file.mapping.chips(), "chip"));
  for (std::size_t k = 0; k < std::min(cores.size(), max_lines); ++k) {
    const Core& core = cores[k];
    text += fmt::format("  {:>4}  {:>4}  {:>7}  {:>8}  {:>5}%  {:>6}%  {}\n", core.chip, core.slot,
                        core.neurons, core.synapses, 100 * core.memory_bytes / limits.memory_bytes,
                        100 * core.routing_entries / limits.routing_entries,
                        printable(file.program.populations[core.population].name));
  }
  if (cores.size() > max_lines) {
    text += fmt::format("  and {} more; 'lifc inspect' lists all\n", cores.size() - max_lines);
  }
  return text;
}

std::string notes_text(const ProgramFile& file, std::size_t max_lines) {
  std::string text;
  const std::size_t shown = file.notes.size() > max_lines + 1 ? max_lines : file.notes.size();
  for (std::size_t k = 0; k < shown; ++k) text += "note: " + file.notes[k] + "\n";
  if (shown < file.notes.size())
    text +=
        fmt::format("note: and {} more, which 'lifc inspect' lists\n", file.notes.size() - shown);
  return text;
}

Cost add_cost(Result& result, const ProgramFile& file, const Samples<std::int32_t>& levels) {
  const Target& target = find_target(file.target);
  Cost cost = estimate_cost(file.program, file.mapping, target, levels);
  result.json.set("cost", {{"samples", cost.samples},
                           {"steps", levels.steps},
                           {"messages", cost.spikes},
                           {"spikes", cost.spikes},
                           {"synaptic_events", cost.synaptic_events},
                           {"host_synaptic_events", cost.host_synaptic_events},
                           {"neuron_updates", cost.neuron_updates},
                           {"packets", cost.packets},
                           {"hops", cost.hops},
                           {"estimated_step_seconds", cost.step_seconds},
                           {"estimated_worst_step_seconds", cost.worst_step_seconds},
                           {"estimated_joules", cost.joules},
                           {"source", target.costs.source}});
  result.text += fmt::format(
      "  cost       an estimated {:.3g} uJ {} without idle power, and {:.3g} us per step\n",
      1e6 * cost.joules, file.program.steps ? "per sample" : "for " + counted(levels.steps, "step"),
      1e6 * cost.step_seconds);
  result.add_detail(fmt::format(
      "  simulated  {:.0f} messages, {:.0f} synaptic events and {:.0f} packets, as a mean over {}\n"
      "  worst step an estimated {:.3g} us\n"
      "  source     {}\n",
      cost.spikes, cost.synaptic_events, cost.packets, counted(cost.samples, "sample"),
      1e6 * cost.worst_step_seconds, target.costs.source));
  if (cost.host_synaptic_events > 0 && !result.is_brief) {
    result.text += fmt::format(
        "  host       the constant input's sums, which stand for {:.0f} more synaptic events\n",
        cost.host_synaptic_events);
  }
  if (const auto warning = overrun_warning(cost, file.program, file.mapping)) {
    result.warnings.push_back(*warning);
  }
  return cost;
}

void add_routes(Result& result, const ProgramFile& file) {
  if (const Mapping& mapping = file.mapping; mapping.tick_seconds) {
    const double longest = mapping.longest_step_seconds.value_or(0);
    result.json.set("tick_seconds", mapping.tick_seconds);
    result.json.set("longest_step_seconds", longest);
    result.add_detail(
        fmt::format("  tick       {:g} ms, of which a step takes an estimated {:.2g} ms at most\n",
                    1e3 * *mapping.tick_seconds, 1e3 * longest));
  }
  Json routes;
  for (const Route& route : find_target(file.target).routes(file.program, file.mapping)) {
    const bool runs = route.obstacle.empty();
    routes.set(
        route.name,
        {{"runs", runs},
         {"obstacle", runs ? Json() : Json(Json::Message{route.obstacle + "; " + route.remedy})},
         {"unconfirmed", route.unconfirmed}});
    result.text += fmt::format("  hardware   the route '{}' {}\n", route.name,
                               runs ? "can run it (untested on hardware)"
                                    : "CANNOT run it: " + route.obstacle + "; " + route.remedy);
    for (const std::string& text : route.unconfirmed)
      result.add_detail(runs ? "             it assumes that " + text + "\n" : "");
  }
  result.json.set("routes", routes);
}

void add_tunings(Result& result, const ProgramFile& file) {
  Json::List nodes;
  for (const Tuning& tuning : file.tunings) {
    if (!tuning.shares) continue;
    if (nodes.empty())
      result.add_detail(
          "how often a neuron fires otherwise than in float, under a steady drive:\n");
    result.add_detail(fmt::format("  {:<12} {:.2f}%; with its decay only rounded, {:.2f}%\n",
                                  quote(tuning.node), 100 * tuning.shares->tuned,
                                  100 * tuning.shares->rounded));
    nodes.push_back({{"node", tuning.node},
                     {"neurons", tuning.bias.size()},
                     {"tuned_share", tuning.shares->tuned},
                     {"rounded_share", tuning.shares->rounded}});
  }
  result.json.set("tuning", nodes);
}

void add_measurements(Result& result, const Device& device) {
  Json::Object json;
  for (auto [name, value] : device.measurements()) {
    json.emplace_back(name, value);
    std::string words = name;
    std::ranges::replace(words, '_', ' ');
    result.text += fmt::format("  measured   {:.0f} {}\n", value, words);
  }
  result.warn(device.notes());
  result.json.set("device_measurements", Json(std::move(json)));
}

}  // namespace lifc::api
