#include "compiler/evaluate/score.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/trace/decode.h"

namespace lifc {

void Score::add(const Batch& batch, const Outputs& outputs) {
  labelled_ += batch.labels.size();
  correct_ += count_equal(outputs.classes, batch.labels);
  if (batch.truth.count > 0) fit_.add(batch.truth, outputs.values);
}

std::optional<std::size_t> Score::correct() const {
  return labelled_ > 0 ? std::optional(correct_) : std::nullopt;
}

std::optional<double> Score::accuracy() const {
  if (labelled_ == 0) return std::nullopt;
  return static_cast<double>(correct_) / static_cast<double>(labelled_);
}

std::optional<double> Score::r2() const {
  return fit_.values() > 0 ? std::optional(fit_.mean_r2()) : std::nullopt;
}

GroupingCheck::GroupingCheck(const Readout& readout) : outputs_(readout.width()) {
  for (std::size_t groups = 2; !readout.classes() && groups <= outputs_; ++groups) {
    if (outputs_ % groups == 0) correct_[groups] = 0;
  }
}

void GroupingCheck::add(const Batch& batch, const Outputs& outputs) {
  if (batch.labels.empty() || correct_.size() < 2) return;
  samples_ += batch.labels.size();
  for (const std::int64_t label : batch.labels) ++labels_[label];
  correct_.erase(correct_.begin(), correct_.upper_bound(labels_.rbegin()->first));
  for (auto& [groups, correct] : correct_)
    correct += count_equal(predict(vote(outputs.values, groups)), batch.labels);
}

void GroupingCheck::finish() const {
  if (labels_.size() < 2 || correct_.size() < 2) return;
  const auto by_count = [](const auto& entry) { return entry.second; };
  const auto share = [&](std::size_t count) {
    return static_cast<double>(count) / static_cast<double>(samples_);
  };
  const auto& [groups, correct] = *std::ranges::max_element(correct_, {}, by_count);
  const double grouped = share(correct);
  const double single = share(correct_.at(outputs_));
  // Fewer classes are also easier to guess.
  const double guessed = share(std::ranges::max_element(labels_, {}, by_count)->second);
  const double chance = 1 / std::sqrt(static_cast<double>(samples_));
  if (grouped < single + std::max(0.15, chance) || grouped < guessed + std::max(0.05, chance))
    return;
  throw Error(fmt::format("the labels fit {} groups of outputs ({:.1f}% right) far better than the "
                          "{} single outputs ({:.1f}%), as for a population code",
                          groups, 100 * grouped, outputs_, 100 * single),
              fmt::format("add {} {}; or {} {} to score single outputs", option("classes"), groups,
                          option("classes"), outputs_));
}

}  // namespace lifc
