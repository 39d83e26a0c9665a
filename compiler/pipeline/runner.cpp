#include "compiler/pipeline/runner.h"

#include <fmt/format.h>

#include <memory>
#include <numeric>

#include "runtime/base/text.h"
#include "runtime/engine/engine.h"
#include "runtime/reference/reference.h"
#include "runtime/trace/decode.h"

namespace lifc {

Readout::Readout(const std::vector<Tap>& taps, const Output& output, std::size_t populations,
                 const Reading& reading)
    : output_(&taps[output.tap]),
      decoder_(reading.decoder.value_or(output.decoder)),
      shown_(reading.node ? &find_tap(taps, *reading.node) : output_),
      shown_decoder_(reading.node ? Decoder::none : decoder_),
      recording_(populations) {
  watch_tap(*output_, decoder_, recording_);
  watch_tap(*shown_, shown_decoder_, recording_);
}

std::vector<std::size_t> Readout::shape(std::size_t steps) const {
  if (shown_decoder_ == Decoder::none) return {steps, shown_->size};
  return {shown_->size};
}

template <class T>
Outputs Readout::read(const std::vector<PopulationTrace<T>>& trace) const {
  Outputs outputs{decode(*output_, decoder_, trace)};
  outputs.classes = predict(outputs.values);
  if (shown_ != output_ || shown_decoder_ != decoder_)
    outputs.values = decode(*shown_, shown_decoder_, trace);
  return outputs;
}
template Outputs Readout::read(const Trace&) const;
template Outputs Readout::read(const FloatTrace&) const;

FloatRunner::FloatRunner(const Network& network, const Reading& reading, std::size_t threads)
    : readout_(network.taps, network.output, network.populations.size(), reading),
      simulator_(network),
      threads_(threads) {}

Outputs FloatRunner::run(const Samples<float>& input) const {
  return readout_.read(simulator_.run(input, readout_.recording(), threads_));
}

Executor engine_executor(const Program& program, std::size_t threads) {
  return [engine = std::make_shared<const Engine>(program), threads](
             const Samples<std::int32_t>& input, const Recording& recording) {
    return engine->run(input, recording, threads);
  };
}

Executor reference_executor(const Program& program) {
  return [&program](const Samples<std::int32_t>& input, const Recording& recording) {
    return run_reference(program, input, recording);
  };
}

FixedRunner::FixedRunner(const Program& program, const Reading& reading, Executor executor,
                         std::string origin)
    : program_(program),
      readout_(program.taps, program.output, program.populations.size(), reading),
      executor_(std::move(executor)),
      quantizer_(program.input, std::move(origin)),
      overflows_(program.populations.size()) {}

Outputs FixedRunner::run(const Samples<std::int32_t>& levels) {
  const Trace trace = executor_(levels, readout_.recording());
  for (std::size_t p = 0; p < trace.size(); ++p) overflows_[p] += trace[p].overflows;
  return readout_.read(trace);
}

std::uint64_t FixedRunner::overflows() const {
  return std::accumulate(overflows_.begin(), overflows_.end(), std::uint64_t{0});
}

std::vector<std::string> FixedRunner::warnings() const {
  std::vector<std::string> warnings = quantizer_.warnings();
  for (std::size_t p = 0; p < overflows_.size(); ++p) {
    if (overflows_[p] == 0) continue;
    warnings.push_back(
        fmt::format("{} overflowed in {}; compile with --calibrate on more data like this",
                    quote(program_.populations[p].name), counted(overflows_[p], "neuron-step")));
  }
  return warnings;
}

}  // namespace lifc
