#pragma once

#include "models/network/network.h"
#include "models/nir/graph.h"
#include "models/nir/library.h"
#include "models/nir/model.h"

namespace lifc::nir {

/// Turns the continuous-time neurons of one checked graph into discrete ones.
class NeuronMaker {
 public:
  /// Requires every setting that the graph needs. Keeps references to its arguments.
  NeuronMaker(const Graph& graph, const ModelSettings& settings, Warnings& warnings);

  FloatPopulation make(const Node& node);

 private:
  struct Stage;

  Stage stage(const Node& node, std::string_view tau_field, std::string_view factor_field);
  double library_gain(const Node& node, std::string_view factor_field, double factor,
                      double leak) const;
  [[noreturn]] void refuse_short_tau(const Node& node, std::string_view field, double tau) const;
  FloatFiring firing(const Node& node);
  void limit_spikes(const Node& node, FloatFiring& firing) const;

  const Graph& graph_;
  const ModelSettings& settings_;
  const Library& library_;
  Warnings& warnings_;
  std::vector<bool> is_plain_leaky_;
  double dt_;
  /// Multiplies the stored time constants.
  double tau_scale_ = 1;
};

/// Returns `size` values of an elementwise field.
std::vector<float> expand(const Tensor& tensor, std::size_t size);

}  // namespace lifc::nir
