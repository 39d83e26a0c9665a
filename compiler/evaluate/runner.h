#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/evaluate/dataset.h"
#include "compiler/evaluate/executor.h"
#include "compiler/evaluate/readout.h"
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

/// Takes input in the model's units through a float network, which must outlive it.
class FloatRunner {
 public:
  FloatRunner(const Network& network, const Reading& reading, std::size_t threads);

  const Readout& readout() const { return readout_; }
  Outputs run(const Samples<float>& input) const;
  /// Also takes the pieces of a sample, in turn.
  Outputs run(const Batch& batch);

 private:
  Readout readout_;
  FloatSimulator simulator_;
  std::size_t threads_;
  Continuation<float> sample_;
  std::optional<RunningReadout> running_;
};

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
  /// Also takes the pieces of a sample, in turn.
  Outputs run(const Samples<std::int32_t>& levels, std::optional<Piece> piece);
  /// Requires the engine, and samples of the program's shape.
  Outputs run(const SampleView& input);

  /// Has seen all the input so far.
  const InputQuantizer& quantizer() const { return quantizer_; }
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
  Continuation<std::int32_t> sample_;
  std::optional<RunningReadout> running_;
};

}  // namespace lifc
