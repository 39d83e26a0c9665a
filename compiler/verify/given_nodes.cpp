#include "compiler/verify/given_nodes.h"

#include <algorithm>

#include "runtime/trace/decode.h"

namespace lifc {

GivenNodes::GivenNodes(const Network& model, const Program& program,
                       const std::vector<std::size_t>& taps)
    : network_(model) {
  std::size_t width = model.input_size();
  for (const std::size_t t : taps) width += model.taps[t].size;
  // Each input and each given node becomes a junction that copies its part of the one input.
  std::size_t first = 0;
  std::vector<FloatProjection> copies;
  const auto copy_into = [&](std::size_t p) {
    FloatPopulation& population = network_.populations[p];
    population = junction(population.name, population.size);
    SparseWeights<float> ones{population.size, width, {0}};
    for (std::size_t i = 0; i < population.size; ++i, ones.end_row()) ones.add(first++, 1);
    copies.push_back({.target = p, .weights = std::move(ones)});
  };
  // The inputs' junctions must come first, so the model's populations move up.
  const std::size_t shift = model.inputs.size();
  for (std::size_t k = shift; k-- > 0;)
    network_.populations.insert(network_.populations.begin(),
                                junction(model.inputs[k].name, model.inputs[k].size()));
  for (FloatProjection& projection : network_.projections) {
    projection.source =
        is_input(projection.source) ? input_index(projection.source) : projection.source + shift;
    projection.target += shift;
  }
  for (Tap& tap : network_.taps) {
    for (TapPart& part : tap.parts) part.population += shift;
  }
  for (std::size_t k = 0; k < shift; ++k) copy_into(k);
  for (const std::size_t t : taps) {
    const std::size_t p = network_.taps[t].parts.front().population;
    std::erase_if(network_.projections,
                  [&](const FloatProjection& projection) { return projection.target == p; });
    copy_into(p);
    given_.push_back(&find_tap(program.taps, model.taps[t].name));
  }
  std::ranges::move(copies, std::back_inserter(network_.projections));
  network_.inputs = {{{width}}};
}

Samples<float> GivenNodes::input_for(const Samples<float>& input, const Trace& trace) const {
  auto all = Samples<float>::zeros(input.count, input.steps, network_.input_size());
  all.lengths = input.lengths;
  std::size_t first = 0;
  const auto add = [&](const Samples<float>& part) {
    for (std::size_t row = 0; row < all.count * all.steps; ++row)
      std::ranges::copy(part.at(row / all.steps, row % all.steps),
                        &all.values[row * all.width + first]);
    first += part.width;
  };
  add(input);
  for (const Tap* tap : given_) add(decode(*tap, Decoder::none, trace));
  return all;
}

}  // namespace lifc
