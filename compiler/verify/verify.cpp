#include "compiler/verify/verify.h"

#include <algorithm>

#include "compiler/evaluate/responsiveness.h"
#include "compiler/evaluate/runner.h"
#include "compiler/mapping/cost.h"
#include "runtime/reference/reference.h"

namespace lifc {
namespace {

/// A device starts once for each batch, so its batches are large.
constexpr std::size_t exact_batch_values = std::size_t{1} << 24;

void add(ExactCheck& check, const Batch& batch, const Trace& expected, const Trace& actual) {
  const TraceComparison comparison = compare(expected, actual);
  check.samples += batch.input.count;
  check.mismatches += comparison.mismatches;
  for (const auto& population : expected) {
    check.values += population.messages.values.size() + population.voltages.values.size() +
                    population.currents.values.size();
  }
  if (check.first || !comparison.first) return;
  check.first = comparison.first;
  check.first->sample += batch.first;
}

}  // namespace

std::optional<double> Verification::drop() const {
  const std::optional<double> before = in_float.value();
  return before ? std::optional(*before - in_fixed.value().value_or(0)) : std::nullopt;
}

bool classifies(const Readout& readout, const Dataset& data) {
  return readout.width() > 1 && !data.has_truth() && (data.has_labels() || readout.reads_spikes());
}

Verification verify(const Network* network, const Program& program, Dataset& data,
                    const VerifyOptions& options) {
  const Executor engine = engine_executor(program, options.threads);
  std::optional<FloatRunner> floating;
  if (network != nullptr) floating.emplace(*network, options.reading, options.threads);
  FixedRunner fixed(program, options.reading, engine, data.name());
  Recording all_spikes = fixed.readout().recording();
  Recording shown = all_spikes;
  std::size_t values_per_step = program.input_size();
  for (std::size_t p = 0; p < all_spikes.size(); ++p) {
    all_spikes[p].messages = true;
    shown[p].messages |= options.device != nullptr && options.device->shows(program.populations[p]);
    values_per_step += program.populations[p].size;
  }
  const std::size_t exact_batch =
      std::max<std::size_t>(exact_batch_values / (values_per_step * data.steps()), 1);

  const Readout& readout = fixed.readout();
  Verification result{
      .samples = data.count(), .loss = Loss(readout), .classifies = classifies(readout, data)};
  Responsiveness responsiveness = responsiveness_of(program, data.steps(), options.reading, engine);
  GroupingCheck grouping(readout);
  CostSamples spaced(program, data.steps(), data.count());
  if (options.device != nullptr) result.device.emplace();
  while (!data.at_end()) {
    const std::size_t unchecked = options.exact_samples - result.engine.samples;
    const Batch batch =
        data.next(unchecked > 0 ? std::min(unchecked, exact_batch)
                                : data.batch_size(fixed.readout().values_per_step()));
    const Samples<std::int32_t> levels = fixed.quantize(batch.input);
    if (levels.count > result.some_levels.count) result.some_levels = levels;
    spaced.add(levels, batch.first);
    if (unchecked > 0) {
      Trace expected = run_reference(program, levels, all_spikes);
      const Trace fast = engine(levels, all_spikes);
      add(result.engine, batch, expected, fast);
      result.engine.mismatches += total_overflows(expected) != total_overflows(fast) ? 1 : 0;
      if (result.device) {
        for (std::size_t p = 0; p < shown.size(); ++p) {
          if (!shown[p].messages) expected[p].messages = {};
        }
        add(*result.device, batch, expected, options.device->run(levels, shown));
      }
    }
    options.on_batch(batch, levels);
    const Outputs in_fixed = fixed.run(levels);
    const Outputs in_float = floating ? floating->run(batch.input) : in_fixed;
    result.loss.add(in_float, in_fixed);
    result.in_float.add(batch, in_float);
    result.in_fixed.add(batch, in_fixed);
    responsiveness.add(batch.input, in_fixed);
    grouping.add(batch, in_float);
  }
  grouping.finish();
  result.cost_levels = spaced.kept();
  result.unresponsive = responsiveness.fault();
  result.quantizer = fixed.quantizer();
  result.overflows = fixed.overflows();
  result.warnings = fixed.warnings();
  return result;
}

}  // namespace lifc
