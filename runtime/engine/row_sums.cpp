// Highway compiles this file once per SIMD target, which here includes AVX-512.

#include "runtime/engine/row_sums.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#define LIFC_WITH_AVX512
#include "runtime/base/highway_targets.h"
#include "runtime/engine/weight_layout.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/engine/row_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "runtime/engine/kernels/row_loops.h"

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lifc::engine {
namespace {

std::uint32_t safe_rows(const WeightScale& scale) {
  return std::numeric_limits<std::int16_t>::max() / std::max({1, -scale.min, scale.max});
}

}  // namespace

bool RowSums::is_narrow(const Connection& connection) {
  constexpr std::uint32_t fewest_rows = 32;
  return safe_rows(weight_scale(connection.weights)) >= fewest_rows;
}

RowSums::RowSums(const Connection& connection, std::span<const std::int16_t> rows,
                 std::size_t width, bool graded) {
  const auto [lanes, loops] = LIFC_FOR_SIMD(connection.simd, row_loops)();
  const std::size_t vectors = round_up(width, lanes) / lanes;
  tiles_ = round_up(vectors, loops[0].size()) / loops[0].size();
  tile_ = {static_cast<std::uint32_t>(round_up(vectors, tiles_) / tiles_ * lanes),
           static_cast<std::uint32_t>(width)};
  const bool narrow = !graded && is_narrow(connection);
  if (narrow) {
    const WeightScale scale = weight_scale(connection.weights);
    tile_.shared_bits = scale.shared_bits;
    tile_.safe_rows = safe_rows(scale);
  }
  loop_ = loops[narrow ? 0 : graded ? 2 : 1][tile_.width / lanes - 1];
  const std::size_t count = rows.size() / width;
  tile_size_ = count * tile_.width;
  rows_.resize(tiles_ * tile_size_);
  for (std::size_t column = 0; column < width; ++column) {
    // Widening takes four lanes of each eight for one vector of sums, and the rest for the next.
    const std::size_t lane = column % lanes;
    const std::size_t place = column % tile_.width - lane + lane % (lanes / 2) / 4 * 8 +
                              lane / (lanes / 2) * 4 + lane % 4;
    std::int16_t* to = &rows_[column / tile_.width * tile_size_ + place];
    for (std::size_t row = 0; row < count; ++row)
      to[row * tile_.width] =
          static_cast<std::int16_t>(rows[row * width + column] >> tile_.shared_bits);
  }
}

void RowSums::sum(const std::uint32_t* offsets, const std::int16_t* values,
                  std::span<const Window> windows, std::int32_t* sums) const {
  // The last tile goes first, since it may write into the next window's sums.
  for (std::size_t k = tiles_; k-- > 0;) {
    loop_(tile_, rows_.data() + k * tile_size_, offsets, values, windows, sums + k * tile_.width);
  }
}

}  // namespace lifc::engine

#endif
