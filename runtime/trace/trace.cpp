#include "runtime/trace/trace.h"

#include <fmt/format.h>

#include <stdexcept>
#include <tuple>

#include "runtime/base/error.h"

namespace lifc {
namespace {

auto order(const Difference& d) { return std::tie(d.sample, d.step, d.population, d.neuron); }

void compare_variable(const Samples<std::int32_t>& expected, const Samples<std::int32_t>& actual,
                      std::size_t population, const char* variable, TraceComparison& result) {
  if (expected.values.size() != actual.values.size()) {
    throw std::logic_error("the traces hold different recordings");
  }
  bool found = false;
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    if (expected.values[i] == actual.values[i]) continue;
    ++result.mismatches;
    if (found) continue;
    found = true;
    const Difference difference{.sample = i / expected.sample_size(),
                                .step = i / expected.width % expected.steps,
                                .population = population,
                                .neuron = i % expected.width,
                                .variable = variable,
                                .expected = expected.values[i],
                                .actual = actual.values[i]};
    if (!result.first || order(difference) < order(*result.first)) result.first = difference;
  }
}

}  // namespace

template <class T>
void check_shape(const Program& program, const Samples<T>& input) {
  if (input.steps != program.steps || input.width != program.input.size() ||
      input.values.size() != input.count * input.sample_size()) {
    throw Error(fmt::format("the input has {} steps of {} values; the program takes {} of {}",
                            input.steps, input.width, program.steps, program.input.size()),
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
    trace.push_back(blank_trace<std::int32_t>(recording[p], input.count, program.steps,
                                              population.size, population.current.has_value()));
  }
  return trace;
}

Recording record_everything(std::size_t populations) {
  return Recording(populations, Watch{true, true, true});
}

std::uint64_t total_overflows(const Trace& trace) {
  std::uint64_t total = 0;
  for (const auto& population : trace) total += population.overflows;
  return total;
}

TraceComparison compare(const Trace& expected, const Trace& actual) {
  TraceComparison result;
  for (std::size_t p = 0; p < expected.size(); ++p) {
    compare_variable(expected[p].messages, actual.at(p).messages, p, "spike", result);
    compare_variable(expected[p].currents, actual.at(p).currents, p, "current", result);
    compare_variable(expected[p].voltages, actual.at(p).voltages, p, "voltage", result);
  }
  return result;
}

}  // namespace lifc
