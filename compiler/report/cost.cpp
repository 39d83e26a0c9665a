#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"
#include "compiler/targets/targets.h"

namespace lifc::report {

namespace {

Html figures_table(const Figures& figures) {
  Table table("figure", {{"NeuroBench's figure", "text"}, {"On the model's layers, per sample"}});
  table.add_row({"Footprint, bytes", rounded(static_cast<double>(figures.footprint_bytes))});
  table.add_row({"Connection sparsity", percent(figures.connection_sparsity, 2)});
  table.add_row({"Activation sparsity", percent(figures.activation_sparsity, 2)});
  table.add_row({"Dense operations", rounded(figures.dense)});
  table.add_row({"Effective accumulates", rounded(figures.effective_acs)});
  table.add_row({"Effective multiply-accumulates", rounded(figures.effective_macs)});
  return table.finish();
}

}  // namespace

Html cost_section(const Findings& findings) {
  const CostModel& model = find_target(findings.file.target).costs;
  const Html source =
      caption(html("<b>Time and energy are estimates, not measurements on a chip.</b> "
                   "Source: {}.",
                   keyed("cost.source", model.source)));
  if (!findings.measured)
    return html("{}{}", needs_data("count the spikes that time and energy depend on"), source);
  const Cost& cost = findings.measured->cost;
  const std::optional<double> tick = findings.file.mapping.tick_seconds;
  Html estimates = tile("Energy per sample",
                        html("≈ {}", keyed("cost.estimated_joules", with_prefix(cost.joules, "J"))),
                        "estimated, without idle power");
  estimates += tile("Work per step", "≈ " + with_prefix(cost.step_seconds, "s"),
                    "estimated, on the busiest core");
  estimates += tile("In the worst step", "≈ " + with_prefix(cost.worst_step_seconds, "s"),
                    tick ? "estimated, against a tick of " + with_prefix(*tick, "s") : "estimated");
  Table table("operation", {{"Operation", "text"},
                            {"Simulated, per sample"},
                            {"Assumed energy each"},
                            {"Share of the estimated energy", "picture"}});
  const auto row = [&](const char* title, const char* key, double count, double joules) {
    const double share = ratio(count * joules, cost.joules);
    table.add_row({title, keyed(key, rounded(count)),
                   joules > 0 ? with_prefix(joules, "J") : "not counted",
                   joules > 0 ? bar(share, percent(share, 1)) : Html("–")});
  };
  row("Synaptic events", "cost.synaptic_events", cost.synaptic_events, model.joules.synaptic_event);
  row("Neuron updates", "cost.neuron_updates", cost.neuron_updates, model.joules.neuron_update);
  row("Messages", "cost.messages", cost.spikes, model.joules.spike);
  row("Packets", "cost.packets", cost.packets, model.joules.packet);
  row("Hops on the mesh", "cost.hops", cost.hops, model.joules.hop);
  Html remarks = html("The counts are means over {}.", amount(cost.samples, "sample"));
  if (cost.host_synaptic_events > 0)
    remarks.add(" The host sums the constant input, which stands for {} more events.",
                rounded(cost.host_synaptic_events));
  return html("<div class=\"tiles\">{}</div>{}{}{}{}", estimates, table.finish(), caption(remarks),
              source, findings.figures ? figures_table(*findings.figures) : Html());
}

}  // namespace lifc::report
