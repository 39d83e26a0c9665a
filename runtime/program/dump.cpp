#include "runtime/program/dump.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/base/text.h"
#include "runtime/program/scales.h"

namespace lifc {
namespace {

template <class T>
std::string range_text(const std::vector<T>& values) {
  if (values.empty()) return "none";
  const auto [least, most] = std::ranges::minmax(values);
  return least == most ? fmt::format("{}", least) : fmt::format("{}..{}", least, most);
}

bool all_zero(const std::vector<std::int32_t>& values) {
  return std::ranges::all_of(values, [](std::int32_t value) { return value == 0; });
}

std::string bounds_text(const Bounds& bounds) {
  constexpr std::array verbs{"saturates outside", "wraps outside", "must stay within"};
  return fmt::format("{} {}..{}", verbs.at(static_cast<std::size_t>(bounds.overflow)), bounds.min,
                     bounds.max);
}

std::string stage_text(const char* name, const Stage& stage) {
  return fmt::format(
      "    {}  keeps {} of {} ({}), {}{}\n", name, range_text(stage.keep), 1 << stage.decay_bits,
      stage.rounding == Rounding::toward_zero ? "toward zero" : "to nearest",
      bounds_text(stage.bounds),
      all_zero(stage.initial) ? "" : fmt::format(", starts at {}", range_text(stage.initial)));
}

std::string adaptation_text(const Adaptation<std::int32_t>& adaptation) {
  constexpr std::array targets{"voltage", "adaptation", "threshold"};
  constexpr std::array sources{"voltage", "adaptation", "current"};
  std::string text = fmt::format("    adapts   from {}\n", range_text(adaptation.initial));
  for (const auto& term : adaptation.terms) {
    const std::string source = term.from == TermSource::one
                                   ? ""
                                   : fmt::format(" / 2^{} of the {}", factor_bits,
                                                 sources.at(static_cast<std::size_t>(term.from)));
    text +=
        fmt::format("      {} gets {}{}{}\n", targets.at(static_cast<std::size_t>(term.to)),
                    range_text(term.factors), source, term.after_spike ? ", after a spike" : "");
  }
  return text;
}

std::string population_text(const Population& population, std::size_t index) {
  std::string text =
      fmt::format("  population {} {}: {}, starts at step {}", index, quote(population.name),
                  counted(population.size, "neuron"), population.start_step);
  if (population.clearing) {
    text += fmt::format(", cleared every {}", counted(population.clearing->period_steps, "step"));
  }
  text += fmt::format("\n    drive    {}, times {}\n", bounds_text(population.drive_bounds),
                      1 << population.drive_shift);
  for (const auto& bias : population.biases) {
    text += fmt::format("    bias     {} from step {}\n", range_text(bias.values), bias.first_step);
  }
  if (population.current) text += stage_text("current", *population.current);
  text += stage_text("voltage", population.voltage);
  if (!all_zero(population.voltage_bias)) {
    text +=
        fmt::format("    offset   {} added to the voltage\n", range_text(population.voltage_bias));
  }
  if (population.floor) text += fmt::format("    floor    {}\n", range_text(*population.floor));
  if (population.adaptation) text += adaptation_text(*population.adaptation);
  const auto& firing = population.firing;
  if (const auto& delta = population.delta) {
    return text + fmt::format("    sends    changes of its {}voltage of at least {}, over 2^{}\n",
                              delta->rectifies ? "rectified " : "", delta->threshold, delta->shift);
  }
  if (!firing) return text + "    sends    its voltage\n";
  return text + fmt::format("    sends    {} when voltage {} {}, reset {}{}\n",
                            firing->message == Message::spike ? "a spike"
                            : firing->max_spikes
                                ? fmt::format("up to {} spikes", *firing->max_spikes)
                                : "a spike count",
                            firing->comparison == Comparison::gt ? ">" : ">=",
                            range_text(firing->threshold), name_of(firing->reset),
                            all_zero(firing->reset_value)
                                ? ""
                                : fmt::format(" to {}", range_text(firing->reset_value)));
}

std::string projection_text(const Program& program, const Projection& projection) {
  const auto& values = stored_values(projection.weights);
  std::string form = form_name(projection.weights);
  if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights)) {
    form += fmt::format(" {}x{}", conv->geometry.rows.kernel, conv->geometry.columns.kernel);
  }
  return fmt::format("    from {} by {}: {}, {} of {} bits in {}, shift {}, delay {}\n",
                     source_name(program, projection.source), quote(projection.name), form,
                     counted(values.size(), "weight"), projection.weight_bits, range_text(values),
                     projection.shift, projection.delay_steps);
}

}  // namespace

std::string dump(const Program& program) {
  std::string text = fmt::format("program: {} per sample, latency {}\n",
                                 program.steps ? counted(*program.steps, "step") : "any steps",
                                 latency_steps(program));
  for (const Input& input : program.inputs) {
    const auto [least, most] = std::ranges::minmax(input.levels_per_unit);
    text += fmt::format("  input {}{}: levels {}..{}, {:.6g}{} per unit, {}\n",
                        program.inputs.size() > 1 ? quote(input.name) + " " : "",
                        shape_text(input.shape), input.min, input.max, least,
                        input.has_one_scale() ? "" : fmt::format(" to {:.6g}", most),
                        input.constant ? "calibrated as constant" : "may vary over time");
  }
  std::vector<std::string> incoming(program.populations.size());
  for (const Projection& projection : program.projections) {
    incoming[projection.target] += projection_text(program, projection);
  }
  for (std::size_t p = 0; p < program.populations.size(); ++p) {
    text += population_text(program.populations[p], p) + incoming[p];
  }
  for (const Output& output : program.outputs) {
    const Tap& tap = program.taps[output.tap];
    const auto [least, most] = std::ranges::minmax(output_scales(tap, output.decoder));
    const std::string worth =
        least == most ? fmt::format("{:.6g}", most) : fmt::format("{:.6g} to {:.6g}", least, most);
    text +=
        fmt::format("  output {}{}: {}, decoder {}, scale {}\n",
                    program.outputs.size() > 1 ? quote(output.name) + " from " : "",
                    quote(tap.name), counted(tap.size, "value"), name_of(output.decoder), worth);
  }
  return text;
}

}  // namespace lifc
