#include "runtime/engine/engine.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/program/validate.h"
#include "runtime/reference/reference.h"
#include "tests/support/errors.h"
#include "tests/support/random_program.h"

namespace lifc {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using testing::random_case;

constexpr std::uint64_t random_programs = 2000;

/// Returns "" for equal traces.
std::string difference(const Trace& expected, const Trace& actual) {
  if (const auto first = compare(expected, actual).first) {
    return fmt::format("sample {}, step {}, population {}, neuron {}: {} is {}, not {}",
                       first->sample, first->step, first->population, first->neuron,
                       first->variable, first->actual, first->expected);
  }
  if (expected == actual) return "";
  return fmt::format("{} overflows, not {}", total_overflows(actual), total_overflows(expected));
}

Recording everything(const Program& program) {
  return record_everything(program.populations.size());
}

/// Checks every SIMD target against the reference, and returns the reference's trace.
Trace expect_exact(const Program& program, const Samples<std::int32_t>& input) {
  validate(program);
  Trace expected = run_reference(program, input, everything(program));
  for (const std::string& target : simd_targets()) {
    const Trace actual = Engine(program, {target}).run(input, everything(program));
    EXPECT_EQ(difference(expected, actual), "") << target;
  }
  return expected;
}

TEST(Engine, EqualsTheReferenceOnRandomPrograms) {
  for (std::uint64_t seed = 0; seed < random_programs && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const auto [program, input] = random_case(seed);
    expect_exact(program, input);
  }
}

TEST(Engine, IgnoresThreadsAndRecordsOnlyWhatIsAsked) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto [program, input] = random_case(random_programs + seed);
    Random random(seed);
    Recording recording(program.populations.size());
    for (Watch& watch : recording) {
      watch = {random.chance(0.5), random.chance(0.5), random.chance(0.5)};
    }
    const Trace expected = run_reference(program, input, recording);
    const Engine engine(program);
    for (const std::size_t threads : {0, 1, 2, 5}) {
      ASSERT_EQ(difference(expected, engine.run(input, recording, threads)), "")
          << "seed " << seed << ", " << threads << " threads";
    }
  }
}

}  // namespace
}  // namespace lifc
