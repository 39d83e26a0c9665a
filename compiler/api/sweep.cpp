#include "compiler/verify/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/command.h"
#include "compiler/api/decoding.h"
#include "compiler/api/inputs.h"
#include "compiler/targets/targets.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

void add_table(Result& result, const Sweep& sweep) {
  const SweepPoint& whole = sweep.points.back();
  result.text +=
      fmt::format("{:>7}{}{}{}{:>17}{:>14}\n", "steps", whole.score.accuracy() ? "   accuracy" : "",
                  whole.score.r2() ? "         R²" : "", whole.agreement ? "  agreement" : "",
                  "synaptic events", "estimated uJ");
  const auto percent = [](std::optional<double> share) {
    return share ? fmt::format("{:>10.2f}%", 100 * *share) : "";
  };
  Json::List points;
  for (const auto& [steps, agreement, score, cost] : sweep.points) {
    const std::optional<double> r2 = score.r2();
    result.text += fmt::format("{:>7}{}{}{}{:>17.0f}{:>14.4g}\n", steps, percent(score.accuracy()),
                               r2 ? fmt::format("{:>11.4f}", *r2) : "", percent(agreement),
                               cost.synaptic_events, 1e6 * cost.joules);
    Json point{{"steps", steps},
               {"agreement", agreement},
               {"spikes", cost.spikes},
               {"synaptic_events", cost.synaptic_events},
               {"estimated_joules", cost.joules}};
    if (score.accuracy()) point.set("accuracy", score.accuracy());
    if (r2) point.set("fixed_r2", r2);
    points.push_back(std::move(point));
  }
  result.json.set("sweep", points);
}

Result run_sweep(const Request& request) {
  const Compiled& compiled = request.compiled();
  require_fixed_steps(request, compiled.program());
  const Target& target = find_target(compiled.file().target);
  const auto drop = max_drop(request);
  Dataset data = open_data(request, compiled.file(), "running");
  const Sweep sweep =
      sweep_latency(compiled.file(), target, data,
                    reading_of(request, compiled.program(), data.steps()), thread_count(request));
  require_fitting_input(request, sweep.quantizer, compiled.file());

  const SweepPoint& whole = sweep.points.back();
  Result result{
      fmt::format("{} in fixed point, stopped after each step:\n", counted(data.count(), "sample")),
      {{"samples", data.count()},
       {"cost_samples", whole.cost.samples},
       {"cost_source", target.costs.source}},
      data.notes()};
  add_table(result, sweep);
  result.text += fmt::format(
      "agreement is with all {}; costs are per sample, from {}, without idle power\n"
      "source: {}\n",
      counted(whole.steps, "step"), counted(whole.cost.samples, "sample"), target.costs.source);
  if (drop) {
    const auto fewest = std::ranges::find_if(sweep.points, [&](const SweepPoint& point) {
      return whole.score.value().value_or(0) - point.score.value().value_or(0) <= *drop;
    });
    result.text += fmt::format("the cheapest within {} points of {}: {} {}\n",
                               request.text(opt::max_drop).value_or(""),
                               data.has_truth() ? "R²" : "accuracy", opt::steps(), fewest->steps);
    result.json.set("fewest_steps", fewest->steps);
  }
  result.warn(sweep.warnings);
  return result;
}

}  // namespace

Command sweep_command() {
  return {"sweep",
          "DIR",
          {opt::input},
          "Show a compiled model's accuracy and cost for each number of steps up to its own.",
          {data_options(opt::input),
           {"Sweeping",
            {opt::max_drop.described(
                "name the fewest steps that lose no more accuracy or R² than this")}},
           {"Reading the output", output_choices()}},
          run_sweep};
}

}  // namespace lifc::api
