#include "compiler/api/verification.h"

#include <fmt/format.h>

#include "compiler/api/decoding.h"
#include "compiler/api/describe.h"
#include "compiler/api/explanation.h"
#include "compiler/api/inputs.h"
#include "compiler/api/prediction.h"
#include "compiler/api/verdict.h"
#include "runtime/base/text.h"

namespace lifc::api {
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
    help = fmt::format("compile with {} on data like this; {} shows where the loss starts",
                       opt::calibrate(), opt::explain());
  } else {
    if (severity == Severity::sound) return;
    result.warnings.push_back(
        fmt::format("fixed point loses clearly: {}; {} shows where the loss starts",
                    found.loss.text(), opt::explain()));
    return;
  }
  if (measured.allows_fault) {
    result.warnings.push_back(fmt::format("{}; {}", measured.fault, help));
    return;
  }
  result.passed = false;
  result.text += fmt::format("  fault      {}\n  help: {}; {} lets it pass\n", measured.fault, help,
                             opt::allow_loss());
}

void add_check(Result& result, const std::string& key, const std::string& name,
               const ExactCheck& check, const Program& program) {
  Json json{{"name", name},
            {"samples", check.samples},
            {"mismatches", check.mismatches},
            {"values", check.values}};
  const std::string samples = counted(check.samples, "sample");
  if (check.mismatches == 0) {
    result.text += fmt::format("  bit-exact  {} equals the reference in all {} values of {}\n",
                               printable(name), check.values, samples);
  } else {
    result.passed = false;
    result.text +=
        fmt::format("  MISMATCH   {} differs from the reference in {} of {} values of {}\n",
                    printable(name), check.mismatches, check.values, samples);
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
  result.passed = false;
  result.text += fmt::format("TOO MUCH LOSS: {} fell by {:.2f} points; {} allows {:.4g}\n",
                             found.in_float.r2() ? "R²" : "accuracy", 100 * drop, opt::max_drop(),
                             100 * allowed);
  return true;
}

}  // namespace

OptionGroup checking_options() {
  return {"Checking", {opt::device, opt::device_samples, opt::device_timeout, opt::max_drop}};
}

void add_changed_tables(Result& result, const std::vector<std::string>& changed) {
  // A changed weight need not move a spike in these few samples, but it will in others.
  for (const std::string& table : changed) {
    result.text += fmt::format(
        "MISMATCH: {} differs from what was compiled; delete it and compile again\n", quote(table));
    result.passed = false;
  }
  result.json.set("changed_tables", changed);
}

Verified verify_directory(const Request& request, const Compiled& compiled, const Network* model,
                          const Checks& checks) {
  const std::vector<std::string> changed = compiled.changed_tables();
  Dataset data = open_data(request, compiled.file(), "simulating");
  VerifyOptions options{
      .exact_samples = std::min(request[opt::device_samples].value_or(8), data.count()),
      .threads = thread_count(request),
      .reading = reading_of(request, compiled.program(), data.steps())};
  Measurements measured{.allowed_drop = max_drop(request),
                        .allows_fault = request.has(opt::allow_loss),
                        .device = checks.device};
  const auto sample = request.within(opt::sample, 0, data.count() - 1);
  std::optional<Explainer> explainer;
  if (checks.explain && model != nullptr) {
    explainer.emplace(*model, compiled.file(), data.batch_steps(), options.reading,
                      classifies(Readout(*model, options.reading), data), sample, options.threads);
  }
  std::optional<RangeObserver> observer;
  if (checks.observe_ranges)
    observer.emplace(compiled.program(), std::vector(compiled.program().populations.size(), true));
  options.on_batch = [&](const Batch& batch, const auto& levels) {
    if (explainer) explainer->add(batch, levels);
    if (observer) observer->add(levels, options.threads);
  };
  std::size_t position = 0;
  data.on_progress = [&](std::size_t done) {
    request.progress("simulating", position = done, data.count());
  };
  OpenDevice open;
  const Verification& found = measured.verification;
  if (checks.device) {
    DeviceRequest settings = device_request(request);
    settings.progress = [&](std::size_t done) {
      request.progress(*checks.device, position + done, options.exact_samples);
    };
    open = compiled.open_device(*checks.device, std::move(settings));
    options.device = open.device.get();
  }
  try {
    measured.verification = verify(model, compiled.program(), data, options);
  } catch (const DeviceError& error) {
    if (changed.empty()) throw;
    throw UnrunnableTable(
        fmt::format("{} differs from what was compiled, and the device cannot run it: {}",
                    quote(changed.front()), error.what()),
        "delete it, and compile the model again");
  }

  if (found.unresponsive.empty())
    require_fitting_input(request, found.quantizer.value(), compiled.file());
  Result result{.warnings = found.warnings, .is_brief = !request.has(opt::verbose)};
  result.warn(data.notes());
  if (data.piece_steps() && (explainer || observer)) {
    result.warnings.push_back(
        fmt::format("the loss by layer and by cause, the ranges and the spikes shown are those of "
                    "each sample's first {}",
                    counted(data.batch_steps(), "step")));
  }
  if (model != nullptr) {
    add_loss(result, found);
  } else {
    result.text = "  the program has no float model to compare with\n";
    result.json = {{"samples", found.samples},
                   {"overflows", found.overflows},
                   {"fixed_accuracy", found.in_fixed.accuracy()},
                   {"fixed_r2", found.in_fixed.r2()}};
  }
  judge(result, measured, compiled.file());
  result.json.set("fault", measured.fault.empty() ? Json() : Json(measured.fault));
  if (measured.allowed_drop)
    measured.too_much_loss = check_drop(result, found, *measured.allowed_drop);
  if (observer) measured.ranges = observer->ranges();
  measured.cost = add_cost(result, compiled.file(), found.cost_levels);
  add_check(result, "engine", "the engine", found.engine, compiled.program());
  if (found.device) {
    add_check(result, "device", *checks.device, *found.device, compiled.program());
    add_measurements(result, *open.device);
  }
  measured.prediction =
      add_prediction(result, compiled.file(), found.some_levels, options.reading.output);
  add_changed_tables(result, changed);
  if (explainer) {
    measured.explanation = explainer->explanation();
    add_explanation(result, measured.explanation, found);
  }
  result.json.set("passed", result.passed);
  result.text = fmt::format("{} on {}\n{}", result.passed ? "passed" : "FAILED",
                            counted(found.samples, "sample"), result.text);
  if (result.passed && !request.in_memory) {
    result.text +=
        checks.device
            ? "next: run it with 'lifc deploy', or write C with 'lifc export'\n"
            : fmt::format(
                  "next: check the emitted code with {}; 'lifc devices' lists the choices\n",
                  opt::device());
  }
  return {std::move(result), std::move(measured)};
}

}  // namespace lifc::api
