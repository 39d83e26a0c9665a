// Exported C on programs that no target limits, with every field of the IR at its extremes.

#include <gtest/gtest.h>

#include "backends/c/device/devices.h"
#include "runtime/reference/reference.h"
#include "tests/support/random_program.h"

namespace lifc::c {
namespace {

void expect_random_programs_to_match(const DeviceKind& kind, std::uint64_t first,
                                     std::uint64_t count) {
  if (const DeviceStatus status = kind.status(); !status.available) GTEST_SKIP() << status.detail;
  if (const char* wanted = std::getenv("LIFC_CONFORMANCE_SEEDS")) count = std::stoull(wanted);
  std::uint64_t overflows = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto [program, input] =
        seed % 3 == 2 ? testing::random_layered_case(seed) : testing::random_case(seed);
    const Recording recording = record_everything(program.populations.size());
    const Trace expected = run_reference(program, input, recording);
    overflows += total_overflows(expected);
    const Trace actual = kind.open({.program = &program})->run(input, recording);
    if (const auto at = compare(expected, actual).first) {
      ADD_FAILURE() << "sample " << at->sample << ", step " << at->step << ", population "
                    << at->population << "[" << at->neuron << "]: " << at->variable << " is "
                    << at->actual << ", not " << at->expected;
    }
  }
  EXPECT_GT(overflows, 0U);
}

TEST(ExportedC, MatchesTheReferenceOnRandomProgramsNatively) {
  expect_random_programs_to_match(native_device(), 0, 24);
}

TEST(ExportedC, MatchesTheReferenceOnRandomProgramsInQemu) {
  expect_random_programs_to_match(qemu_device(), 1000, 12);
}

}  // namespace
}  // namespace lifc::c
