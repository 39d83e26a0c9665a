#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "compiler/evaluate/dataset.h"
#include "compiler/evaluate/loss.h"
#include "compiler/evaluate/runner.h"
#include "compiler/evaluate/score.h"
#include "compiler/verify/given_nodes.h"
#include "compiler/verify/stages.h"
#include "runtime/engine/engine.h"

namespace lifc {

/// How one of the model's nodes behaves in float and in fixed point. Its values are spikes, or the
/// potentials of a node that does not spike.
struct LayerAccount {
  std::string node;
  bool spiking = true;
  /// Per neuron, the steps in which its value was not zero.
  std::vector<std::uint64_t> float_active;
  std::vector<std::uint64_t> fixed_active;
  /// Sums over samples, steps and neurons: of each value, of the magnitude of their difference, and
  /// of the larger magnitude.
  double float_total = 0;
  double fixed_total = 0;
  double difference = 0;
  double larger = 0;
  std::uint64_t overflows = 0;

  double differing_share() const { return larger > 0 ? difference / larger : 0; }
};

/// The samples of one class: by their labels, or without labels by what float predicts.
struct ClassAccount {
  std::size_t samples = 0;
  /// Those that each run puts in this class, and those that both do.
  std::size_t in_float = 0;
  std::size_t in_fixed = 0;
  std::size_t in_both = 0;
};

/// The outputs once a cause of loss has joined those before it.
struct CauseAccount {
  std::string cause;
  Loss loss;
  Score score;
};

/// The first spike in which a sample's two runs differ.
struct Divergence {
  std::size_t step = 0;
  std::string node;
  std::size_t neuron = 0;
  double float_spikes = 0;
  double fixed_spikes = 0;
  /// What that step left, in the model's units.
  double float_potential = 0;
  double fixed_potential = 0;
};

struct SampleAccount {
  std::size_t sample = 0;
  std::int64_t float_class = 0;
  std::int64_t fixed_class = 0;
  /// Absent if all its spikes are the same.
  std::optional<Divergence> divergence;
  std::optional<std::int64_t> label;
  /// The sample itself, and quantized.
  Samples<float> input;
  Samples<std::int32_t> levels;
  /// Its decoded outputs, and its real-valued targets if there are any.
  Samples<float> in_float;
  Samples<float> in_fixed;
  Samples<float> truth;
  /// What the output is decoded from, in each step.
  Samples<float> float_signal;
  Samples<float> fixed_signal;
};

struct Explanation {
  std::size_t samples = 0;
  std::size_t steps = 0;
  std::vector<LayerAccount> layers;
  /// "input", "lowering", "decay", "threshold", "weights" and "arithmetic".
  std::vector<CauseAccount> causes;
  /// The outputs as the model's nodes become the program's, from the input on. Each is named after
  /// the layers of weights that it adds.
  std::vector<CauseAccount> by_weights;
  /// One per output.
  std::vector<ClassAccount> classes;
  /// Samples whose largest output is shared by several classes.
  std::size_t float_ties = 0;
  std::size_t fixed_ties = 0;
  /// Samples whose prediction changed, and on which either run ties.
  std::size_t changed_by_tie = 0;
  /// The chosen sample, or else the first whose prediction changed, or for outputs that are no
  /// classes the one with the largest error.
  std::optional<SampleAccount> sample;
  /// Sample 0, to show where there is no other.
  SampleAccount first_sample;
};

/// Finds where a program's loss comes from. The model and the file must outlive it.
class Explainer {
 public:
  /// Samples have so many steps.
  Explainer(const Network& model, const ProgramFile& file, std::size_t steps,
            const Reading& reading, bool classifies, std::optional<std::size_t> chosen_sample,
            std::size_t threads);

  /// `levels` is the batch's quantized input.
  void add(const Batch& batch, const Samples<std::int32_t>& levels);

  const Explanation& explanation() const { return explanation_; }

 private:
  void cut_between_layers(const Reading& reading);
  void add_few(const Batch& batch, const Samples<std::int32_t>& levels);
  void add_causes(const Batch& batch, const Samples<std::int32_t>& levels, const Outputs& in_float,
                  const Outputs& in_fixed);
  std::optional<Divergence> first_divergence(const FloatTrace& float_trace,
                                             const Trace& fixed_trace, std::size_t sample) const;

  const Network& model_;
  const Program& program_;
  Readout float_readout_;
  Readout fixed_readout_;
  bool classifies_;
  std::optional<std::size_t> chosen_sample_;
  double largest_error_ = 0;
  std::size_t threads_;
  FloatSimulator simulator_;
  Engine engine_;
  std::vector<StageNetwork> stages_;
  std::vector<FloatRunner> stage_runners_;
  /// For all of `by_weights` but the last. The runners refer to them, so they must not move.
  std::deque<GivenNodes> cuts_;
  std::vector<FloatRunner> cut_runners_;
  Explanation explanation_;
};

}  // namespace lifc
