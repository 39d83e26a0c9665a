#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/data/memory_array.h"

namespace lifc {

/// Where the labels or real-valued targets of some samples are.
struct TargetFile {
  std::filesystem::path path;
  /// Samples that will be read. The file must hold exactly this many, or `count_in_file`.
  std::size_t count = 0;
  /// Samples in the data file, before any limit.
  std::size_t count_in_file = 0;
  /// Which array to read from a file that holds several. Empty picks the only plausible one.
  std::string array;
  /// Takes the place of the file.
  std::optional<MemoryArray> memory;

  bool count_fits(std::size_t found) const {
    return found >= count && (found == count || found == count_in_file);
  }
};

/// Reads class numbers, or one-hot rows, in order.
class LabelStream {
 public:
  /// Every label must be below `classes`.
  LabelStream(const TargetFile& file, std::size_t classes);
  LabelStream(LabelStream&&) noexcept;
  ~LabelStream();

  /// Returns the next `count` labels.
  std::vector<std::int64_t> next(std::size_t count);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lifc
