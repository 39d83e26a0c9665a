#pragma once

#include <bit>
#include <cstdint>
#include <ranges>
#include <string>
#include <type_traits>

#include "backends/c/kernels/records.h"

namespace lifc::c {

static_assert(std::endian::native == std::endian::little,
              "tables are copied as they lie in memory");

/// Appends a record of the table format as it lies in memory.
template <class T>
void append(std::string& bytes, const T& record) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would not be reproducible");
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
}

template <std::ranges::range Records>
void append_all(std::string& bytes, const Records& records) {
  for (const auto& record : records) append(bytes, record);
}

/// Narrows a size that the limits of a program or a core keep within 32 bits.
constexpr std::uint32_t word(std::size_t size) { return static_cast<std::uint32_t>(size); }

constexpr std::size_t rounded_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

}  // namespace lifc::c
