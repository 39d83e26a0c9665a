#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "compiler/report/nodes.h"
#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"

namespace lifc::report {
namespace {

Html proof_words(const Safety& safety) {
  if (safety.proven) return html(R"(<b class="good">✓ proven safe</b>)");
  if (!safety.headroom) return html("not proven<small>no calibrated headroom</small>");
  if (*safety.headroom == 0)
    return html("not proven<small>overflows on the calibration data</small>");
  return html("not proven<small>calibrated headroom {}×</small>", rounded(*safety.headroom));
}

Html calibrated_bar(const Safety& safety) {
  if (!safety.headroom) return "–";
  if (*safety.headroom == 0) return bar(1, ">100%", "bad");
  return bar(1 / *safety.headroom, percent(1 / *safety.headroom, 0), "fixed");
}

std::string limit_words(const Bounds& bounds) {
  return fmt::format("{} to {}", grouped(bounds.min), grouped(bounds.max));
}

/// A track with the observed range. Each half has its own scale, since bounds can be lopsided.
Html gauge(const char* variable, const Bounds& bounds, const Range* seen) {
  if (seen == nullptr)
    return html(R"(<div class="limit"><span>{}</span>{}</div>)", variable, limit_words(bounds));
  const double left = 50 * std::min(share_of_bounds({seen->low, 0}, bounds), 1.0);
  const double right = 50 * std::min(share_of_bounds({0, seen->high}, bounds), 1.0);
  const bool outside = seen->low < bounds.min || seen->high > bounds.max;
  return html(R"(<div class="gauge"><span>{}</span><div class="track"><i class="{}" )"
              R"(style="left:{}%;width:{}%"></i><u></u></div><span>{}</span>)"
              R"(<small><span>{} to {}</span><span>limits {}</span></small></div>)",
              variable, outside ? "bad" : "fixed", 50 - left, left + right,
              percent(share_of_bounds(*seen, bounds), 0), grouped(seen->low), grouped(seen->high),
              limit_words(bounds));
}

Html gauges(const Population& population, const StateRanges* seen) {
  const auto range = [&](Range StateRanges::*member) {
    return seen == nullptr ? nullptr : &(seen->*member);
  };
  Html all = gauge("drive", population.drive_bounds, range(&StateRanges::drive));
  if (population.current)
    all += gauge("current", population.current->bounds, range(&StateRanges::current));
  all += gauge("voltage", population.voltage.bounds, range(&StateRanges::voltage));
  if (population.adaptation)
    all += gauge("adaptation", population.voltage.bounds, range(&StateRanges::adaptation));
  return all;
}

Html headroom_words(const Population& population, const StateRanges& seen) {
  if (seen.overflows > 0)
    return html(R"(<b class="bad">✕ {}</b>)", amount(seen.overflows, "overflow"));
  const double share = share_of_bounds(seen, population);
  return share > 0 ? html("<b>{}×</b>", keyed("headroom", rounded(1 / share)))
                   : Html("never moved");
}

}  // namespace

Html ranges_section(const Findings& findings) {
  const auto& populations = findings.file.program.populations;
  const auto& measured = findings.measured;
  std::vector<Safety> safety = findings.file.safety;
  safety.resize(populations.size());
  std::vector<std::size_t> order(populations.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t p) {
    if (!measured)
      return std::pair<std::uint64_t, double>(!safety[p].proven, -safety[p].headroom.value_or(0));
    return std::pair(measured->ranges[p].overflows,
                     share_of_bounds(measured->ranges[p], populations[p]));
  });
  Table table("population", {{"Population", "text"},
                             measured ? Table::Column{"Observed range", "picture wide"}
                                      : Table::Column{"Limits", "text"},
                             measured ? Table::Column{"Headroom", "text"}
                                      : Table::Column{"Reached in calibration", "picture"},
                             {"For any input", "text"}});
  const Nodes nodes = group_populations(findings.file.program);
  for (const std::size_t p : order) {
    const StateRanges* seen = measured ? &measured->ranges[p] : nullptr;
    table.add_row(
        {node_label(nodes.of_population[p], populations[p].name), gauges(populations[p], seen),
         seen != nullptr ? headroom_words(populations[p], *seen) : calibrated_bar(safety[p]),
         proof_words(safety[p])});
  }
  Html remarks =
      "The least safe come first. Values are the chip's integers. Headroom is how many "
      "times the largest value fits in its limit. “Not proven” claims nothing.";
  if (measured) {
    remarks +=
        " Each track runs from limit to limit, with zero in its middle, and covers every sample.";
    if (measured->verification.overflows > 0)
      remarks += " Where a population overflows, its ranges are approximate.";
  }
  return html("<h3>State</h3>{}{}{}<h3>Weights</h3>{}",
              measured ? Html() : needs_data("see how near the state comes to its limits"),
              table.finish(), caption(remarks), weights_table(findings.file));
}

}  // namespace lifc::report
