#include "models/nir/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "models/nir/library.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"

namespace lifc::nir {
namespace {

template <class T>
void fill(std::optional<T>& setting, const std::optional<T>& fallback) {
  if (!setting) setting = fallback;
}

void check_ranges(const ModelSettings& settings) {
  if (settings.dt && !(std::isfinite(*settings.dt) && *settings.dt > 0)) {
    throw Error(fmt::format("the time step is {}", *settings.dt),
                fmt::format("give {} a positive number", option("dt")));
  }
  if (const auto u0 = settings.initial_potential;
      u0 && !(std::abs(*u0) <= std::numeric_limits<float>::max())) {
    throw Error(fmt::format("the initial potential is {}", *u0),
                fmt::format("give {} a finite number", option("u0")));
  }
  if (settings.floor && !(*settings.floor <= 0)) {
    throw Error(fmt::format("the floor is {}", *settings.floor),
                fmt::format("give {} a number up to 0, or none", option("floor")));
  }
  if (settings.steps && (*settings.steps == 0 || *settings.steps > limits::steps)) {
    throw Error(fmt::format("the number of steps is {}", *settings.steps),
                fmt::format("give {} a number from 1 to {}", option("steps"), limits::steps));
  }
}

bool differs(const StepHint& hint, double dt) { return std::abs(hint.dt / dt - 1) > 1e-4; }

/// Warns of a step that the user gave, if the exporter is known to have written another.
void doubt_step(const Graph& graph, const Library& library, double dt, Warnings& warnings) {
  std::optional<StepHint> hint = hint_at_step(graph, library.source);
  if (library.source == Source::snntorch) hint = hint_at_step(graph, Source::none);
  // Without a library, only snnTorch's fixed step is more than a coincidence.
  if (!hint || !differs(*hint, dt) || (library.source == Source::none && differs(*hint, 1e-4)))
    return;
  warnings.push_back(
      fmt::format("the time step is {:g}, but the file hints at {} {:g} ({}); with another step "
                  "than the exporter's, decays and gains are not the trained ones",
                  dt, option("dt"), hint->dt, hint->reason));
}

/// Returns the library's step, unless the file shows that the model was exported with another.
double library_step(const Graph& graph, const Library& library, double usual, Warnings& warnings) {
  if (const auto own = hint_at_step(graph, library.source)) {
    if (!differs(*own, usual)) return usual;
    warnings.push_back(fmt::format(
        "the time step is {:g}, from {}, rather than {}'s default of {:g}; {} overrides it",
        own->dt, own->reason, library.name, usual, option("dt")));
    return own->dt;
  }
  const auto any = hint_at_step(graph, Source::none);
  // Several libraries write r = 1 for an integrator whatever their step.
  if (any && differs(*any, usual) && any->dt != 1) {
    warnings.push_back(
        fmt::format("the time step is {}'s default of {:g}, but the file hints at {} {:g} ({})",
                    library.name, usual, option("dt"), any->dt, any->reason));
  }
  return usual;
}

/// Says what is assumed where an exporter drops a setting that is often not its default.
void warn_of_lost_settings(const Graph& graph, const Library& library,
                           const ModelSettings& settings, Warnings& warnings) {
  if (std::ranges::none_of(graph.nodes, resets, &Node::type)) return;
  if (library.source == Source::sinabs && !settings.floor) {
    warnings.push_back(
        fmt::format("Sinabs does not export min_v_mem, so its layers' default of no floor is "
                    "taken; give {0} -1 for a model from from_model(), or {0} none",
                    option("floor")));
  }
  if (library.source == Source::rockpool && !settings.max_spikes) {
    warnings.push_back(
        fmt::format("Rockpool does not export max_spikes_per_dt, so spikes a step are not capped; "
                    "give it with {}",
                    option("max-spikes")));
  }
  const std::vector<bool> is_plain = plain_leaky_nodes(graph, library);
  for (std::size_t n = 0; n < graph.nodes.size() && library.source == Source::snntorch; ++n) {
    const Node& node = graph.nodes[n];

    if (!resets(node.type) || node.reset || settings.reset != Reset::zero || is_plain[n]) continue;
    warnings.push_back(
        fmt::format("{} resets to zero at once, as with reset_delay=False; snnTorch's default for "
                    "it is {} zero-delayed",
                    label(node), option("reset")));
  }
}

bool needs_step(const Node& node) {
  if (node.type == NodeType::delay) return !node["delay"].is_all(0);
  if (!node.has("r")) return false;
  if (membrane_tau(node) == nullptr) return true;
  const auto finite = [](double tau) { return std::isfinite(tau); };
  return std::ranges::any_of(membrane_tau(node)->values, finite) ||
         (node.has("tau_syn") && std::ranges::any_of(node["tau_syn"].values, finite));
}

std::string step_advice(const Graph& graph, std::optional<double> noted_dt) {
  std::string advice = "the time step, in the unit of the file's time constants";
  if (noted_dt)
    advice += fmt::format("; the file's metadata suggests {} {:g}", option("dt"), *noted_dt);
  if (const auto hint = hint_at_step(graph, Source::none)) {
    advice +=
        fmt::format("; the file hints at {} {:g} by {}", option("dt"), hint->dt, hint->reason);
  }
  return advice;
}

std::string reset_advice(const Graph& graph) {
  std::string advice = "subtract, subtract-delayed, subtract-no-delay, zero, zero-delayed or none";
  const auto has_reset_value = [](const Node& node) {
    return resets(node.type) && !node["v_reset"].is_all(0);
  };
  const auto hint = hint_at_step(graph, Source::none);
  if (std::ranges::any_of(graph.nodes, has_reset_value)) {
    advice += fmt::format("; a v_reset other than 0 hints at {} zero", option("reset"));
  } else if (hint && hint->dt == 1e-4 && hint->reason.starts_with("tau / r")) {
    advice += "; the file looks like snnTorch's, whose default is subtract-delayed";
  }
  return advice;
}

}  // namespace

ModelSettings settle(const Graph& graph, const ModelSettings& given, const ModelSettings& stored,
                     Warnings& warnings) {
  ModelSettings settings = given;
  if (!given.source) {
    settings.source = stored.source;
    fill(settings.dt, stored.dt);
    fill(settings.reset, stored.reset);
    fill(settings.comparison, stored.comparison);
  }
  fill(settings.initial_potential, stored.initial_potential);
  fill(settings.floor, stored.floor);
  fill(settings.max_spikes, stored.max_spikes);
  fill(settings.steps, stored.steps);
  settings.binning = given.binning.over(stored.binning);
  if (given.steps) settings.binning.own_lengths = false;
  fill(settings.output_node, stored.output_node);
  if (settings.output_node == stored.output_node || !stored.output_node) {
    fill(settings.decoder, stored.decoder);
    fill(settings.classes, stored.classes);
  }
  const Library& library = find_library(settings.source);
  if (settings.dt) doubt_step(graph, library, *settings.dt, warnings);
  if (!settings.dt && library.dt) settings.dt = library_step(graph, library, *library.dt, warnings);
  fill(settings.reset, library.reset);
  fill(settings.comparison, std::optional(library.comparison));
  check_ranges(settings);
  warn_of_lost_settings(graph, library, settings, warnings);
  return settings;
}

std::vector<MissingSetting> missing_settings(const Graph& graph, const ModelSettings& settings,
                                             std::optional<double> noted_dt) {
  std::vector<MissingSetting> missing;
  if (!settings.dt && std::ranges::any_of(graph.nodes, needs_step)) {
    missing.push_back({option("dt"), step_advice(graph, noted_dt)});
  }
  const auto needs_reset = [](const Node& node) { return resets(node.type) && !node.reset; };
  if (!settings.reset && std::ranges::any_of(graph.nodes, needs_reset)) {
    missing.push_back({option("reset"), reset_advice(graph)});
  }
  return missing;
}

}  // namespace lifc::nir
