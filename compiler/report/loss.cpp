#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/report/nodes.h"
#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"

namespace lifc::report {
namespace {

Html layers_table(const Explanation& found, const Program& program) {
  const Nodes nodes = group_populations(program);
  std::multimap<std::size_t, const LayerAccount*> layers;
  for (const LayerAccount& layer : found.layers)
    layers.emplace(nodes.of(find_tap(program.taps, layer.node)), &layer);
  const LayerAccount& worst =
      *std::ranges::max_element(found.layers, {}, &LayerAccount::differing_share);
  const std::size_t steps = found.samples * found.steps;
  Table table("layer", {{"Layer", "text"},
                        {"Activity that differs", "picture"},
                        {"Spikes per step"},
                        {"Silent"},
                        {"Saturated"},
                        {"Overflows"}});
  for (const auto& entry : layers) {
    const LayerAccount* layer = entry.second;
    const auto both = [&](const std::string& in_float, const std::string& in_fixed) {
      return layer->spiking ? html("{} → {}", in_float, in_fixed) : Html("–");
    };
    const auto active_in = [&](std::size_t count) {
      return both(grouped(std::ranges::count(layer->float_active, count)),
                  grouped(std::ranges::count(layer->fixed_active, count)));
    };
    const auto rate = [&](double total) {
      return fmt::format("{:.4f}", ratio(total, steps * layer->float_active.size()));
    };
    table.add_row({node_label(entry.first, layer->node),
                   bar(ratio(layer->differing_share(), worst.differing_share()),
                       keyed("differing_share", percent(layer->differing_share())), "fixed"),
                   both(rate(layer->float_total), rate(layer->fixed_total)), active_in(0),
                   active_in(steps), grouped(layer->overflows)});
  }
  Html result = table.finish();
  Html remarks =
      "Activity that differs is the share of spikes that only one of the runs has, or the relative "
      "error of potentials in a layer that does not spike. Pairs read float → fixed point. Spikes "
      "are per neuron. Silent neurons never fire, and saturated ones fire in every step.";
  if (worst.differing_share() > 0) {
    remarks.add(" Bars are relative to the largest, {} in layer {}.",
                percent(worst.differing_share()), name(worst.node));
  }
  result += caption(remarks);
  return result;
}

std::string_view cause_meaning(const std::string& cause) {
  static const std::map<std::string, std::string_view> meanings{
      {"input", "rounded to its levels"},     {"lowering", "of rules that the chip lacks"},
      {"decay", "merged, rounded and tuned"}, {"threshold", "rounded"},
      {"weights", "and biases rounded"},      {"arithmetic", "truncated and bounded"}};
  const auto meaning = meanings.find(cause);
  return meaning == meanings.end() ? "" : meaning->second;
}

Html causes_table(const Explanation& found, const Verification& whole) {
  const std::string figure = whole.classifies ? "agreement" : "R² to float";
  std::vector<Table::Column> columns{{"Cause", "text"},
                                     {"Points of " + figure, "picture"},
                                     {whole.classifies ? "Agreement" : figure}};
  if (whole.in_float.accuracy())
    columns.insert(columns.end(), {{"Accuracy"}, {"Points of accuracy"}});
  if (whole.in_float.r2()) columns.insert(columns.end(), {{"R² to targets"}, {"Points of it"}});
  Table table("cause", columns);
  const auto kept = [&](const CauseAccount& cause) {
    return (whole.classifies ? cause.loss.agreement() : cause.loss.fit().pooled_r2()).value_or(0);
  };
  const double most_lost = 1 - kept(*std::ranges::min_element(found.causes, {}, kept));
  double before = 1;
  double score_before = whole.in_float.value().value_or(0);
  for (const CauseAccount& cause : found.causes) {
    // A waterfall: each bar starts where the one above it ends.
    const double now = kept(cause);
    std::vector<Html> cells{
        html("<b>{}</b> <small>{}</small>", cause.cause, cause_meaning(cause.cause)),
        html(R"(<div class="bar"><div class="track"><i class="{}" style="left:{}%;width:{}%"></i>)"
             "</div><span>{}</span></div>",
             now > before ? "float" : "fixed", 100 * ratio(1 - std::max(now, before), most_lost),
             100 * ratio(std::abs(now - before), most_lost), points(now - before)),
        whole.classifies ? keyed("cause.agreement", percent(now))
                         : keyed("cause.output_r2", r2_text(now))};
    if (const auto score = cause.score.value()) {
      cells.push_back(cause.score.r2() ? keyed("cause.r2", r2_text(*score))
                                       : keyed("cause.accuracy", percent(*score)));
      cells.emplace_back(points(*score - score_before));
      score_before = *score;
    }
    table.add_row(cells);
    before = now;
  }
  return html("<h3>By cause</h3>{}{}", table.finish(),
              caption("Each cause is added to those above it, so the last row is the program "
                      "itself. Causes interact, and a later one can win points back."));
}

Html tunings_table(const std::vector<Tuning>& tunings) {
  if (std::ranges::none_of(tunings, [](const Tuning& one) { return one.shares.has_value(); }))
    return {};
  Table table("layer",
              {{"Layer", "text"}, {"If only rounded", "picture"}, {"As tuned", "picture"}});
  for (const Tuning& tuning : tunings) {
    if (!tuning.shares) continue;
    table.add_row({name(tuning.node), bar(tuning.shares->rounded, percent(tuning.shares->rounded)),
                   bar(tuning.shares->tuned, percent(tuning.shares->tuned), "fixed")});
  }
  return html("<h3>From the compile</h3>{}{}", table.finish(),
              caption("The share of calibrated drives on which a neuron's spike train differs from "
                      "float, because of its decays and threshold."));
}

}  // namespace

Html loss_section(const Findings& findings) {
  if (!findings.measured) {
    return html("{}{}", needs_data("find the layers and causes that the loss comes from"),
                tunings_table(findings.file.tunings));
  }
  const Measurements& measured = *findings.measured;
  return html("{}{}", layers_table(measured.explanation, findings.file.program),
              causes_table(measured.explanation, measured.verification));
}

}  // namespace lifc::report
