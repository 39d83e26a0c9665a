#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/data/array.h"
#include "runtime/data/label_stream.h"
#include "runtime/data/sample_stream.h"

namespace {

using namespace std::string_view_literals;

constexpr std::string_view own_format = LIFC_FUZZ_FORMAT;

/// npz counts as npy, and any format may be inside gzip. Any bytes are a .bin file.
bool is_own_format(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b") || own_format == "bin") return true;
  if (bytes.starts_with("\x89HDF")) return own_format == "hdf5";
  if (bytes.starts_with("\x93NUM") || bytes.starts_with("PK"))
    return own_format == "npy" || own_format == "events";
  return own_format == (bytes.starts_with("\0\0"sv) ? "idx" : "csv");
}

/// Returns the path of a file that holds `bytes`.
std::string as_file(std::string_view bytes) {
  static const lifc::TemporaryDirectory folder;
  const auto path = folder.path() / ("input." + std::string(own_format));
  lifc::write_file(path, bytes);
  return path;
}

void read_samples(const lifc::DataOptions& options) try {
  lifc::SampleStream stream(options);
  if (stream.steps() > 1000) return;
  std::size_t count = 0;
  for (auto batch = stream.next(50); batch.count > 0; batch = stream.next(50)) {
    if (!std::ranges::all_of(batch.values, [](float v) { return std::isfinite(v); })) std::abort();
    count += batch.count;
  }
  if (count == 0 || count != stream.count()) std::abort();
} catch (const lifc::Error&) {
}

void read_labels(const std::string& path, std::size_t count) try {
  for (const std::int64_t label : lifc::LabelStream({path, count, count}, 3).next(count)) {
    if (label < 0 || label >= 3) std::abort();
  }
} catch (const lifc::Error&) {
}

void read_events(const std::string& path) {
  using Shape = std::vector<std::size_t>;
  for (const Shape& shape : {Shape{700}, Shape{20}, Shape{2, 34, 34}, Shape{2312}}) {
    read_samples({.path = path, .input_shape = shape, .binning = {0.05}});
    read_samples(
        {.path = path, .input_shape = shape, .steps = 3, .binning = {0.05, false, true, true}});
    read_samples({.path = path, .input_shape = shape, .steps = 3, .binning = {.fits = true}});
  }
  read_labels(path, 5);
}

}  // namespace

/// Any end other than a result or a `lifc::Error` is a finding.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (!is_own_format(bytes)) return 0;
  const std::string path = as_file(bytes);
  if (own_format == "events" || own_format == "bin" || own_format == "hdf5") {
    read_events(path);
    return 0;
  }
  // The seeds' shape, unless the file shows its own.
  std::vector<std::size_t> shape = {4, 6};
  try {
    const lifc::Array array = lifc::read_array(path);
    if (!array.shape.empty() && !array.values.empty()) shape = array.shape;
  } catch (const lifc::Error&) {
  }
  read_samples({path, {shape.begin() + 1, shape.end()}, 2});
  read_samples({path, {3}, 2});
  read_labels(path, shape[0]);
  return 0;
}
