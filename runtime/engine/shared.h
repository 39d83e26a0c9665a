#pragma once

#include <memory>
#include <vector>

#include "runtime/base/fork_safe_mutex.h"
#include "runtime/engine/engine.h"
#include "runtime/engine/plan.h"
#include "runtime/engine/workspace.h"

namespace lifc {

/// What an engine's threads and steppers share.
struct Engine::Shared {
  /// As much of the program as `blank_trace` reads.
  const Program outline;
  const engine::Plan plan;
  ForkSafeMutex mutex;
  /// Those of finished runs. Making one takes longer than running a small sample.
  std::vector<std::unique_ptr<engine::Workspace>> idle;
};

}  // namespace lifc
