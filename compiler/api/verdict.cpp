#include "compiler/api/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/lower.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

struct Complaint {
  std::string message;
  std::string help;
  bool refuses = false;
};

std::string silent_place(const SelfCheck& check) {
  return check.silent_node
             ? fmt::format(": {} is the first layer that never fires", quote(*check.silent_node))
             : "";
}

bool subtracts_without_delay(const FloatPopulation& population) {
  return population.firing && population.firing->reset == Reset::subtract_no_delay;
}

/// Returns the first node of a kind that a stock neuron only approximates, or null.
const FloatPopulation* approximated_node(const Network& network,
                                         bool (*is_kind)(const FloatPopulation&)) {
  const auto found = std::ranges::find_if(network.populations, is_kind);
  return found != network.populations.end() && found->form.stock ? &*found : nullptr;
}

std::optional<Complaint> complaint_of(const Model& model, const Target& target,
                                      const Compilation& compilation, const SelfCheck& check) {
  const bool calibrated = compilation.levels.count > 0;
  const char* data = calibrated ? "the calibration data" : "random input";
  if (!check.float_fault.empty()) {
    // Noise may be nothing that the network was made for.
    return Complaint{
        fmt::format("on {}, even in float, {}{}", data, check.float_fault, silent_place(check)),
        likely_causes(model.settings.dt), calibrated};
  }
  const Severity severity = check.fixed_fault.empty() ? check.loss.severity() : Severity::ruinous;
  if (severity == Severity::sound) return std::nullopt;
  Complaint complaint{
      fmt::format("on {}, fixed point {}: {}; the loss starts at {}", data,
                  severity == Severity::ruinous ? "ruins the output" : "loses clearly",
                  check.fixed_fault.empty() ? check.loss.text() : check.fixed_fault,
                  quote(check.damaged_node)),
      "", severity == Severity::ruinous && !compilation.reduced_precision};
  Network tagged = model.network;
  for (FloatPopulation& population : tagged.populations) population.form = form_on(target);
  if (const FloatPopulation* capped = approximated_node(tagged, loses_spike_counts)) {
    complaint.help = fmt::format(
        "{} resets to zero, so on this target it sends one spike a step at most; train it with a "
        "reset by subtraction, or choose another target",
        quote(capped->name));
    complaint.refuses = !compilation.reduced_precision;
  } else if (!calibrated) {
    complaint.help = fmt::format("give {} typical input", opt::calibrate());
  } else if (compilation.reduced_precision) {
    complaint.help = fmt::format("allow more bits; 'lifc verify' with {} shows which are missing",
                                 opt::explain());
  } else if (const FloatPopulation* node = approximated_node(tagged, subtracts_without_delay)) {
    complaint.help = fmt::format(
        "this target resets {} by 'subtract', not 'subtract-no-delay'; train with a delayed reset, "
        "or choose another target",
        quote(node->name));
  } else {
    complaint.help =
        likely_causes(model.settings.dt) +
        fmt::format("; if those are right, 'lifc verify' with {} finds the cause", opt::explain());
  }
  return complaint;
}

}  // namespace

std::string likely_causes(std::optional<double> dt) {
  return fmt::format("check that {}{} and {} are as in training",
                     dt ? fmt::format("{} (now {:g}), ", opt::dt(), *dt) : "", opt::input_scale(),
                     opt::from());
}

Result act_on_self_check(const Request& request, const Model& model, const Target& target,
                         const Compilation& compilation) {
  const auto& check = compilation.check;
  Result result;
  if (check && compilation.levels.count > 0) {
    const Loss& loss = check->loss;
    const std::optional<double> r2 = loss.fit().pooled_r2();
    result.json = {{"samples", loss.samples()}, {"agreement", loss.agreement()}, {"output_r2", r2}};
    result.text = fmt::format(
        "  result     against float on {}, {}the output is off by {:.3g}%{}\n",
        counted(loss.samples(), "calibration sample"),
        loss.agreement() ? fmt::format("{:.1f}% of predictions agree and ", 100 * *loss.agreement())
                         : "",
        100 * loss.judged().relative_error(),
        r2 && !loss.agreement() ? fmt::format(" (R² {:.4f})", *r2) : "");
  } else {
    result.text = fmt::format(
        "  result     not calibrated, so not measured; give {} typical input\n", opt::calibrate());
  }
  const auto complaint = check ? complaint_of(model, target, compilation, *check) : std::nullopt;
  if (!complaint) return result;
  if (complaint->refuses && !request.has(opt::allow_loss)) {
    std::string help =
        complaint->help + fmt::format("; {} writes the program anyway", opt::allow_loss());
    for (const std::string& warning : model.warnings) help += "\n  note: " + warning;
    throw CheckError(complaint->message, help);
  }
  result.warnings.push_back(complaint->message + "; " + complaint->help);
  return result;
}

}  // namespace lifc::api
