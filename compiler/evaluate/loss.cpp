#include "compiler/evaluate/loss.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/evaluate/dataset.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

constexpr double ruinous_r2 = 0.5;
constexpr double sound_r2 = 0.9;
/// Relative errors. The first counts only where there is no R².
constexpr double ruinous_error = 0.25;
constexpr double sound_error = 0.05;
/// A classifier that errs by more is still sound if it keeps this share of its predictions.
constexpr double sound_agreement = 0.9;
/// The spread of fewer values is chance.
constexpr std::size_t fewest_values = 8;

}  // namespace

Loss::Loss(const Readout& readout)
    : has_classes_(readout.width() > 1),
      reads_spikes_(readout.reads_spikes()),
      sums_spikes_(readout.reads_spikes() && readout.is_raster()) {}

void Loss::add(const Outputs& in_float, const Outputs& in_fixed) {
  samples_ += in_float.classes.size();
  agreeing_ += count_equal(in_float.classes, in_fixed.classes);
  fit_.add(in_float.values, in_fixed.values);
  if (sums_spikes_)
    sums_.add(summed_over_steps(in_float.values), summed_over_steps(in_fixed.values));
}

std::optional<double> Loss::agreement() const {
  if (!has_classes_) return std::nullopt;
  return static_cast<double>(agreeing_) / static_cast<double>(samples_);
}

std::optional<double> Loss::judged_r2() const {
  const std::optional<double> pooled = judged().pooled_r2();
  if (!pooled || judged().values() < fewest_values) return std::nullopt;
  if (reads_spikes_ || samples_ < fewest_values) return pooled;
  // Potentials may differ in their units, and the largest would hide the others.
  return std::min(*pooled, judged().mean_r2(0));
}

Severity Loss::severity() const {
  const double error = judged().relative_error();
  const std::optional<double> r2 = judged_r2();
  if (r2 ? *r2 < ruinous_r2 : error > ruinous_error) return Severity::ruinous;
  if (r2.value_or(1) < sound_r2) return Severity::clear_loss;
  const bool keeps_classes = reads_spikes_ && agreement().value_or(0) >= sound_agreement;
  return error > (keeps_classes ? 2 : 1) * sound_error ? Severity::clear_loss : Severity::sound;
}

std::string Loss::text() const {
  const std::optional<double> r2 = judged_r2();
  return fmt::format("{}the output is off by {:.3g}%",
                     r2 ? fmt::format("R² against float is {:.3g}, and ", *r2) : "",
                     100 * judged().relative_error());
}

}  // namespace lifc
