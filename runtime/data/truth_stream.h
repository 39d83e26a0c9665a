#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/data/array_reader.h"
#include "runtime/data/label_stream.h"

namespace lifc {

/// Reads real-valued targets in order.
class TruthStream {
 public:
  /// `shape` is that of one sample's output: [outputs], or [steps, outputs].
  TruthStream(const TargetFile& file, std::vector<std::size_t> shape);

  /// Returns the next `count` samples' targets, which are finite.
  Samples<float> next(std::size_t count);

  bool has_steps() const { return shape_.size() > 1; }
  /// In place of `next`, if it has steps: returns those of one sample's next steps.
  Samples<float> next_piece(std::size_t steps);

 private:
  Samples<float> read(Samples<float> truth);

  std::unique_ptr<data::ArrayReader> reader_;
  std::vector<std::size_t> shape_;
  std::size_t count_;
  /// In values.
  std::size_t position_ = 0;
};

}  // namespace lifc
