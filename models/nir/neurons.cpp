#include "models/nir/neurons.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::nir {
namespace {

/// The error that a few float32 operations in an exporter leave.
constexpr double rounding = 4 * std::numeric_limits<float>::epsilon();

bool near(double value, double expected) {
  return std::abs(value - expected) <= 1e-4 * std::abs(expected);
}

double snap_to_one(double gain) { return std::abs(gain - 1) <= rounding ? 1 : gain; }

/// The node Adaptive is in discrete time, and has the terms of `Adaptation` as its fields.
void add_adaptation(const Node& node, FloatPopulation& population) {
  const std::size_t size = population.size;
  if (node.has("alpha"))
    population.current = {expand(node["alpha"], size), std::vector<float>(size)};
  if (node.has("u0")) population.voltage.initial = expand(node["u0"], size);
  auto& terms =
      population.adaptation.emplace(Adaptation<float>{{}, expand(node["w0"], size)}).terms;
  for (const auto& [name, term] : term_fields()) {
    if (node.has(name)) terms.emplace_back(term).factors = expand(node[name], size);
  }
}

/// Norse up to 1.1.0 multiplies each time constant by dt. Read as they stand, such values are
/// shorter than a step, which no Euler integration can have used.
bool has_scaled_taus(const Graph& graph, double dt) {
  bool found = false;
  for (const Node& node : graph.nodes) {
    if (membrane_tau(node) == nullptr) continue;
    if (!node["r"].is_all(1) || (node.has("w_in") && !node["w_in"].is_all(1))) return false;
    for (const auto& [field, tensor] : node.fields) {
      if (!field.starts_with("tau")) continue;
      for (const double tau : tensor.values) {
        if (std::isinf(tau)) continue;
        if (tau >= dt * (1 - rounding) || tau < dt * dt * (1 - rounding)) return false;
        found = true;
      }
    }
  }
  return found;
}

}  // namespace

/// One leaky stage, per neuron: state = decay * state + gain * input + (1 - decay) * rest.
struct NeuronMaker::Stage {
  std::vector<double> decay;
  std::vector<double> gain;
};

std::vector<float> expand(const Tensor& tensor, std::size_t size) {
  std::vector<float> values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = static_cast<float>(tensor.at(i));
  return values;
}

NeuronMaker::NeuronMaker(const Graph& graph, const ModelSettings& settings, Warnings& warnings)
    : graph_(graph),
      settings_(settings),
      library_(find_library(settings.source)),
      warnings_(warnings),
      is_plain_leaky_(plain_leaky_nodes(graph, library_)),
      dt_(settings.dt.value_or(1)) {
  if (library_.source == Source::norse && has_scaled_taus(graph, dt_)) {
    tau_scale_ = 1 / dt_;
    warnings.push_back(fmt::format(
        "the time constants are read as tau * dt, as Norse up to 1.1.0 writes them; this takes "
        "dt = {:g} for both the export and the simulation",
        dt_));
  }
}

/// Returns a stage's input gain. `factor` is r or w_in, and `leak` is dt / tau. Where an exporter
/// writes a fixed formula for the factor, the library's own gain applies; any other factor means
/// what NIR says, so that one library's conventions can run another's file.
double NeuronMaker::library_gain(const Node& node, std::string_view factor_field, double factor,
                                 double leak) const {
  const bool synapse = factor_field == "w_in";
  const bool fires = resets(node.type);
  switch (library_.source) {
    case Source::norse:
    case Source::hxtorch:
      if (synapse && factor == 1) return 1;
      break;
    case Source::sinabs:
      // Its own files have dt = 1. LIF normalises its input by default; ExpLeak does not.
      if (!synapse && factor == 1 && dt_ == 1) return fires ? -std::expm1(-leak) : 1;
      break;
    case Source::rockpool:
      if (synapse && factor == 1) return std::exp(-leak);
      if (!synapse && fires && near(factor * leak, std::exp(-leak))) return 1;
      break;
    case Source::spyx:
      if (synapse || !fires ? factor == 1 : std::abs(factor - (1 - leak)) <= 1e-4) return 1;
      break;
    default:
      break;
  }
  // snnTorch writes tau = r = inf for beta = 1.
  return leak == 0 && std::isinf(factor) ? 1 : factor * leak;
}

void NeuronMaker::refuse_short_tau(const Node& node, std::string_view field, double tau) const {
  std::string help =
      fmt::format("check {} and its unit, which is that of the time constants", option("dt"));
  if (const auto hint = hint_at_step(graph_, Source::none)) {
    help += fmt::format("; the file hints at {} {:g}", option("dt"), hint->dt);
  } else if (tau > 0) {
    help += fmt::format("; a file from Norse up to 1.1.0 needs {} norse", option("from"));
  }
  throw Error(
      fmt::format(
          "the {} of {} is {:g}, shorter than the time step {:g}, so its decay would be negative",
          field, label(node), tau, dt_),
      help);
}

NeuronMaker::Stage NeuronMaker::stage(const Node& node, std::string_view tau_field,
                                      std::string_view factor_field) {
  const std::size_t size = size_of(node.output_shape);
  Stage result{std::vector<double>(size), std::vector<double>(size)};
  std::size_t above = 0;
  std::size_t below = 0;
  std::size_t deaf = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const double tau = node[tau_field].at(i) * tau_scale_;
    if (tau == 0) refuse_short_tau(node, tau_field, tau);
    const double leak = dt_ / tau;
    const double decay = library_.exponential ? std::exp(-leak) : 1 - leak;
    result.gain[i] = snap_to_one(library_gain(node, factor_field, node[factor_field].at(i), leak));
    result.decay[i] =
        std::abs(decay) <= rounding && !library_.exponential ? 0 : std::clamp(decay, 0.0, 1.0);
    above += decay > 1 ? 1 : 0;
    deaf += leak == 0 && result.gain[i] == 0 ? 1 : 0;
    if (decay >= -rounding) continue;
    // A gain of exactly 1 shows that dt is right, and that training took the decay below 0.
    if (result.gain[i] != 1 || library_.source == Source::norse)
      refuse_short_tau(node, tau_field, tau);
    ++below;
  }
  const auto warn = [&](std::size_t count, std::string_view what) {
    if (count == 0) return;
    warnings_.push_back(fmt::format("{}: the {} of {} of {} {}", label(node), tau_field, count,
                                    counted(size, "neuron"), what));
  };
  const char* name = tau_field == "tau_syn" ? "alpha" : "beta";
  warn(above, fmt::format("is negative ({0} above 1); {0} is clamped to 1", name));
  warn(below, fmt::format("is shorter than a step ({0} below 0); {0} is clamped to 0", name));
  warn(deaf, fmt::format("is infinite while {} is not, so input has no effect", factor_field));
  return result;
}

void NeuronMaker::limit_spikes(const Node& node, FloatFiring& firing) const {
  if (!node.has("max_spikes") && !settings_.max_spikes) return;
  const double most = node.has("max_spikes")
                          ? node["max_spikes"].at(0)
                          : static_cast<double>(settings_.max_spikes.value_or(1));
  if (most < 1 || most != std::floor(most) ||
      (node.has("max_spikes") && !node["max_spikes"].is_all(most)))
    throw Error(fmt::format("the max_spikes of {} is not one whole number", label(node)),
                "give 1 or more, or infinity");
  firing.message = most > 1 ? Message::count : Message::spike;
  if (most > 1 && most < limits::neurons) firing.max_spikes = static_cast<std::int32_t>(most);
}

FloatFiring NeuronMaker::firing(const Node& node) {
  const std::size_t size = size_of(node.output_shape);
  const Comparison comparison =
      node.comparison.value_or(settings_.comparison.value_or(library_.comparison));
  if (!resets(node.type)) {
    return {expand(node[node.has("threshold") ? "threshold" : "v_threshold"], size), comparison,
            Reset::none, std::vector<float>(size)};
  }
  FloatFiring result{expand(node["v_threshold"], size), comparison,
                     node.reset.value_or(settings_.reset.value_or(Reset::zero)),
                     std::vector<float>(size), library_.message};
  // Spyx's current-based neuron subtracts before it decays; its others subtract after.
  if (library_.late_spikes && node.type == NodeType::cuba_lif &&
      result.reset == Reset::subtract_delayed) {
    result.reset = Reset::subtract;
  }
  if (result.reset == Reset::zero_delayed && !node.reset &&
      is_plain_leaky_[static_cast<std::size_t>(&node - graph_.nodes.data())])
    result.reset = Reset::zero;
  limit_spikes(node, result);
  if (result.reset == Reset::zero || result.reset == Reset::zero_delayed) {
    result.reset_value = expand(node["v_reset"], size);
  } else if (!node["v_reset"].is_all(0)) {
    warnings_.push_back(fmt::format("{} has a v_reset other than 0, which the reset {} ignores",
                                    label(node), quote(name_of(result.reset))));
  }
  if (result.message == Message::count && std::ranges::min(result.threshold) <= 0) {
    throw Error(
        fmt::format(
            "{} has the threshold {:g}, but {} counts the thresholds that a potential holds",
            label(node), std::ranges::min(result.threshold),
            library_.name.empty() ? "it" : library_.name),
        fmt::format("use positive thresholds, or give {}, {} and {} in place of {}", option("dt"),
                    option("reset"), option("fire"), option("from")));
  }
  return result;
}

FloatPopulation NeuronMaker::make(const Node& node) {
  const std::size_t size = size_of(node.output_shape);
  FloatPopulation population = junction(node.name, size);
  if (fires(node.type)) population.firing = firing(node);
  if (node.has("floor")) {
    population.floor = expand(node["floor"], size);
  } else if (resets(node.type) && settings_.floor &&
             std::isfinite(static_cast<float>(*settings_.floor))) {
    population.floor.emplace(size, static_cast<float>(*settings_.floor));
  }
  if (node.type == NodeType::adaptive) add_adaptation(node, population);
  if (!node.has("r")) return population;

  Stage voltage{std::vector<double>(size, 1.0), std::vector<double>(size)};
  if (membrane_tau(node) != nullptr) {
    voltage = stage(node, node.has("tau") ? "tau" : "tau_mem", "r");
  } else {
    // Most exporters write r = 1 for an integrator that adds its input whatever the step.
    const bool ignores_step =
        library_.source != Source::none && library_.source != Source::spikingjelly &&
        library_.source != Source::hxtorch && library_.source != Source::lava_dl;
    for (std::size_t i = 0; i < size; ++i) {
      const double r = node["r"].at(i);
      voltage.gain[i] = ignores_step && r == 1 ? 1 : r * dt_;
    }
  }
  if (node.has("tau_syn")) {
    const Stage current = stage(node, "tau_syn", "w_in");
    population.current = {{current.decay.begin(), current.decay.end()}, std::vector<float>(size)};
    for (std::size_t i = 0; i < size; ++i) voltage.gain[i] *= current.gain[i];
  }
  for (std::size_t i = 0; i < size; ++i) {
    if (!(std::abs(voltage.gain[i]) <= std::numeric_limits<float>::max())) {
      throw Error(
          fmt::format("neuron {} of {} has the input gain {:g}", i, label(node), voltage.gain[i]),
          fmt::format("check its r, w_in and time constants, and {}", option("dt")));
    }
    population.gain[i] = static_cast<float>(snap_to_one(voltage.gain[i]));
    population.voltage.keep[i] = static_cast<float>(voltage.decay[i]);
    if (node.has("v_leak")) {
      population.voltage_bias[i] =
          static_cast<float>((1 - voltage.decay[i]) * node["v_leak"].at(i));
    }
  }

  // SpikingJelly's current-based neuron starts at v_reset, whatever it leaks toward.
  const bool starts_at_leak = library_.source != Source::spikingjelly || !node.has("tau_syn");
  const std::string_view rest = starts_at_leak && node.has("v_leak") ? "v_leak" : "v_reset";
  if (node.has("u0")) {
    population.voltage.initial = expand(node["u0"], size);
  } else if (settings_.initial_potential) {
    population.voltage.initial.assign(size, static_cast<float>(*settings_.initial_potential));
  } else if (library_.starts_at_rest && node.has(rest)) {
    population.voltage.initial = expand(node[rest], size);
  }
  if (library_.late_spikes && population.firing &&
      !std::ranges::equal(population.voltage.initial, population.firing->threshold,
                          std::less_equal())) {
    throw Error(fmt::format("{} starts above its threshold, so Spyx sends a spike before the first "
                            "step, which lifc cannot",
                            label(node)),
                fmt::format("train with positive thresholds, or leave out {}", option("u0")));
  }
  return population;
}

}  // namespace lifc::nir
