#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/sample_view.h"
#include "runtime/base/samples.h"
#include "runtime/data/data_options.h"

namespace lifc {

/// Reads a data file's samples in order, in memory that does not grow with their number.
class SampleStream {
 public:
  /// Opens the file and matches its shape to the network's input.
  explicit SampleStream(const DataOptions& options);
  SampleStream(SampleStream&&) noexcept;
  ~SampleStream();

  /// Samples that the stream gives, after the limit. At least 1.
  std::size_t count() const;
  /// Samples in the file, before the limit.
  std::size_t count_in_file() const;
  std::size_t steps() const;
  bool constant() const;
  /// Whether the format itself has a time axis, as events do.
  bool timed() const;
  /// The options' binning, with what the file showed.
  Binning binning() const;
  /// What the user should be told about how the file was read, such as a column left out. Reading
  /// can add to these, so ask after the last batch.
  std::vector<std::string> notes() const;

  /// Returns the next samples, at most `max_count`; none at the end. All values are finite.
  /// A batch is also cut to `limits::sample_values`. The last one checks a compressed file's sum.
  Samples<float> next(std::size_t max_count);

  /// In place of `next`: returns one sample's next steps, and after its last the next sample's
  /// first.
  Samples<float> next_piece(std::size_t most_steps);

  /// Returns all the samples without copying them, if they are in memory and need no encoding. The
  /// stream must outlive the result.
  std::optional<SampleView> view() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lifc
