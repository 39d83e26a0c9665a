#include "runtime/trace/raster_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

void check_list(const char* what, const std::vector<double>& values, std::size_t size,
                const char* remedy) {
  if (!values.empty() && values.size() != size) {
    throw Error(fmt::format("the decoder needs {} as its {}, not {}", counted(size, "value"), what,
                            values.size()),
                remedy);
  }
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    throw Error(fmt::format("a value of the decoder's {} is not finite", what), "remove it");
}

std::vector<double> time_weights_of(const RasterDecoder& decoder, std::size_t steps) {
  if (decoder.weights_for) return decoder.weights_for(steps);
  std::vector<double> weights = decoder.time_weights;
  weights.resize(steps, 1);
  return weights;
}

std::vector<double> reduce_over_time(const RasterDecoder& decoder,
                                     const std::vector<double>& weights,
                                     const Samples<float>& raster, std::size_t sample) {
  const std::vector<double>& times = decoder.first_spike_values;
  std::vector<double> reduced(raster.width, times.empty() ? 0 : times.back());
  for (std::size_t step = raster.steps; !times.empty() && step-- > 0;) {
    const auto row = raster.at(sample, step);
    for (std::size_t i = 0; i < row.size(); ++i)
      reduced[i] = row[i] != 0 ? times[step] : reduced[i];
  }
  for (std::size_t step = 0; times.empty() && step < weights.size(); ++step) {
    const auto row = raster.at(sample, step);
    for (std::size_t i = 0; i < row.size(); ++i) reduced[i] += weights[step] * row[i];
  }
  return reduced;
}

}  // namespace

std::vector<double> mean_potential_weights(double beta, std::size_t steps) {
  if (!(beta >= 0 && beta <= 1))
    throw Error(fmt::format("the readout's decay cannot be {}", beta), "choose from 0 to 1");
  std::vector<double> weights(steps);
  double sum = 0;
  for (std::size_t step = steps; step-- > 0;) {
    sum = 1 + beta * sum;
    weights[step] = sum / static_cast<double>(steps);
  }
  return weights;
}

std::size_t decoded_width(const RasterDecoder& decoder, std::size_t steps, std::size_t neurons) {
  if (!decoder.time_weights.empty() && !decoder.first_spike_values.empty())
    throw Error("a decoder cannot have both time weights and first-spike values", "choose one");
  check_list("time weights", decoder.time_weights, steps, "give one for each step");
  check_list("first-spike values", decoder.first_spike_values, steps + 1,
             "give one for each step, then one for silence");
  const std::size_t outputs =
      decoder.weights.empty() ? neurons : (decoder.weights.size() + neurons - 1) / neurons;
  check_list("weights", decoder.weights, outputs * neurons, "give a column for each neuron");
  check_list("bias", decoder.bias, outputs, "give one for each output");
  return outputs;
}

Samples<float> decode(const RasterDecoder& decoder, const Samples<float>& raster) {
  auto output =
      Samples<float>::zeros(raster.count, 1, decoded_width(decoder, raster.steps, raster.width));
  for (std::size_t sample = 0; sample < raster.count; ++sample) {
    const std::vector<double> weights = time_weights_of(decoder, raster.length_of(sample));
    const std::vector<double> reduced = reduce_over_time(decoder, weights, raster, sample);
    // How often the bias counts.
    const double factor = decoder.first_spike_values.empty()
                              ? std::accumulate(weights.begin(), weights.end(), 0.0)
                              : 1;
    for (std::size_t k = 0; k < output.width; ++k) {
      const double sum = decoder.weights.empty()
                             ? reduced[k]
                             : std::inner_product(reduced.begin(), reduced.end(),
                                                  &decoder.weights[k * raster.width], 0.0);
      output.at(sample, 0)[k] =
          static_cast<float>(sum + (decoder.bias.empty() ? 0 : factor * decoder.bias[k]));
    }
  }
  return output;
}

}  // namespace lifc
