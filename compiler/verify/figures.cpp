#include "compiler/verify/figures.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/verify/given_nodes.h"
#include "compiler/verify/model_layers.h"
#include "models/simulate/simulate.h"
#include "runtime/engine/engine.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

/// Adds up the operations of one layer.
class Counter {
 public:
  explicit Counter(ModelLayer layer) : layer_(std::move(layer)) {
    const std::size_t longest =
        std::ranges::max(layer_.feeds, {}, &ModelLayer::Feed::delay_steps).delay_steps;
    ring_ = Samples<float>::zeros(1, longest + 1, layer_.nonzero_uses.size());
  }

  const ModelLayer& layer() const { return layer_; }

  /// Takes a sample's next step. `sent(source)` gives the messages in it.
  template <class Sent>
  void add(std::size_t step, Sent sent) {
    if (step == 0) std::ranges::fill(ring_.values, 0.0F);
    for (const auto& [source, delay_steps] : layer_.feeds) {
      const std::span<float> then = ring_.at(0, (step + delay_steps) % ring_.steps);
      std::ranges::transform(then, sent(source), then.begin(), [](float sum, auto message) {
        return sum + static_cast<float>(message);
      });
    }
    const std::span<float> now = ring_.at(0, step % ring_.steps);
    for (std::size_t j = 0; j < now.size(); ++j) {
      effective_ += now[j] != 0 ? layer_.nonzero_uses[j] : 0;
      graded_ += now[j] != 0 && std::abs(now[j]) != 1 ? 1 : 0;
      now[j] = 0;
    }
    ++steps_;
  }

  LayerFigures figures(double samples) const {
    return {layer_.name,
            layer_.weights,
            layer_.zero_weights,
            static_cast<double>(layer_.uses * steps_) / samples,
            static_cast<double>(effective_) / samples,
            graded_ == 0,
            layer_.has_own_zeros};
  }

 private:
  ModelLayer layer_;
  /// What arrives in the steps to come.
  Samples<float> ring_;
  std::uint64_t effective_ = 0;
  std::uint64_t graded_ = 0;
  std::uint64_t steps_ = 0;
};

class Meter {
 public:
  explicit Meter(std::vector<ModelLayer> layers) {
    for (ModelLayer& layer : layers) counters_.emplace_back(std::move(layer));
  }

  /// Reads a trace of `model`, whose populations start at `shift` in it and in `taps`.
  template <class AnyModel, class T, class U>
  void add(const AnyModel& model, const std::vector<Tap>& taps, std::size_t shift,
           const Samples<U>& input, const std::vector<PopulationTrace<T>>& trace,
           std::size_t first_step) {
    std::vector<T> row;
    for (std::size_t sample = 0; sample < input.count; ++sample) {
      for (std::size_t step = 0; step < input.length_of(sample); ++step) {
        row.assign(input.at(sample, step).begin(), input.at(sample, step).end());
        const auto sent = [&](std::size_t source) -> std::span<const T> {
          if (!is_input(source)) return trace[source + shift].messages.at(sample, step);
          return std::span(row).subspan(first_column(model, source), source_size(model, source));
        };
        for (Counter& counter : counters_) counter.add(first_step + step, sent);
        for (const Tap& tap : taps) {
          if (is_readout(model, tap)) {
            messages_ += tap.size;
            silent_ += tap.size;
          }
          // Sigma-delta neurons do not spike, but are silent in the same sense.
          if (!tap.spiking && !sends_changes(model, tap)) continue;
          for (const TapPart& part : tap.parts) {
            const auto messages = trace[part.population].messages.at(sample, step);
            messages_ += messages.size();
            silent_ += std::ranges::count(messages, T{});
          }
        }
      }
    }
  }

  Figures finish(std::size_t samples, std::size_t other_values) const {
    const auto count = static_cast<double>(samples);
    Figures all{
        .samples = samples,
        .activation_sparsity =
            messages_ > 0 ? static_cast<double>(silent_) / static_cast<double>(messages_) : 0,
        .spikes = static_cast<double>(messages_ - silent_) / count};
    std::size_t bits = 32 * other_values;
    std::size_t weights = 0;
    std::size_t zeros = 0;
    for (const Counter& counter : counters_) {
      const LayerFigures& layer = all.layers.emplace_back(counter.figures(count));
      all.dense += layer.dense;
      (layer.accumulates ? all.effective_acs : all.effective_macs) += layer.effective;
      bits += counter.layer().bits;
      weights += layer.weights;
      zeros += layer.zero_weights;
    }
    all.footprint_bytes = (bits + 7) / 8;
    all.connection_sparsity =
        static_cast<double>(zeros) / static_cast<double>(std::max<std::size_t>(weights, 1));
    return all;
  }

 private:
  /// NeuroBench counts the neurons of a readout, which never fire, as silent.
  static bool is_readout(const Network& network, const Tap& tap) {
    const auto reads_it = [&](const Output& output) { return &network.taps[output.tap] == &tap; };
    return !tap.spiking && std::ranges::any_of(network.outputs, reads_it) &&
           !is_junction(network.populations[tap.parts.front().population]);
  }
  static bool is_readout(const Program& /*program*/, const Tap& /*tap*/) { return false; }

  static bool sends_changes(const Network& /*network*/, const Tap& /*tap*/) { return false; }
  static bool sends_changes(const Program& program, const Tap& tap) {
    return program.populations[tap.parts.front().population].delta.has_value();
  }

  std::vector<Counter> counters_;
  std::uint64_t messages_ = 0;
  std::uint64_t silent_ = 0;
};

/// Runs whole samples, or the pieces of one in turn.
template <class Simulator, class T>
auto run(const Simulator& simulator, Continuation<T>& sample, const Samples<T>& input,
         const Recording& recording, std::optional<Piece> piece, std::size_t threads) {
  if (!piece) return simulator.run(input, recording, threads);
  if (piece->first_step == 0) sample = simulator.start(recording);
  return sample(input);
}

}  // namespace

Figures measure_figures(const Model* model, const Program* program, Dataset& data,
                        std::size_t threads,
                        const std::function<Samples<std::int32_t>(const Batch&)>& see) {
  Meter meter(model != nullptr ? layers_of(*model, program) : layers_of(*program));
  std::optional<Engine> engine;
  Recording fixed_recording;
  std::optional<GivenNodes> given;
  std::size_t neurons = 0;
  if (program != nullptr) {
    engine.emplace(*program);
    fixed_recording.resize(program->populations.size(), {.messages = true});
    for (const Tap& tap : program->taps) watch_tap(tap, Decoder::none, fixed_recording);
    neurons += neuron_count(*program);
  }
  if (program != nullptr && model != nullptr) {
    std::vector<std::size_t> all(model->network.taps.size());
    std::iota(all.begin(), all.end(), 0);
    given.emplace(model->network, *program, all);
  }
  const Network* network = given ? &given->network() : model != nullptr ? &model->network : nullptr;
  std::optional<FloatSimulator> simulator;
  if (network != nullptr) {
    simulator.emplace(*network);
    neurons += 2 * neuron_count(*network);
  }
  Continuation<float> float_sample;
  Continuation<std::int32_t> fixed_sample;
  while (!data.at_end()) {
    const Batch batch = data.next(data.batch_size(neurons));
    const std::size_t first_step = batch.piece ? batch.piece->first_step : 0;
    const Samples<std::int32_t> levels = see(batch);
    const Trace trace =
        engine ? run(*engine, fixed_sample, levels, fixed_recording, batch.piece, threads)
               : Trace();
    if (!simulator) {
      meter.add(*program, program->taps, 0, levels, trace, first_step);
      continue;
    }
    const Recording messages(network->populations.size(), {.messages = true});
    meter.add(
        model->network, network->taps, given ? model->network.inputs.size() : 0, batch.input,
        run(*simulator, float_sample, given ? given->input_for(batch.input, trace) : batch.input,
            messages, batch.piece, threads),
        first_step);
  }
  std::size_t other_values = model != nullptr ? count_other_values(*model) : 0;
  for (std::size_t p = 0; model == nullptr && p < program->populations.size(); ++p) {
    const Population& population = program->populations[p];
    other_values += population.size * (population.current || population.delta ? 2 : 1);
  }
  return meter.finish(data.count(), other_values);
}

}  // namespace lifc
