#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/data/label_stream.h"
#include "runtime/data/sample_stream.h"
#include "runtime/data/truth_stream.h"

namespace lifc {

/// How many samples calibration needs.
inline constexpr std::size_t calibration_samples = 2048;

/// Some steps of a sample that is too long to hold.
struct Piece {
  std::size_t first_step = 0;
  bool is_last = false;
};

struct Batch {
  /// The index of its first sample.
  std::size_t first = 0;
  Samples<float> input;
  /// Empty without labels.
  std::vector<std::int64_t> labels;
  /// Real-valued targets, or no samples.
  Samples<float> truth;
  /// If present, the input is a piece of one sample. What belongs to the whole comes with the last.
  std::optional<Piece> piece;

  /// Returns a copy of `length` samples, starting at its own sample `begin`.
  Batch slice(std::size_t begin, std::size_t length) const;
  /// Adds one of `from`'s samples. Requires a slice of a batch like it.
  void append(const Batch& from, std::size_t sample);
};

/// Samples with optional labels or real-valued targets, read once from start to end.
class Dataset {
 public:
  /// Takes the data of each of a model's inputs.
  explicit Dataset(std::vector<DataOptions> inputs);

  // These fill in the file's counts.
  void add_labels(TargetFile file, std::size_t classes);
  void add_truth(TargetFile file, std::vector<std::size_t> shape);

  /// What messages call the data.
  const std::string& name() const { return name_; }
  std::size_t count() const { return streams_.front().count(); }
  std::size_t steps() const { return streams_.front().steps(); }
  bool timed() const { return std::ranges::any_of(streams_, &SampleStream::timed); }
  Binning binning() const;
  bool has_labels() const { return labels_.has_value(); }
  bool has_truth() const { return truth_.has_value(); }
  bool at_end() const { return position_ == count(); }
  std::vector<std::string> notes() const;

  /// Returns how many samples make a batch of modest memory, if the caller holds `values_per_step`
  /// for each besides its input.
  std::size_t batch_size(std::size_t values_per_step) const;

  /// From now on, a batch is a piece of at most so many steps.
  void cut_into_pieces(std::size_t steps) { piece_steps_ = steps; }
  /// Does so if a sample is long, for a caller that holds so many values for each step.
  void cut_if_long(std::size_t values_per_step);
  std::optional<std::size_t> piece_steps() const { return piece_steps_; }
  /// The most steps that a batch has.
  std::size_t batch_steps() const { return std::min(steps(), piece_steps_.value_or(steps())); }

  /// Returns at least one sample and at most `max_count`. Requires that it is not at the end.
  Batch next(std::size_t max_count);

  /// Takes the place of all calls of `next`, if the samples can stay where they are; see
  /// `SampleStream::view`.
  std::optional<SampleView> view() const {
    return streams_.size() == 1 && !piece_steps_ ? streams_.front().view() : std::nullopt;
  }
  /// Returns the labels and targets that go with that, without the input.
  Batch all_targets() { return with_targets({}, count()); }

  /// Reads everything, and keeps up to `most` samples, as memory allows. They are evenly spaced, so
  /// that a file sorted by class is fairly represented. Whole pieces count as samples.
  Batch sample_for_calibration(std::size_t most = calibration_samples);

  /// Called with the number of samples that have been dealt with.
  std::function<void(std::size_t)> on_progress = [](std::size_t) {};

 private:
  bool is_constant() const { return std::ranges::all_of(streams_, &SampleStream::constant); }
  std::size_t sample_size() const {
    return width_ * (is_constant() && !piece_steps_ ? 1 : batch_steps());
  }
  TargetFile counted(TargetFile file) const;
  Batch next_piece(std::size_t most_steps);
  Batch with_targets(Batch batch, std::size_t count);

  std::vector<SampleStream> streams_;
  std::optional<LabelStream> labels_;
  std::optional<TruthStream> truth_;
  std::string name_;
  std::size_t width_ = 0;
  std::size_t position_ = 0;
  std::optional<std::size_t> piece_steps_;
  std::size_t step_ = 0;
};

/// Returns in how many places two lists of classes agree.
std::size_t count_equal(const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b);

}  // namespace lifc
