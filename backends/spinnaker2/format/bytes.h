#pragma once

#include <cstdint>
#include <ranges>
#include <string>
#include <type_traits>

namespace lifc::spinnaker2 {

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

}  // namespace lifc::spinnaker2
