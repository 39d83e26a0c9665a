#include "compiler/evaluate/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <type_traits>

#include "runtime/base/option.h"
#include "runtime/base/text.h"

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

const float* floats_of(const Samples<float>& input, std::size_t first, std::size_t /*count*/,
                       std::vector<float>& /*room*/) {
  return &input.values[first];
}

const float* floats_of(const SampleView& input, std::size_t first, std::size_t count,
                       std::vector<float>& room) {
  if (room.size() < count) room.resize(count);
  return input.read(first, {room.data(), count});
}

void add_overflows(const Trace& trace, std::vector<std::uint64_t>& overflows) {
  for (std::size_t p = 0; p < trace.size(); ++p) overflows[p] += trace[p].overflows;
}

Outputs join(std::vector<Outputs> parts) {
  Outputs all = std::move(parts.front());
  all.values.values.reserve(parts.size() * all.values.values.size());
  for (const Outputs& part : std::span(parts).subspan(1)) all.append(part);
  return all;
}

}  // namespace

FloatRunner::FloatRunner(const Network& network, const Reading& reading, std::size_t threads)
    : readout_(network, reading), simulator_(network), threads_(threads) {}

Outputs FloatRunner::run(const Samples<float>& input) const {
  return readout_.read(simulator_.run(input, readout_.recording(), threads_), input.lengths);
}

Outputs FloatRunner::run(const Batch& batch) {
  if (!batch.piece) return run(batch.input);
  if (batch.piece->first_step == 0 || !running_) {
    sample_ = simulator_.start(readout_.recording());
    running_.emplace(readout_);
  }
  return running_->read(sample_(batch.input), batch.input.lengths, batch.piece->is_last);
}

FixedRunner::FixedRunner(const Program& program, const Reading& reading, Executor executor,
                         std::string origin)
    : program_(program),
      readout_(program, reading),
      executor_(std::move(executor)),
      quantizer_(program.inputs, std::move(origin)),
      shares_(executor_.threads()),
      team_(std::make_unique<Team>(executor_.threads())) {
  for (Share& share : shares_) share.overflows.resize(program.populations.size());
}

template <class Input>
Outputs FixedRunner::run_part(const Input& input, std::size_t first, std::size_t count,
                              Share& share) const {
  std::optional<EngineThread>& engine = share.engines[input.constant ? 1 : 0];
  if (!engine || !program_.steps)
    engine.emplace(*executor_.engine(), readout_.recording(), input.steps, input.constant);
  const auto read = [&](std::size_t start, std::span<std::int32_t> room) -> const std::int32_t* {
    if constexpr (std::is_same_v<Input, Samples<std::int32_t>>) {
      return &input.values[start];
    } else {
      const float* values = floats_of(input, start, room.size(), share.converted);
      quantizer_.quantize_part({values, room.size()}, {start, input.sample_size()}, room.data(),
                               share.tally);
      return room.data();
    }
  };
  const Trace& trace = engine->run(first, count, std::cref(read));
  add_overflows(trace, share.overflows);
  if constexpr (!std::is_same_v<Input, SampleView>) {
    if (!input.lengths.empty())
      return readout_.read(trace, Lengths(input.lengths).subspan(first, count));
  }
  return readout_.read(trace, {});
}

template <class Input>
Outputs FixedRunner::run_on_engine(const Input& input) {
  for (Share& share : shares_) share.tally.assign(program_.inputs.size(), {});
  Outputs outputs;
  if (input.count <= 1) {
    outputs = run_part(input, 0, input.count, shares_.front());
  } else {
    const std::size_t size =
        part_size(input.count, input.sample_size() + readout_.values_per_step() * input.steps,
                  shares_.size());
    std::vector<Outputs> parts((input.count + size - 1) / size);
    team_->run(parts.size(), [&](std::size_t part, std::size_t thread) {
      const std::size_t first = part * size;
      parts[part] = run_part(input, first, std::min(size, input.count - first), shares_[thread]);
    });
    outputs = join(std::move(parts));
  }
  for (const Share& share : shares_) quantizer_.add(share.tally);
  return outputs;
}

Outputs FixedRunner::run(const Samples<float>& input) {
  check_shape(program_, input);
  return executor_.engine() != nullptr ? run_on_engine(input) : run(quantize(input));
}

Outputs FixedRunner::run(const SampleView& input) { return run_on_engine(input); }

Outputs FixedRunner::run(const Samples<std::int32_t>& levels) {
  check_shape(program_, levels);
  if (executor_.engine() != nullptr) return run_on_engine(levels);
  const Trace trace = executor_(levels, readout_.recording());
  add_overflows(trace, shares_.front().overflows);
  return readout_.read(trace, levels.lengths);
}

Outputs FixedRunner::run(const Samples<std::int32_t>& levels, std::optional<Piece> piece) {
  if (!piece) return run(levels);
  if (piece->first_step == 0 || !running_) {
    sample_ = executor_.start(readout_.recording());
    running_.emplace(readout_);
  }
  const Trace trace = sample_(levels);
  add_overflows(trace, shares_.front().overflows);
  return running_->read(trace, levels.lengths, piece->is_last);
}

std::uint64_t FixedRunner::overflows(std::size_t population) const {
  std::uint64_t total = 0;
  for (const Share& share : shares_) total += share.overflows[population];
  return total;
}

std::uint64_t FixedRunner::overflows() const {
  std::uint64_t total = 0;
  for (std::size_t p = 0; p < program_.populations.size(); ++p) total += overflows(p);
  return total;
}

std::vector<std::string> FixedRunner::warnings() const {
  std::vector<std::string> warnings = quantizer_.warnings();
  for (std::size_t p = 0; p < program_.populations.size(); ++p) {
    if (overflows(p) == 0) continue;
    warnings.push_back(fmt::format("{} overflowed in {}; compile with {} on more data like this",
                                   quote(program_.populations[p].name),
                                   counted(overflows(p), "neuron-step"), option("calibrate")));
  }
  return warnings;
}

}  // namespace lifc
