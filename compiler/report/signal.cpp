#include <algorithm>

#include "compiler/report/figures.h"
#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"

namespace lifc::report {
namespace {

constexpr std::size_t most_outputs = 4;

Samples<float> column_of(const Samples<float>& values, std::size_t output) {
  auto column = Samples<float>::zeros(values.count, values.steps, 1);
  for (std::size_t k = 0; k < column.values.size(); ++k)
    column.values[k] = values.values[k * values.width + output];
  return column;
}

}  // namespace

Html signal_figures(const Measurements& measured) {
  const Verification& found = measured.verification;
  const Fit& fit = found.loss.fit();
  Html words = html("On {}, fixed point is off by an RMSE of <b>{}</b>, on a signal of {}.",
                    amount(found.samples, "sample"), rounded(fit.rmse()), rounded(fit.signal()));
  if (found.in_float.r2()) {
    words.add(" Against the targets, the RMSE is {} in float and {} in fixed point.",
              rounded(found.in_float.fit().rmse()), rounded(found.in_fixed.fit().rmse()));
  }
  const Explanation& explanation = measured.explanation;
  const SampleAccount& sample = explanation.sample ? *explanation.sample : explanation.first_sample;
  const std::size_t outputs = sample.float_signal.width;
  const bool has_targets = sample.truth.steps == sample.float_signal.steps;
  Html figures;
  for (std::size_t output = 0; output < std::min(outputs, most_outputs); ++output) {
    figures +=
        curves(html("Output {} <small>in sample {}</small>", output, sample.sample),
               column_of(sample.float_signal, output), column_of(sample.fixed_signal, output),
               has_targets ? column_of(sample.truth, output) : Samples<float>{});
  }
  Html remarks = html(
      "The curves are the output in each step. <code>{}</code> picks the sample; by default it is "
      "the one with the largest error.",
      flag("sample"));
  if (outputs > most_outputs)
    remarks.add(" <b>Only {} of {} are drawn.</b>", most_outputs, amount(outputs, "output"));
  return html(R"(<p>{}</p><p class="legend">{}{}{}</p><div class="figures">{}</div>{})", words,
              has_targets ? swatch("plain", "target") : Html(), swatch("float", "float"),
              swatch("fixed", "fixed point"), figures, caption(remarks));
}

}  // namespace lifc::report
