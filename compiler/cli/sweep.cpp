#include "compiler/pipeline/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/cli/command.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/progress.h"
#include "compiler/pipeline/targets.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

void add_table(Result& result, const Sweep& sweep, bool labelled) {
  result.text += fmt::format("{:>7}{}{:>11}{:>17}{:>14}\n", "steps", labelled ? "   accuracy" : "",
                             "agreement", "synaptic events", "estimated uJ");
  Json::List points;
  for (const auto& [steps, agreement, accuracy, cost] : sweep.points) {
    result.text += fmt::format("{:>7}{}{:>10.2f}%{:>17.0f}{:>14.4g}\n", steps,
                               accuracy ? fmt::format("{:>10.2f}%", 100 * *accuracy) : "",
                               100 * agreement, cost.synaptic_events, 1e6 * cost.joules);
    Json point{{"steps", steps},
               {"agreement", agreement},
               {"spikes", cost.spikes},
               {"synaptic_events", cost.synaptic_events},
               {"estimated_joules", cost.joules}};
    if (accuracy) point.set("accuracy", *accuracy);
    points.push_back(std::move(point));
  }
  result.json.set("sweep", points);
}

Result run_sweep(const Arguments& arguments) {
  const std::string& path = arguments.operand("a compiled directory");
  const CompiledDirectory compiled(as_compiled_directory(path).value_or(path));
  const Target& target = find_target(compiled.file().target);
  const auto drop = max_drop(arguments);
  std::optional<Decoder> decoder;
  if (const auto text = arguments.text("decode")) decoder = parse_decoder(*text);
  Dataset data = open_data(arguments, compiled);
  Progress progress;
  data.on_progress = [&](std::size_t done) { progress.show("running", done, data.count()); };
  const Sweep sweep =
      sweep_latency(compiled.file(), target, data, decoder, thread_count(arguments));

  const SweepPoint& whole = sweep.points.back();
  Result result{
      fmt::format("{} in fixed point, stopped after each step:\n", counted(data.count(), "sample")),
      {{"samples", data.count()},
       {"cost_samples", whole.cost.samples},
       {"cost_source", target.costs.source}},
      data.notes()};
  add_table(result, sweep, data.has_labels());
  result.text += fmt::format(
      "agreement is with all {}; costs are per sample, from {}, without idle power\n"
      "source: {}\n",
      counted(whole.steps, "step"), counted(whole.cost.samples, "sample"), target.costs.source);
  if (drop) {
    const auto fewest = std::ranges::find_if(sweep.points, [&](const SweepPoint& point) {
      return whole.accuracy.value_or(0) - point.accuracy.value_or(0) <= *drop;
    });
    result.text += fmt::format("the cheapest within {} points of accuracy: --steps {}\n",
                               arguments.required("max-drop"), fewest->steps);
    result.json.set("fewest_steps", fewest->steps);
  }
  result.warn(sweep.warnings);
  return result;
}

}  // namespace

Command sweep_command() {
  return {"sweep",
          "DIR --input DATA [--labels FILE] [--max-drop POINTS]",
          "Show a compiled model's accuracy and cost for each number of steps up to its own.",
          {data_options({"input", "DATA", "the samples: npy, npz, IDX, CSV or a NIR data file"}),
           {"Sweeping",
            {{"max-drop", "POINTS", "name the fewest steps that lose no more accuracy than this"},
             {"decode", "DECODER", "count, rate, first-spike or potential"}}}},
          run_sweep};
}

}  // namespace lifc::cli
