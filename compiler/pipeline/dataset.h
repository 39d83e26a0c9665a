#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/data/label_stream.h"
#include "runtime/data/sample_stream.h"

namespace lifc {

/// How many samples calibration needs.
inline constexpr std::size_t calibration_samples = 2048;

struct Batch {
  /// The index of its first sample.
  std::size_t first = 0;
  Samples<float> input;
  /// Empty without labels.
  std::vector<std::int64_t> labels;
};

/// Samples with optional labels, read once from start to end.
class Dataset {
 public:
  explicit Dataset(const DataOptions& options);

  void add_labels(const std::filesystem::path& path, std::size_t classes, const std::string& array,
                  const std::optional<MemoryArray>& memory = {});

  /// What messages call the data.
  const std::string& name() const { return name_; }
  std::size_t count() const { return samples_.count(); }
  std::size_t steps() const { return samples_.steps(); }
  bool has_labels() const { return labels_.has_value(); }
  bool at_end() const { return position_ == count(); }
  std::vector<std::string> notes() const { return samples_.notes(); }

  /// Returns how many samples make a batch of modest memory, if the caller holds `values_per_step`
  /// for each besides its input.
  std::size_t batch_size(std::size_t values_per_step) const;

  /// Returns at least one sample and at most `max_count`. Requires that it is not at the end.
  Batch next(std::size_t max_count);

  /// Takes the place of all calls of `next`, if the samples can stay where they are; see
  /// `SampleStream::view`.
  std::optional<SampleView> view() const { return samples_.view(); }
  /// Returns the labels that go with that, or none.
  std::vector<std::int64_t> all_labels() {
    return labels_ ? labels_->next(count()) : std::vector<std::int64_t>();
  }

  /// Reads everything, and keeps up to `most` samples, as memory allows. They are evenly spaced, so
  /// that a file sorted by class is fairly represented.
  Batch sample_for_calibration(std::size_t most = calibration_samples);

  /// Called with the number of samples that have been dealt with.
  std::function<void(std::size_t)> on_progress = [](std::size_t) {};

 private:
  std::size_t sample_size() const { return width_ * (samples_.constant() ? 1 : steps()); }

  SampleStream samples_;
  std::optional<LabelStream> labels_;
  std::string name_;
  std::size_t width_;
  std::size_t position_ = 0;
};

/// Returns in how many places two lists of classes agree.
std::size_t count_equal(const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b);

}  // namespace lifc
