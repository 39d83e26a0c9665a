#include "compiler/evaluate/self_check.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/evaluate/responsiveness.h"
#include "models/simulate/simulate.h"
#include "runtime/base/text.h"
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
  Recording recording(model.populations.size());
  for (const Tap& tap : model.taps) watch_tap(tap, Decoder::none, recording);
  std::vector<Readout> readouts;
  for (const Output& output : model.outputs) {
    readouts.emplace_back(model, Reading{.output = output.name});
    watch_tap(model.taps[output.tap], output.decoder, recording);
  }
  const std::size_t fitting = neuron_steps_at_once / (neuron_count(model) * samples.steps);
  const std::size_t at_once = std::max<std::size_t>(fitting, std::min<std::size_t>(threads, 2));

  Response response{std::vector<Outputs>(readouts.size()),
                    std::vector<Samples<float>>(model.taps.size())};
  for (std::size_t first = 0; first < samples.count; first += at_once) {
    const Samples<float> some = samples.slice(first, std::min(at_once, samples.count - first));
    const auto trace = run(some, recording);
    for (std::size_t k = 0; k < readouts.size(); ++k)
      response.outputs[k].append(readouts[k].read(trace, some.lengths));
    for (std::size_t t = 0; t < model.taps.size(); ++t) {
      const Tap& tap = model.taps[t];
      response.sums[t].append(
          decode(tap, tap.spiking ? Decoder::count : Decoder::potential, trace, some.lengths));
    }
  }
  const auto at_rest = run(no_input(samples.steps, samples.width), recording);
  // Beside a default output, another may well be idle.
  const bool has_default = std::ranges::any_of(model.outputs, &Output::is_default);
  for (std::size_t k = 0; k < readouts.size() && response.fault.empty(); ++k) {
    if (has_default && !model.outputs[k].is_default) continue;
    Responsiveness responsiveness(readouts[k], readouts[k].read(at_rest, {}).values);
    responsiveness.add(samples, response.outputs[k]);
    response.fault = responsiveness.fault();
    if (!response.fault.empty() && readouts.size() > 1)
      response.fault += " (" + quote(model.outputs[k].name) + ")";
  }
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

Samples<std::int32_t> clipped_levels(const Program& program, Samples<float> samples) {
  std::vector<Interval<float>> ranges;
  for (const Input& input : program.inputs) {
    for (std::size_t j = 0; j < input.size(); ++j)
      ranges.push_back(interval_cast<float>(
          RealRange{input.min / input.scale_of(j), input.max / input.scale_of(j)}));
  }
  for (auto value = samples.values.begin(); value != samples.values.end();) {
    for (const auto& [low, high] : ranges) *value = std::clamp(*value, low, high), ++value;
  }
  return InputQuantizer(program.inputs, "the calibration data").quantize(samples);
}

SelfChecker::SelfChecker(const Network& network, Samples<float> samples, std::size_t threads)
    : network_(network), samples_(std::move(samples)), threads_(threads) {
  const FloatSimulator simulator(network);
  in_float_ =
      respond(network, samples_, threads, [&](const auto& some, const Recording& recording) {
        return simulator.run(some, recording, threads);
      });
}

bool SelfChecker::is_thin() const {
  return !responds() || std::ranges::any_of(network_.outputs, [&](const Output& output) {
    return Readout(network_, {.output = output.name}).reads_spikes() &&
           total(in_float_.sums[output.tap]) < enough_spikes;
  });
}

SelfCheck SelfChecker::check(const Program& program) const {
  const Engine engine(program);
  const Response in_fixed =
      respond(program, samples_, threads_, [&](Samples<float> some, const Recording& recording) {
        return engine.run(clipped_levels(program, std::move(some)), recording, threads_);
      });
  SelfCheck result{{}, 0, in_float_.fault, in_fixed.fault};
  const auto rank = [](const Loss& loss) {
    return std::pair(loss.severity(), loss.judged().relative_error());
  };
  std::size_t worst = 0;
  for (std::size_t k = 0; k < network_.outputs.size(); ++k) {
    Loss loss(Readout(network_, {.output = network_.outputs[k].name}));
    loss.add(in_float_.outputs[k], in_fixed.outputs[k]);
    result.distance += loss.judged().relative_error();
    if (k > 0 && rank(loss) <= rank(result.loss)) continue;
    result.loss = std::move(loss);
    worst = network_.outputs[k].tap;
  }
  const double error = result.loss.judged().relative_error();
  const std::vector<Tap>& taps = network_.taps;
  const Response& dead = responds() ? in_fixed : in_float_;
  for (const std::size_t t : signal_order(taps)) {
    Fit fit;
    fit.add(in_float_.sums[t], in_fixed.sums[t]);
    if (std::ranges::count(network_.outputs, t, &Output::tap) == 0)
      result.distance += fit.relative_error() / static_cast<double>(taps.size() - 1);
    if (result.damaged_node.empty() && fit.relative_error() >= std::min(error / 3, 0.1))
      result.damaged_node = taps[t].name;
    if (!result.silent_node && taps[t].spiking && total(dead.sums[t]) == 0)
      result.silent_node = taps[t].name;
  }
  if (result.damaged_node.empty()) result.damaged_node = taps[worst].name;
  return result;
}

}  // namespace lifc
