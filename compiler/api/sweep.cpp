#include "compiler/verify/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/command.h"
#include "compiler/api/decoding.h"
#include "compiler/api/inputs.h"
#include "compiler/api/sweep_plot.h"
#include "compiler/api/widths.h"
#include "compiler/mapping/tick.h"
#include "compiler/targets/targets.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

constexpr Items listed_widths{"weight-bits", "N,N,...",
                              "also compile the model with each of these widths"};

Json describe(const Sweep& sweep, Result& result) {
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
               {"messages", cost.spikes},
               {"spikes", cost.spikes},
               {"synaptic_events", cost.synaptic_events},
               {"estimated_joules", cost.joules}};
    if (score.accuracy()) point.set("accuracy", score.accuracy());
    if (r2) point.set("fixed_r2", r2);
    points.push_back(std::move(point));
  }
  return points;
}

std::size_t memory_of(const Mapping& mapping) {
  std::size_t bytes = 0;
  for (const Core& core : mapping.cores) bytes += core.memory_bytes;
  return bytes;
}

/// Compiles the directory's float model again for each width, and sweeps that.
std::vector<Width> sweep_widths(const Request& request, const Compiled& compiled,
                                const std::vector<std::string>& items, Result& result) {
  const Target& target = find_target(compiled.file().target);
  std::vector<Width> widths;
  widths.reserve(items.size());
  for (const std::string& item : items) widths.push_back({parse_width(item, target)});
  const Model model = compiled.model();
  Request typical = request;
  std::erase_if(typical.settings, [&](const Setting& given) {
    const bool is_target =
        given.name.starts_with(opt::labels.name) || given.name.starts_with(opt::truth.name);
    return is_target || given.name == opt::limit.name ||
           (given.name == opt::input.name && request.has(opt::calibrate));
  });
  for (Setting& given : typical.settings) {
    if (given.name == opt::calibrate.name) given.name = opt::input.name;
  }
  if (!request.has(opt::calibrate))
    result.warnings.push_back(
        fmt::format("the widths are calibrated on the samples that judge them; give {} others",
                    opt::calibrate()));
  CompileOptions options{
      .steps = compiled.program().most_steps(),
      .calibration = open_data(typical, compiled.file(), "reading").sample_for_calibration().input,
      .threads = thread_count(request)};
  Json::List list;
  result.text += fmt::format(
      "compiled again for each width, with all steps:\n{:>7}{:>11}{:>14}{:>14}\n", "bits",
      request.has(opt::truth) ? "R²" : "accuracy", "memory, KiB", "estimated uJ");
  for (Width& width : widths) {
    options.weight_bits = width.bits;
    request.progress("compiling", list.size(), widths.size());
    Compilation other = quantize_model(model.network, target, options);
    other.mapping = map_within_tick(other.program, target, {}, other.levels, other.notes);
    Dataset data = open_data(request, compiled.file(), "running");
    const Sweep sweep = sweep_latency(
        other, target, data, reading_of(request, other.program, data.steps()), options.threads);
    width = {width.bits, memory_of(other.mapping), sweep.points};
    const SweepPoint& whole = sweep.points.back();
    const double score = whole.score.value().value_or(0);
    result.text += fmt::format(
        "{:>7}{:>11}{:>14.1f}{:>14.4g}\n", width.bits.value_or(0),
        whole.score.accuracy() ? fmt::format("{:.2f}%", 100 * score) : fmt::format("{:.4f}", score),
        static_cast<double>(width.memory_bytes) / 1024, 1e6 * whole.cost.joules);
    Result unshown;
    list.push_back({{"weight_bits", width.bits},
                    {"memory_bytes", width.memory_bytes},
                    {"cores", other.mapping.cores.size()},
                    {whole.score.accuracy() ? "accuracy" : "fixed_r2", score},
                    {"estimated_joules", whole.cost.joules},
                    {"sweep", describe(sweep, unshown)}});
  }
  result.json.set("widths", list);
  return widths;
}

Result run_sweep(const Request& request) {
  const Compiled& compiled = request.compiled();
  require_fixed_steps(request, compiled.program());
  const Target& target = find_target(compiled.file().target);
  const auto drop = max_drop(request);
  for (const Option& option : std::vector<Option>{listed_widths, opt::plot}) {
    if (request.has(option) && !request.has(opt::labels) && !request.has(opt::truth))
      throw Error(fmt::format("{} needs {} or {}", option(), opt::labels(), opt::truth()),
                  "name the samples' classes or real-valued targets");
  }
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
  result.json.set("sweep", describe(sweep, result));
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
  const auto items = request[listed_widths];
  const std::vector<Width> widths =
      items ? sweep_widths(request, compiled, *items, result)
            : std::vector{Width{{}, memory_of(compiled.file().mapping), sweep.points}};
  if (const auto path = request[opt::plot]) {
    write_file(*path, plot(widths));
    result.text += fmt::format("wrote {}\n", quote(*path));
  }
  return result;
}

}  // namespace

Command sweep_command() {
  return {"sweep",
          "DIR",
          {opt::input},
          "Show a compiled model's accuracy and cost by steps, and by bits per weight.",
          {data_options(opt::input),
           {"Sweeping",
            {opt::max_drop.described(
                 "name the fewest steps that lose no more accuracy or R² than this"),
             listed_widths,
             opt::calibrate.described("typical input, on which the widths are calibrated"),
             opt::plot.described("draw accuracy against memory and estimated energy")}},
           {"Reading the output", output_choices()}},
          run_sweep};
}

}  // namespace lifc::api
