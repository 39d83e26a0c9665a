#include "runtime/data/element.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace lifc::data {
namespace {

struct Boolean {
  std::uint8_t byte;
  explicit operator double() const { return byte != 0 ? 1 : 0; }
};

/// IEEE 754 binary16.
struct Half {
  std::uint16_t bits;
  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double sign = bits >> 15 != 0 ? -1 : 1;
    if (exponent == 31) return fraction == 0 ? sign * HUGE_VAL : std::nan("");
    if (exponent == 0) return sign * fraction * 0x1p-24;
    return sign * (1024 + fraction) * (1 << exponent) * 0x1p-25;
  }
};

template <class T, bool swap>
void decode_as(const char* source, std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::array<char, sizeof(T)> bytes;
    std::memcpy(bytes.data(), source + i * sizeof(T), sizeof(T));
    if constexpr (swap) std::reverse(bytes.begin(), bytes.end());
    values[i] = static_cast<double>(std::bit_cast<T>(bytes));
  }
}

struct Type {
  char kind;
  std::size_t bytes;
  void (*native)(const char*, std::span<double>);
  void (*swapped)(const char*, std::span<double>);
};

template <class T>
constexpr Type type_of(char kind) {
  return {kind, sizeof(T), decode_as<T, false>, decode_as<T, (sizeof(T) > 1)>};
}

constexpr std::array types = {
    type_of<Boolean>('b'),       type_of<std::int8_t>('i'),   type_of<std::int16_t>('i'),
    type_of<std::int32_t>('i'),  type_of<std::int64_t>('i'),  type_of<std::uint8_t>('u'),
    type_of<std::uint16_t>('u'), type_of<std::uint32_t>('u'), type_of<std::uint64_t>('u'),
    type_of<Half>('f'),          type_of<float>('f'),         type_of<double>('f')};

}  // namespace

std::optional<Element> Element::find(char kind, std::size_t bytes, bool big_endian) {
  const bool native = big_endian == (std::endian::native == std::endian::big);
  for (const Type& type : types) {
    if (type.kind == kind && type.bytes == bytes) {
      return Element(kind, bytes, native ? type.native : type.swapped);
    }
  }
  return std::nullopt;
}

}  // namespace lifc::data
