#pragma once

#include <optional>
#include <vector>

#include "compiler/api/command.h"
#include "compiler/evaluate/runner.h"
#include "compiler/evaluate/score.h"
#include "compiler/pipeline/compile.h"
#include "models/nir/model.h"

namespace lifc::api {

/// lifc's half of `lifc.finetune`. It reads the data, turns trained values into programs, and keeps
/// the one that does best on the held-out samples.
class Trainer {
 public:
  /// Compiles as `compile` does. The request must name calibration data, and outlive this.
  explicit Trainer(const Request& request);

  /// Describes the network to train.
  Result start() const;

  /// Writes the samples of `input` as floats, with their labels and the outputs that they should
  /// give, into the folder `output`. It keeps the share `validation` of them for itself.
  Result read(const Request& request);

  /// Takes the arrays "steps", "gains" and "biases" of `Trained`, each under its index, and gives
  /// their score. Without arrays it scores the calibrated program.
  Result offer(const Request& request);

  /// Finishes the best program.
  Result finish();

 private:
  Score score(const Program& program) const;

  const Request& request_;
  const Target& target_;
  CompileOptions options_;
  Model model_;
  Result warnings_;
  Compilation start_;
  std::vector<Batch> held_;
  std::size_t held_samples_ = 0;
  std::optional<Program> best_;
  double best_score_ = 0;
};

/// Its options are those of `compile` and of training. Only the Python package can run it.
Command finetune_options();

}  // namespace lifc::api
