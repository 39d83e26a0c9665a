#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/sample_view.h"
#include "runtime/base/samples.h"
#include "runtime/data/memory_array.h"

namespace lifc {

/// How a static sample becomes a sequence.
enum class Encoding {
  direct,   ///< the values themselves, at every step
  rate,     ///< in each step a spike with the value, from 0 to 1, as its probability
  latency,  ///< one spike, the earlier the larger the value; none for 0
};

/// Throws an error that lists the choices.
Encoding parse_encoding(std::string_view text);

/// Parses a decimal or a fraction such as "1/255". Throws unless it is finite and not zero.
double parse_scale(std::string_view text);

struct DataOptions {
  std::filesystem::path path;
  /// The network's input shape.
  std::vector<std::size_t> input_shape;
  /// Static data needs it. A sequence must have this length, or sets it when it is absent.
  std::optional<std::size_t> steps;
  /// The model's time step, which bins NIR event files.
  std::optional<double> dt;
  /// Multiplies each value, in double precision, before it is rounded to float.
  double scale = 1;
  /// Reads at most this many samples.
  std::optional<std::size_t> limit;
  Encoding encoding = Encoding::direct;
  std::uint64_t seed = 0;
  /// Which array to read from a file that holds several. Empty picks the only plausible one.
  std::string array;
  /// Takes the place of the file.
  std::optional<MemoryArray> memory;
};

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
  /// What the user should be told about how the file was read, such as a column left out. Reading
  /// can add to these, so ask after the last batch.
  std::vector<std::string> notes() const;

  /// Returns the next samples, at most `max_count`; none at the end. All values are finite.
  /// A batch is also cut to `limits::sample_values`. The last one checks a compressed file's sum.
  Samples<float> next(std::size_t max_count);

  /// Returns all the samples without copying them, if they are in memory and need no encoding. The
  /// stream must outlive the result.
  std::optional<SampleView> view() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lifc
