#include "backends/spinnaker2/sdk/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "backends/spinnaker2/format/firmware_sources.h"
#include "backends/spinnaker2/sdk/network.h"
#include "runtime/data/npy_writer.h"

namespace lifc::spinnaker2::sdk {
namespace {

using Json = nlohmann::ordered_json;
using Integers = std::vector<std::int32_t>;

/// The layout of network.json, which the script checks.
constexpr int table_format = 1;

class Emitter {
 public:
  Emitter(const Program& program, double tick_seconds)
      : program_(program), tick_seconds_(tick_seconds), files_(scripts()) {
    // In a folder of its own, since the SDK has files of the same names.
    for (const EmittedFile& file : firmware_sources()) {
      if (!file.path.starts_with("neuron.")) continue;
      files_.push_back({"custom_neuron/firmware/" + file.path, file.bytes, false});
    }
  }

  std::vector<EmittedFile> emit(const std::string& id) && {
    const Input& input = program_.input;
    Json json{{"format", table_format},
              {"program_id", id},
              {"steps", program_.steps},
              {"tick_seconds", tick_seconds_},
              {"input",
               {{"size", input.size()},
                {"levels_per_unit", per_neuron(input.levels_per_unit)},
                {"min", input.min},
                {"max", input.max},
                {"bit_values", bit_values(input)}}},
              {"output", output()},
              {"plans", {{"stock", plans(Neurons::stock)}, {"integer", plans(Neurons::integer)}}},
              {"projections", Json::array()}};
    for (std::size_t k = 0; runnable_ && k < program_.projections.size(); ++k) {
      json["projections"].push_back(projection(k));
    }
    files_.push_back(
        {"sdk/network.json", json.dump(1, ' ', true, Json::error_handler_t::replace) + "\n"});
    return std::move(files_);
  }

 private:
  template <class T>
  std::string table(const std::string& name, const std::vector<T>& values) {
    files_.push_back({fmt::format("sdk/{}.npy", name), npy_bytes<T>({values.size()}, values)});
    return name + ".npy";
  }

  /// Returns the value that all neurons share, or else a table. The plans share most tables.
  Json per_neuron(const std::vector<double>& values) {
    if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) return values[0];
    const auto [entry, is_new] = neuron_tables_.try_emplace(values);
    if (is_new) entry->second = table(fmt::format("neurons{}", neuron_tables_.size()), values);
    return entry->second;
  }

  Json population(const Population& neurons, const SdkPopulation& lowered) {
    Json json{{"name", neurons.name},
              {"size", neurons.size},
              {"fires", neurons.firing.has_value()},
              {"model", lowered.model},
              {"neurons_per_core", lowered.neurons_per_core},
              {"start_tick", lowered.start_tick},
              {"unit_exponent", lowered.unit_exponent},
              {"reset", lowered.subtracts ? "reset_by_subtraction" : "reset_to_v_reset"},
              {"records_early_reset", lowered.records_early_reset},
              {"projections", lowered.projections},
              {"input_bits", lowered.input_bits},
              {"drives", Json::array()},
              {"feedback", Json::array()}};
    for (const auto& [name, values] : lowered.parameters) {
      json["parameters"][name] = per_neuron(values);
    }
    for (const Drive& drive : lowered.drives) {
      json["drives"].push_back({{"first_step", drive.first_step},
                                {"steps", drive.steps},
                                {"values", per_neuron(drive.values)},
                                {"inputs", drive.inputs},
                                {"parameter", drive.parameter}});
    }
    for (const Feedback& feedback : lowered.feedback) {
      json["feedback"].push_back(
          {{"delay_steps", feedback.delay_steps}, {"weights", per_neuron(feedback.weights)}});
    }
    return json;
  }

  Json plans(Neurons neurons) {
    Json both;
    for (const bool constant_input : {true, false}) {
      const SdkNetwork network = lower(program_, neurons, constant_input, tick_seconds_);
      runnable_ = runnable_ || network.obstacle.empty();
      Json json{{"obstacle", network.obstacle},
                {"notes", network.notes},
                {"ticks", network.ticks},
                {"cores", network.cores},
                {"populations", Json::array()}};
      for (std::size_t p = 0; p < network.populations.size(); ++p) {
        json["populations"].push_back(population(program_.populations[p], network.populations[p]));
      }
      both[constant_input ? "constant" : "varying"] = std::move(json);
    }
    return both;
  }

  Json projection(std::size_t k) {
    const Projection& projection = program_.projections[k];
    const std::string owner = fmt::format("projection{}_", k);
    Json json{{"source", projection.source == from_input ? Json("input") : Json(projection.source)},
              {"sources", source_count(projection.weights)},
              {"delay_steps", projection.delay_steps},
              {"lag_steps", lag_steps(program_, projection)},
              {"shift", projection.shift},
              {"weights", table(owner + "weights", stored_values(projection.weights))}};
    if (const auto* sparse = std::get_if<SparseWeights<std::int16_t>>(&projection.weights)) {
      const auto& columns = sparse->columns;
      json["row_starts"] =
          table(owner + "rows", Integers(sparse->row_starts.begin(), sparse->row_starts.end()));
      json["columns"] =
          sparse->sources <= INT16_MAX
              ? table(owner + "columns", std::vector<std::int16_t>(columns.begin(), columns.end()))
              : table(owner + "columns", Integers(columns.begin(), columns.end()));
    } else if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights)) {
      const auto axis = [](const ConvAxis& a) {
        return Json{{"input", a.input},   {"output", a.output},     {"kernel", a.kernel},
                    {"stride", a.stride}, {"dilation", a.dilation}, {"padding", a.padding}};
      };
      const ConvGeometry& g = conv->geometry;
      json["convolution"] = {{"in_channels", g.in_channels},
                             {"out_channels", g.out_channels},
                             {"groups", g.groups},
                             {"rows", axis(g.rows)},
                             {"columns", axis(g.columns)}};
    }
    return json;
  }

  Json output() {
    const Tap& tap = program_.taps[program_.output.tap];
    Json json{{"size", tap.size},
              {"spiking", tap.spiking},
              {"decoder", name_of(program_.output.decoder)},
              {"classes", program_.output.classes.value_or(tap.size)},
              {"parts", Json::array()}};
    for (const TapPart& part : tap.parts) {
      json["parts"].push_back(
          {{"population", part.population},
           {"positions", table(fmt::format("output{}_positions", json["parts"].size()),
                               Integers(part.positions.begin(), part.positions.end()))},
           {"gain", per_neuron(part.gain)},
           {"offset", per_neuron(part.offset)},
           {"spike_gain", per_neuron(part.spike_gain)}});
    }
    return json;
  }

  const Program& program_;
  double tick_seconds_;
  std::vector<EmittedFile> files_;
  std::map<std::vector<double>, std::string> neuron_tables_;
  /// Whether any plan needs the weights.
  bool runnable_ = false;
};

}  // namespace

std::vector<EmittedFile> emit(const Program& program, double tick_seconds, const std::string& id) {
  return Emitter(program, tick_seconds).emit(id);
}

}  // namespace lifc::spinnaker2::sdk
