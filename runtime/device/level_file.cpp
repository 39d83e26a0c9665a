#include "runtime/device/level_file.h"

#include <algorithm>
#include <fstream>

#include "runtime/base/error.h"

namespace lifc {
namespace {

[[noreturn]] void fail() {
  throw Error("cannot keep the input in the temporary folder",
              "make room there, or name another with TMPDIR");
}

}  // namespace

LevelFile::LevelFile(std::size_t width) : width_(width) { append({}); }

void LevelFile::append(std::span<const std::int32_t> levels) {
  std::ofstream file(path(), std::ios::binary | std::ios::app);
  file.write(reinterpret_cast<const char*>(levels.data()),
             static_cast<std::streamsize>(levels.size_bytes()));
  if (!file.flush()) fail();
  steps_ += levels.size() / width_;
}

Samples<std::int32_t> LevelFile::read(std::size_t first_step, std::size_t most) const {
  auto levels = Samples<std::int32_t>::zeros(1, std::min(most, steps_ - first_step), width_);
  if (!read_integers(path(), first_step * width_, levels.values)) fail();
  return levels;
}

bool read_integers(const std::filesystem::path& file, std::size_t first,
                   std::span<std::int32_t> values) {
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(first * sizeof(std::int32_t)));
  return stream
      .read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size_bytes()))
      .good();
}

}  // namespace lifc
