#include <fmt/format.h>

#include <cmath>

#include "models/construct/builder.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"

namespace lifc::construct {
namespace {

/// Up to here float32 holds every whole number.
constexpr double exact_limit = 0x1p24;

nir::Tensor diagonal_matrix(std::size_t rows, std::size_t columns, double value) {
  nir::Tensor matrix = zero_matrix(rows, columns);
  for (std::size_t i = 0; i < rows; ++i) matrix.values[i * columns + i] = value;
  return matrix;
}

/// Whether a neuron with this weight repeats its input in float32. It holds the most after a spike
/// in every step.
bool repeats_spikes(float weight, std::size_t steps) {
  float left = 0;
  for (std::size_t step = 1; step < steps; ++step) left = left + weight - 1;
  return left < 1;
}

}  // namespace

Model identity(std::size_t width, std::size_t layers, std::size_t steps,
               std::optional<double> epsilon) {
  check_count("neurons", width, limits::neurons);
  check_count("layers", layers, limits::populations / 2 - 1);
  check_count("steps", steps, limits::steps);
  check_weights(std::pow(static_cast<double>(width), 2) * static_cast<double>(layers),
                "use fewer neurons or layers");
  const double bound = 1 / static_cast<double>(steps);
  const double excess = epsilon.value_or(bound / 2);
  if (!(excess >= 0 && excess < bound) || !repeats_spikes(static_cast<float>(1 + excess), steps)) {
    throw Error(fmt::format("epsilon cannot be {}", excess),
                fmt::format("choose from 0 to below 1/{}, also once rounded to float32", steps));
  }
  Builder builder({width});
  for (std::size_t layer = 0; layer < layers; ++layer) {
    builder.append_integrators(diagonal_matrix(width, width, 1 + excess),
                               std::vector<double>(width));
  }
  return std::move(builder).finish(paper_settings(steps, Decoder::none));
}

Model most_regions(std::size_t inputs, std::size_t width, std::size_t steps) {
  check_count("inputs", inputs, limits::neurons);
  check_count("neurons", width, limits::neurons);
  check_count("steps", steps, limits::steps);
  check_weights(static_cast<double>(inputs) * static_cast<double>(width),
                "use fewer inputs or neurons");
  Builder builder({inputs});
  std::vector<double> bias(width);
  if (width <= inputs) {
    builder.append_integrators(diagonal_matrix(width, inputs, 1), std::move(bias));
  } else {
    // On the moment curve any `inputs` normals are independent, and no more hyperplanes than that
    // meet, since a neuron's breakpoints span less than 1. Centring keeps the powers small.
    const double reach = std::floor(static_cast<double>(width) / 2);
    if (const double largest = std::pow(reach, inputs); largest > exact_limit) {
      throw Error(
          fmt::format("{} neurons on {} inputs need the bias {:g}, which float32 would round",
                      width, inputs, largest),
          "use fewer neurons or inputs, or no more neurons than inputs");
    }
    nir::Tensor weight = zero_matrix(width, inputs);
    for (std::size_t k = 0; k < width; ++k) {
      bias[k] = 1;
      for (std::size_t j = 0; j < inputs; ++j) {
        weight.values[k * inputs + j] = bias[k];
        bias[k] *= static_cast<double>(k) - reach;
      }
    }
    builder.append_integrators(std::move(weight), std::move(bias));
  }
  ModelSettings settings = paper_settings(steps, Decoder::none);
  settings.initial_potential = 1 / static_cast<double>(steps);
  return std::move(builder).finish(settings);
}

}  // namespace lifc::construct
