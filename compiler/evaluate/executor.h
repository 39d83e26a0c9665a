#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "runtime/base/samples.h"
#include "runtime/engine/engine.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// The engine, the reference or a device.
class Executor {
 public:
  /// `run` gets whole batches, as a device needs.
  template <std::invocable<const Samples<std::int32_t>&, const Recording&> Run>
  Executor(Run run) : run_(std::move(run)) {}  // NOLINT(*-explicit-*, *-forwarding-*)
  Executor(std::shared_ptr<const Engine> engine, std::size_t threads);

  Trace operator()(const Samples<std::int32_t>& levels, const Recording& recording) const {
    return run_(levels, recording);
  }
  /// Starts a sample of a continuous program. A device has none; see `Device::stream`.
  std::function<Continuation<std::int32_t>(const Recording&)> start;

  /// Null for the others.
  const Engine* engine() const { return engine_.get(); }
  std::size_t threads() const { return threads_; }

 private:
  std::function<Trace(const Samples<std::int32_t>&, const Recording&)> run_;
  std::shared_ptr<const Engine> engine_;
  std::size_t threads_ = 1;
};

Executor engine_executor(const Program& program, std::size_t threads);

/// The program must outlive the result.
Executor reference_executor(const Program& program);

}  // namespace lifc
