#include "compiler/evaluate/fit.h"

#include <algorithm>
#include <cmath>

namespace lifc {

void Fit::add(const Samples<float>& wanted, const Samples<float>& found) {
  outputs_.resize(wanted.width);
  for (std::size_t row = 0; row < wanted.count * wanted.steps; ++row) {
    if (row % wanted.steps >= found.length_of(row / wanted.steps)) continue;
    std::size_t k = row * wanted.width;
    // Welford's update, which keeps a small spread about a large mean.
    const double weight = 1 / static_cast<double>(++rows_);
    for (Output& output : outputs_) {
      const double value = wanted.values[k];
      const double other = found.values[k++];
      const double change = value - output.mean;
      output.mean += weight * change;
      output.spread += change * (value - output.mean);
      output.error += (other - value) * (other - value);
      missed_ += std::abs(other - value);
      wanted_magnitude_ += std::abs(value);
      found_magnitude_ += std::abs(other);
    }
  }
}

void Fit::add(const Fit& other) {
  if (other.rows_ == 0) return;
  outputs_.resize(other.outputs_.size());
  const double share = static_cast<double>(other.rows_) / static_cast<double>(rows_ + other.rows_);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Output& more = other.outputs_[i];
    const double change = more.mean - outputs_[i].mean;
    outputs_[i].mean += share * change;
    outputs_[i].spread += more.spread + change * change * share * static_cast<double>(rows_);
    outputs_[i].error += more.error;
  }
  rows_ += other.rows_;
  missed_ += other.missed_;
  wanted_magnitude_ += other.wanted_magnitude_;
  found_magnitude_ += other.found_magnitude_;
}

double Fit::rmse() const {
  double error = 0;
  for (const Output& output : outputs_) error += output.error;
  return std::sqrt(error / static_cast<double>(values()));
}

double Fit::signal() const {
  double square = 0;
  for (const Output& output : outputs_)
    square += output.spread / static_cast<double>(rows_) + output.mean * output.mean;
  return std::sqrt(square / static_cast<double>(outputs_.size()));
}

double Fit::relative_error() const {
  if (!std::isfinite(missed_)) return 1;
  return missed_ > 0 ? missed_ / std::max(wanted_magnitude_, found_magnitude_) : 0;
}

std::optional<double> Fit::pooled_r2() const {
  double mean = 0;
  for (const Output& output : outputs_) mean += output.mean;
  mean /= static_cast<double>(outputs_.size());
  double spread = 0;
  double error = 0;
  for (const Output& output : outputs_) {
    spread += output.spread + static_cast<double>(rows_) * std::pow(output.mean - mean, 2);
    error += output.error;
  }
  if (error == 0) return 1;
  if (!(spread > 0) || !std::isfinite(error)) return std::nullopt;
  return 1 - error / spread;
}

double Fit::mean_r2(double least) const {
  double sum = 0;
  for (const Output& output : outputs_) {
    if (output.spread > 0) {
      sum += std::max(least, 1 - output.error / output.spread);
    } else if (output.error == 0) {
      sum += 1;
    }
  }
  return sum / static_cast<double>(outputs_.size());
}

double Fit::share_lost(const Samples<float>& wanted, const Samples<float>& found,
                       std::size_t sample) const {
  double sum = 0;
  for (std::size_t step = 0; step < found.length_of(sample); ++step) {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const double miss = 1.0 * found.at(sample, step)[i] - wanted.at(sample, step)[i];
      if (outputs_[i].spread > 0) sum += miss * miss / outputs_[i].spread;
    }
  }
  return sum / static_cast<double>(outputs_.size());
}

}  // namespace lifc
