#include "runtime/trace/trace.h"

#include <fmt/format.h>

#include <stdexcept>

#include "runtime/base/error.h"

namespace lifc {

template <class T>
void check_shape(const Program& program, const Samples<T>& input) {
  if (input.steps != program.steps.value_or(input.steps) || input.width != program.input_size() ||
      input.values.size() != input.count * input.sample_size()) {
    throw Error(
        fmt::format("the input has {} steps of {} values; the program takes {} of {}", input.steps,
                    input.width, program.steps.value_or(input.steps), program.input_size()),
        "pass samples of the shape that the program was compiled for");
  }
}
template void check_shape(const Program&, const Samples<float>&);
template void check_shape(const Program&, const Samples<std::int32_t>&);

Trace blank_trace(const Program& program, const Samples<std::int32_t>& input,
                  const Recording& recording) {
  check_shape(program, input);
  if (recording.size() != program.populations.size()) {
    throw std::invalid_argument("a recording needs one entry per population");
  }
  Trace trace;
  for (std::size_t p = 0; p < recording.size(); ++p) {
    const Population& population = program.populations[p];
    trace.push_back(blank_trace<std::int32_t>(recording[p], input.count, input.steps,
                                              population.size, population.current.has_value()));
  }
  return trace;
}

Trace blank_piece(const Program& program, std::size_t steps, const Recording& recording) {
  return blank_trace(program, Samples<std::int32_t>::zeros(1, steps, program.input_size(), true),
                     recording);
}

void copy_steps(const Trace& from, std::size_t first, Trace& into, std::size_t place) {
  using Levels = PopulationTrace<std::int32_t>;
  for (std::size_t p = 0; p < from.size(); ++p) {
    for (const auto variable : {&Levels::messages, &Levels::voltages, &Levels::currents}) {
      const Samples<std::int32_t>& source = from[p].*variable;
      Samples<std::int32_t>& target = into[p].*variable;
      if (target.count == 0) continue;
      std::copy_n(source.at(0, first).data(),
                  std::min(source.steps - first, target.steps - place) * source.width,
                  target.at(0, place).data());
    }
  }
}

Recording record_everything(std::size_t populations) {
  return Recording(populations, Watch{true, true, true});
}

std::uint64_t total_overflows(const Trace& trace) {
  std::uint64_t total = 0;
  for (const auto& population : trace) total += population.overflows;
  return total;
}

}  // namespace lifc
