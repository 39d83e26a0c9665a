#include "compiler/proof/certify.h"

#include <fmt/format.h>

#include <cmath>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

using proof::LayerBounds;

/// A float holds every count below this exactly.
constexpr std::int64_t exact_counts = std::int64_t{1} << 24;

/// Each takes about 100 bytes.
constexpr std::size_t most_neuron_steps = std::size_t{1} << 22;

std::int64_t end_of(Range range, bool upper) { return upper ? range.high : range.low; }

/// Returns a record of the part's population that decodes to its least or greatest output. Each of
/// the decoder's operations is monotonic, rounding included, so its own arithmetic gives the bound.
PopulationTrace<std::int32_t> extreme_trace(const Program& program, const TapPart& part,
                                            const LayerBounds& layer, bool upper) {
  const bool potential = reads_potentials(find_output(program.outputs).decoder) ||
                         !program.taps[find_output(program.outputs).tap].spiking;
  const bool counts = !potential && program.populations[part.population].firing;
  auto trace = blank_trace<std::int32_t>({true, true, true}, 1, program.most_steps(),
                                         layer.neurons.size(), true);
  for (std::size_t i = 0; i < layer.neurons.size(); ++i) {
    const proof::NeuronBounds& neuron = layer.neurons[i];
    const bool upper_state = upper == (part.gain[i] >= 0);
    const bool upper_message = potential ? upper == (part.spike_gain[i] >= 0) : upper;
    for (std::size_t t = 0; t < program.most_steps(); ++t) {
      const StateRange& state = neuron.states[t];
      std::int64_t message = end_of(state.message, upper_message);
      if (counts && neuron.totals.back().high < exact_counts)
        message =
            end_of(neuron.totals[t], upper) - (t > 0 ? end_of(neuron.totals[t - 1], upper) : 0);
      trace.messages.at(0, t)[i] = static_cast<std::int32_t>(message);
      trace.voltages.at(0, t)[i] = static_cast<std::int32_t>(end_of(state.voltage, upper_state));
      trace.currents.at(0, t)[i] = static_cast<std::int32_t>(end_of(state.current, upper_state));
    }
  }
  return trace;
}

/// Returns a lower or upper bound on each score that `predict` compares.
std::vector<double> extreme_scores(const Program& program, const std::vector<LayerBounds>& layers,
                                   bool upper) {
  const Tap& tap = program.taps[find_output(program.outputs).tap];
  Trace trace(program.populations.size());
  for (const TapPart& part : tap.parts)
    trace[part.population] = extreme_trace(program, part, layers[part.population], upper);
  const Samples<float> output = vote(decode(tap, find_output(program.outputs).decoder, trace),
                                     find_output(program.outputs).classes.value_or(tap.size));
  std::vector<double> scores(output.width);
  for (std::size_t step = 0; step < output.steps; ++step)
    std::ranges::transform(scores, output.at(0, step), scores.begin(), std::plus());
  return scores;
}

/// The first step with a message is not monotonic in messages that can be negative.
bool times_graded_messages(const Program& program) {
  return find_output(program.outputs).decoder == Decoder::first_spike &&
         std::ranges::any_of(
             program.taps[find_output(program.outputs).tap].parts,
             [&](const TapPart& part) { return !program.populations[part.population].firing; });
}

}  // namespace

std::vector<Range> input_box(const std::vector<Input>& inputs, std::span<const float> sample,
                             double radius) {
  std::vector<Range> box;
  for (const Input& input : inputs) {
    for (std::size_t j = 0; j < input.size(); ++j) {
      const auto level = [&](double x) {
        return static_cast<std::int64_t>(
            std::clamp<double>(std::rint(x * input.scale_of(j)), input.min, input.max));
      };
      // The sample and its neighbours are each rounded to float before they become levels.
      const double value = sample[box.size()];
      const double reach = radius > 0 ? radius + 0x1p-22 * (std::abs(value) + radius) : 0;
      box.push_back({level(value - reach), level(value + reach)});
    }
  }
  return box;
}

Certifier::Certifier(const Program& program) : program_(program), propagator_(program) {
  const Tap& tap = program.taps[find_output(program.outputs).tap];
  check_decoder(tap, find_output(program.outputs).decoder);
  check_classes(tap.size, find_output(program.outputs).classes.value_or(1));
  if ((neuron_count(program) * program.most_steps()) <= most_neuron_steps) return;
  throw Error(
      fmt::format("certify holds bounds for each neuron in each step, and this program has "
                  "{} neuron-steps; the limit is {}",
                  (neuron_count(program) * program.most_steps()), most_neuron_steps),
      fmt::format("certify a compile with fewer {}, or a smaller network", option("steps")));
}

std::size_t Certifier::most_at_once() const {
  return most_neuron_steps / (neuron_count(program_) * program_.most_steps());
}

std::int64_t Certifier::certify(std::span<const Range> box) const {
  if (times_graded_messages(program_) && !std::ranges::all_of(box, &Range::is_point))
    return unknown_class;
  const std::vector<LayerBounds> layers = propagator_.propagate(box);
  const std::vector<double> lower = extreme_scores(program_, layers, false);
  const std::vector<double> upper = extreme_scores(program_, layers, true);
  const auto best = static_cast<std::size_t>(std::ranges::max_element(lower) - lower.begin());
  for (std::size_t k = 0; k < upper.size(); ++k) {
    // A tie goes to the first class.
    const bool beaten = k < best ? lower[best] > upper[k] : lower[best] >= upper[k];
    if (k != best && !beaten) return unknown_class;
  }
  return static_cast<std::int64_t>(best);
}

}  // namespace lifc
