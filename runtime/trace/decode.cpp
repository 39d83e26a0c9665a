#include "runtime/trace/decode.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace lifc {
namespace {

bool reads_potential(const Tap& tap, Decoder decoder) {
  return reads_potentials(decoder) || !tap.spiking;
}

double potential_of(const TapPart& part, std::size_t i, double state, double message) {
  return part.gain[i] * state + part.offset[i] + part.spike_gain[i] * message;
}

/// Writes a node's values in one step of one sample.
template <class T>
void read_step(const Tap& tap, const std::vector<PopulationTrace<T>>& trace, bool potential,
               std::size_t sample, std::size_t step, std::span<double> row) {
  std::ranges::fill(row, 0.0);
  for (const TapPart& part : tap.parts) {
    const PopulationTrace<T>& recorded = trace[part.population];
    const T* messages = recorded.messages.at(sample, step).data();
    const std::span positions = part.positions;
    if (!potential) {
      for (std::size_t i = 0; i < positions.size(); ++i) row[positions[i]] += messages[i];
      continue;
    }
    const Samples<T>& states =
        part.variable == Variable::voltage ? recorded.voltages : recorded.currents;
    const T* state = states.at(sample, step).data();
    for (std::size_t i = 0; i < positions.size(); ++i)
      row[positions[i]] += potential_of(part, i, state[i], messages[i]);
  }
}

/// Writes a sample's spike counts. This is the usual decoder, so it orders only the sums.
template <class T>
void count_spikes(const Tap& tap, const std::vector<PopulationTrace<T>>& trace, std::size_t sample,
                  std::size_t steps, std::vector<double>& scratch, std::span<double> counts) {
  std::ranges::fill(counts, 0.0);
  for (const TapPart& part : tap.parts) {
    const Samples<T>& messages = trace[part.population].messages;
    scratch.assign(part.positions.size(), 0.0);
    for (std::size_t step = 0; step < steps; ++step) {
      const T* row = messages.at(sample, step).data();
      for (std::size_t i = 0; i < scratch.size(); ++i) scratch[i] += row[i];
    }
    for (std::size_t i = 0; i < scratch.size(); ++i) counts[part.positions[i]] += scratch[i];
  }
}

void narrow(std::span<const double> values, std::span<float> into) {
  std::ranges::transform(values, into.begin(), [](double x) { return static_cast<float>(x); });
}

}  // namespace

RunningDecoder::RunningDecoder(Decoder decoder, std::size_t size)
    : decoder_(decoder), values_(size) {}

void RunningDecoder::add(std::span<const double> row) {
  const auto step = static_cast<double>(++steps_);
  const auto update = [&](auto next) {
    std::ranges::transform(values_, row, values_.begin(), next);
  };
  if (decoder_ == Decoder::first_spike) {
    update([&](double first, double x) { return first == 0 && x != 0 ? step : first; });
  } else if (decoder_ == Decoder::max) {
    update([&](double most, double x) { return step == 1 ? x : std::max(most, x); });
  } else {
    update(std::plus());
  }
}

void RunningDecoder::read(std::span<float> into) const {
  const auto steps = static_cast<double>(steps_);
  std::ranges::transform(values_, into.begin(), [&](double value) {
    if (decoder_ == Decoder::first_spike) value = 1 / (value > 0 ? value : steps + 1);
    return static_cast<float>(decoder_ == Decoder::rate ? value / steps : value);
  });
}

void watch_tap(const Tap& tap, Decoder decoder, Recording& recording) {
  check_decoder(tap, decoder);
  for (const TapPart& part : tap.parts) {
    Watch& watch = recording.at(part.population);
    watch.messages = true;
    if (reads_potential(tap, decoder)) {
      (part.variable == Variable::voltage ? watch.voltages : watch.currents) = true;
    }
  }
}

template <class T>
Samples<float> decode(const Tap& tap, Decoder decoder, const std::vector<PopulationTrace<T>>& trace,
                      std::span<const std::size_t> lengths) {
  const std::size_t samples = trace.at(tap.parts.front().population).messages.count;
  const std::size_t longest = trace.at(tap.parts.front().population).messages.steps;
  const bool potential = reads_potential(tap, decoder);
  auto output = Samples<float>::zeros(samples, decoder == Decoder::none ? longest : 1, tap.size);
  if (decoder == Decoder::none) output.lengths.assign(lengths.begin(), lengths.end());
  std::vector<double> row(tap.size);
  std::vector<double> scratch;
  for (std::size_t sample = 0; sample < samples; ++sample) {
    const std::size_t steps = lengths.empty() ? longest : lengths[sample];
    if (decoder == Decoder::none) {
      for (std::size_t step = 0; step < steps; ++step) {
        read_step(tap, trace, potential, sample, step, row);
        narrow(row, output.at(sample, step));
      }
    } else if (decoder == Decoder::count && !potential) {
      count_spikes(tap, trace, sample, steps, scratch, row);
      narrow(row, output.at(sample, 0));
    } else {
      RunningDecoder running(decoder, tap.size);
      for (std::size_t step = 0; step < steps; ++step) {
        read_step(tap, trace, potential, sample, step, row);
        running.add(row);
      }
      running.read(output.at(sample, 0));
    }
  }
  return output;
}
template Samples<float> decode(const Tap&, Decoder, const Trace&, std::span<const std::size_t>);
template Samples<float> decode(const Tap&, Decoder, const FloatTrace&,
                               std::span<const std::size_t>);

template <class T>
void add_steps(RunningDecoder& running, const Tap& tap, Decoder decoder,
               const std::vector<PopulationTrace<T>>& trace, std::span<const std::size_t> lengths) {
  const std::size_t steps =
      lengths.empty() ? trace.at(tap.parts.front().population).messages.steps : lengths[0];
  std::vector<double> row(tap.size);
  for (std::size_t step = 0; step < steps; ++step) {
    read_step(tap, trace, reads_potential(tap, decoder), 0, step, row);
    running.add(row);
  }
}
template void add_steps(RunningDecoder&, const Tap&, Decoder, const Trace&,
                        std::span<const std::size_t>);
template void add_steps(RunningDecoder&, const Tap&, Decoder, const FloatTrace&,
                        std::span<const std::size_t>);

void decode_step(const TapPart& part, bool spiking, const std::int32_t* messages,
                 const std::int32_t* states, double* raster_row) {
  for (std::size_t i = 0; i < part.positions.size(); ++i) {
    raster_row[part.positions[i]] +=
        spiking ? messages[i] : potential_of(part, i, states[i], messages[i]);
  }
}

Tap potentials_of(Tap tap) {
  tap.spiking = false;
  return tap;
}

Samples<float> vote(const Samples<float>& output, std::size_t classes) {
  auto votes = Samples<float>::zeros(output.count, output.steps, classes);
  votes.lengths = output.lengths;
  const std::size_t group = output.width / classes;
  for (std::size_t k = 0; k < votes.values.size(); ++k) {
    const float* first = &output.values[k * group];
    votes.values[k] = static_cast<float>(std::accumulate(first, first + group, 0.0));
  }
  return votes;
}

Samples<float> summed_over_steps(const Samples<float>& output) {
  auto sums = Samples<float>::zeros(output.count, 1, output.width);
  std::vector<double> row;
  for (std::size_t sample = 0; sample < output.count; ++sample) {
    row.assign(output.width, 0.0);
    for (std::size_t step = 0; step < output.steps; ++step)
      std::ranges::transform(row, output.at(sample, step), row.begin(), std::plus());
    narrow(row, sums.at(sample, 0));
  }
  return sums;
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
