#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "models/network/network.h"
#include "models/simulate/simulate.h"
#include "runtime/base/parallel.h"
#include "runtime/base/sample_view.h"
#include "runtime/base/samples.h"
#include "runtime/engine/engine.h"
#include "runtime/program/input_quantizer.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// What to read from a run.
struct Reading {
  /// Replaces the model's decoder.
  std::optional<Decoder> decoder;
  /// Gives this node's raster in place of the output.
  std::optional<std::string> node;
};

struct Outputs {
  /// One step per sample, unless they are a raster.
  Samples<float> values;
  /// The classes that the network's output predicts, whatever `values` holds.
  std::vector<std::int64_t> classes;
};

/// Turns traces into outputs. It refers to the taps, which must outlive it.
class Readout {
 public:
  Readout(const std::vector<Tap>& taps, const Output& output, std::size_t populations,
          const Reading& reading);

  const Recording& recording() const { return recording_; }
  /// The shape of one sample's values.
  std::vector<std::size_t> shape(std::size_t steps) const;
  /// About how many values a run records and returns per step.
  std::size_t values_per_step() const { return 3 * (output_->size + shown_->size); }

  /// Defined for float and std::int32_t.
  template <class T>
  Outputs read(const std::vector<PopulationTrace<T>>& trace) const;

 private:
  const Tap* output_;
  Decoder decoder_;
  const Tap* shown_;
  Decoder shown_decoder_;
  Recording recording_;
};

/// Takes input in the model's units through a float network, which must outlive it.
class FloatRunner {
 public:
  FloatRunner(const Network& network, const Reading& reading, std::size_t threads);

  const Readout& readout() const { return readout_; }
  Outputs run(const Samples<float>& input) const;

 private:
  Readout readout_;
  FloatSimulator simulator_;
  std::size_t threads_;
};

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

/// Takes input in the model's units through a program, which must outlive it.
class FixedRunner {
 public:
  /// `origin` names the data in messages.
  FixedRunner(const Program& program, const Reading& reading, Executor executor,
              std::string origin);

  const Readout& readout() const { return readout_; }
  Samples<std::int32_t> quantize(const Samples<float>& input) { return quantizer_.quantize(input); }
  Outputs run(const Samples<std::int32_t>& levels);
  Outputs run(const Samples<float>& input);
  /// Requires the engine, and samples of the program's shape.
  Outputs run(const SampleView& input);

  /// Neuron-steps that overflowed so far.
  std::uint64_t overflows() const;
  /// Describes the overflows, and input that did not suit the program.
  std::vector<std::string> warnings() const;

 private:
  /// What one thread keeps from batch to batch.
  struct alignas(64) Share {
    /// For sequences, and for constant input.
    std::array<std::optional<EngineThread>, 2> engines;
    std::vector<float> converted;
    InputQuantizer::Tally tally;
    std::vector<std::uint64_t> overflows;
  };

  template <class Input>
  Outputs run_on_engine(const Input& input);
  template <class Input>
  Outputs run_part(const Input& input, std::size_t first, std::size_t count, Share& share) const;
  std::uint64_t overflows(std::size_t population) const;

  const Program& program_;
  Readout readout_;
  Executor executor_;
  InputQuantizer quantizer_;
  std::vector<Share> shares_;
  std::unique_ptr<Team> team_;
};

}  // namespace lifc
