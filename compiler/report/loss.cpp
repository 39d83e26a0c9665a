#include <fmt/format.h>

#include <algorithm>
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

Html causes_table(const Explanation& found, std::optional<std::size_t> float_correct) {
  std::vector<Table::Column> columns{
      {"Cause", "text"}, {"Points of agreement", "picture"}, {"Agreement"}};
  if (float_correct) columns.insert(columns.end(), {{"Accuracy"}, {"Points of accuracy"}});
  Table table("cause", columns);
  std::size_t most_changed = 0;
  for (const CauseAccount& cause : found.causes)
    most_changed = std::max(most_changed, found.samples - cause.agreeing);
  const auto change = [&](std::size_t from, std::size_t to) {
    return points(ratio(1.0 * to - 1.0 * from, found.samples));
  };
  CauseAccount before{"", found.samples, float_correct.value_or(0)};
  for (const CauseAccount& cause : found.causes) {
    // A waterfall: each bar starts where the one above it ends.
    const auto [least, most] = std::minmax(before.agreeing, cause.agreeing);
    std::vector<Html> cells{
        html("<b>{}</b> <small>{}</small>", cause.cause, cause_meaning(cause.cause)),
        html(R"(<div class="bar"><div class="track"><i class="{}" style="left:{}%;width:{}%"></i>)"
             "</div><span>{}</span></div>",
             cause.agreeing > before.agreeing ? "float" : "fixed",
             100 * ratio(found.samples - most, most_changed),
             100 * ratio(most - least, most_changed), change(before.agreeing, cause.agreeing)),
        keyed("cause.agreement", percent(ratio(cause.agreeing, found.samples)))};
    if (float_correct) {
      cells.push_back(keyed("cause.accuracy", percent(ratio(cause.correct, found.samples))));
      cells.emplace_back(change(before.correct, cause.correct));
    }
    table.add_row(cells);
    before = cause;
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
              causes_table(measured.explanation, measured.verification.float_correct));
}

}  // namespace lifc::report
