#include "runtime/engine/engine.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <map>
#include <thread>

#include "runtime/base/interrupt.h"
#include "runtime/base/interrupt_scope.h"
#include "runtime/base/random.h"
#include "runtime/program/validate.h"
#include "runtime/reference/reference.h"
#include "tests/support/errors.h"
#include "tests/support/random_program.h"
#include "tests/support/random_wiring.h"
#include "tests/unit/engine/exactness.h"

namespace lifc {
namespace {

using ::testing::HasSubstr;
using testing::random_case;

constexpr std::uint64_t random_programs = 2000;
constexpr std::uint64_t layered_programs = 700;
constexpr std::uint64_t wired_programs = 50;

TEST(Engine, EqualsTheReferenceWithEachKernelForcedOn) {
  std::map<std::pair<std::string, std::string>, int> runs;
  for (std::uint64_t seed = 0; seed < layered_programs + wired_programs; ++seed) {
    const auto [program, input] = seed < layered_programs ? testing::random_layered_case(seed)
                                                          : testing::random_wired_case(seed);
    validate(program);
    const Trace expected = run_reference(program, input, everything(program));
    const Trace expected_messages = only_messages(expected);
    for (const std::string& target : simd_targets()) {
      for (const std::string& kernel : engine_kernels(target)) {
        int& count = runs[{target, kernel}];
        const Engine engine(program, {target, kernel});
        if (std::ranges::count(engine.kernels(), kernel) == 0) continue;
        SCOPED_TRACE(fmt::format("seed {}, {} on {}", seed, kernel, target));
        ASSERT_EQ(difference(expected_messages, engine.run(input, messages(program))), "");
        count += static_cast<int>(std::ranges::count(engine.kernels_run(), kernel));
        ASSERT_EQ(difference(expected, engine.run(input, everything(program))), "");
      }
    }
  }
  for (const auto& [choice, count] : runs) {
    EXPECT_GE(count, 15) << choice.second << " on " << choice.first;
  }
}

TEST(Engine, EqualsTheReferenceOnRandomPrograms) {
  for (std::uint64_t seed = 0; seed < random_programs && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const auto [program, input] = random_case(seed);
    expect_exact(program, input);
  }
}

TEST(Engine, EqualsTheReferenceOnDeepWiring) {
  for (std::uint64_t seed = 0; seed < 4 * wired_programs && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const auto [program, input] = testing::random_wired_case(seed);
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

/// Returns whether population p overflows the selected bounds: lifting them lowers its count.
bool overflows_at(Program program, const Samples<std::int32_t>& input, const Trace& trace,
                  std::size_t p, Bounds& (*select)(Population&)) {
  Bounds& bounds = select(program.populations[p]);
  bounds = {.overflow = bounds.overflow, .register_bits = bounds.register_bits};
  return run_reference(program, input, Recording(trace.size()))[p].overflows < trace[p].overflows;
}

/// Counts the features that a random case really exercises.
void tally(const testing::RandomCase& item, std::map<std::string, int>& counts) {
  const Program& program = item.program;
  const Samples<std::int32_t>& input = item.input;
  const Trace trace = run_reference(program, input, everything(program));
  ++counts[input.constant ? "constant input" : "changing input"];
  for (std::size_t p = 0; p < trace.size(); ++p) {
    const Population& population = program.populations[p];
    const auto [least, most] = std::ranges::minmax(trace[p].messages.values);
    if (population.firing && least == 0 && most > 0) {
      ++counts[fmt::format("spikes with reset {}", name_of(population.firing->reset))];
      if (most > 1) ++counts["counted spikes"];
    }
    if (!population.firing && least < most) ++counts["graded messages"];
    if (trace[p].overflows == 0) {
      ++counts["no overflow"];
      continue;
    }
    const auto note = [&](const char* name, Bounds& (*select)(Population&)) {
      if (!overflows_at(program, input, trace, p, select)) return;
      Population copy = population;
      constexpr std::array kinds{"saturates", "wraps", "is kept"};
      ++counts[fmt::format("{} {}", name, kinds[static_cast<std::size_t>(select(copy).overflow)])];
    };
    note("drive", [](Population& q) -> Bounds& { return q.drive_bounds; });
    note("voltage", [](Population& q) -> Bounds& { return q.voltage.bounds; });
    if (population.current) {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
      note("current", [](Population& q) -> Bounds& { return q.current->bounds; });
    }
  }
}

TEST(RandomPrograms, MeetEveryResetAndKindOfOverflow) {
  std::map<std::string, int> counts;
  for (std::uint64_t seed = 0; seed < random_programs; ++seed) tally(random_case(seed), counts);
  std::vector<std::string> features{"constant input", "changing input", "counted spikes",
                                    "no overflow", "graded messages"};
  for (const char* reset : {"subtract", "subtract-delayed", "subtract-no-delay", "zero", "none"}) {
    features.push_back(fmt::format("spikes with reset {}", reset));
  }
  for (const char* value : {"drive", "current", "voltage"}) {
    for (const char* kind : {"saturates", "wraps", "is kept"}) {
      features.push_back(fmt::format("{} {}", value, kind));
    }
  }
  for (const std::string& feature : features) EXPECT_GE(counts[feature], 30) << feature;
}

TEST(Engine, OutlivesItsProgramAndServesSeveralCallersAtOnce) {
  const auto [program, input] = random_case(4);
  Engine first{Program(program)};
  const Engine engine = std::move(first);
  std::vector<Trace> traces(3);
  const auto run = [&, &samples = input, recording = everything(program)](Trace& trace) {
    trace = engine.run(samples, recording, 2);
  };
  {
    std::vector<std::jthread> callers;
    callers.reserve(traces.size());
    for (Trace& trace : traces) callers.emplace_back(run, std::ref(trace));
  }
  EXPECT_THAT(traces, ::testing::Each(run_reference(program, input, everything(program))));
}

TEST(Engine, RunsNoSamples) {
  const auto [program, input] = random_case(0);
  EXPECT_EQ(expect_exact(program, input.slice(0, 0))[0].messages.count, 0);
}

TEST(Engine, StopsWhenInterrupted) {
  const auto [program, input] = random_case(0);
  const Engine engine(program);
  InterruptScope scope([] { return true; });
  ASSERT_TRUE(scope.poll());
  EXPECT_THROW(engine.run(input, everything(program), 2), Interrupted);
}

TEST(Engine, RefusesAnUnknownTargetAndInputOfTheWrongShape) {
  const Program program = random_case(0).program;
  const std::string message = testing::error_of([&] { return Engine(program, {"MMX"}); });
  EXPECT_THAT(message, HasSubstr("'MMX' is not available"));
  EXPECT_THAT(message, HasSubstr(simd_targets().front()));

  EXPECT_THAT(testing::error_of([&] { return Engine(program, {.forced_kernel = "magic"}); }),
              HasSubstr("'magic' is not available"));

  const auto wide = Samples<std::int32_t>::zeros(1, program.most_steps(), program.input_size() + 1);
  EXPECT_THAT(testing::error_of([&] { Engine(program).run(wide, everything(program)); }),
              HasSubstr("the program takes"));
}

}  // namespace
}  // namespace lifc
