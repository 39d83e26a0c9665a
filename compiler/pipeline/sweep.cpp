#include "compiler/pipeline/sweep.h"

#include <algorithm>

#include "compiler/pipeline/runner.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

/// As many as an estimate of the cost uses.
constexpr std::size_t cost_samples = 64;

/// Returns the class that a sample has after each step.
std::vector<std::int64_t> running_classes(const Samples<float>& raster, std::size_t sample,
                                          Decoder decoder) {
  std::vector<std::int64_t> classes(raster.steps);
  std::vector<double> scores(raster.width);
  for (std::size_t step = 0; step < raster.steps; ++step) {
    const auto row = raster.at(sample, step);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (decoder != Decoder::first_spike) {
        scores[i] += row[i];
      } else if (scores[i] == 0 && row[i] != 0) {
        scores[i] = 1 / static_cast<double>(step + 1);
      }
    }
    // Outputs are float32, and tie as such.
    const auto rounded = [](double score) { return static_cast<float>(score); };
    classes[step] = std::ranges::max_element(scores, {}, rounded) - scores.begin();
  }
  return classes;
}

/// Appends the samples of `levels` that are among `wanted` evenly spaced ones of `total`.
void keep_spaced(const Samples<std::int32_t>& levels, std::size_t first, std::size_t wanted,
                 std::size_t total, Samples<std::int32_t>& kept) {
  if (first == 0) kept = levels.slice(0, 0);
  for (; kept.count < wanted; ++kept.count) {
    const std::size_t index = kept.count * total / wanted - first;
    if (index >= levels.count) break;
    std::ranges::copy(levels.slice(index, 1).values, std::back_inserter(kept.values));
  }
}

}  // namespace

Sweep sweep_latency(const ProgramFile& file, const Target& target, Dataset& data,
                    std::optional<Decoder> decoder, std::size_t threads) {
  const Program& program = file.program;
  const Decoder chosen = decoder.value_or(program.output.decoder);
  Tap tap = program.taps[program.output.tap];
  // The raster of a node that does not spike holds its potentials.
  if (chosen == Decoder::potential) tap.spiking = false;

  const Executor engine = engine_executor(program, threads);
  Trace trace;
  FixedRunner runner(
      program, {.decoder = chosen},
      [&](const Samples<std::int32_t>& levels, const Recording& watched) {
        return trace = engine(levels, watched);
      },
      data.name());
  const std::size_t batch_size = data.batch_size(2 * runner.readout().values_per_step());
  const std::size_t wanted = std::min({cost_samples, batch_size, data.count()});
  Samples<std::int32_t> spaced;
  std::vector<std::size_t> agreeing(program.steps);
  std::vector<std::size_t> correct(program.steps);
  while (!data.at_end()) {
    const Batch batch = data.next(batch_size);
    const Samples<std::int32_t> levels = runner.quantize(batch.input);
    keep_spaced(levels, batch.first, wanted, data.count(), spaced);
    const Outputs whole = runner.run(levels);
    const Samples<float> raster = decode(tap, Decoder::none, trace);
    for (std::size_t sample = 0; sample < raster.count; ++sample) {
      std::vector<std::int64_t> classes = running_classes(raster, sample, chosen);
      classes.back() = whole.classes[sample];
      for (std::size_t step = 0; step < classes.size(); ++step) {
        agreeing[step] += classes[step] == classes.back() ? 1 : 0;
        correct[step] += data.has_labels() && classes[step] == batch.labels[sample] ? 1 : 0;
      }
    }
  }

  const std::vector<Cost> costs = estimate_cost_by_steps(program, file.mapping, target, spaced);
  const auto share = [&](std::size_t count) {
    return static_cast<double>(count) / static_cast<double>(data.count());
  };
  Sweep sweep{.warnings = runner.warnings()};
  for (std::size_t step = 0; step < program.steps; ++step) {
    sweep.points.push_back({step + 1, share(agreeing[step]),
                            data.has_labels() ? std::optional(share(correct[step])) : std::nullopt,
                            costs[step]});
  }
  return sweep;
}

}  // namespace lifc
