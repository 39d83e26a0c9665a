#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/cli/command.h"
#include "compiler/pipeline/dataset.h"
#include "compiler/pipeline/readout.h"
#include "runtime/data/npy_writer.h"
#include "runtime/trace/raster_decoder.h"

namespace lifc::cli {

/// Throws if `output` is the operand, or the file of --input or --labels.
void refuse_to_overwrite_input(const Arguments& arguments, const std::string& output);

OptionGroup output_options();
Reading reading_of(const Arguments& arguments);

/// Takes the outputs of all the data, writes -o if given, and reports accuracy and time.
class Evaluation {
 public:
  Evaluation(const Arguments& arguments, Dataset& data, const Readout& readout);

  /// Times `run`, which gives the next samples' outputs.
  void add(const std::vector<std::int64_t>& labels, const std::function<Outputs()>& run);
  /// Takes the rest of the data through `run` in batches.
  void add_all(std::size_t batch_size, const std::function<Outputs(const Batch&)>& run);
  /// `how` completes the sentence "ran N samples ...".
  Result finish(const std::string& how);

 private:
  Dataset& data_;
  std::optional<std::string> path_;
  bool keeps_output_;
  std::vector<std::size_t> shape_;
  std::optional<RasterDecoder> decoder_;
  std::optional<NpyWriter<float>> writer_;
  std::vector<float> output_;
  std::size_t correct_ = 0;
  std::vector<std::int64_t> first_classes_;
  std::chrono::duration<double> elapsed_{};
};

}  // namespace lifc::cli
