#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/engine/kernels.h"
#include "runtime/engine/lanes.h"

namespace lifc::engine {

/// Adds up the rows of weights that lists of events select, with the sums in registers. The sums
/// are exact modulo 2^32. Requires a vector target, and events whose values fit 16 bits.
class RowSums {
 public:
  /// Events `begin` up to `end` of a list. An event's row lies at its offset less `origin`.
  struct Window {
    std::uint32_t begin;
    std::uint32_t end;
    std::int32_t origin;
  };

  /// A list may be read, and sums may be written, this far past the end.
  static constexpr std::size_t slack = 128;

  /// `rows` has `width` of the connection's weights for each row. Unless `graded`, all events have
  /// the value 1.
  RowSums(const Connection& connection, std::span<const std::int16_t> rows, std::size_t width,
          bool graded);

  /// Offsets count bytes, this many for a row.
  std::uint32_t row_bytes() const { return tile_.width * sizeof(std::int16_t); }

  /// Writes `width` sums for each window in turn. Only graded events have `values`.
  void sum(const std::uint32_t* offsets, const std::int16_t* values,
           std::span<const Window> windows, std::int32_t* sums) const;

  /// The columns whose sums fit the registers.
  struct Tile {
    std::uint32_t width = 0;
    /// From one window's sums to the next one's.
    std::uint32_t pitch = 0;
    /// Of sums in 16 bits: the power of two that the rows lack, and how many rows they hold.
    int shared_bits = 0;
    std::uint32_t safe_rows = 0;
  };

  using Loop = void (*)(Tile tile, const std::int16_t* weights, const std::uint32_t* offsets,
                        const std::int16_t* values, std::span<const Window> windows,
                        std::int32_t* sums);

  /// Returns whether events of the value 1 add up in 16 bits, which is about twice as fast.
  static bool is_narrow(const Connection& connection);

 private:
  Tile tile_;
  std::size_t tiles_ = 0;
  std::size_t tile_size_ = 0;
  Loop loop_ = nullptr;
  /// [tile][row][column].
  Lanes<std::int16_t> rows_;
};

}  // namespace lifc::engine
