#include "compiler/pipeline/self_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "compiler/pipeline/responsiveness.h"
#include "models/simulate/simulate.h"
#include "runtime/engine/engine.h"
#include "runtime/program/input_quantizer.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

using Response = SelfChecker::Response;

/// Every node is recorded, so only this many neuron-steps run at once.
constexpr std::size_t neuron_steps_at_once = std::size_t{1} << 21;
constexpr double enough_spikes = 200;

/// `run(samples, recording)` gives a trace of `model`, which is a network or a program.
template <class Model, class Run>
Response respond(const Model& model, const Samples<float>& samples, std::size_t threads, Run run) {
  const Readout readout(model.taps, model.output, model.populations.size(), {});
  Recording recording = readout.recording();
  for (const Tap& tap : model.taps) watch_tap(tap, Decoder::none, recording);
  std::size_t neurons = 0;
  for (const auto& population : model.populations) neurons += population.size;
  const std::size_t fitting = neuron_steps_at_once / (neurons * samples.steps);
  const std::size_t at_once = std::max<std::size_t>(fitting, std::min<std::size_t>(threads, 2));

  Response response{.sums = std::vector<Samples<float>>(model.taps.size())};
  for (std::size_t first = 0; first < samples.count; first += at_once) {
    const Samples<float> some = samples.slice(first, std::min(at_once, samples.count - first));
    const auto trace = run(some, recording);
    response.outputs.append(readout.read(trace, some.lengths));
    for (std::size_t t = 0; t < model.taps.size(); ++t) {
      const Tap& tap = model.taps[t];
      response.sums[t].append(
          decode(tap, tap.spiking ? Decoder::count : Decoder::potential, trace, some.lengths));
    }
  }
  Responsiveness responsiveness(
      readout,
      readout.read(run(no_input(samples.steps, samples.width), readout.recording()), {}).values);
  responsiveness.add(samples, response.outputs);
  response.fault = responsiveness.fault();
  return response;
}

double total(const Samples<float>& sums) {
  return std::accumulate(sums.values.begin(), sums.values.end(), 0.0);
}

/// Returns the taps' indices in the order in which signals reach them.
std::vector<std::size_t> signal_order(const std::vector<Tap>& taps) {
  std::vector<std::size_t> order(taps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t t) { return taps[t].parts[0].population; });
  return order;
}

}  // namespace

Samples<std::int32_t> clipped_levels(const Input& input, Samples<float> samples) {
  std::vector<std::pair<float, float>> ranges;
  for (std::size_t j = 0; j < samples.width; ++j)
    ranges.emplace_back(input.min / input.scale_of(j), input.max / input.scale_of(j));
  for (auto value = samples.values.begin(); value != samples.values.end();) {
    for (const auto& [low, high] : ranges) *value = std::clamp(*value, low, high), ++value;
  }
  return InputQuantizer(input, "the calibration data").quantize(samples);
}

SelfChecker::SelfChecker(const Network& network, Samples<float> samples, std::size_t threads)
    : network_(network),
      samples_(std::move(samples)),
      threads_(threads),
      readout_(network.taps, network.output, network.populations.size(), {}) {
  const FloatSimulator simulator(network);
  in_float_ =
      respond(network, samples_, threads, [&](const auto& some, const Recording& recording) {
        return simulator.run(some, recording, threads);
      });
}

bool SelfChecker::is_thin() const {
  return !responds() ||
         (readout_.reads_spikes() && total(in_float_.sums[network_.output.tap]) < enough_spikes);
}

SelfCheck SelfChecker::check(const Program& program) const {
  const Engine engine(program);
  const Response in_fixed =
      respond(program, samples_, threads_, [&](Samples<float> some, const Recording& recording) {
        return engine.run(clipped_levels(program.input, std::move(some)), recording, threads_);
      });
  SelfCheck result{Loss(readout_), 0, in_float_.fault, in_fixed.fault};
  result.loss.add(in_float_.outputs, in_fixed.outputs);
  const double error = result.loss.judged().relative_error();
  result.distance = error;

  const std::vector<Tap>& taps = network_.taps;
  const Response& dead = responds() ? in_fixed : in_float_;
  for (const std::size_t t : signal_order(taps)) {
    Fit fit;
    fit.add(in_float_.sums[t], in_fixed.sums[t]);
    if (t != network_.output.tap)
      result.distance += fit.relative_error() / static_cast<double>(taps.size() - 1);
    if (result.damaged_node.empty() && fit.relative_error() >= std::min(error / 3, 0.1))
      result.damaged_node = taps[t].name;
    if (!result.silent_node && taps[t].spiking && total(dead.sums[t]) == 0)
      result.silent_node = taps[t].name;
  }
  if (result.damaged_node.empty()) result.damaged_node = taps[network_.output.tap].name;
  return result;
}

}  // namespace lifc
