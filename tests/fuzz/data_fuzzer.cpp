#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "runtime/base/error.h"
#include "runtime/data/array.h"
#include "runtime/data/label_stream.h"
#include "runtime/data/sample_stream.h"

namespace {

using namespace std::string_view_literals;

/// npz counts as npy, and any format may be inside gzip.
bool is_own_format(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b")) return true;
  if (bytes.starts_with("\x89HDF")) return false;  // libhdf5 parses these, in a child process.
  const bool npy = bytes.starts_with("\x93NUM") || bytes.starts_with("PK");
  const std::string_view format = npy ? "npy" : bytes.starts_with("\0\0"sv) ? "idx" : "csv";
  return format == LIFC_FUZZ_FORMAT;
}

/// Returns the path of a file in memory that holds `bytes`.
std::string as_file(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    std::abort();
  }
  return "/proc/self/fd/" + std::to_string(file);
}

void read_samples(const std::string& path, const std::vector<std::size_t>& input_shape) try {
  lifc::SampleStream stream({path, input_shape, 2});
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

}  // namespace

/// Any end other than a result or a `lifc::Error` is a finding.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (!is_own_format(bytes)) return 0;
  const std::string path = as_file(bytes);
  // The seeds' shape, unless the file shows its own.
  std::vector<std::size_t> shape = {4, 6};
  try {
    const lifc::Array array = lifc::read_array(path);
    if (!array.shape.empty() && !array.values.empty()) shape = array.shape;
  } catch (const lifc::Error&) {
  }
  read_samples(path, {shape.begin() + 1, shape.end()});
  read_samples(path, {3});
  read_labels(path, shape[0]);
  return 0;
}
