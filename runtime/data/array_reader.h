#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/option.h"
#include "runtime/data/data_options.h"

namespace lifc::data {

using Shape = std::vector<std::size_t>;

struct ArrayInfo {
  /// What messages call the array, already quoted.
  std::string name;
  Shape shape;
  /// Whether the format itself says that the second axis is time.
  bool timed = false;
  /// What the user should know about how the file was read.
  std::vector<std::string> notes;
  /// A remedy that suits the format, should the shape not fit. May be empty.
  std::string shape_help;
  /// Of sequences that differ in length, those that will be read. The shape has the longest, and
  /// the values are not padded.
  std::vector<std::size_t> lengths;
  /// What the file adds to the request's binning.
  Binning binning;
};

/// Gives an array's values in row-major order, whatever the file's format and layout.
class ArrayReader {
 public:
  ArrayReader() = default;
  ArrayReader(const ArrayReader&) = delete;
  ArrayReader& operator=(const ArrayReader&) = delete;
  virtual ~ArrayReader() = default;

  const ArrayInfo& info() const { return info_; }

  /// Fills `values` with the next values. Requires that so many remain.
  virtual void read(std::span<double> values) = 0;
  /// Ends the reading, and throws if a checksum shows that what was read is damaged.
  virtual void finish() {}

 protected:
  ArrayInfo info_;
};

enum class Role { inputs, labels, truth };

struct ArrayRequest {
  std::filesystem::path path;
  Role role = Role::inputs;
  /// The user's choice among a file's arrays or columns. May be empty.
  std::string array;
  /// Whether an array of this shape could serve the role. Empty if there is nothing to match.
  std::function<bool(const Shape&)> fits;
  /// Takes the place of the file.
  std::optional<MemoryArray> memory;
  /// For the input, which may need binning.
  const DataOptions* data = nullptr;

  /// The option that sets `array`.
  std::string option() const {
    return lifc::option(role == Role::inputs   ? "input-array"
                        : role == Role::labels ? "labels-array"
                                               : "truth-array");
  }
};

/// Recognises a file's format by its content, and opens the requested array.
std::unique_ptr<ArrayReader> open_array(const ArrayRequest& request);

}  // namespace lifc::data
