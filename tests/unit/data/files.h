#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "runtime/base/files.h"
#include "runtime/data/label_stream.h"
#include "runtime/data/npy_writer.h"
#include "runtime/data/sample_stream.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"

namespace lifc::testing {

using Shape = std::vector<std::size_t>;
using Floats = std::vector<float>;
using Labels = std::vector<std::int64_t>;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline std::filesystem::path fixture(const std::string& name) {
  return source_dir() / "tests/data/samples" / name;
}

inline Floats counting(std::size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

/// Reads every sample, in batches.
inline Floats read_all(const DataOptions& options, std::size_t batch = 3) {
  SampleStream stream(options);
  Floats values;
  for (auto part = stream.next(batch); part.count > 0; part = stream.next(batch)) {
    values.insert(values.end(), part.values.begin(), part.values.end());
  }
  return values;
}

inline Labels read_labels(const TargetFile& file, std::size_t classes) {
  return LabelStream(file, classes).next(file.count);
}

inline std::string refusal(const DataOptions& options) {
  return error_of([&] { read_all(options); });
}

/// Gives tests files without an extension, since formats are recognised by content.
class DataFiles : public ::testing::Test {
 protected:
  std::filesystem::path save(std::string_view bytes) {
    std::filesystem::path path = directory_.path() / std::to_string(files_++);
    write_file(path, bytes);
    return path;
  }

  std::filesystem::path save_npy(const Shape& shape, const Floats& values) {
    return save(npy_bytes<float>(shape, values));
  }

  /// Saves an array that counts up from 0.
  std::filesystem::path save_npy(const Shape& shape) {
    std::size_t size = 1;
    for (const std::size_t extent : shape) size *= extent;
    return save_npy(shape, counting(size));
  }

 private:
  TemporaryDirectory directory_;
  int files_ = 0;
};

}  // namespace lifc::testing
