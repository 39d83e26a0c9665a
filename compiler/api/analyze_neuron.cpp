#include <fmt/format.h>

#include "compiler/api/command.h"
#include "models/theory/plots.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

using theory::Rational;

std::vector<std::string> as_text(const std::vector<Rational>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const Rational& value : values) texts.push_back(value.get_str());
  return texts;
}

/// Long fractions are left to the JSON.
std::string readable(const Rational& value) {
  const std::string exact = value.get_str();
  return fmt::format("{:<14.9g}{}", value.get_d(), exact.size() <= 48 ? exact : "(see the JSON)");
}

Result run(const Request& request) {
  request.require_no_operand();
  const theory::Neuron neuron{
      theory::parse_rational(opt::beta(), request.required(opt::beta)),
      theory::parse_rational(opt::theta(), request[opt::theta].value_or("1")),
      theory::parse_rational(opt::u0(), request[opt::exact_u0].value_or("0")),
      parse_reset(request[opt::reset].value_or("subtract"))};
  request.require(opt::steps);
  const std::size_t steps = request.within(opt::steps, 1, theory::max_neuron_steps).value_or(0);
  const Rational drive = request.has(opt::drive)
                             ? theory::parse_rational(opt::drive(), request.required(opt::drive))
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
  if (request.has(opt::drive)) {
    result.text += fmt::format("shifts at a drive of {}:\n", drive.get_str());
    for (std::size_t step = 0; step < steps; ++step) {
      result.text +=
          fmt::format("  step {:<4}{:<8}{}\n", step + 1, sequence.train[step] == '1' ? "spike" : "",
                      readable(sequence.values[step]));
    }
  }
  if (const auto path = request[opt::plot]) {
    write_file(*path, theory::plot_neuron(table, sequence, drive));
    result.text += fmt::format("wrote {}\n", quote(*path));
  }
  return result;
}

}  // namespace

Command analyze_neuron_command() {
  const Option reset = opt::reset.described(
      "subtract (the default), subtract-delayed, subtract-no-delay, zero or none");
  return {"neuron",
          "",
          {opt::beta, opt::steps},
          "List the constant drives at which a neuron's spike train changes.",
          {{"The neuron, which fires at or above its threshold; numbers are decimals or fractions",
            {opt::beta, opt::theta, opt::exact_u0, opt::steps.described("time steps"), reset}},
           {"Output", {opt::drive, opt::plot.described("draw the trains and the shifts")}}},
          run};
}

}  // namespace lifc::api
