#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "runtime/engine/engine.h"
#include "tests/support/errors.h"
#include "tests/support/random_program.h"

namespace {

thread_local std::size_t allocations = 0;

[[gnu::noinline]] void* counted(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* block = std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-no-malloc): these replace the allocator of this test program.
void* operator new(std::size_t size) { return counted(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size);
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return counted(size, static_cast<std::size_t>(alignment));
}
// Once inlined, these would look to the compiler like `free` of what `new` returned.
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept {
  std::free(block);
}
[[gnu::noinline]] void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/,
                                       std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}
// NOLINTEND(cppcoreguidelines-no-malloc)

namespace lifc {
namespace {

using ::testing::HasSubstr;

bool holds(std::span<const std::int32_t> actual, const Samples<std::int32_t>& recorded,
           std::size_t sample, std::size_t step) {
  return recorded.count == 0 ? actual.empty()
                             : std::ranges::equal(actual, recorded.at(sample, step));
}

TEST(Stepper, EqualsRunAndAllocatesNothing) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const auto [program, input] = testing::random_layered_case(seed);
    const Recording recording(program.populations.size(), {true, seed % 3 > 0, seed % 3 > 1});
    const Engine engine(program, {simd_targets()[seed % 7 % simd_targets().size()]});
    const Trace expected = engine.run(input, recording);
    const std::size_t at_start = allocations;
    Stepper stepper(engine, recording);
    const std::size_t when_ready = allocations;
    ASSERT_GT(when_ready, at_start);

    std::uint64_t overflows = 0;
    for (std::size_t sample = 0; sample < input.count; ++sample) {
      for (std::size_t step = 0; step < program.most_steps(); ++step) {
        stepper.step(input.at(sample, step));
        for (std::size_t p = 0; p < expected.size(); ++p) {
          ASSERT_TRUE(holds(stepper.messages(p), expected[p].messages, sample, step) &&
                      holds(stepper.currents(p), expected[p].currents, sample, step) &&
                      holds(stepper.voltages(p), expected[p].voltages, sample, step))
              << "seed " << seed << ", sample " << sample << ", step " << step;
        }
      }
      for (std::size_t p = 0; p < expected.size(); ++p) overflows += stepper.overflows(p);
      stepper.reset();
    }
    ASSERT_EQ(allocations, when_ready) << "seed " << seed;
    ASSERT_EQ(overflows, total_overflows(expected)) << "seed " << seed;
  }
}

/// Returns two steps of a neuron that adds up its input, from 0 to 9, after a delay.
Program integrator(std::size_t delay_steps) {
  Program program{.steps = 2, .inputs = {{.shape = {1}, .max = 9}}};
  program.populations.push_back(
      {.size = 1, .voltage = {.keep = {4096}, .initial = {0}}, .voltage_bias = {0}});
  program.projections.push_back(
      {.delay_steps = delay_steps, .weights = diagonal<std::int16_t>({1})});
  return program;
}

TEST(Stepper, OutlivesItsEngineAndTheProgramsSteps) {
  Stepper stepper(Engine(integrator(1)), record_everything(1));
  for (int step = 0; step < 100; ++step) stepper.step(std::vector{3});
  EXPECT_EQ(stepper.steps_taken(), 100);
  EXPECT_EQ(stepper.voltages(0)[0], 3 * 99);
  stepper.reset();
  EXPECT_EQ(stepper.voltages(0)[0], 0);
}

TEST(Stepper, RefusesBadInputAndAStepThatItWouldGetWrong) {
  Stepper stepper(Engine(integrator(3)), record_everything(1));
  const auto refusal = [&](const std::vector<std::int32_t>& input) {
    return testing::error_of([&] { stepper.step(input); });
  };
  EXPECT_THAT(refusal({1, 2}), HasSubstr("has 2 values; the program takes 1"));
  EXPECT_THAT(refusal({10}), HasSubstr("holds 10; the program takes 0 to 9"));
  EXPECT_THAT(refusal({-1}), HasSubstr("holds -1"));
  for (int step = 0; step < 3; ++step) stepper.step(std::vector{9});
  EXPECT_THAT(refusal({9}), HasSubstr("a delay of 3 steps ends now"));
  EXPECT_EQ(stepper.steps_taken(), 3);
}

}  // namespace
}  // namespace lifc
