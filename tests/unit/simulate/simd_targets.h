#pragma once

#include <hwy/targets.h>

#include <cstdint>

namespace lifc::testing {

/// Calls `check(name)` with Highway's dispatch held to each target that this CPU runs.
template <class Check>
void for_each_simd_target(Check check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    // The baseline stands in for a target that the code under test leaves out.
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    check(hwy::TargetName(target));
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace lifc::testing
