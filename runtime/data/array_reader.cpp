#include "runtime/data/array_reader.h"

#include <fmt/format.h>

#include <array>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"
#include "runtime/data/binary_array.h"
#include "runtime/data/event_files.h"
#include "runtime/data/formats.h"
#include "runtime/data/text_lines.h"
#include "runtime/hdf5/signature.h"

namespace lifc::data {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view signature;
  std::string_view what;
  std::string_view help;
};

constexpr std::string_view save_as_npy = "load it in Python and save the array with np.save";
constexpr std::string_view unpack = "unpack it first; lifc itself inflates only gzip";

/// Files that people mistake for data that lifc reads.
constexpr std::array<ForeignFormat, 13> foreign_formats = {{
    {"\x80\x02", "a Python pickle", save_as_npy},
    {"\x80\x03", "a Python pickle", save_as_npy},
    {"\x80\x04", "a Python pickle", save_as_npy},
    {"\x80\x05", "a Python pickle", save_as_npy},
    {"MATLAB 5.0 MAT", "a MATLAB file", save_as_npy},
    {"MATLAB 7.3 MAT", "a MATLAB file", save_as_npy},
    {"\x89PNG", "a PNG image", save_as_npy},
    {"\xff\xd8\xff", "a JPEG image", save_as_npy},
    {"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV"},
    {"BZh9", "a bzip2 file", unpack},
    {"\xfd\x37zXZ", "an xz file", unpack},
    {"\x28\xb5\x2f\xfd", "a Zstandard file", unpack},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the data with git lfs pull"},
}};

void refuse_array_name(const ArrayRequest& request, const std::string& name) {
  if (request.array.empty()) return;
  throw Error(
      fmt::format("{} holds a single array without a name, not {}", name, quote(request.array)),
      fmt::format("leave out {}", request.option()));
}

}  // namespace

std::unique_ptr<ArrayReader> open_array(const ArrayRequest& request) {
  if (request.memory) {
    refuse_array_name(request, request.memory->name);
    return open_memory(*request.memory);
  }
  if (std::error_code ignored; std::filesystem::is_directory(request.path, ignored)) {
    refuse_array_name(request, file_label(request.path));
    return open_folder(request);
  }
  std::string start(256, '\0');
  start.resize(open_bytes(request.path)->read(start));
  std::unique_ptr<ByteSource> source = open_bytes(request.path);
  const std::string name = source->name();
  if (start.empty()) throw Error(fmt::format("{} is empty", name), "check the step that saved it");

  if (start.starts_with(hdf5::signature)) return open_hdf5(request);
  if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06")) {
    if (dynamic_cast<FileSource*>(source.get()) != nullptr) return open_npz(request);
    throw Error(fmt::format("{} is a zip file inside gzip", name), "unpack it with gunzip");
  }
  const auto open_events = [&] {
    return open_binned(
        event_files(name, 1, [path = request.path](std::size_t) { return open_bytes(path); }),
        request);
  };
  const bool npy = start.starts_with("\x93NUM");
  const bool bin = !npy && is_event_bin(request.path, start);
  if (npy || bin || start.starts_with("\0\0"sv)) {
    refuse_array_name(request, name);
    if (bin) return open_events();
    const BinaryHeader header = npy ? read_npy_header(*source) : read_idx_header(*source);
    return header.fields.empty() ? open_binary_array(std::move(source), header) : open_events();
  }

  for (const ForeignFormat& format : foreign_formats) {
    if (!start.starts_with(format.signature)) continue;
    throw Error(fmt::format("{} is {}, which lifc does not read", name, format.what),
                std::string(format.help));
  }
  if (!looks_like_text(start)) {
    throw Error(
        fmt::format("{} is not an npy, npz, IDX, CSV, HDF5 or .bin file", name),
        "check that it is the right file and whole; save an array with np.save, and text as UTF-8");
  }
  return open_csv(request);
}

}  // namespace lifc::data
