#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/engine/engine.h"
#include "runtime/program/input_quantizer.h"
#include "runtime/schema/program_file.h"

namespace lifc {

/// Takes input in the model's units through a program, a step at a time. A step allocates nothing.
class StepRunner {
 public:
  /// Reads the neurons or the Output called `node`, or else the default output. The program must
  /// outlive this.
  StepRunner(const ProgramFile& file, const Engine& engine, const std::optional<std::string>& node);

  std::size_t output_size() const { return tap_.size; }

  /// Writes the step's row of the raster. Throws, and changes nothing, for bad input. Past the
  /// end of a program that is not continuous, it throws where it would leave the model.
  void step(std::span<const float> input, std::span<float> output);
  void reset();

  // Both count since the reset.
  std::uint64_t overflows() const;
  /// Input values that were clipped to the range, or that lay between levels that are far apart.
  std::uint64_t altered_inputs() const { return altered_inputs_; }

 private:
  const Program& program_;
  bool is_cut_;
  const Tap& tap_;
  InputQuantizer quantizer_;
  InputQuantizer::Tally tally_;
  Stepper stepper_;
  std::vector<std::int32_t> levels_;
  std::vector<double> row_;
  std::uint64_t altered_inputs_ = 0;
};

}  // namespace lifc
