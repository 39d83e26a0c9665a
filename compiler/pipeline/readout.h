#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/vocabulary.h"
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

}  // namespace lifc
