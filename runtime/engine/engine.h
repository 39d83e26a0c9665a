#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// Returns the SIMD targets that this build has and this CPU runs, best first.
std::vector<std::string> simd_targets();

/// Returns the names of the kernels of one of `simd_targets()`, or by default of the best, sorted.
std::vector<std::string> engine_kernels(const std::string& simd_target = {});

struct EngineOptions {
  /// One of `simd_targets()`. Empty picks the one that LIFC_SIMD names, or the best.
  std::string simd_target;
  /// One of `engine_kernels()`, to use wherever it is exact, however slow or large that is.
  std::string forced_kernel;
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

  /// Starts a sample of a continuous program. The result may outlive the engine.
  Continuation<std::int32_t> start(const Recording& recording) const;

  /// Returns the names of the kernels that were chosen for the program, sorted.
  std::vector<std::string> kernels() const;

  /// Returns the names of the kernels whose results the finished runs have used, sorted. No run may
  /// be under way.
  std::vector<std::string> kernels_run() const;

 private:
  friend class EngineThread;
  friend class Stepper;
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

/// Returns the levels of a batch's values from index `first` on, in the order of `Samples::values`,
/// as many as `room` holds. It may write them there.
using LevelReader =
    std::function<const std::int32_t*(std::size_t first, std::span<std::int32_t> room)>;

/// One thread's use of an engine, for a caller that makes the input as it is needed, so that it
/// stays in the cache. Runs of the same size reuse all memory.
class EngineThread {
 public:
  /// May outlive `engine`. `constant` says whether each sample is one step that repeats.
  EngineThread(const Engine& engine, const Recording& recording, std::size_t steps, bool constant);
  EngineThread(EngineThread&&) noexcept;
  EngineThread& operator=(EngineThread&&) noexcept;
  ~EngineThread();

  /// Runs `count` samples from `first` on. The next run overwrites the result.
  const Trace& run(std::size_t first, std::size_t count, const LevelReader& read);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Runs one sample a step at a time, for closed loops. After n steps it holds what `Engine::run`
/// records at step n - 1. Only the constructor allocates.
class Stepper {
 public:
  /// Starts in the initial state, and may outlive `engine`. Only what `recording` asks for can be
  /// read.
  Stepper(const Engine& engine, const Recording& recording);
  Stepper(Stepper&&) noexcept;
  Stepper& operator=(Stepper&&) noexcept;
  ~Stepper();

  /// Returns to the initial state.
  void reset();

  /// Takes one step of every population. It may go on past the program's steps, unless a delay that
  /// never ends within them then would. Throws, and changes nothing, for that and for input of the
  /// wrong size or out of range.
  void step(std::span<const std::int32_t> input);

  std::size_t steps_taken() const;

  // What the latest step left in a population: zeros before the first, and nothing if it is not
  // recorded. The spans stay valid, and each step overwrites them.
  std::span<const std::int32_t> messages(std::size_t population) const;
  std::span<const std::int32_t> currents(std::size_t population) const;
  std::span<const std::int32_t> voltages(std::size_t population) const;

  /// Returns a population's overflows since the reset.
  std::uint64_t overflows(std::size_t population) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lifc
