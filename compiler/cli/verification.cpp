#include "compiler/cli/verification.h"

#include <fmt/format.h>

#include "compiler/cli/describe.h"
#include "compiler/cli/explanation.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/prediction.h"
#include "compiler/cli/progress.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

void add_loss(Result& result, const Verification& found) {
  const auto share = [&](std::size_t count) {
    return static_cast<double>(count) / static_cast<double>(found.samples);
  };
  result.json = {{"samples", found.samples},
                 {"agreement", share(found.agreeing)},
                 {"overflows", found.overflows}};
  result.text =
      fmt::format("float against fixed point, on {}:\n", counted(found.samples, "sample"));
  if (found.float_correct && found.fixed_correct) {
    const double before = share(*found.float_correct);
    const double after = share(*found.fixed_correct);
    result.json.set("float_accuracy", before);
    result.json.set("fixed_accuracy", after);
    result.text +=
        fmt::format("  accuracy   {:.2f}% in float, {:.2f}% in fixed point ({:+.2f} points)\n",
                    100 * before, 100 * after, 100 * (after - before));
  }
  result.text += fmt::format("  agreement  {:.2f}% of predictions\n  overflows  {}\n",
                             100 * share(found.agreeing), found.overflows);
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
  const double drop =
      (static_cast<double>(*found.float_correct) - static_cast<double>(*found.fixed_correct)) /
      static_cast<double>(found.samples);
  if (drop <= allowed) return false;
  result.exit_status = 1;
  result.text +=
      fmt::format("TOO MUCH LOSS: accuracy fell by {:.2f} points; --max-drop allows {:.4g}\n",
                  100 * drop, 100 * allowed);
  return true;
}

}  // namespace

OptionGroup checking_options() {
  return {"Checking",
          {{"device", "NAME", "also run the emitted code there; see 'lifc devices'"},
           {"device-samples", "N", "how many samples to compare with the reference (default 8)"},
           device_timeout_option(),
           {"max-drop", "POINTS", "fail the check if accuracy falls by more; needs --labels"}}};
}

void add_changed_tables(Result& result, const std::vector<std::string>& changed) {
  // A changed weight need not move a spike in these few samples, but it will in others.
  for (const std::string& table : changed) {
    result.text +=
        fmt::format("MISMATCH: {} differs from what was compiled; compile again\n", quote(table));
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
      .threads = thread_count(arguments)};
  Measurements measured{.allowed_drop = max_drop(arguments), .device = request.device};
  const auto sample = arguments.count("sample", 0, data.count() - 1);
  std::optional<Explainer> explainer;
  if (request.explain || sample)
    explainer.emplace(model.network, compiled.file(), sample, options.threads);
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
        "compile the model again");
  }

  Result result{.warnings = found.warnings};
  result.warn(data.notes());
  add_loss(result, found);
  if (measured.allowed_drop)
    measured.too_much_loss = check_drop(result, found, *measured.allowed_drop);
  if (explainer) {
    measured.explanation = explainer->explanation();
    add_explanation(result, measured.explanation, found.float_correct);
  }
  if (observer) measured.ranges = observer->ranges();
  measured.cost = add_cost(result, compiled.file(), found.some_levels);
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
