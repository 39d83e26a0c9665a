#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// Returns the SIMD targets that this build has and this CPU runs, best first.
std::vector<std::string> simd_targets();

struct EngineOptions {
  /// One of `simd_targets()`. Empty picks the best.
  std::string simd_target;
};

/// The fast simulator. It equals `run_reference` bit for bit, overflow counts included.
class Engine {
 public:
  /// Prepares a valid program, and keeps no reference to it.
  explicit Engine(const Program& program, const EngineOptions& options = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Runs the samples on up to `threads` threads. Input must be within its range. Several threads
  /// may call this at once.
  Trace run(const Samples<std::int32_t>& input, const Recording& recording,
            std::size_t threads = 1) const;

  /// Returns the names of the kernels that were chosen for the program, sorted.
  std::vector<std::string> kernels() const;

 private:
  struct Plan;
  std::unique_ptr<const Plan> plan_;
};

}  // namespace lifc
