#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/api/command.h"
#include "compiler/evaluate/dataset.h"
#include "compiler/evaluate/readout.h"
#include "compiler/evaluate/score.h"
#include "runtime/data/npy_writer.h"

namespace lifc::api {

/// Takes the outputs of all the data, writes them if asked, and reports the score and time.
class Evaluation {
 public:
  Evaluation(const Request& request, Dataset& data, const Readout& readout);

  /// Times `run`, which gives the outputs of the next samples. The batch need not hold their input.
  void add(const Batch& batch, const std::function<Outputs()>& run);
  void add_time(std::chrono::duration<double> time) { elapsed_ += time; }
  /// Takes the rest of the data through `run` in batches. With a second thread, which then
  /// calls `run`, this one reads the next batch meanwhile.
  void add_all(std::size_t batch_size, std::size_t threads,
               const std::function<Outputs(const Batch&)>& run);
  /// `how` completes the sentence "ran N samples ...", and R² gets the key `r2_key`.
  Result finish(const std::string& how, const std::string& r2_key);

  /// Whether every sample's output was all zero, though it counts spikes.
  bool was_silent() const { return silent_; }

 private:
  std::string first_outputs() const;

  Dataset& data_;
  const Readout& readout_;
  std::optional<std::string> path_;
  bool keeps_output_;
  bool shows_output_node_;
  std::vector<std::size_t> shape_;
  std::optional<NpyWriter<float>> writer_;
  std::vector<float> output_;
  Score score_;
  GroupingCheck grouping_;
  bool silent_;
  std::vector<std::int64_t> first_classes_;
  std::vector<float> first_values_;
  std::chrono::duration<double> elapsed_{};
};

}  // namespace lifc::api
