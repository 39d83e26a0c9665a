#include "compiler/evaluate/responsiveness.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

namespace lifc {
namespace {

/// Fewer inputs may give one output by chance.
constexpr std::size_t fewest_inputs = 8;

std::span<const float> sample_of(const Samples<float>& samples, std::size_t k) {
  return {samples.at(k, 0).data(), samples.sample_size()};
}

}  // namespace

Responsiveness::Responsiveness(const Readout& readout, Samples<float> at_rest)
    : reads_spikes_(readout.reads_spikes()), at_rest_(std::move(at_rest)) {}

void Responsiveness::add(const Samples<float>& input, const Outputs& outputs) {
  for (std::size_t k = 0; k < input.count && !varies_; ++k) {
    const auto values = sample_of(input, k);
    const auto output = sample_of(outputs.values, k);
    if (samples_++ == 0) {
      first_input_.assign(values.begin(), values.end());
      first_output_.assign(output.begin(), output.end());
    }
    other_inputs_ += std::ranges::equal(values, first_input_) ? 0 : 1;
    varies_ = !std::ranges::equal(output, first_output_);
  }
}

std::string Responsiveness::fault() const {
  if (varies_) return {};
  const bool is_zero = std::ranges::all_of(first_output_, [](float value) { return value == 0; });
  if (reads_spikes_ && is_zero) return "no spike reaches the output";
  if (first_output_ == at_rest_.values) return "the output is the same as without any input";
  if (other_inputs_ + 1 < fewest_inputs) return {};
  return fmt::format("the output is the same for all {} samples", samples_);
}

Responsiveness responsiveness_of(const Program& program, std::size_t steps, const Reading& reading,
                                 const Executor& executor) {
  const Readout readout(program, reading);
  const auto zeros = Samples<std::int32_t>::zeros(1, steps, program.input_size(), true);
  return {readout, readout.read(executor(zeros, readout.recording()), {}).values};
}

}  // namespace lifc
