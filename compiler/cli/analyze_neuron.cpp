#include <fmt/format.h>

#include <algorithm>

#include "compiler/cli/analyze.h"
#include "models/theory/plots.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

using theory::Rational;

std::vector<std::string> as_text(const std::vector<Rational>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const Rational& value : values) texts.push_back(value.get_str());
  return texts;
}

/// Long fractions are left to --json.
std::string readable(const Rational& value) {
  const std::string exact = value.get_str();
  return fmt::format("{:<14.9g}{}", value.get_d(), exact.size() <= 48 ? exact : "(see --json)");
}

Result run(const Arguments& arguments) {
  arguments.require_no_operand();
  const theory::Neuron neuron{
      theory::parse_rational("--beta", arguments.required("beta")),
      theory::parse_rational("--theta", arguments.text("theta").value_or("1")),
      theory::parse_rational("--u0", arguments.text("u0").value_or("0")),
      parse_reset(arguments.text("reset").value_or("subtract"))};
  const std::size_t steps = required_count(arguments, "steps", theory::max_neuron_steps);
  const Rational drive = arguments.has("drive")
                             ? theory::parse_rational("--drive", arguments.required("drive"))
                             : Rational(neuron.theta * 7 / 10);
  const theory::Breakpoints table = theory::breakpoints(neuron, steps);
  const theory::Shifts sequence = theory::shifts(neuron, drive, steps);

  Result result{fmt::format("{} in {}, where the bound is {}:\n  {}  below all breakpoints\n",
                            counted(table.trains.size(), "spike train"), counted(steps, "step"),
                            steps * (steps + 1) / 2 + 1, table.trains[0]),
                {{"intervals", table.trains.size()},
                 {"breakpoints", as_text(table.drives)},
                 {"trains", table.trains},
                 {"drive", drive.get_str()},
                 {"drive_train", sequence.train},
                 {"shifts", as_text(sequence.values)}}};
  for (std::size_t i = 0; i < table.drives.size(); ++i)
    result.text += fmt::format("  {}  from {}\n", table.trains[i + 1], readable(table.drives[i]));
  if (arguments.has("drive")) {
    result.text += fmt::format("shifts at a drive of {}:\n", drive.get_str());
    for (std::size_t step = 0; step < steps; ++step) {
      result.text +=
          fmt::format("  step {:<4}{:<8}{}\n", step + 1, sequence.train[step] == '1' ? "spike" : "",
                      readable(sequence.values[step]));
    }
  }
  if (const auto path = arguments.text("plot")) {
    write_file(*path, theory::plot_neuron(table, sequence, drive));
    result.text += fmt::format("wrote {}\n", quote(*path));
  }
  return result;
}

}  // namespace

Command analyze_neuron_command() {
  return {"neuron",
          "--beta B --theta TH --u0 U --steps T [--reset RULE] [--plot OUT.svg]",
          "List the constant drives at which a neuron's spike train changes.",
          {{"The neuron, which fires at or above its threshold; numbers are decimals or fractions",
            {{"beta", "B", "the share of the potential that a step keeps, from 0 to 1"},
             {"theta", "TH", "the threshold (default 1)"},
             {"u0", "U", "the initial potential (default 0)"},
             {"steps", "T", "time steps"},
             {"reset", "RULE",
              "subtract (the default), subtract-delayed, subtract-no-delay, zero or none"}}},
           {"Output",
            {{"drive", "Z", "list the shifts at this drive (the plot's default: 0.7 thresholds)"},
             {"plot", "OUT.svg", "draw the trains and the shifts"}}}},
          run};
}

}  // namespace lifc::cli
