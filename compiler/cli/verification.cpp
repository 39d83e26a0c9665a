#include "compiler/cli/verification.h"

#include <fmt/format.h>

#include "compiler/cli/decoding.h"
#include "compiler/cli/describe.h"
#include "compiler/cli/explanation.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/prediction.h"
#include "compiler/cli/progress.h"
#include "compiler/cli/verdict.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

void add_loss(Result& result, const Verification& found) {
  const Fit& fit = found.loss.fit();
  const std::optional<double> r2 = fit.pooled_r2();
  const std::optional<double> agreement = found.loss.agreement();
  result.json = {{"samples", found.samples},
                 {"agreement", agreement},
                 {"output_rmse", fit.rmse()},
                 {"output_r2", r2},
                 {"overflows", found.overflows}};
  const std::string error =
      fmt::format("  error      RMSE {:.4g} on a signal of {:.4g} ({:.3g}%){}\n", fit.rmse(),
                  fit.signal(), fit.rmse() > 0 ? 100 * fit.rmse() / fit.signal() : 0,
                  r2 ? fmt::format(", R² {:.4f}", *r2) : "");
  result.text =
      fmt::format("float against fixed point, on {}:\n", counted(found.samples, "sample"));
  if (!found.classifies) result.text += error;
  const double gain = -100 * found.drop().value_or(0) + 0.0;
  if (const auto before = found.in_float.accuracy(), after = found.in_fixed.accuracy();
      before && after) {
    result.json.set("float_accuracy", before);
    result.json.set("fixed_accuracy", after);
    result.text +=
        fmt::format("  accuracy   {:.2f}% in float, {:.2f}% in fixed point ({:+.2f} points)\n",
                    100 * *before, 100 * *after, gain);
  }
  if (const auto before = found.in_float.r2(), after = found.in_fixed.r2(); before && after) {
    result.json.set("float_r2", before);
    result.json.set("fixed_r2", after);
    result.text +=
        fmt::format("  targets    R² {:.4f} in float, {:.4f} in fixed point ({:+.2f} points)\n",
                    *before, *after, gain);
  }
  if (agreement && !found.in_float.r2())
    result.text += fmt::format("  agreement  {:.2f}% of predictions\n", 100 * *agreement);
  if (found.classifies) result.text += error;
  result.text += fmt::format("  overflows  {}\n", found.overflows);
}

/// Fails a comparison that says nothing, and a program that is ruined without the user's asking.
void judge(Result& result, Measurements& measured, const ProgramFile& file) {
  const Verification& found = measured.verification;
  const Severity severity = found.loss.severity();
  std::string help;
  if (!found.unresponsive.empty()) {
    measured.fault = found.unresponsive + ", so agreement says nothing";
    help = likely_causes(file.dt);
  } else if (severity == Severity::ruinous && !file.reduced_precision) {
    measured.fault = "fixed point ruins the output: " + found.loss.text();
    help = "compile with --calibrate on data like this; --explain shows where the loss starts";
  } else {
    if (severity == Severity::sound) return;
    result.warnings.push_back(fmt::format(
        "fixed point loses clearly: {}; --explain shows where the loss starts", found.loss.text()));
    return;
  }
  if (measured.allows_fault) {
    result.warnings.push_back(fmt::format("{}; {}", measured.fault, help));
    return;
  }
  result.exit_status = 1;
  result.text +=
      fmt::format("FAILED: {}\n  help: {}; --allow-loss lets it pass\n", measured.fault, help);
}

void add_check(Result& result, const std::string& key, const std::string& name,
               const ExactCheck& check, const Program& program) {
  Json json{{"name", name},
            {"samples", check.samples},
            {"mismatches", check.mismatches},
            {"values", check.values}};
  result.text += fmt::format("{} against the reference, on {}:\n", printable(name),
                             counted(check.samples, "sample"));
  if (check.mismatches == 0) {
    result.text += fmt::format("  bit-exact  all {} values equal, over {}\n", check.values,
                               counted(program.populations.size(), "population"));
  } else {
    result.exit_status = 1;
    result.text +=
        fmt::format("  MISMATCH   {} of {} values differ\n", check.mismatches, check.values);
  }
  Json first;
  if (const auto& at = check.first) {
    const std::string& population = program.populations[at->population].name;
    result.text += fmt::format(
        "  first at   sample {}, step {}, population {}, neuron {}: {} is {} in the reference and "
        "{} on {}\n",
        at->sample, at->step, quote(population), at->neuron, at->variable, at->expected, at->actual,
        printable(name));
    first = {{"sample", at->sample}, {"step", at->step},         {"population", population},
             {"neuron", at->neuron}, {"variable", at->variable}, {"reference", at->expected},
             {"actual", at->actual}};
  }
  json.set("first_mismatch", first);
  result.json.set(key, json);
}

/// Returns whether the loss is too large.
bool check_drop(Result& result, const Verification& found, double allowed) {
  const double drop = found.drop().value_or(0);
  if (drop <= allowed) return false;
  result.exit_status = 1;
  result.text += fmt::format("TOO MUCH LOSS: {} fell by {:.2f} points; --max-drop allows {:.4g}\n",
                             found.in_float.r2() ? "R²" : "accuracy", 100 * drop, 100 * allowed);
  return true;
}

}  // namespace

OptionGroup checking_options() {
  return {
      "Checking",
      {{"device", "NAME", "also run the emitted code there; see 'lifc devices'"},
       {"device-samples", "N", "how many samples to compare with the reference (default 8)"},
       device_timeout_option(),
       {"max-drop", "POINTS", "fail if accuracy or R² falls by more; needs --labels or --truth"},
       decode_option(),
       classes_option()}};
}

void add_changed_tables(Result& result, const std::vector<std::string>& changed) {
  // A changed weight need not move a spike in these few samples, but it will in others.
  for (const std::string& table : changed) {
    result.text += fmt::format(
        "MISMATCH: {} differs from what was compiled; delete it and compile again\n", quote(table));
    result.exit_status = 1;
  }
  result.json.set("changed_tables", changed);
}

Verified verify_directory(const Arguments& arguments, const CompiledDirectory& compiled,
                          const Model& model, const VerifyRequest& request) {
  const std::vector<std::string> changed = compiled.changed_tables();
  Dataset data = open_data(arguments, compiled);
  VerifyOptions options{
      .exact_samples = std::min(arguments.count("device-samples").value_or(8), data.count()),
      .threads = thread_count(arguments),
      .reading = reading_of(arguments, compiled.program())};
  Measurements measured{.allowed_drop = max_drop(arguments),
                        .allows_fault = arguments.has("allow-loss"),
                        .device = request.device};
  const auto sample = arguments.count("sample", 0, data.count() - 1);
  std::optional<Explainer> explainer;
  if (request.explain || sample) {
    const Network& network = model.network;
    const Readout readout(network.taps, network.output, network.populations.size(),
                          options.reading);
    explainer.emplace(network, compiled.file(), options.reading, classifies(readout, data), sample,
                      options.threads);
  }
  std::optional<RangeObserver> observer;
  if (request.observe_ranges)
    observer.emplace(compiled.program(), std::vector(compiled.program().populations.size(), true));
  options.on_batch = [&](const Batch& batch, const auto& levels) {
    if (explainer) explainer->add(batch, levels);
    if (observer) observer->add(levels, options.threads);
  };
  Progress progress;
  std::size_t position = 0;
  data.on_progress = [&](std::size_t done) {
    progress.show("simulating", position = done, data.count());
  };
  std::unique_ptr<Device> device;
  const Verification& found = measured.verification;
  if (request.device) {
    DeviceRequest settings = device_request(arguments);
    settings.progress = [&](std::size_t done) {
      progress.show(*request.device, position + done, options.exact_samples);
    };
    device = compiled.open_device(*request.device, std::move(settings));
    options.device = device.get();
  }
  try {
    measured.verification = verify(model.network, compiled.program(), data, options);
  } catch (const DeviceError& error) {
    if (changed.empty()) throw;
    throw UnrunnableTable(
        fmt::format("{} differs from what was compiled, and the device cannot run it: {}",
                    quote(changed.front()), error.what()),
        "delete it, and compile the model again");
  }

  if (found.unresponsive.empty())
    require_fitting_input(arguments, found.quantizer.value(), compiled.file());
  Result result{.warnings = found.warnings};
  result.warn(data.notes());
  add_loss(result, found);
  judge(result, measured, compiled.file());
  result.json.set("fault", measured.fault.empty() ? Json() : Json(measured.fault));
  if (measured.allowed_drop)
    measured.too_much_loss = check_drop(result, found, *measured.allowed_drop);
  if (explainer) {
    measured.explanation = explainer->explanation();
    add_explanation(result, measured.explanation, found);
  }
  if (observer) measured.ranges = observer->ranges();
  measured.cost = add_cost(result, compiled.file(), found.cost_levels);
  add_check(result, "engine", "the engine", found.engine, compiled.program());
  if (found.device) {
    add_check(result, "device", *request.device, *found.device, compiled.program());
    add_measurements(result, *device);
  }
  measured.prediction = add_prediction(result, compiled.file(), found.some_levels);
  add_changed_tables(result, changed);
  result.json.set("passed", result.exit_status == 0);
  return {std::move(result), std::move(measured)};
}

}  // namespace lifc::cli
