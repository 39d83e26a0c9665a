#include "compiler/cli/explanation.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/text.h"

namespace lifc::cli {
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

Json describe_causes(const Explanation& found, std::optional<std::size_t> float_correct,
                     std::string& text) {
  text += fmt::format(
      "by cause, each added to those above it:\n  {:<12} {:>10} {:>12}{}\n", "cause", "agreement",
      "points lost", float_correct ? fmt::format(" {:>10} {:>12}", "accuracy", "points lost") : "");
  Json::List causes;
  CauseAccount before{"", found.samples, float_correct.value_or(0)};
  for (const CauseAccount& cause : found.causes) {
    const double agreement = share(cause.agreeing, found.samples);
    const double agreement_lost = share(before.agreeing, found.samples) - agreement;
    Json json{{"cause", cause.cause}, {"agreement", agreement}, {"agreement_lost", agreement_lost}};
    text += fmt::format("  {:<12} {:>9.2f}% {:>12.2f}", cause.cause, 100 * agreement,
                        100 * agreement_lost);
    if (float_correct) {
      const double accuracy = share(cause.correct, found.samples);
      const double accuracy_lost = share(before.correct, found.samples) - accuracy;
      json.set("accuracy", accuracy);
      json.set("accuracy_lost", accuracy_lost);
      text += fmt::format(" {:>9.2f}% {:>12.2f}", 100 * accuracy, 100 * accuracy_lost);
    }
    text += "\n";
    causes.push_back(std::move(json));
    before = cause;
  }
  return causes;
}

Json describe_ties(const Explanation& found, std::string& text) {
  const std::size_t changed = found.samples - found.causes.back().agreeing;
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

Json describe_sample(const SampleAccount& sample, std::string& text) {
  text += fmt::format("sample {}: class {} in float, {} in fixed point\n", sample.sample,
                      sample.float_class, sample.fixed_class);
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
                     std::optional<std::size_t> float_correct) {
  Json json;
  json.set("layers", describe_layers(explanation, result.text));
  json.set("causes", describe_causes(explanation, float_correct, result.text));
  json.set("ties", describe_ties(explanation, result.text));
  json.set("sample",
           explanation.sample ? describe_sample(*explanation.sample, result.text) : Json());
  result.json.set("explanation", json);
}

}  // namespace lifc::cli
