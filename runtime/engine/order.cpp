#include "runtime/engine/order.h"

#include <algorithm>
#include <utility>

#include "runtime/engine/lanes.h"

namespace lifc::engine {

void Order::restore(const std::int32_t* placed, std::size_t size, std::int32_t* out) const {
  if (natural()) {
    std::copy_n(placed, size, out);
    return;
  }
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    for (std::size_t i = 0; i < positions_; ++i) *out++ = placed[i * channels_ + channel];
  }
}

bool fills_vectors(const ConvGeometry& geometry) {
  return geometry.groups == 1 && geometry.out_channels % (block_lanes / 2) == 0;
}

std::vector<Order> choose_orders(const Program& program) {
  std::vector<std::vector<const Projection*>> incoming(program.populations.size());
  for (const Projection& projection : program.projections) {
    incoming[projection.target].push_back(&projection);
  }
  std::vector<Order> orders(incoming.size());
  // Fewer channels than this leave most of a vector idle.
  constexpr std::size_t fewest_channels = 4;
  for (const Projection& projection : program.projections) {
    const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights);
    if (conv == nullptr || is_input(projection.source) ||
        conv->geometry.in_channels < fewest_channels)
      continue;
    const ConvGeometry& g = conv->geometry;
    orders[projection.source] = Order::channels_last(g.in_channels, g.rows.input * g.columns.input);
  }
  // What feeds a population counts for more than what reads it.
  for (std::size_t p = 0; p < orders.size(); ++p) {
    for (const Projection* projection : incoming[p]) {
      const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection->weights);
      if (conv != nullptr && conv->geometry.out_channels >= fewest_channels) {
        const ConvGeometry& g = conv->geometry;
        orders[p] = Order::channels_last(g.out_channels, g.rows.output * g.columns.output);
        break;
      }
      // In its source's order, the weights stay diagonal.
      if (!is_input(projection->source) && !orders[projection->source].natural() &&
          is_diagonal(projection->weights))
        orders[p] = orders[projection->source];
    }
  }
  return orders;
}

Population reordered(Population population, const Order& order) {
  if (order.natural()) return population;
  std::vector<std::size_t> neurons(population.size);
  for (std::size_t place = 0; place < neurons.size(); ++place)
    neurons[place] = order.neuron_at(place);
  pick_neurons(population, neurons);
  return population;
}

Weights<std::int16_t> reordered(const Weights<std::int16_t>& weights, const Order& source,
                                const Order& target) {
  const std::size_t targets = target_count(weights);
  const std::size_t sources = source_count(weights);
  std::vector<std::uint32_t> columns(sources);
  for (std::size_t i = 0; i < sources; ++i) {
    columns[i] = static_cast<std::uint32_t>(source.place_of(i));
  }
  if (std::holds_alternative<DenseWeights<std::int16_t>>(weights)) {
    DenseWeights<std::int16_t> dense{targets, sources,
                                     std::vector<std::int16_t>(targets * sources)};
    for (std::size_t place = 0; place < targets; ++place) {
      for_each_synapse(weights, target.neuron_at(place), [&](std::size_t i, std::int16_t weight) {
        dense.values[place * sources + columns[i]] = weight;
      });
    }
    return dense;
  }
  SparseWeights<std::int16_t> sparse{targets, sources, {0}};
  std::vector<std::pair<std::uint32_t, std::int16_t>> row;
  for (std::size_t place = 0; place < targets; ++place) {
    row.clear();
    for_each_synapse(weights, target.neuron_at(place), [&](std::size_t i, std::int16_t weight) {
      if (weight != 0) row.emplace_back(columns[i], weight);
    });
    std::ranges::sort(row);
    for (const auto& [column, weight] : row) {
      sparse.columns.push_back(column);
      sparse.values.push_back(weight);
    }
    sparse.row_starts.push_back(static_cast<std::uint32_t>(sparse.values.size()));
  }
  return sparse;
}

}  // namespace lifc::engine
