// The loops of `RowSums`. They take two events at a time, after a first that may stand alone.

namespace lifc::engine::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

inline std::pair<std::size_t, std::array<std::array<RowSums::Loop, 4>, 3>> row_loops() {
  return {};
}

#else

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<std::int16_t> weight_tag;
constexpr hn::ScalableTag<std::int32_t> sum_tag;
constexpr std::size_t weight_lanes = hn::MaxLanes(weight_tag);
using WeightLanes = hn::Vec<decltype(weight_tag)>;
using SumLanes = hn::Vec<decltype(sum_tag)>;

alignas(64) constexpr std::array<std::int16_t, 4 * weight_lanes> zero_row{};

/// One window's rows. The origin may lie outside the array, so it is held as a number.
struct WindowRows {
  std::uintptr_t origin;
  const std::uint32_t* offsets;

  HWY_INLINE const std::int16_t* operator[](std::size_t event) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const std::int16_t*>(origin + offsets[event]);
  }

  /// Rows longer than a line seldom fit the first cache.
  template <std::size_t Vectors>
  HWY_INLINE void prefetch(std::size_t event) const {
    constexpr std::size_t line = 64 / sizeof(std::int16_t);
    constexpr std::size_t ahead = 12;
    for (std::size_t k = 0; Vectors * weight_lanes > line && k < Vectors * weight_lanes;
         k += line) {
      __builtin_prefetch((*this)[event + ahead] + k);
      __builtin_prefetch((*this)[event + ahead + 1] + k);
    }
  }

  /// Returns the row of `event` and passes it, if an odd number are left, and otherwise zeros.
  HWY_INLINE const std::int16_t* odd_one(std::size_t& event, std::size_t end) const {
    const std::size_t odd = (end - event) % 2;
    const auto zeros = reinterpret_cast<std::uintptr_t>(zero_row.data());
    const std::uintptr_t row = zeros + ((origin + offsets[event] - zeros) & (0 - odd));
    event += odd;
    return reinterpret_cast<const std::int16_t*>(row);  // NOLINT(performance-no-int-to-ptr)
  }
};

HWY_INLINE WeightLanes vector_of(const std::int16_t* row, std::size_t v) {
  return hn::Load(weight_tag, row + v * weight_lanes);
}

/// Returns each lane of `a` times the low half of a factor, plus that of `b` times the high half.
template <bool Upper>
HWY_INLINE SumLanes products(WeightLanes a, WeightLanes b, WeightLanes factors) {
  SumLanes spill = hn::Zero(sum_tag);  // Some targets keep half of the products apart.
  const WeightLanes pairs =
      Upper ? hn::InterleaveUpper(weight_tag, a, b) : hn::InterleaveLower(weight_tag, a, b);
  const SumLanes sums =
      hn::ReorderWidenMulAccumulate(sum_tag, pairs, factors, hn::Zero(sum_tag), spill);
  return hn::RearrangeToOddPlusEven(sums, spill);
}

/// GCC would copy a loop's sums in every pass.
HWY_INLINE void add_in_place(WeightLanes& sums, WeightLanes addend) {
#if HWY_TARGET <= HWY_AVX2 && HWY_ARCH_X86
  asm("vpaddw %1, %0, %0" : "+x"(sums.raw) : "x"(addend.raw));
#else
  sums = hn::Add(sums, addend);
#endif
}

HWY_INLINE void add_in_place(SumLanes& sums, SumLanes addend) {
#if HWY_TARGET <= HWY_AVX2 && HWY_ARCH_X86
  asm("vpaddd %1, %0, %0" : "+x"(sums.raw) : "x"(addend.raw));
#else
  sums = hn::Add(sums, addend);
#endif
}

template <std::size_t... V>
void sum_narrow(RowSums::Tile tile, const std::int16_t* weights, const std::uint32_t* offsets,
                const std::int16_t* /*values*/, std::span<const RowSums::Window> windows,
                std::int32_t* out) {
  const WeightLanes scale = hn::Set(weight_tag, 1);
  for (const RowSums::Window& window : windows) {
    const WindowRows rows{reinterpret_cast<std::uintptr_t>(weights) - window.origin, offsets};
    std::size_t e = window.begin;
    do {
      const bool is_first = e == window.begin;
      const std::size_t end = std::min<std::size_t>(window.end, e + tile.safe_rows);
      const std::int16_t* odd = rows.odd_one(e, end);
      WeightLanes sums[] = {vector_of(odd, V)...};
      for (; e < end; e += 2) {
        rows.prefetch<sizeof...(V)>(e);
        const std::int16_t* a = rows[e];
        const std::int16_t* b = rows[e + 1];
        (add_in_place(sums[V], hn::Add(vector_of(a, V), vector_of(b, V))), ...);
      }
      const auto store = [&](SumLanes part, std::int32_t* to) HWY_ATTR {
        part = hn::ShiftLeftSame(part, tile.shared_bits);
        hn::StoreU(HWY_LIKELY(is_first) ? part : hn::Add(part, hn::LoadU(sum_tag, to)), sum_tag,
                   to);
      };
      const WeightLanes none = hn::Zero(weight_tag);
      (store(products<false>(sums[V], none, scale), out + V * weight_lanes), ...);
      (store(products<true>(sums[V], none, scale), out + V * weight_lanes + weight_lanes / 2), ...);
    } while (HWY_UNLIKELY(e < window.end));
    out += tile.pitch;
  }
}

template <bool Graded, std::size_t... V>
void sum_wide(RowSums::Tile tile, const std::int16_t* weights, const std::uint32_t* offsets,
              const std::int16_t* values, std::span<const RowSums::Window> windows,
              std::int32_t* out) {
  const auto factors_at = [&](std::size_t event) HWY_ATTR {
    std::int32_t pair = 0x1'0001;
    if constexpr (Graded) std::memcpy(&pair, values + event, sizeof pair);
    return hn::BitCast(weight_tag, hn::Set(sum_tag, pair));
  };
  for (const RowSums::Window& window : windows) {
    const WindowRows rows{reinterpret_cast<std::uintptr_t>(weights) - window.origin, offsets};
    std::size_t e = window.begin;
    const std::size_t end = window.end;
    WeightLanes factors = factors_at(e);
    const std::int16_t* odd = rows.odd_one(e, end);
    SumLanes lower[] = {products<false>(vector_of(odd, V), hn::Zero(weight_tag), factors)...};
    SumLanes upper[] = {products<true>(vector_of(odd, V), hn::Zero(weight_tag), factors)...};
    for (; e < end; e += 2) {
      rows.prefetch<sizeof...(V)>(e);
      const std::int16_t* first = rows[e];
      const std::int16_t* second = rows[e + 1];
      factors = factors_at(e);
      const auto add = [&](std::size_t v, SumLanes& low, SumLanes& high) HWY_ATTR {
        WeightLanes a = vector_of(first, v);
        WeightLanes b = vector_of(second, v);
#if HWY_ARCH_X86
        asm("" : "+x"(a.raw), "+x"(b.raw));  // Or GCC loads one of them twice.
#endif
        add_in_place(low, products<false>(a, b, factors));
        add_in_place(high, products<true>(a, b, factors));
      };
      (add(V, lower[V], upper[V]), ...);
    }
    (hn::StoreU(lower[V], sum_tag, out + V * weight_lanes), ...);
    (hn::StoreU(upper[V], sum_tag, out + V * weight_lanes + weight_lanes / 2), ...);
    out += tile.pitch;
  }
}

template <bool Graded>
constexpr std::array<RowSums::Loop, 4> wide_loops{&sum_wide<Graded, 0>, &sum_wide<Graded, 0, 1>,
                                                  &sum_wide<Graded, 0, 1, 2>,
                                                  &sum_wide<Graded, 0, 1, 2, 3>};

/// Returns the weights in a vector, and the loops for narrow sums, for ones and for graded events.
inline std::pair<std::size_t, std::array<std::array<RowSums::Loop, 4>, 3>> row_loops() {
  const std::array<RowSums::Loop, 4> narrow{&sum_narrow<0>, &sum_narrow<0, 1>, &sum_narrow<0, 1, 2>,
                                            &sum_narrow<0, 1, 2, 3>};
  return {weight_lanes, {narrow, wide_loops<false>, wide_loops<true>}};
}

#endif

}  // namespace lifc::engine::HWY_NAMESPACE
