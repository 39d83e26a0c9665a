#include "runtime/hdf5/signature.h"

#include <fmt/format.h>

#include <fstream>

#include "runtime/base/files.h"
#include "runtime/hdf5/worker.h"

namespace lifc::hdf5 {

void require_signature(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  const auto bytes_at = [&](std::streamoff offset) {
    std::string bytes(32, '\0');
    stream.clear();
    stream.seekg(offset).read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    bytes.resize(static_cast<std::size_t>(stream.gcount()));
    return bytes;
  };
  const std::string start = bytes_at(0);
  if (start.starts_with(signature)) return;
  // A user block of 512 bytes, or that times a power of two, may come first.
  for (std::streamoff offset = 512; stream; offset *= 2) {
    if (bytes_at(offset).starts_with(signature)) return;
  }
  const std::string file = file_label(path);
  if (start.empty()) throw damaged(file, "it is empty");
  if (signature.starts_with(start)) throw damaged(file, "it is truncated");
  const auto fail = [&](std::string_view is, const std::string& help) {
    throw Error(fmt::format("{} is not an HDF5 file, as NIR files are{}", file, is), help);
  };
  const std::string export_it = "export the network to NIR and save it with nir.write";
  if (start.starts_with("PK"))
    fail(": it is a zip archive, such as a PyTorch checkpoint", export_it);
  if (start.starts_with("\x80")) fail(": it looks like a Python pickle", export_it);
  if (start.starts_with("\x93NUMPY"))
    fail(": it is a NumPy array", "check the order of the arguments");
  if (start.starts_with("\x1f\x8b")) fail(": it is compressed with gzip", "unpack it with gunzip");
  if (start.starts_with("version https://git-lfs"))
    fail(": it is a Git LFS pointer", "run git lfs pull");
  if (start.starts_with("<")) fail(": it looks like a web page", "download the raw file");
  fail("", "check that this is the right file, and that it is not damaged");
}

}  // namespace lifc::hdf5
