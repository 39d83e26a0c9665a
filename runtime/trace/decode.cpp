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

double potential_of(const TapPart& part, std::size_t i, double state, double message) {
  return part.gain[i] * state + part.offset[i] + part.spike_gain[i] * message;
}

/// Writes a part's values in one step of one sample.
template <class T>
void read_step(const TapPart& part, const PopulationTrace<T>& recorded, bool potential,
               std::size_t sample, std::size_t step, std::span<double> values) {
  const T* messages = recorded.messages.at(sample, step).data();
  if (!potential) {
    std::copy_n(messages, values.size(), values.begin());
    return;
  }
  const Samples<T>& states =
      part.variable == Variable::voltage ? recorded.voltages : recorded.currents;
  const T* state = states.at(sample, step).data();
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = potential_of(part, i, state[i], messages[i]);
}

/// Adds every step's messages to `sums`. This is the usual decoder, so it takes no detour.
template <class T>
void count_messages(const Samples<T>& messages, std::size_t sample, std::span<double> sums) {
  for (std::size_t step = 0; step < messages.steps; ++step) {
    const T* row = messages.at(sample, step).data();
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += row[i];
  }
}

/// Reduces a part's values over one sample's steps. Sums run in double, in step order, as the
/// emitted scripts' do. `row` is scratch of the size of `result`.
template <class T>
void reduce(const TapPart& part, const PopulationTrace<T>& recorded, Decoder decoder,
            bool potential, std::size_t sample, std::span<double> row, std::span<double> result) {
  const std::size_t steps = recorded.messages.steps;
  if (decoder == Decoder::first_spike) {
    std::ranges::fill(result, static_cast<double>(steps + 1));
    for (std::size_t step = steps; step > 0; --step) {
      read_step(part, recorded, potential, sample, step - 1, row);
      for (std::size_t i = 0; i < row.size(); ++i) {
        result[i] = row[i] != 0 ? static_cast<double>(step) : result[i];
      }
    }
    for (double& first : result) first = 1 / first;
    return;
  }
  std::ranges::fill(result, 0.0);
  if (potential) {
    for (std::size_t step = 0; step < steps; ++step) {
      read_step(part, recorded, potential, sample, step, row);
      for (std::size_t i = 0; i < row.size(); ++i) result[i] += row[i];
    }
  } else {
    count_messages(recorded.messages, sample, result);
  }
  if (decoder != Decoder::rate) return;
  for (double& sum : result) sum /= static_cast<double>(steps);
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
    const std::size_t size = part.positions.size();
    std::vector<double> room(2 * size);
    const std::span values = std::span(room).first(size);
    for (std::size_t sample = 0; sample < samples; ++sample) {
      for (std::size_t step = 0; step < output.steps; ++step) {
        if (raster) {
          read_step(part, recorded, potential, sample, step, values);
        } else {
          reduce(part, recorded, decoder, potential, sample, std::span(room).last(size), values);
        }
        const std::span<float> into = output.at(sample, step);
        for (std::size_t i = 0; i < size; ++i)
          into[part.positions[i]] = static_cast<float>(values[i]);
      }
    }
  }
  return output;
}
template Samples<float> decode(const Tap&, Decoder, const Trace&);
template Samples<float> decode(const Tap&, Decoder, const FloatTrace&);

void decode_step(const TapPart& part, bool spiking, const std::int32_t* messages,
                 const std::int32_t* states, float* raster_row) {
  for (std::size_t i = 0; i < part.positions.size(); ++i) {
    raster_row[part.positions[i]] =
        static_cast<float>(spiking ? messages[i] : potential_of(part, i, states[i], messages[i]));
  }
}

std::vector<std::int64_t> predict(const Samples<float>& output) {
  std::vector<std::int64_t> classes(output.count);
  std::vector<double> scores;
  for (std::size_t sample = 0; sample < output.count; ++sample) {
    if (output.steps == 1) {
      const std::span<const float> values = output.at(sample, 0);
      classes[sample] = std::ranges::max_element(values) - values.begin();
      continue;
    }
    scores.assign(output.width, 0.0);
    for (std::size_t step = 0; step < output.steps; ++step) {
      for (std::size_t i = 0; i < output.width; ++i) scores[i] += output.at(sample, step)[i];
    }
    classes[sample] = std::ranges::max_element(scores) - scores.begin();
  }
  return classes;
}

}  // namespace lifc
