#include <fmt/format.h>

#include <array>

#include "runtime/data/binary_array.h"

namespace lifc::data {
namespace {

std::optional<Element> idx_element(unsigned char code) {
  switch (code) {
    case 0x08:
      return Element::find('u', 1, true);
    case 0x09:
      return Element::find('i', 1, true);
    case 0x0B:
      return Element::find('i', 2, true);
    case 0x0C:
      return Element::find('i', 4, true);
    case 0x0D:
      return Element::find('f', 4, true);
    case 0x0E:
      return Element::find('f', 8, true);
    default:
      return std::nullopt;
  }
}

}  // namespace

BinaryHeader read_idx_header(ByteSource& source) {
  std::array<char, 4> word{};
  source.read_exactly(word);
  const auto code = static_cast<unsigned char>(word[2]);
  const std::optional<Element> element = idx_element(code);
  if (!element) fail_as_damaged(source.name(), fmt::format("{:#04x} is not an IDX type", code));

  Shape shape(static_cast<unsigned char>(word[3]));
  for (std::size_t& extent : shape) {
    source.read_exactly(word);
    for (const char byte : word) extent = extent << 8U | static_cast<unsigned char>(byte);
  }
  return {shape, *element, word.size() * (1 + shape.size())};
}

}  // namespace lifc::data
