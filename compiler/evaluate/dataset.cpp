#include "compiler/evaluate/dataset.h"

#include <fmt/format.h>
#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Enough that starting threads is a small part of simulating a batch.
constexpr std::size_t batch_values = std::size_t{1} << 21;
constexpr std::size_t calibration_values = std::size_t{1} << 25;

/// Returns the steps of data that sets its own.
std::optional<std::size_t> own_steps(const DataOptions& options) try {
  const SampleStream stream(options);
  const bool is_static = stream.constant() || options.encoding != Encoding::direct;
  return is_static ? std::nullopt : std::optional(stream.steps());
} catch (const Error&) {
  return std::nullopt;  // It is raised again when the data is opened to be read.
}

/// A sample lasts as long as its longer part, unless that is static.
Samples<float> side_by_side(const Samples<float>& a, const Samples<float>& b) {
  Samples<float> both{a.count, a.steps, a.width + b.width, a.constant && b.constant};
  for (std::size_t k = 0; k < a.count; ++k) {
    if (!a.lengths.empty() || !b.lengths.empty())
      both.lengths.push_back(
          std::max(a.constant ? 0 : a.length_of(k), b.constant ? 0 : b.length_of(k)));
    for (std::size_t step = 0; step < (both.constant ? 1 : a.steps); ++step) {
      for (const Samples<float>* part : {&a, &b})
        std::ranges::copy(part->at(k, step), std::back_inserter(both.values));
    }
  }
  return both;
}

}  // namespace

Batch Batch::slice(std::size_t begin, std::size_t length) const {
  Batch part{first + begin, input.slice(begin, length)};
  if (!labels.empty()) part.labels.assign(labels.data() + begin, labels.data() + begin + length);
  if (truth.count > 0) part.truth = truth.slice(begin, length);
  return part;
}

void Batch::append(const Batch& from, std::size_t sample) {
  input.append(from.input, sample);
  if (!from.labels.empty()) labels.push_back(from.labels[sample]);
  if (from.truth.count > 0) truth.append(from.truth, sample);
}

Dataset::Dataset(std::vector<DataOptions> inputs) {
  // Static inputs take the steps of a sequence beside them.
  for (std::size_t k = 0; inputs.size() > 1 && !inputs[0].steps && k < inputs.size(); ++k) {
    const std::optional<std::size_t> steps = own_steps(inputs[k]);
    for (DataOptions& options : inputs) options.steps = steps;
  }
  for (const DataOptions& options : inputs) {
    const std::string name = options.memory ? options.memory->name : file_label(options.path);
    if (streams_.emplace_back(options).count() != count()) {
      throw Error(fmt::format("{} has {}, but {} has {}", name,
                              lifc::counted(streams_.back().count(), "sample"), name_, count()),
                  "give every input the same samples, in the same order");
    }
    name_ += name_.empty() ? name : " with " + name;
    width_ += limits::product(options.input_shape, limits::neurons).value();
  }
}

Binning Dataset::binning() const {
  Binning all;
  for (const SampleStream& stream : streams_) all = stream.binning().over(all);
  return all;
}

std::vector<std::string> Dataset::notes() const {
  std::vector<std::string> all;
  for (const SampleStream& stream : streams_)
    std::ranges::copy(stream.notes(), std::back_inserter(all));
  return all;
}

TargetFile Dataset::counted(TargetFile file) const {
  file.count = count();
  file.count_in_file = streams_.front().count_in_file();
  return file;
}

void Dataset::add_labels(TargetFile file, std::size_t classes) {
  labels_.emplace(counted(std::move(file)), classes);
}

void Dataset::add_truth(TargetFile file, std::vector<std::size_t> shape) {
  truth_.emplace(counted(std::move(file)), std::move(shape));
}

Batch Dataset::with_targets(Batch batch, std::size_t count) {
  if (labels_) batch.labels = labels_->next(count);
  if (truth_) batch.truth = truth_->next(count);
  return batch;
}

std::size_t Dataset::batch_size(std::size_t values_per_step) const {
  // A few samples at least, where they fit, keep several threads busy.
  const std::size_t values = sample_size() + values_per_step * steps();
  return std::max(batch_values / values, std::clamp<std::size_t>(8 * batch_values / values, 1, 32));
}

void Dataset::cut_if_long(std::size_t values_per_step) {
  // Samples of a usual length stay whole, so that several run at once.
  constexpr std::size_t usual_steps = 2048;
  const std::size_t values = width_ + values_per_step;
  const std::size_t fitting = std::clamp<std::size_t>(batch_values / values, 16, 1 << 16);
  if (steps() > std::max(fitting, usual_steps) || steps() * values > limits::sample_values)
    cut_into_pieces(fitting);
}

Batch Dataset::next_piece(std::size_t most_steps) {
  Batch batch{position_, streams_.front().next_piece(most_steps)};
  for (SampleStream& stream : std::span(streams_).subspan(1))
    batch.input = side_by_side(batch.input, stream.next_piece(most_steps));
  batch.piece = {step_, step_ + batch.input.steps == steps()};
  step_ = (step_ + batch.input.steps) % steps();
  if (truth_ && truth_->has_steps()) batch.truth = truth_->next_piece(batch.input.steps);
  if (step_ > 0) return batch;
  ++position_;
  if (labels_) batch.labels = labels_->next(1);
  if (truth_ && !truth_->has_steps()) batch.truth = truth_->next(1);
  return batch;
}

Batch Dataset::next(std::size_t max_count) {
  throw_if_interrupted();
  on_progress(position_);
  if (piece_steps_) return next_piece(*piece_steps_);
  Batch batch{position_, streams_.front().next(max_count)};
  const std::size_t length = batch.input.count;
  for (SampleStream& stream : std::span(streams_).subspan(1))
    batch.input = side_by_side(batch.input, stream.next(length));
  position_ += length;
  return with_targets(std::move(batch), length);
}

Batch Dataset::sample_for_calibration(std::size_t most) {
  const std::size_t total = count() * (steps() / batch_steps());
  const std::size_t wanted =
      std::clamp<std::size_t>(calibration_values / sample_size(), 1, std::min(most, total));
  Batch kept;
  for (std::size_t seen = 0; !at_end();) {
    const Batch batch = next(batch_size(0));
    if (seen == 0) kept = batch.slice(0, 0);
    for (std::size_t i = 0; i < batch.input.count && batch.input.steps == batch_steps(); ++i) {
      if (seen++ == kept.input.count * total / wanted) kept.append(batch, i);
    }
  }
  return kept;
}

std::size_t count_equal(const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b) {
  std::size_t equal = 0;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) equal += a[i] == b[i] ? 1 : 0;
  return equal;
}

}  // namespace lifc
