#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"
#include "compiler/targets/targets.h"
#include "runtime/base/text.h"

namespace lifc::report {
namespace {

/// A mark has a sign and a word as well as a colour.
struct Mark {
  const char* tone;
  const char* sign;
  const char* word;
};
constexpr Mark good{"good", "✓", "passed"};
constexpr Mark caution{"caution", "!", "caution"};
constexpr Mark bad{"bad", "✕", "failed"};
constexpr Mark unchecked{"unchecked", "–", "not checked"};

Html check_line(const Mark& mark, const Html& subject, const Html& finding) {
  return html(R"(<li class="{}"><i role="img" aria-label="{}">{}</i><div><b>{}</b> {}</div></li>)",
              mark.tone, mark.word, mark.sign, subject, finding);
}

/// Leaves out the path of a serial port.
std::string device_title(const std::string& device) {
  return shortened(printable(device.substr(0, device.find(":/"))), 60);
}

std::string loss_sentence(const Verification& found) {
  const std::string samples = amount(found.samples, "sample");
  const std::optional<double> drop = found.drop();
  if (!found.classifies) {
    const Fit& fit = found.loss.fit();
    return fmt::format("Fixed point is off by an RMSE of {} on a signal of {}, on {}{}",
                       rounded(fit.rmse()), rounded(fit.signal()), samples,
                       drop && found.in_float.r2()
                           ? fmt::format(", and R² changes by {} points", points(-*drop))
                           : "");
  }
  if (!drop) {
    return fmt::format("Fixed point agrees with float on {} of {}",
                       percent(ratio(found.loss.agreeing(), found.samples)), samples);
  }
  if (*drop == 0) return "Fixed point loses no accuracy on " + samples;
  return fmt::format("Fixed point {} {:.2f} points of accuracy on {}",
                     *drop > 0 ? "loses" : "gains", 100 * std::abs(*drop), samples);
}

std::string as_sentence(std::string text) {
  text.front() = static_cast<char>(std::toupper(text.front()));
  return text;
}

std::string verdict_sentences(const Findings& findings) {
  std::vector<std::string> parts;
  if (const std::size_t changed = findings.changed_tables.size(); changed > 0)
    parts.push_back(amount(changed, "emitted table") + " changed after the compile");
  if (const auto& measured = findings.measured) {
    const Verification& found = measured->verification;
    if (found.engine.mismatches > 0) parts.emplace_back("The engine differs from the reference");
    if (!measured->fault.empty()) parts.push_back(as_sentence(measured->fault));
    if (findings.model == nullptr) {
      parts.emplace_back("The integers are the model's own, so nothing was lost");
    } else if (found.unresponsive.empty())
      parts.push_back(loss_sentence(found) +
                      (measured->too_much_loss ? ", more than allowed" : ""));
    if (found.overflows > 0)
      parts.push_back(amount(found.overflows, "neuron-step") + " overflowed");
    parts.push_back(!found.device
                        ? "No device was checked"
                        : fmt::format("The {} device {} on {}",
                                      device_title(measured->device.value_or("")),
                                      found.device->mismatches > 0 ? "differs from the reference"
                                                                   : "is bit-exact",
                                      amount(found.device->samples, "sample")));
  } else {
    parts.emplace_back("No data was given, so neither the loss nor exactness was measured");
  }
  return fmt::format("{}.", fmt::join(parts, ". "));
}

Mark overall(const Findings& findings) {
  if (findings.failed) return {bad.tone, bad.sign, "Failed"};
  if (!findings.measured) return {unchecked.tone, unchecked.sign, "Not verified"};
  if (findings.measured->verification.overflows > 0)
    return {caution.tone, caution.sign, "Checks passed, with overflows"};
  if (!findings.warnings.empty())
    return {caution.tone, caution.sign, "Checks passed, with warnings"};
  return {good.tone, good.sign, "Checks passed"};
}

Html proofs_line(const ProgramFile& file) {
  const auto proven =
      static_cast<std::size_t>(std::ranges::count(file.safety, true, &Safety::proven));
  const std::size_t all = file.program.populations.size();
  return check_line(
      proven == all ? good : unchecked, "Proofs",
      html("{} of {} proven never to overflow.", grouped(proven), amount(all, "population")));
}

Html loss_tiles(const Verification& found, bool has_model) {
  const Fit& fit = found.loss.fit();
  const Html samples =
      html("{} sample{}", keyed("samples", grouped(found.samples)), found.samples == 1 ? "" : "s");
  const std::optional<double> r2 = fit.pooled_r2();
  const Html error =
      tile("Error", keyed("output_rmse", rounded(fit.rmse())),
           html("RMSE{}{}", r2 ? html(", R² {}", keyed("output_r2", r2_text(*r2))) : Html(),
                found.classifies ? Html() : html(", on {}", samples)));
  Html tiles = found.classifies || !has_model ? Html() : error;
  const auto add_score = [&](const char* run, const char* title, const Score& score) {
    if (const auto accuracy = score.accuracy())
      tiles += tile(swatch(run, title), keyed(run + std::string("_accuracy"), percent(*accuracy)),
                    "accuracy");
    if (const auto to_targets = score.r2())
      tiles += tile(swatch(run, title), keyed(run + std::string("_r2"), r2_text(*to_targets)),
                    "R² to targets");
  };
  if (has_model) add_score("float", "Float", found.in_float);
  add_score("fixed", "Fixed point", found.in_fixed);
  if (!found.classifies || !has_model) return tiles;
  tiles += tile("Agreement", keyed("agreement", percent(found.loss.agreement().value_or(1))),
                html("of {}", samples));
  tiles += error;
  return tiles;
}

Html loss_panel(const Findings& findings) {
  if (!findings.measured) {
    return html("{}<ul class=\"checks\">{}</ul>", needs_data("measure accuracy and overflows"),
                proofs_line(findings.file));
  }
  const Measurements& measured = *findings.measured;
  const Verification& found = measured.verification;
  Html lines;
  if (!measured.fault.empty()) {
    lines += check_line(measured.allows_fault ? caution : bad, "Output",
                        as_sentence(measured.fault) + ".");
  }
  if (findings.model == nullptr) {
    lines += check_line(unchecked, "Float", "The model was given as integers.");
  } else if (!found.drop()) {
    lines +=
        found.classifies
            ? check_line(unchecked, "Accuracy",
                         html("Not measured: add <code>{}</code>.", flag("labels")))
            : check_line(
                  unchecked, "Targets",
                  html("Not measured: add <code>{}</code>, or <code>{}</code> for a classifier.",
                       flag("truth"), flag("labels")));
  } else if (!measured.allowed_drop) {
    lines += check_line(unchecked, "Limit on the loss",
                        html("None was set with <code>{}</code>.", flag("max-drop")));
  } else {
    lines +=
        check_line(measured.too_much_loss ? bad : good, "Limit on the loss",
                   html("The loss is {} <code>{} {}</code>.",
                        measured.too_much_loss ? "above" : "within", flag("max-drop"),
                        fmt::format("{:.4g}", std::round(1e8 * *measured.allowed_drop) / 1e6)));
  }
  if (const std::size_t ties = measured.explanation.fixed_ties;
      found.classifies && 2 * ties > found.samples) {
    lines +=
        check_line(caution, "Ties",
                   html("The largest output is tied on {} of samples, so agreement says little.",
                        percent(ratio(ties, found.samples))));
  }
  lines += check_line(found.overflows > 0 ? caution : good, "Overflows",
                      html("{} on this data.", keyed("overflows", grouped(found.overflows))));
  lines += proofs_line(findings.file);
  return html(R"(<div class="tiles">{}</div><ul class="checks">{}</ul>)",
              loss_tiles(found, findings.model != nullptr), lines);
}

Html exact_line(const std::string& key, const Html& subject, const ExactCheck& check,
                const Program& program, const Html& remark = {}) {
  const Html values = keyed(key + ".values", grouped(check.values));
  if (check.mismatches == 0) {
    return check_line(good, subject,
                      html("Bit-exact: all {} values equal, on {}.{}", values,
                           amount(check.samples, "sample"), remark));
  }
  Html text = html("Mismatch: {} of {} values differ, on {}.",
                   keyed(key + ".mismatches", grouped(check.mismatches)), values,
                   amount(check.samples, "sample"));
  if (const auto& at = check.first) {
    text.add(
        " First at sample {}, step {}, population {}, neuron {}: the {} is {}, and {} in the "
        "reference.",
        at->sample, at->step, name(program.populations[at->population].name), at->neuron,
        at->variable, at->actual, at->expected);
  }
  text += remark;
  return check_line(bad, subject, text);
}

Html some_files(const std::vector<std::string>& files) {
  constexpr std::size_t most = 5;
  Html list;
  for (std::size_t k = 0; k < std::min(files.size(), most); ++k)
    list.add("{}<code>{}</code>", k > 0 ? ", " : "", shortened(files[k], 120));
  if (files.size() > most) list.add(" and {} more", grouped(files.size() - most));
  return list;
}

Html table_lines(const Findings& findings) {
  Html lines;
  if (!findings.changed_tables.empty()) {
    lines += check_line(bad, "Emitted tables",
                        html("Changed: {}. Compile again.", some_files(findings.changed_tables)));
  }
  if (!findings.missing_tables.empty()) {
    lines += check_line(caution, "Emitted tables",
                        html("Missing, so not checked: {}.", some_files(findings.missing_tables)));
  }
  return lines.empty() ? check_line(good, "Emitted tables", "All match their checksums.") : lines;
}

Html prediction_line(const RoutePrediction& prediction, const VendorRoute& route) {
  if (!prediction.obstacle.empty()) {
    return check_line(caution, route.name,
                      "They cannot run this network: " + shortened(prediction.obstacle, 400) + ".");
  }
  return check_line(
      unchecked, route.name,
      html("A prediction, not a measurement: {} of classes agree on {}, and {} of {} differ.",
           percent(ratio(prediction.agreeing, prediction.samples)),
           amount(prediction.samples, "sample"), grouped(prediction.differing_spikes),
           amount(prediction.spikes, "spike")));
}

Html exactness_panel(const Findings& findings) {
  const auto& measured = findings.measured;
  const Program& program = findings.file.program;
  Html lines;
  if (measured && measured->verification.device) {
    const std::string device = measured->device.value_or("");
    // Saying what the device is keeps a model of the chip from passing for the chip.
    lines += exact_line("device", "Device " + device_title(device), *measured->verification.device,
                        program,
                        html("<small>It runs {}.</small>",
                             find_device(device, findings.file.target).kind->description));
  } else {
    lines += check_line(
        unchecked, "Device",
        html("Not checked: the emitted code was not run. That takes <code>{}</code>.",
             measured ? flag("device") : fmt::format("{} and {}", flag("input"), flag("device"))));
  }
  lines += measured ? exact_line("engine", "Fast engine", measured->verification.engine, program)
                    : check_line(unchecked, "Fast engine", "Not checked without data.");
  lines += table_lines(findings);
  const auto& route = find_target(findings.file.target).vendor_route;
  if (route && measured && measured->prediction)
    lines += prediction_line(*measured->prediction, *route);
  return html(R"(<ul class="checks">{}</ul>)", lines);
}

}  // namespace

std::string headline(const Findings& findings) {
  return fmt::format("{}. {}", overall(findings).word, verdict_sentences(findings));
}

Html verdict_section(const Findings& findings) {
  const Mark mark = overall(findings);
  std::vector<std::string> to_read;
  if (const std::size_t notes = findings.file.notes.size() + findings.model_warnings.size();
      notes > 0)
    to_read.push_back(amount(notes, "note"));
  if (!findings.warnings.empty()) to_read.push_back(amount(findings.warnings.size(), "warning"));
  Html links;
  if (!to_read.empty())
    links.add(R"( See <a href="#notes">{}</a>.)", fmt::format("{}", fmt::join(to_read, " and ")));
  return html(
      R"(<div class="banner {}"><i aria-hidden="true">{}</i><div><strong>{}</strong><p>{}{}</p></div></div>
<div class="pair"><div><h3>Measured loss <small>float against fixed point</small></h3>{}</div>
<div><h3>Exactness <small>against the integer reference, with no tolerance</small></h3>{}</div></div>
)",
      mark.tone, mark.sign, mark.word, verdict_sentences(findings), links, loss_panel(findings),
      exactness_panel(findings));
}

}  // namespace lifc::report
