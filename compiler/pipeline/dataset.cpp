#include "compiler/pipeline/dataset.h"

#include <algorithm>

#include "runtime/base/interrupt.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Enough that starting threads is a small part of simulating a batch.
constexpr std::size_t batch_values = std::size_t{1} << 21;
constexpr std::size_t calibration_values = std::size_t{1} << 25;

}  // namespace

Dataset::Dataset(const DataOptions& options)
    : samples_(options),
      name_(options.memory ? options.memory->name : quote(options.path.string())),
      width_(limits::product(options.input_shape, limits::neurons).value()) {}

void Dataset::add_labels(const std::filesystem::path& path, std::size_t classes,
                         const std::string& array, const std::optional<MemoryArray>& memory) {
  labels_.emplace(LabelOptions{path, classes, count(), samples_.count_in_file(), array, memory});
}

std::size_t Dataset::batch_size(std::size_t values_per_step) const {
  // A few samples at least, where they fit, keep several threads busy.
  const std::size_t values = sample_size() + values_per_step * steps();
  return std::max(batch_values / values, std::clamp<std::size_t>(8 * batch_values / values, 1, 32));
}

Batch Dataset::next(std::size_t max_count) {
  throw_if_interrupted();
  on_progress(position_);
  Batch batch{position_, samples_.next(max_count)};
  if (labels_) batch.labels = labels_->next(batch.input.count);
  position_ += batch.input.count;
  return batch;
}

Batch Dataset::sample_for_calibration(std::size_t most) {
  const std::size_t wanted =
      std::clamp<std::size_t>(calibration_values / sample_size(), 1, std::min(most, count()));
  Batch kept{0, Samples<float>::zeros(0, steps(), width_, samples_.constant())};
  while (!at_end()) {
    const Batch batch = next(batch_size(0));
    for (std::size_t i = 0; i < batch.input.count; ++i) {
      if (batch.first + i != kept.input.count * count() / wanted) continue;
      const float* values = batch.input.at(i, 0).data();
      kept.input.values.insert(kept.input.values.end(), values, values + sample_size());
      if (labels_) kept.labels.push_back(batch.labels[i]);
      ++kept.input.count;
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
