#pragma once

#include <optional>
#include <vector>

#include "backends/c/export/plan.h"
#include "backends/target/target.h"
#include "runtime/base/samples.h"

namespace lifc::c {

/// What the test replays: input in the model's units, and lifc's outputs for each of its steps.
struct Replay {
  Samples<float> input;
  Samples<float> output;
};

/// What a build for a Cortex-M4 took on that input.
struct Figures {
  std::size_t flash_bytes = 0;
  double instructions_per_step = 0;
};

/// Returns every file of an exported folder.
std::vector<EmittedFile> project_files(const Plan& plan, const Replay& replay,
                                       const std::optional<Figures>& figures);

}  // namespace lifc::c
