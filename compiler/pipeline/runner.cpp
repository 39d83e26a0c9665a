#include "compiler/pipeline/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <numeric>
#include <type_traits>

#include "runtime/base/parallel.h"
#include "runtime/base/text.h"
#include "runtime/engine/engine.h"
#include "runtime/reference/reference.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

/// About this many values of input and trace stay in a core's cache from rounding to decoding.
constexpr std::size_t part_values = std::size_t{1} << 16;
/// The engine takes constant input in groups of samples, which this many fill.
constexpr std::size_t part_multiple = 4;

/// Returns how many of a batch's samples a thread takes at a time.
std::size_t part_size(std::size_t count, std::size_t values_per_sample, std::size_t threads) {
  const std::size_t fitting = std::max<std::size_t>(part_values / values_per_sample, 1);
  return std::min(fitting - (fitting > part_multiple ? fitting % part_multiple : 0),
                  (count + threads - 1) / threads);
}

Outputs join(std::vector<Outputs> parts) {
  Outputs all = std::move(parts.front());
  all.values.values.reserve(parts.size() * all.values.values.size());
  for (const Outputs& part : std::span(parts).subspan(1)) {
    all.values.count += part.values.count;
    all.values.values.insert(all.values.values.end(), part.values.values.begin(),
                             part.values.values.end());
    all.classes.insert(all.classes.end(), part.classes.begin(), part.classes.end());
  }
  return all;
}

}  // namespace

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
  const auto run = [engine = std::make_shared<const Engine>(program)](
                       const Samples<std::int32_t>& input, const Recording& recording) {
    return engine->run(input, recording);
  };
  return {run, std::max<std::size_t>(threads, 1)};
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
      overflows_(program.populations.size()),
      levels_(executor_.threads().value_or(1)) {}

template <class T>
Outputs FixedRunner::run_in_parts(const Samples<T>& input) {
  const std::size_t threads = levels_.size();
  const std::size_t size = part_size(
      input.count, input.sample_size() + readout_.values_per_step() * input.steps, threads);
  std::vector<Outputs> parts((input.count + size - 1) / size);
  std::vector<InputQuantizer::Tally> tallies(parts.size());
  std::mutex counting;
  parallel_tasks(parts.size(), threads, [&](std::size_t part, std::size_t thread) {
    const std::size_t first = part * size;
    const std::size_t count = std::min(size, input.count - first);
    if constexpr (std::is_same_v<T, float>) {
      tallies[part] = quantizer_.quantize_part(input, first, count, levels_[thread]);
    } else {
      levels_[thread] = input.slice(first, count);
    }
    const Trace trace = executor_(levels_[thread], readout_.recording());
    parts[part] = readout_.read(trace);
    const std::lock_guard lock(counting);
    for (std::size_t p = 0; p < trace.size(); ++p) overflows_[p] += trace[p].overflows;
  });
  for (const InputQuantizer::Tally& tally : tallies) quantizer_.add(tally);
  return join(std::move(parts));
}

Outputs FixedRunner::run(const Samples<float>& input) {
  if (executor_.threads() && input.count > 1) return run_in_parts(input);
  quantizer_.add(quantizer_.quantize_part(input, 0, input.count, levels_.front()));
  return run_whole(levels_.front());
}

Outputs FixedRunner::run(const Samples<std::int32_t>& levels) {
  return executor_.threads() && levels.count > 1 ? run_in_parts(levels) : run_whole(levels);
}

Outputs FixedRunner::run_whole(const Samples<std::int32_t>& levels) {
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
