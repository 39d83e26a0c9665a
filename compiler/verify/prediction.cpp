#include "compiler/verify/prediction.h"

#include <algorithm>

#include "compiler/evaluate/dataset.h"
#include "compiler/evaluate/executor.h"
#include "compiler/evaluate/readout.h"

namespace lifc {
namespace {

constexpr std::size_t most_samples = 100;
/// Neuron-steps, and stored weights times steps, over all samples.
constexpr std::size_t most_values = std::size_t{1} << 23;
constexpr std::size_t most_weight_steps = std::size_t{1} << 30;

std::size_t sample_limit(const Program& program, std::size_t length) {
  std::size_t weights = 1;
  for (const Projection& projection : program.projections) {
    weights += stored_values(projection.weights).size();
  }
  const std::size_t steps =
      std::min(most_values / (neuron_count(program) + 1), most_weight_steps / weights);
  return std::clamp<std::size_t>(steps / length, 1, most_samples);
}

void compare_spikes(RoutePrediction& prediction, const Program& program, const Trace& expected,
                    const Trace& actual, std::size_t sample) {
  const std::uint64_t before = prediction.differing_spikes;
  for (std::size_t p = 0; p < expected.size(); ++p) {
    if (!program.populations[p].firing) continue;
    const std::size_t size = expected[p].messages.sample_size();
    for (std::size_t k = sample * size; k < (sample + 1) * size; ++k) {
      const std::int32_t ours = expected[p].messages.values[k];
      const std::int32_t theirs = actual[p].messages.values[k];
      prediction.spikes += ours != 0 || theirs != 0 ? 1 : 0;
      prediction.differing_spikes += ours != theirs ? 1 : 0;
    }
  }
  prediction.identical += prediction.differing_spikes == before ? 1 : 0;
}

}  // namespace

RoutePrediction predict_route(const VendorRoute& route, const Program& program,
                              const Samples<std::int32_t>& levels,
                              const std::optional<std::string>& output) {
  const std::size_t count = std::min(levels.count, sample_limit(program, levels.steps));
  const Samples<std::int32_t> input = levels.slice(0, count);
  const Readout readout(program, {.output = output});
  Recording recording = readout.recording();
  for (Watch& watch : recording) watch.messages = true;

  const VendorPrediction predicted = route.predict(program, input, recording);
  RoutePrediction prediction{predicted.obstacle, predicted.notes};
  if (!predicted.obstacle.empty()) return prediction;
  const Trace expected = engine_executor(program, 1)(input, recording);
  prediction.samples = count;
  prediction.agreeing = count_equal(readout.read(expected, input.lengths).classes,
                                    readout.read(predicted.trace, input.lengths).classes);
  for (std::size_t sample = 0; sample < count; ++sample) {
    compare_spikes(prediction, program, expected, predicted.trace, sample);
  }
  return prediction;
}

}  // namespace lifc
