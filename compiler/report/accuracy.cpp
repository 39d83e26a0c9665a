#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"

namespace lifc::report {
namespace {

constexpr std::size_t most_classes = 20;

/// Draws a column for each class, or for those that change most.
Html class_chart(const std::vector<ClassAccount>& classes, bool labelled) {
  std::vector<std::size_t> shown;
  for (std::size_t c = 0; c < classes.size(); ++c) {
    if (classes[c].samples > 0) shown.push_back(c);
  }
  const std::size_t present = shown.size();
  std::ranges::stable_sort(shown, std::greater(), [&](std::size_t c) {
    return classes[c].in_float + classes[c].in_fixed - 2 * classes[c].in_both;
  });
  shown.resize(std::min(present, most_classes));
  std::ranges::sort(shown);
  Html columns;
  for (const std::size_t c : shown) {
    const ClassAccount& account = classes[c];
    const double before = ratio(account.in_float, account.samples);
    const double after = ratio(account.in_fixed, account.samples);
    const std::int64_t change =
        static_cast<std::int64_t>(account.in_fixed) - static_cast<std::int64_t>(account.in_float);
    columns.add(
        R"(<div title="Class {}, {}: {} in float, {} in fixed point"><div class="columns">)"
        R"(<i class="float" style="height:{}%"></i><i class="fixed" style="height:{}%"></i>)"
        "</div><span>{}</span><b>{}{}</b></div>\n",
        c, amount(account.samples, "sample"), percent(before), percent(after), 100 * before,
        100 * after, c, change > 0 ? "+" : "", change == 0 ? "·" : grouped(change));
  }
  Html remarks = labelled
                     ? "Under each class stand the correct samples that fixed point gains or loses."
                     : "Classes are float's predictions. Under each stand the samples that "
                       "fixed point puts elsewhere.";
  if (shown.size() < present)
    remarks.add(" <b>Only the {} of {} classes that change most are drawn.</b>", shown.size(),
                grouped(present));
  return html(
      R"(<h3>{} by class</h3><div class="plot"><div class="y"><span>100%</span><span>50%</span>)"
      R"(<span>0</span></div><div class="classes {}">{}</div></div>{})",
      labelled ? "Accuracy" : "Agreement", shown.size() > 12 ? "many" : "few", columns,
      caption(remarks));
}

Html accuracy_bars(const Measurements& measured, std::size_t float_correct,
                   std::size_t fixed_correct) {
  const auto samples = static_cast<double>(measured.verification.samples);
  std::size_t both = 0;
  for (const ClassAccount& account : measured.explanation.classes) both += account.in_both;
  const double before = ratio(float_correct, samples);
  const double after = ratio(fixed_correct, samples);
  // Both runs see the same samples, so the error is that of the paired differences.
  const double variance = ratio(float_correct + fixed_correct - 2 * both, samples) -
                          (after - before) * (after - before);
  return html(
      "<dl class=\"bars\"><dt>Float</dt><dd>{}</dd><dt>Fixed point</dt><dd>{}</dd></dl>"
      "<p>Accuracy changes by <b>{} points</b>, with a standard error of {}: fixed point "
      "turns {} wrong, and {} right.</p>",
      bar(before, percent(before), "float"), bar(after, percent(after), "fixed"),
      points(after - before),
      fmt::format("{:.2f}", 100 * std::sqrt(std::max(variance, 0.0) / samples)),
      amount(float_correct - both, "sample"), grouped(fixed_correct - both));
}

}  // namespace

Html accuracy_section(const Findings& findings) {
  if (!findings.measured) return needs_data("compare predictions and, with labels, accuracy");
  const Measurements& measured = *findings.measured;
  const Verification& found = measured.verification;
  if (!found.classifies) return signal_figures(measured);
  const Explanation& explanation = measured.explanation;
  const auto float_correct = found.in_float.correct();
  const bool labelled = float_correct.has_value();
  const double agreement = ratio(found.loss.agreeing(), found.samples);
  Html summary = float_correct
                     ? accuracy_bars(measured, *float_correct, found.in_fixed.correct().value_or(0))
                     : html(
                           "<dl class=\"bars\"><dt>Same class</dt><dd>{}</dd></dl><p "
                           "class=\"absent\"><b>Needs labels.</b> Add <code>{}</code> to measure "
                           "accuracy.</p>",
                           bar(agreement, percent(agreement), "fixed"), flag("labels"));
  const std::size_t changed = found.samples - found.loss.agreeing();
  if (changed == 0) {
    summary.add("<p>No prediction changes.</p>");
  } else {
    summary.add(
        "<p>The prediction changes on {} of {}. On {} of those, one of the runs has a tie "
        "for the largest output.</p>",
        grouped(changed), amount(found.samples, "sample"),
        explanation.changed_by_tie == 0 ? "none" : grouped(explanation.changed_by_tie));
  }
  summary +=
      caption(html("Outputs tie on {} of samples in float and {} in fixed point. The first "
                   "maximum wins.",
                   percent(ratio(explanation.float_ties, found.samples)),
                   percent(ratio(explanation.fixed_ties, found.samples))));
  return html("<div class=\"pair\"><div><h3>{} on {}</h3>{}</div><div>{}</div></div>\n",
              labelled ? "Accuracy" : "Agreement", amount(found.samples, "sample"), summary,
              class_chart(explanation.classes, labelled));
}

}  // namespace lifc::report
