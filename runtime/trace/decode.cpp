#include "runtime/trace/decode.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

bool reads_potential(const Tap& tap, Decoder decoder) {
  return decoder == Decoder::potential || !tap.spiking;
}

/// Reduces one neuron's values over time. Sums run in double, in step order, as the emitted
/// scripts' do.
template <class ValueAt>
double reduce(Decoder decoder, std::size_t steps, const ValueAt& value_at) {
  if (decoder == Decoder::first_spike) {
    std::size_t step = 0;
    while (step < steps && value_at(step) == 0) ++step;
    return 1.0 / static_cast<double>(step + 1);
  }
  double sum = 0;
  for (std::size_t step = 0; step < steps; ++step) sum += value_at(step);
  return decoder == Decoder::rate ? sum / static_cast<double>(steps) : sum;
}

}  // namespace

void watch_tap(const Tap& tap, Decoder decoder, Recording& recording) {
  if (!tap.spiking && decoder != Decoder::potential && decoder != Decoder::none) {
    throw Error(fmt::format("the decoder {} needs spikes, but node {} does not spike",
                            quote(name_of(decoder)), quote(tap.name)),
                "use --decode potential or --decode none");
  }
  for (const TapPart& part : tap.parts) {
    Watch& watch = recording.at(part.population);
    watch.messages = true;
    if (reads_potential(tap, decoder)) {
      (part.variable == Variable::voltage ? watch.voltages : watch.currents) = true;
    }
  }
}

template <class T>
Samples<float> decode(const Tap& tap, Decoder decoder,
                      const std::vector<PopulationTrace<T>>& trace) {
  const std::size_t samples = trace.at(tap.parts.front().population).messages.count;
  const std::size_t steps = trace.at(tap.parts.front().population).messages.steps;
  const bool raster = decoder == Decoder::none;
  const bool potential = reads_potential(tap, decoder);
  auto output = Samples<float>::zeros(samples, raster ? steps : 1, tap.size);
  for (const TapPart& part : tap.parts) {
    const PopulationTrace<T>& recorded = trace.at(part.population);
    const Samples<T>& state =
        part.variable == Variable::voltage ? recorded.voltages : recorded.currents;
    for (std::size_t sample = 0; sample < samples; ++sample) {
      for (std::size_t i = 0; i < part.positions.size(); ++i) {
        const auto value_at = [&](std::size_t step) -> double {
          const double message = recorded.messages.at(sample, step)[i];
          if (!potential) return message;
          return part.gain[i] * state.at(sample, step)[i] + part.offset[i] +
                 part.spike_gain[i] * message;
        };
        for (std::size_t step = 0; step < output.steps; ++step) {
          output.at(sample, step)[part.positions[i]] =
              static_cast<float>(raster ? value_at(step) : reduce(decoder, steps, value_at));
        }
      }
    }
  }
  return output;
}
template Samples<float> decode(const Tap&, Decoder, const Trace&);
template Samples<float> decode(const Tap&, Decoder, const FloatTrace&);

std::vector<std::int64_t> predict(const Samples<float>& output) {
  std::vector<std::int64_t> classes(output.count);
  std::vector<double> scores;
  for (std::size_t sample = 0; sample < output.count; ++sample) {
    scores.assign(output.width, 0.0);
    for (std::size_t step = 0; step < output.steps; ++step) {
      for (std::size_t i = 0; i < output.width; ++i) scores[i] += output.at(sample, step)[i];
    }
    classes[sample] = std::ranges::max_element(scores) - scores.begin();
  }
  return classes;
}

}  // namespace lifc
