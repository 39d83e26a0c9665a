#include "compiler/api/twin.h"

#include <algorithm>
#include <utility>

#include "runtime/program/dump.h"

namespace lifc::api {
namespace {

template <class T>
Json numbers(const std::vector<T>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  return least == most ? std::vector{least} : values;
}

Json describe(const FloatFiring& firing) {
  return {{"threshold", numbers(firing.threshold)},
          {"fires_at_threshold", firing.comparison == Comparison::ge},
          {"reset", name_of(firing.reset)},
          {"reset_value", numbers(firing.reset_value)},
          {"counts", firing.message == Message::count},
          {"max_spikes", firing.max_spikes}};
}

Json describe(const Adaptation<float>& adaptation) {
  Json::List terms;
  for (const auto& [to, from, after_spike, factors] : adaptation.terms) {
    terms.push_back({{"to", static_cast<int>(to)},
                     {"of", static_cast<int>(from)},
                     {"after_spike", after_spike},
                     {"factors", numbers(factors)}});
  }
  return {{"terms", terms}, {"initial", numbers(adaptation.initial)}};
}

Json describe_population(const Lowered& start, std::size_t p) {
  const FloatPopulation& population = start.choices.rounded.populations[p];
  Json::List biases;
  for (const auto& [step, values] : population.biases)
    biases.push_back({{"step", step}, {"drive", numbers(values)}});
  return {{"size", population.size},
          {"biases", biases},
          {"current_keep", population.current ? numbers(population.current->keep) : Json()},
          {"keep", numbers(population.voltage.keep)},
          {"initial", numbers(population.voltage.initial)},
          {"voltage_bias", numbers(population.voltage_bias)},
          {"floor", population.floor ? numbers(*population.floor) : Json()},
          {"firing", population.firing ? describe(*population.firing) : Json()},
          {"adaptation", population.adaptation ? describe(*population.adaptation) : Json()},
          {"gain_run", gain_run(start, p)},
          {"bias_run", start.choices.scales.populations[p].run}};
}

Json describe_axis(const ConvAxis& axis) {
  return {{"input", axis.input},   {"output", axis.output},     {"kernel", axis.kernel},
          {"stride", axis.stride}, {"dilation", axis.dilation}, {"padding", axis.padding}};
}

Json describe_projection(const Lowered& start, std::size_t k) {
  const FloatProjection& projection = start.network.projections[k];
  const Weights<float>& weights = projection.weights;
  const bool reads_input = is_input(projection.source);
  Json json{{"source", reads_input ? Json() : Json(projection.source)},
            {"first", reads_input ? first_column(start.network, projection.source) : 0},
            {"sources", source_count(weights)},
            {"target", projection.target},
            {"delay", projection.delay_steps},
            {"form", form_name(weights)},
            {"weights", stored_values(weights)}};
  if (const auto* sparse = std::get_if<SparseWeights<float>>(&weights)) {
    json.set("row_starts", sparse->row_starts);
    json.set("columns", sparse->columns);
  } else if (const auto* conv = std::get_if<ConvWeights<float>>(&weights)) {
    const ConvGeometry& g = conv->geometry;
    json.set("channels", std::vector{g.in_channels, g.out_channels, g.groups});
    json.set("axes", Json::List{describe_axis(g.rows), describe_axis(g.columns)});
  }
  if (!is_trainable(start, k)) return json;
  // A sparse projection has lost the weights that were rounded to zero.
  std::vector<float> rounded;
  const Weights<float>& effective = start.choices.rounded.projections[k].weights;
  std::vector<float> row(source_count(weights));
  for (std::size_t i = 0;
       std::holds_alternative<SparseWeights<float>>(weights) && i < target_count(weights); ++i) {
    for_each_synapse(effective, i, [&](std::size_t j, float weight) { row[j] = weight; });
    for_each_synapse(weights, i,
                     [&](std::size_t j, float) { rounded.push_back(std::exchange(row[j], 0.0F)); });
  }
  const WeightGrid& grid = start.choices.grids[k];
  json.set("grid", {{"rounded", rounded.empty() ? stored_values(effective) : rounded},
                    {"step", step_values(start, start.choices.scales, k)},
                    {"least", grid.min / grid.step},
                    {"most", grid.max / grid.step}});
  return json;
}

Json describe_output(const Tap& tap, const Output& output) {
  Json::List parts;
  for (const TapPart& part : tap.parts) {
    parts.push_back({{"population", part.population},
                     {"positions", part.positions},
                     {"in_current", part.variable == Variable::current},
                     {"gain", part.gain},
                     {"offset", part.offset},
                     {"spike_gain", part.spike_gain}});
  }
  return {{"size", tap.size},
          {"parts", parts},
          {"reads_spikes", tap.spiking && !reads_potentials(output.decoder)},
          {"decoder", name_of(output.decoder)},
          {"classes", output.classes}};
}

}  // namespace

Json describe_twin(const Lowered& start, const Output& output) {
  Json::List populations;
  Json::List projections;
  for (std::size_t p = 0; p < start.network.populations.size(); ++p)
    populations.push_back(describe_population(start, p));
  for (std::size_t k = 0; k < start.network.projections.size(); ++k)
    projections.push_back(describe_projection(start, k));
  std::vector<double> levels;
  std::vector<std::int32_t> least;
  std::vector<std::int32_t> most;
  for (const Input& input : start.formats.inputs) {
    for (std::size_t j = 0; j < input.size(); ++j) levels.push_back(input.scale_of(j));
    least.resize(levels.size(), input.min);
    most.resize(levels.size(), input.max);
  }
  return {
      {"input", {{"levels", numbers(levels)}, {"least", numbers(least)}, {"most", numbers(most)}}},
      {"populations", populations},
      {"projections", projections},
      {"output", describe_output(start.network.taps[output.tap], output)}};
}

}  // namespace lifc::api
