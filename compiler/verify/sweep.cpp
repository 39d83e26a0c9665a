#include "compiler/verify/sweep.h"

#include <algorithm>

#include "compiler/evaluate/runner.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

Samples<float> step_of(const Samples<float>& raster, std::size_t step) {
  auto rows = Samples<float>::zeros(raster.count, 1, raster.width);
  for (std::size_t k = 0; k < raster.count; ++k) {
    std::ranges::copy(raster.at(k, step), rows.at(k, 0).begin());
    rows.lengths.push_back(step < raster.length_of(k) ? 1 : 0);
  }
  return rows;
}

/// Takes a batch's raster through its steps, and gives the outputs after each.
class Prefixes {
 public:
  Prefixes(const Readout& readout, const Trace& trace, Lengths lengths)
      : readout_(readout),
        raster_(readout.signal(trace, lengths)),
        decoders_(raster_.count, RunningDecoder(readout.decoder(), raster_.width)),
        row_(raster_.width) {}

  /// Of a raster, the values are only those of this step.
  Outputs advance(std::size_t step) {
    auto values = Samples<float>::zeros(raster_.count, 1, raster_.width);
    for (std::size_t k = 0; k < raster_.count; ++k) {
      std::ranges::copy(raster_.at(k, step), row_.begin());
      if (step < raster_.length_of(k)) decoders_[k].add(row_);
      decoders_[k].read(values.at(k, 0));
    }
    values = vote(values, readout_.width());
    std::vector<std::int64_t> classes = predict(values);
    if (readout_.is_raster()) values = step_of(raster_, step);
    return {std::move(values), std::move(classes)};
  }

 private:
  const Readout& readout_;
  Samples<float> raster_;
  std::vector<RunningDecoder> decoders_;
  std::vector<double> row_;
};

}  // namespace

Sweep sweep_latency(const ProgramFile& file, const Target& target, Dataset& data,
                    const Reading& reading, std::size_t threads) {
  const Program& program = file.program;
  const Executor engine = engine_executor(program, threads);
  Trace trace;
  FixedRunner runner(
      program, reading,
      [&](const Samples<std::int32_t>& levels, const Recording& watched) {
        return trace = engine(levels, watched);
      },
      data.name());
  const Readout& readout = runner.readout();
  const std::size_t batch_size = data.batch_size(2 * readout.values_per_step());
  CostSamples spaced(program, data.steps(), data.count());
  std::vector<std::size_t> agreeing(data.steps());
  std::vector<Score> scores(data.steps());
  GroupingCheck grouping(readout);
  while (!data.at_end()) {
    const Batch batch = data.next(batch_size);
    const Samples<std::int32_t> levels = runner.quantize(batch.input);
    spaced.add(levels, batch.first);
    const Outputs whole = runner.run(levels);
    grouping.add(batch, whole);
    Prefixes prefixes(readout, trace, levels.lengths);
    Batch targets{.labels = batch.labels, .truth = batch.truth};
    for (std::size_t step = 0; step < data.steps(); ++step) {
      Outputs outputs = prefixes.advance(step);
      if (step + 1 == data.steps()) outputs.classes = whole.classes;
      if (readout.is_raster() && data.has_truth()) targets.truth = step_of(batch.truth, step);
      agreeing[step] += count_equal(outputs.classes, whole.classes);
      scores[step].add(targets, outputs);
    }
  }
  grouping.finish();

  const std::vector<Cost> costs =
      estimate_cost_by_steps(program, file.mapping, target, spaced.kept());
  Sweep sweep{.warnings = runner.warnings(), .quantizer = runner.quantizer()};
  for (std::size_t step = 0; step < data.steps(); ++step) {
    if (step > 0 && readout.is_raster()) scores[step].add_earlier_steps(scores[step - 1]);
    const double agreement =
        static_cast<double>(agreeing[step]) / static_cast<double>(data.count());
    sweep.points.push_back({step + 1, readout.width() > 1 ? std::optional(agreement) : std::nullopt,
                            scores[step], costs[step]});
  }
  return sweep;
}

}  // namespace lifc
