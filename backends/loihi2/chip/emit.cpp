#include "backends/loihi2/chip/emit.h"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "backends/loihi2/chip/convolution.h"
#include "backends/loihi2/chip/fields.h"
#include "backends/loihi2/chip/schedule.h"
#include "backends/target/script_tables.h"

namespace lifc::loihi2 {
namespace {

using Integers = std::vector<std::int32_t>;

constexpr int graded_bits = 24;

const char* process_of(const Population& population) {
  if (population.firing) return population.clearing ? "LIFReset" : "LIF";
  if (is_relay(population)) return "GradedReluVec";
  if (!population.delta) return "Sigma";
  return population.voltage.keep[0] != 0 ? "SigmaDelta" : "Delta";
}

class Emitter {
 public:
  explicit Emitter(const Program& program)
      : program_(program), schedule_(schedule_samples(program)), tables_(scripts(), "", "tables/") {
    for (const auto& [population, order] : lava_layouts(program)) {
      Integers& place = places_[population] = Integers(order.size());
      for (std::size_t k = 0; k < order.size(); ++k) {
        place[static_cast<std::size_t>(order[k])] = static_cast<std::int32_t>(k);
      }
    }
  }

  std::vector<EmittedFile> emit(const std::string& id) && {
    Json::List lines;
    Json::List input_places;
    Json::List populations;
    Json::List connections;
    for (const ControlLine& line : schedule_.lines)
      lines.push_back({{"first_step", line.first_step},
                       {"length", program_.steps ? Json(line.length) : Json()},
                       {"value", line.value}});
    for (std::size_t k = 0; k < program_.inputs.size(); ++k)
      input_places.push_back(places_table(from_input(k), fmt::format("input{}", k)));
    for (std::size_t k = 0; k < program_.projections.size(); ++k)
      connections.push_back(connection(k));
    for (std::size_t p = 0; p < program_.populations.size(); ++p) {
      populations.push_back(population(p));
      if (!schedule_.control[p].values.empty()) connections.push_back(control(p));
    }
    return std::move(tables_).finish({{"period", schedule_.period_steps},
                                      {"input_places", input_places},
                                      {"control_lines", lines},
                                      {"populations", populations},
                                      {"connections", connections}},
                                     program_, id);
  }

 private:
  /// Returns a neuron's index in its Lava process.
  std::size_t place(std::size_t population, std::size_t neuron) const {
    const auto found = places_.find(population);
    return found == places_.end() ? neuron : static_cast<std::size_t>(found->second[neuron]);
  }

  Json places_table(std::size_t population, const std::string& owner) {
    const auto found = places_.find(population);
    if (found == places_.end()) return {};
    return tables_.table(owner + "_places", found->second);
  }

  Json population(std::size_t p) {
    const Population& neurons = program_.populations[p];
    const std::string owner = fmt::format("population{}", p);
    Json json{{"name", neurons.name},
              {"process", process_of(neurons)},
              {"size", neurons.size},
              {"start_step", neurons.start_step},
              {"quiet_steps", schedule_.quiet_steps[p]},
              {"places", places_table(p, owner)}};
    if (is_relay(neurons)) {
      json.set("arguments", {{"vth", 0}});
      return json;
    }
    if (const auto& delta = neurons.delta) {
      json.set("rectifies", delta->rectifies);
      json.set("arguments", {{"vth", delta->threshold >> delta_state_shift},
                             {"spike_exp", delta_state_shift - delta_message_shift},
                             {"state_exp", delta_message_shift}});
    }
    if (!neurons.firing) return json;
    const int exponent = bias_exponent(neurons.voltage_bias).value();
    std::vector<std::int16_t> mantissas(neurons.size);
    for (std::size_t i = 0; i < neurons.size; ++i) {
      mantissas[place(p, i)] = static_cast<std::int16_t>(neurons.voltage_bias[i] >> exponent);
    }
    json.set("bias_mant", tables_.table(owner + "_bias", mantissas));
    Json arguments{{"du", 4095 - neurons.current->keep[0]},
                   {"dv", 4096 - neurons.voltage.keep[0]},
                   {"vth", neurons.firing->threshold[0] >> neurons.drive_shift},
                   {"bias_exp", exponent}};
    if (const auto& clearing = neurons.clearing) {
      arguments.set("reset_interval", clearing->period_steps);
      arguments.set("reset_offset",
                    (neurons.start_step + 1) % clearing->period_steps);  // Lava counts from 1.
    }
    json.set("arguments", arguments);
    return json;
  }

  /// Adds a matrix's tables to a connection. `source` is absent for the control lines.
  void add_matrix(Json& json, const std::string& owner, const Weights<std::int16_t>& weights,
                  std::optional<std::size_t> source, std::size_t target) {
    const bool dense = std::holds_alternative<DenseWeights<std::int16_t>>(weights);
    const std::size_t sources = source_count(weights);
    std::vector<std::int16_t> values = stored_values(weights);
    Integers synapses;
    for (std::size_t i = 0; i < target_count(weights); ++i) {
      const std::size_t row = place(target, i);
      for_each_synapse(weights, i, [&](std::size_t j, std::int16_t weight) {
        const std::size_t column = source ? place(*source, j) : j;
        if (dense) {
          values[row * sources + column] = weight;
        } else {
          synapses.insert(synapses.end(),
                          {static_cast<std::int32_t>(row), static_cast<std::int32_t>(column)});
        }
      });
    }
    json.set("process", dense ? "Dense" : "Sparse");
    json.set("weights", tables_.table(owner + "_weights", values,
                                      dense ? std::vector{target_count(weights), sources}
                                            : std::vector{values.size()}));
    if (!dense)
      json.set("synapses", tables_.table(owner + "_synapses", synapses, {values.size(), 2}));
  }

  void add_convolution(Json& json, const std::string& owner,
                       const ConvWeights<std::int16_t>& original) {
    const auto [g, kernels] = lava_convolution(original);
    json.set("process", "Conv");
    json.set("weights", tables_.table(owner + "_weights", kernels,
                                      {g.out_channels, g.rows.kernel, g.columns.kernel,
                                       g.in_channels / g.groups}));
    json.set("geometry",
             {{"input_shape", std::vector{g.rows.input, g.columns.input, g.in_channels}},
              {"stride", std::vector{g.rows.stride, g.columns.stride}},
              {"padding", std::vector{g.rows.padding, g.columns.padding}},
              {"dilation", std::vector{g.rows.dilation, g.columns.dilation}}});
    json.set("groups", g.groups);
  }

  int message_bits(std::size_t source) const {
    if (!is_input(source)) return program_.populations[source].firing ? 0 : graded_bits;
    return message_range(program_, source) == Range{0, 1} ? 0 : 16;
  }

  Json connection(std::size_t k) {
    constexpr std::array sign_modes{"MIXED", "EXCITATORY", "INHIBITORY"};
    const Projection& projection = program_.projections[k];
    const std::string owner = fmt::format("connection{}", k);
    Json json{
        {"name", projection.name},
        {"source", source_json(projection.source)},
        {"target", projection.target},
        {"delay", projection.delay_steps - 1},
        {"sign_mode",
         sign_modes.at(static_cast<std::size_t>(sign_mode(stored_values(projection.weights))))},
        {"arguments",
         {{"weight_exp", projection.shift},
          {"num_weight_bits", projection.weight_bits},
          {"num_message_bits", message_bits(projection.source)}}}};
    if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights)) {
      add_convolution(json, owner, *conv);
    } else {
      add_matrix(json, owner, projection.weights, projection.source, projection.target);
    }
    return json;
  }

  Json control(std::size_t p) {
    Json json{{"name", program_.populations[p].name + "/bias"},
              {"source", "control"},
              {"target", p},
              {"delay", 0},
              {"sign_mode", "MIXED"},
              {"arguments",
               {{"weight_exp", -1}, {"num_weight_bits", 8}, {"num_message_bits", graded_bits}}}};
    add_matrix(json, fmt::format("control{}", p), schedule_.control[p], std::nullopt, p);
    return json;
  }

  const Program& program_;
  Schedule schedule_;
  ScriptTables tables_;
  /// The inverse of each layout.
  std::map<std::size_t, Integers> places_;
};

}  // namespace

std::vector<EmittedFile> emit(const Program& program, const Mapping& /*mapping*/,
                              const std::string& id) {
  return Emitter(program).emit(id);
}

}  // namespace lifc::loihi2
