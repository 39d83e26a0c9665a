#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <span>

namespace lifc::data {

/// How one number is stored in a binary file.
class Element {
 public:
  /// `kind` is NumPy's letter: b (bool), i, u or f. Returns nothing for any other type.
  static std::optional<Element> find(char kind, std::size_t bytes, bool big_endian);

  static std::optional<Element> native(char kind, std::size_t bytes) {
    return find(kind, bytes, std::endian::native == std::endian::big);
  }

  bool operator==(const Element&) const = default;

  char kind() const { return kind_; }
  std::size_t bytes() const { return bytes_; }
  /// Fills `values` from as many elements at `source`, which need not be aligned.
  void decode(const char* source, std::span<double> values) const { decode_(source, values); }

 private:
  using Decode = void (*)(const char*, std::span<double>);
  Element(char kind, std::size_t bytes, Decode function)
      : kind_(kind), bytes_(bytes), decode_(function) {}

  char kind_;
  std::size_t bytes_;
  Decode decode_;
};

}  // namespace lifc::data
