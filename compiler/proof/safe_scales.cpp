#include "compiler/proof/safe_scales.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/program/ranges.h"
#include "runtime/program/validate.h"

namespace lifc {
namespace {

void widen(std::vector<RealRange>& ranges, double factor) {
  for (RealRange& range : ranges) range = {range.low * factor, range.high * factor};
}

void copy_means(const Activity& from, Activity& to) {
  to.mean = from.mean;
  to.mean_square = from.mean_square;
}

[[noreturn]] void refuse(const Population& population, std::string_view reason) {
  throw Error(fmt::format("{} finds no safe scale for {}: {}", option("no-overflow"),
                          quote(population.name), reason),
              fmt::format("narrow {}, use fewer {} or {}, or leave the option out and rely on the "
                          "calibrated headroom",
                          option("input-range"), option("steps"), option("input-bits")));
}

/// Shrinking far enough proves anything safe, by rounding every weight to zero.
void refuse_if_cut_off(const Program& safe, const Program& usual) {
  std::vector<bool> reached(safe.populations.size());
  for (const Projection& projection : safe.projections) {
    if (projection.source != projection.target) reached[projection.target] = true;
  }
  for (const Projection& projection : usual.projections) {
    if (projection.source == projection.target || reached[projection.target]) continue;
    refuse(safe.populations[projection.target],
           "its worst case is so wide that all its weights round to zero");
  }
}

}  // namespace

Program quantize_without_overflow(Profile worst, const Profile& typical, const Quantizer& quantize,
                                  std::vector<std::string>& notes) {
  constexpr int most_attempts = 8;
  for (std::size_t k = 0; k < worst.inputs.size(); ++k)
    copy_means(typical.inputs[k], worst.inputs[k]);
  for (std::size_t p = 0; p < worst.populations.size(); ++p)
    copy_means(typical.populations[p], worst.populations[p]);
  for (int attempt = 1;; ++attempt) {
    std::vector<std::string> new_notes;
    Program program = quantize(worst, new_notes);
    validate(program);
    const std::vector<OverflowRisk> risks = overflow_risks(program);
    if (std::ranges::none_of(risks, &OverflowRisk::may_overflow)) {
      notes.insert(notes.end(), new_notes.begin(), new_notes.end());
      refuse_if_cut_off(program, quantize(typical, new_notes));
      return program;
    }
    const double factor = 1 + attempt * attempt / 8.0;
    for (std::size_t p = 0; p < risks.size(); ++p) {
      if (!risks[p].may_overflow) continue;
      if (attempt == most_attempts)
        refuse(program.populations[p], "its bounds outgrow every scale that was tried");
      Activity& activity = worst.populations[p];
      widen(activity.drive, factor);
      widen(activity.current, factor);
      widen(activity.voltage, factor);
      widen(activity.adaptation, factor);
      if (!has_fixed_range(program, p)) widen(activity.messages, factor);
    }
  }
}

}  // namespace lifc
