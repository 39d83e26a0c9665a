#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "runtime/engine/engine.h"
#include "runtime/program/validate.h"
#include "runtime/reference/reference.h"

namespace lifc {

/// Returns "" for equal traces.
inline std::string difference(const Trace& expected, const Trace& actual) {
  if (const auto first = compare(expected, actual).first) {
    return fmt::format("sample {}, step {}, population {}, neuron {}: {} is {}, not {}",
                       first->sample, first->step, first->population, first->neuron,
                       first->variable, first->actual, first->expected);
  }
  if (expected == actual) return "";
  return fmt::format("{} overflows, not {}", total_overflows(actual), total_overflows(expected));
}

inline Recording everything(const Program& program) {
  return record_everything(program.populations.size());
}

/// Without a record of their state, neurons take several steps at a time.
inline Recording messages(const Program& program) {
  return Recording(program.populations.size(), {.messages = true});
}

inline Trace only_messages(Trace trace) {
  for (auto& population : trace) population.currents = population.voltages = {};
  return trace;
}

/// Returns the kernel's name if the target has it, and otherwise none.
inline std::string forced_on(const std::string& target, const std::string& kernel) {
  return std::ranges::count(engine_kernels(target), kernel) > 0 ? kernel : "";
}

/// Checks every SIMD target against the reference, and returns the reference's trace.
inline Trace expect_exact(const Program& program, const Samples<std::int32_t>& input,
                          const std::string& kernel = "") {
  validate(program);
  Trace expected = run_reference(program, input, everything(program));
  for (const std::string& target : simd_targets()) {
    const Engine engine(program, {target, forced_on(target, kernel)});
    EXPECT_EQ(difference(expected, engine.run(input, everything(program))), "") << target;
    EXPECT_EQ(difference(only_messages(expected), engine.run(input, messages(program))), "")
        << target;
  }
  return expected;
}

}  // namespace lifc
