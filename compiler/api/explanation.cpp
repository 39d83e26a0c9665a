#include "compiler/api/explanation.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/text.h"

namespace lifc::api {
namespace {

double share(std::size_t count, std::size_t total) {
  return static_cast<double>(count) / static_cast<double>(total);
}

Json describe_layers(const Explanation& found, std::string& text) {
  const std::size_t steps = found.samples * found.steps;
  text +=
      fmt::format("by layer, float -> fixed point:\n  {:<12} {:>18} {:>8} {:>12} {:>12} {:>10}\n",
                  "node", "spikes per step", "differ", "silent", "saturated", "overflows");
  Json::List layers;
  for (const LayerAccount& layer : found.layers) {
    const double differing = layer.differing_share();
    Json json{{"node", layer.node},
              {"neurons", layer.float_active.size()},
              {"spiking", layer.spiking},
              {"differing_share", differing},
              {"overflows", layer.overflows}};
    const auto both = [&](const std::string& key, auto in_float, auto in_fixed) {
      json.set("float_" + key, layer.spiking ? Json(in_float) : Json());
      json.set("fixed_" + key, layer.spiking ? Json(in_fixed) : Json());
      if (!layer.spiking) return std::string("-");
      return fmt::format("{:.4g} -> {:.4g}", 1.0 * in_float, 1.0 * in_fixed);
    };
    const auto active_in = [&](const std::string& key, std::size_t count) {
      return both(key, std::ranges::count(layer.float_active, count),
                  std::ranges::count(layer.fixed_active, count));
    };
    const auto values = static_cast<double>(steps * layer.float_active.size());
    const std::string rate = both("rate", layer.float_total / values, layer.fixed_total / values);
    const std::string silent = active_in("silent", 0);
    const std::string saturated = active_in("saturated", steps);
    text += fmt::format("  {:<12} {:>18} {:>7.2f}% {:>12} {:>12} {:>10}\n", quote(layer.node), rate,
                        100 * differing, silent, saturated, layer.overflows);
    layers.push_back(std::move(json));
  }
  return layers;
}

/// Each figure has a column, and one of the points that it loses by each cause.
Json describe_causes(const std::vector<CauseAccount>& accounts, const std::string& kind,
                     const Verification& whole, std::string& text) {
  struct Column {
    std::string key;
    std::string title;
    std::optional<double> (*of)(const CauseAccount&);
    /// Of the float network, and then of the cause before.
    std::optional<double> before;
    bool is_shown = true;
  };
  std::vector<Column> columns{
      {"agreement", "agreement", [](auto& cause) { return cause.loss.agreement(); }, 1,
       whole.classifies},
      {"output_r2", "R² to float", [](auto& cause) { return cause.loss.fit().pooled_r2(); }, 1,
       !whole.classifies}};
  if (const auto accuracy = whole.in_float.accuracy())
    columns.push_back(
        {"accuracy", "accuracy", [](auto& cause) { return cause.score.accuracy(); }, accuracy});
  if (const auto r2 = whole.in_float.r2())
    columns.push_back({"r2", "R² to targets", [](auto& cause) { return cause.score.r2(); }, r2});
  text += fmt::format("by {}, each added to those above it:\n  {:<12}", kind, kind);
  for (const Column& column : columns) {
    if (column.is_shown) text += fmt::format(" {:>13} {:>12}", column.title, "points lost");
  }
  text += "\n";
  Json::List causes;
  for (const CauseAccount& cause : accounts) {
    Json json{{kind, cause.cause}, {"output_rmse", cause.loss.fit().rmse()}};
    text += fmt::format("  {:<12}", printable(cause.cause));
    for (Column& column : columns) {
      const std::optional<double> value = column.of(cause);
      const bool is_step = value && column.before;
      const double lost = column.before.value_or(0) - value.value_or(0);
      json.set(column.key, value);
      json.set(column.key + "_lost", is_step ? Json(lost) : Json());
      column.before = value;
      if (!column.is_shown) continue;
      const std::string shown = !value                       ? "-"
                                : column.key.ends_with("r2") ? fmt::format("{:.4f}", *value)
                                                             : fmt::format("{:.2f}%", 100 * *value);
      text +=
          fmt::format(" {:>13} {:>12}", shown, is_step ? fmt::format("{:.2f}", 100 * lost) : "-");
    }
    text += "\n";
    causes.push_back(std::move(json));
  }
  return causes;
}

Json describe_ties(const Explanation& found, std::string& text) {
  const std::size_t changed = found.samples - found.causes.back().loss.agreeing();
  text += fmt::format(
      "ties for the largest output: {:.2f}% of samples in float, {:.2f}% in fixed point; {} of the "
      "{}\n",
      100 * share(found.float_ties, found.samples), 100 * share(found.fixed_ties, found.samples),
      found.changed_by_tie, counted(changed, "changed prediction"));
  return {{"float_share", share(found.float_ties, found.samples)},
          {"fixed_share", share(found.fixed_ties, found.samples)},
          {"changed_predictions", changed},
          {"changed_with_tie", found.changed_by_tie}};
}

Json describe_sample(const SampleAccount& sample, bool classifies, std::string& text) {
  Fit fit;
  fit.add(sample.in_float, sample.in_fixed);
  text += classifies ? fmt::format("sample {}: class {} in float, {} in fixed point\n",
                                   sample.sample, sample.float_class, sample.fixed_class)
                     : fmt::format("sample {}: RMSE {:.4g} on a signal of {:.4g}\n", sample.sample,
                                   fit.rmse(), fit.signal());
  Json divergence;
  if (const auto& at = sample.divergence) {
    text += fmt::format(
        "  first diverges at step {}, node {}, neuron {}: spike {} and potential {:.6g} in float, "
        "{} and {:.6g} in fixed point\n",
        at->step, quote(at->node), at->neuron, at->float_spikes, at->float_potential,
        at->fixed_spikes, at->fixed_potential);
    divergence = {{"step", at->step},
                  {"node", at->node},
                  {"neuron", at->neuron},
                  {"float_spikes", at->float_spikes},
                  {"fixed_spikes", at->fixed_spikes},
                  {"float_potential", at->float_potential},
                  {"fixed_potential", at->fixed_potential}};
  } else {
    text += "  all its spikes are the same\n";
  }
  return {{"sample", sample.sample},
          {"float_class", sample.float_class},
          {"fixed_class", sample.fixed_class},
          {"divergence", divergence}};
}

}  // namespace

void add_explanation(Result& result, const Explanation& explanation,
                     const Verification& verification) {
  Json json;
  json.set("layers", describe_layers(explanation, result.text));
  json.set("causes", describe_causes(explanation.causes, "cause", verification, result.text));
  json.set("weights",
           describe_causes(explanation.by_weights, "weights", verification, result.text));
  std::string ties;
  json.set("ties", describe_ties(explanation, ties));
  if (verification.classifies) result.text += ties;
  json.set("sample", explanation.sample ? describe_sample(*explanation.sample,
                                                          verification.classifies, result.text)
                                        : Json());
  result.json.set("explanation", json);
}

}  // namespace lifc::api
