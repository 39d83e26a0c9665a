#include "backends/loihi2/chip/emit.h"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "backends/loihi2/chip/convolution.h"
#include "backends/loihi2/chip/fields.h"
#include "backends/loihi2/chip/schedule.h"
#include "runtime/data/npy_writer.h"

namespace lifc::loihi2 {
namespace {

using Json = nlohmann::ordered_json;
using Integers = std::vector<std::int32_t>;

/// The layout of network.json, which run.py checks.
constexpr int table_format = 1;
constexpr int graded_bits = 24;

class Emitter {
 public:
  explicit Emitter(const Program& program)
      : program_(program), schedule_(schedule_samples(program)), files_(scripts()) {
    for (const auto& [population, order] : lava_layouts(program)) {
      Integers& place = places_[population] = Integers(order.size());
      for (std::size_t k = 0; k < order.size(); ++k) {
        place[static_cast<std::size_t>(order[k])] = static_cast<std::int32_t>(k);
      }
    }
  }

  std::vector<EmittedFile> emit(const std::string& id) && {
    const Input& input = program_.input;
    Json network{
        {"format", table_format},
        {"program_id", id},
        {"steps", program_.steps},
        {"period", schedule_.period_steps},
        {"input",
         {{"shape", input.shape},
          {"levels_per_unit", input.has_one_scale() ? Json(input.scale_of(0))
                                                    : Json(table("input_scales", {input.size()},
                                                                 input.levels_per_unit))},
          {"min", input.min},
          {"max", input.max},
          {"places", places_table(from_input, "input")}}},
        {"output", output()},
        {"control_lines", Json::array()},
        {"populations", Json::array()},
        {"connections", Json::array()}};
    for (const ControlLine& line : schedule_.lines) {
      network["control_lines"].push_back(
          {{"first_step", line.first_step}, {"length", line.length}, {"value", line.value}});
    }
    for (std::size_t k = 0; k < program_.projections.size(); ++k) {
      network["connections"].push_back(connection(k));
    }
    for (std::size_t p = 0; p < program_.populations.size(); ++p) {
      network["populations"].push_back(population(p));
      if (!schedule_.control[p].values.empty()) network["connections"].push_back(control(p));
    }
    files_.push_back(
        {"network.json", network.dump(1, ' ', true, Json::error_handler_t::replace) + "\n"});
    return std::move(files_);
  }

 private:
  template <class T>
  std::string table(const std::string& name, const std::vector<std::size_t>& shape,
                    const std::vector<T>& values) {
    files_.push_back({fmt::format("tables/{}.npy", name), npy_bytes<T>(shape, values)});
    return files_.back().path;
  }

  /// Returns a neuron's index in its Lava process.
  std::size_t place(std::size_t population, std::size_t neuron) const {
    const auto found = places_.find(population);
    return found == places_.end() ? neuron : static_cast<std::size_t>(found->second[neuron]);
  }

  Json places_table(std::size_t population, const std::string& owner) {
    const auto found = places_.find(population);
    if (found == places_.end()) return nullptr;
    return table(owner + "_places", {found->second.size()}, found->second);
  }

  Json population(std::size_t p) {
    const Population& neurons = program_.populations[p];
    const std::string owner = fmt::format("population{}", p);
    Json json{{"name", neurons.name},
              {"process", is_relay(neurons) ? "GradedReluVec" : "LIFReset"},
              {"size", neurons.size},
              {"start_step", neurons.start_step},
              {"quiet_steps", schedule_.quiet_steps[p]},
              {"places", places_table(p, owner)}};
    if (is_relay(neurons)) {
      json["arguments"] = {{"vth", 0}};
      return json;
    }
    const int exponent = bias_exponent(neurons.voltage_bias).value();
    std::vector<std::int16_t> mantissas(neurons.size);
    for (std::size_t i = 0; i < neurons.size; ++i) {
      mantissas[place(p, i)] = static_cast<std::int16_t>(neurons.voltage_bias[i] >> exponent);
    }
    json["bias_mant"] = table(owner + "_bias", {neurons.size}, mantissas);
    const std::size_t interval = neurons.clearing->period_steps;
    json["arguments"] = {
        {"du", 4095 - neurons.current->keep[0]},
        {"dv", 4096 - neurons.voltage.keep[0]},
        {"vth", neurons.firing->threshold[0] >> neurons.drive_shift},
        {"bias_exp", exponent},
        {"reset_interval", interval},
        {"reset_offset", (neurons.start_step + 1) % interval}};  // Lava counts from 1.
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
    json["process"] = dense ? "Dense" : "Sparse";
    json["weights"] = table(
        owner + "_weights",
        dense ? std::vector{target_count(weights), sources} : std::vector{values.size()}, values);
    if (!dense) json["synapses"] = table(owner + "_synapses", {values.size(), 2}, synapses);
  }

  void add_convolution(Json& json, const std::string& owner,
                       const ConvWeights<std::int16_t>& original) {
    const auto [g, kernels] = lava_convolution(original);
    json["process"] = "Conv";
    json["weights"] =
        table(owner + "_weights",
              {g.out_channels, g.rows.kernel, g.columns.kernel, g.in_channels / g.groups}, kernels);
    json["geometry"] = {{"input_shape", {g.rows.input, g.columns.input, g.in_channels}},
                        {"stride", {g.rows.stride, g.columns.stride}},
                        {"padding", {g.rows.padding, g.columns.padding}},
                        {"dilation", {g.rows.dilation, g.columns.dilation}}};
    json["arguments"]["groups"] = g.groups;
  }

  int message_bits(std::size_t source) const {
    if (source != from_input) return is_relay(program_.populations[source]) ? graded_bits : 0;
    return program_.input.min == 0 && program_.input.max == 1 ? 0 : 16;
  }

  Json connection(std::size_t k) {
    constexpr std::array sign_modes{"MIXED", "EXCITATORY", "INHIBITORY"};
    const Projection& projection = program_.projections[k];
    const std::string owner = fmt::format("connection{}", k);
    Json json{
        {"name", projection.name},
        {"source", projection.source == from_input ? Json("input") : Json(projection.source)},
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

  Json output() {
    const Tap& tap = program_.taps[program_.output.tap];
    Json json{{"name", tap.name},
              {"size", tap.size},
              {"spiking", tap.spiking},
              {"decoder", name_of(program_.output.decoder)},
              {"classes", program_.output.classes.value_or(tap.size)},
              {"parts", Json::array()}};
    for (const TapPart& part : tap.parts) {
      const std::string owner = fmt::format("output{}", part.population);
      const std::size_t size = part.positions.size();
      std::vector<double> scales = part.gain;
      scales.insert(scales.end(), part.offset.begin(), part.offset.end());
      scales.insert(scales.end(), part.spike_gain.begin(), part.spike_gain.end());
      json["parts"].push_back(
          {{"population", part.population},
           {"variable", part.variable == Variable::voltage ? "v" : "u"},
           {"positions", table(owner + "_positions", {size},
                               Integers(part.positions.begin(), part.positions.end()))},
           {"scales", table(owner + "_scales", {3, size}, scales)}});
    }
    return json;
  }

  const Program& program_;
  Schedule schedule_;
  /// The inverse of each layout.
  std::map<std::size_t, Integers> places_;
  std::vector<EmittedFile> files_;
};

}  // namespace

std::vector<EmittedFile> emit(const Program& program, const Mapping& /*mapping*/,
                              const std::string& id) {
  return Emitter(program).emit(id);
}

}  // namespace lifc::loihi2
