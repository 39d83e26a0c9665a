#include "runtime/data/memory_array.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/data/array_reader.h"
#include "runtime/data/binary_array.h"
#include "runtime/data/formats.h"

namespace lifc {

const float* MemoryArray::scaled(std::size_t first, double scale, std::span<float> room) const {
  const char* source = bytes + first * element.bytes();
  if (scale == 1 && element == data::Element::native('f', sizeof(float)) &&
      reinterpret_cast<std::uintptr_t>(source) % alignof(float) == 0) {
    return reinterpret_cast<const float*>(source);
  }
  std::array<double, 512> piece;
  for (std::size_t done = 0; done < room.size(); done += piece.size()) {
    const std::size_t length = std::min(piece.size(), room.size() - done);
    element.decode(source + done * element.bytes(), {piece.data(), length});
    for (std::size_t i = 0; i < length; ++i) room[done + i] = static_cast<float>(piece[i] * scale);
  }
  return room.data();
}

namespace data {
namespace {

class MemoryReader final : public ArrayReader {
 public:
  explicit MemoryReader(const MemoryArray& array) : element_(array.element), next_(array.bytes) {
    info_ = {array.name, array.shape};
    check_sample_size(info_);
  }

  void read(std::span<double> values) override {
    element_.decode(next_, values);
    next_ += values.size() * element_.bytes();
  }

 private:
  Element element_;
  const char* next_;
};

}  // namespace

std::unique_ptr<ArrayReader> open_memory(const MemoryArray& array) {
  return std::make_unique<MemoryReader>(array);
}

}  // namespace data
}  // namespace lifc
