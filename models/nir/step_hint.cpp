#include <algorithm>
#include <cmath>

#include "models/nir/library.h"

namespace lifc::nir {
namespace {

/// Returns the value that `solve(tau, r)` gives for every leaky neuron, if there is one. Neurons
/// with r = 1 say nothing, since several exporters write that whatever the step.
template <class Solve>
std::optional<double> common_step(const Graph& graph, bool leaky, Solve solve) {
  std::optional<double> common;
  for (const Node& node : graph.nodes) {
    const Tensor* tau = membrane_tau(node);
    if (!node.has("r") || (tau != nullptr) != leaky || (leaky && node["r"].is_all(1))) continue;
    const std::size_t count = std::max(node["r"].values.size(), leaky ? tau->values.size() : 1);
    for (std::size_t i = 0; i < count; ++i) {
      if (leaky && std::isinf(tau->at(i))) continue;
      const double dt = solve(leaky ? tau->at(i) : 0, node["r"].at(i));
      if (!std::isfinite(dt) || dt <= 0 || (common && std::abs(dt / *common - 1) > 1e-4)) {
        return std::nullopt;
      }
      if (!common) common = dt;
    }
  }
  if (!common) return std::nullopt;
  // The stored values were rounded to float32.
  const double unit = std::pow(10.0, 5 - std::floor(std::log10(*common)));
  const double rounded = std::round(*common * unit) / unit;
  return std::isfinite(rounded) ? rounded : *common;
}

/// Solves r = tau exp(-dt / tau) / dt by Newton's method.
double rockpool_step(double tau, double r) {
  double x = 0;
  for (int round = 0; round < 40; ++round) x -= (r * x - std::exp(-x)) / (r + std::exp(-x));
  return r > 0 ? x * tau : 0;
}

/// Whether a step has at most two significant digits, as one that a person chose.
bool is_round(double dt) {
  const double digits = dt / std::pow(10.0, std::floor(std::log10(dt)) - 1);
  return std::abs(digits - std::round(digits)) < 1e-3;
}

}  // namespace

const Tensor* membrane_tau(const Node& node) {
  if (node.has("tau")) return &node["tau"];
  return node.has("tau_mem") ? &node["tau_mem"] : nullptr;
}

std::optional<StepHint> hint_at_step(const Graph& graph, Source source) {
  const auto hint = [](std::optional<double> dt, const char* reason) -> std::optional<StepHint> {
    if (!dt) return std::nullopt;
    return StepHint{*dt, reason};
  };
  auto ratio = hint(common_step(graph, true, [](double tau, double r) { return tau / r; }),
                    "tau / r, as snnTorch writes them");
  auto spyx = hint(common_step(graph, true, [](double tau, double r) { return tau * (1 - r); }),
                   "tau (1 - r), as Spyx writes them");
  auto rockpool =
      hint(common_step(graph, true, rockpool_step), "tau and r, as Rockpool writes them");
  auto inverse = hint(common_step(graph, false, [](double, double r) { return 1 / r; }),
                      "1 / r, which gives the integrators a gain of 1");
  switch (source) {
    case Source::snntorch:
    case Source::sinabs:
    case Source::hxtorch:
    case Source::lava_dl:
      return std::nullopt;  // Their files say nothing of it.
    case Source::norse:
      return ratio;  // Norse writes r = 1, so this is another library's file that Norse ran.
    case Source::spikingjelly:
      return inverse ? inverse : ratio;
    case Source::rockpool:
      return rockpool;
    case Source::spyx:
      return spyx;
    case Source::none:
      break;
  }
  // With one shared tau every pattern fits, and the round step is the likely one.
  for (const auto& candidate : {ratio, spyx, rockpool}) {
    if (candidate && is_round(candidate->dt)) return candidate;
  }
  for (const auto& candidate : {ratio, spyx, rockpool}) {
    if (candidate) return candidate;
  }
  return inverse;
}

}  // namespace lifc::nir
