#include <stdexcept>
#include <tuple>

#include "runtime/trace/trace.h"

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
