#include "compiler/verify/verify.h"

#include <algorithm>

#include "compiler/evaluate/responsiveness.h"
#include "compiler/evaluate/runner.h"
#include "compiler/mapping/cost.h"
#include "compiler/verify/exact_checker.h"

namespace lifc {
namespace {

/// A device starts once for each batch, so its batches are large.
constexpr std::size_t exact_batch_values = std::size_t{1} << 24;

/// Tells whether the pieces of long samples give anything but what silence gives.
class StreamResponse {
 public:
  StreamResponse(const Program& program, const Reading& reading, const Executor& engine)
      : at_rest_(program, reading, engine, "") {}

  void add(const Batch& batch, const Outputs& outputs) {
    if (responds_) return;
    auto zeros = Samples<std::int32_t>::zeros(1, batch.input.steps, batch.input.width, true);
    zeros.lengths = batch.input.lengths;
    responds_ = at_rest_.run(zeros, batch.piece).values.values != outputs.values.values;
  }

  std::string fault() const {
    return responds_ ? "" : "the output is the same as without any input";
  }

 private:
  FixedRunner at_rest_;
  bool responds_ = false;
};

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
  const std::size_t values_per_step = program.input_size() + neuron_count(program);
  const std::size_t exact_batch =
      std::max<std::size_t>(exact_batch_values / (values_per_step * data.steps()), 1);

  const Readout& readout = fixed.readout();
  Verification result{
      .samples = data.count(), .loss = Loss(readout), .classifies = classifies(readout, data)};
  Responsiveness responsiveness =
      responsiveness_of(program, data.batch_steps(), options.reading, engine);
  std::optional<StreamResponse> response;
  if (data.piece_steps()) response.emplace(program, options.reading, engine);
  GroupingCheck grouping(readout);
  CostSamples spaced(program, data.batch_steps(), data.count());
  ExactChecker exact(program, engine, readout, options.device, result);
  while (!data.at_end()) {
    const std::size_t unchecked = options.exact_samples - result.engine.samples;
    const Batch batch =
        data.next(unchecked > 0 ? std::min(unchecked, exact_batch)
                                : data.batch_size(fixed.readout().values_per_step()));
    const Samples<std::int32_t> levels = fixed.quantize(batch.input);
    if (unchecked > 0) exact.add(batch, levels);
    if (!batch.piece || batch.piece->first_step == 0) {
      if (levels.count > result.some_levels.count) result.some_levels = levels;
      spaced.add(levels, batch.first);
      options.on_batch(batch, levels);
    }
    const Outputs in_fixed = fixed.run(levels, batch.piece);
    const Outputs in_float = floating ? floating->run(batch) : in_fixed;
    result.loss.add(in_float, in_fixed);
    result.in_float.add(batch, in_float);
    result.in_fixed.add(batch, in_fixed);
    if (response) {
      response->add(batch, in_fixed);
    } else {
      responsiveness.add(batch.input, in_fixed);
    }
    grouping.add(batch, in_float);
  }
  grouping.finish();
  result.cost_levels = spaced.kept();
  result.unresponsive = response ? response->fault() : responsiveness.fault();
  result.quantizer = fixed.quantizer();
  result.overflows = fixed.overflows();
  result.warnings = fixed.warnings();
  return result;
}

}  // namespace lifc
