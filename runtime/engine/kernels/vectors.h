// The vector types and operations that the kernels share.

/// Marks a loop over an array of vectors, which stays in registers only if the loop is unrolled.
/// Under a sanitizer, unrolling only lengthens the build.
#ifdef __SANITIZE_ADDRESS__
#define LIFC_UNROLL
#else
#define LIFC_UNROLL _Pragma("GCC unroll 16")
#endif

namespace lifc::engine::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<std::int32_t>;
using Vector = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
constexpr Tag d32;
constexpr std::size_t lane_count = hn::MaxLanes(d32);
using RowTag = hn::ScalableTag<std::int16_t>;
using Row = hn::Vec<RowTag>;
constexpr RowTag d16;
constexpr std::size_t row_lanes = hn::MaxLanes(d16);
static_assert(std::endian::native == std::endian::little, "bits are read and written as words");
static_assert(block_lanes % (2 * lane_count) == 0);

/// Half of a value of the scratch space.
using HalfWord [[gnu::may_alias]] = std::int16_t;

/// Loads a vector's worth of 16-bit weights into 32-bit lanes.
HWY_INLINE Vector load_widened(const std::int16_t* weights) {
  return hn::PromoteTo(d32, hn::LoadU(hn::Rebind<std::int16_t, Tag>(), weights));
}

/// Turns a projection's sums into its term.
class TermShift {
 public:
  /// The sums lack the weights' `shared_bits`.
  explicit TermShift(int shift, int shared_bits = 0)
      : left_(std::max(shift, 0) + shared_bits), right_(std::max(-shift, 0)) {}

  /// Sets one vector of `out` to that of `in` plus the shifted sums.
  HWY_INLINE void add(Vector sums, const std::int32_t* in, std::int32_t* out) const {
    const Vector term = hn::ShiftRightSame(hn::ShiftLeftSame(sums, left_), right_);
    hn::Store(hn::Add(hn::Load(d32, in), term), d32, out);
  }

  /// Does the same for `count` values, wherever they lie.
  HWY_INLINE void add(const std::int32_t* sums, std::size_t count, const std::int32_t* in,
                      std::int32_t* out) const {
    std::size_t i = 0;
    for (; i + lane_count <= count; i += lane_count) {
      const Vector term =
          hn::ShiftRightSame(hn::ShiftLeftSame(hn::LoadU(d32, sums + i), left_), right_);
      hn::StoreU(hn::Add(hn::LoadU(d32, in + i), term), d32, out + i);
    }
    for (; i < count; ++i) out[i] = in[i] + (sums[i] << left_ >> right_);
  }

 private:
  int left_;
  int right_;
};

#if HWY_TARGET != HWY_SCALAR

/// Returns the sum of each two neighbouring products, modulo 2^32.
HWY_INLINE Vector pair_products(Row a, Row b) {
  Vector spill = hn::Zero(d32);  // Some targets keep half of the products apart.
  const Vector sums = hn::ReorderWidenMulAccumulate(d32, a, b, hn::Zero(d32), spill);
  return hn::RearrangeToOddPlusEven(sums, spill);
}

/// Keeps a low byte from borrowing from the high one.
constexpr std::int16_t low_byte_offset = 128;

/// Returns high * 256 + low + `low_byte_offset`, for weights that fit a byte without `shared_bits`.
HWY_INLINE Row pack_bytes(Row low, Row high, int shared_bits) {
  return hn::Or(hn::ShiftLeft<8>(hn::ShiftRightSame(high, shared_bits)),
                hn::Add(hn::ShiftRightSame(low, shared_bits), hn::Set(d16, low_byte_offset)));
}

/// Turns 16-bit sums into their part of a term; see `NarrowSums`.
class NarrowShift {
 public:
  explicit NarrowShift(int shift) : shift_(shift) {}

  /// Sets two vectors of `out` to those of `in` plus the shifted sums, or only the first.
  HWY_INLINE void add(Row sums, const std::int32_t* in, std::int32_t* out, bool both = true) const {
    const hn::Half<RowTag> half;
    add_half(hn::PromoteTo(d32, hn::LowerHalf(half, sums)), in, out);
    if (both)
      add_half(hn::PromoteTo(d32, hn::UpperHalf(half, sums)), in + lane_count, out + lane_count);
  }

 private:
  HWY_INLINE void add_half(Vector sums, const std::int32_t* in, std::int32_t* out) const {
    const Vector term = HWY_LIKELY(shift_ >= 0) ? hn::ShiftLeftSame(sums, shift_)
                                                : hn::ShiftRightSame(sums, -shift_);
    hn::Store(hn::Add(hn::Load(d32, in), term), d32, out);
  }

  int shift_;
};

#endif

/// Returns a bit per lane.
HWY_INLINE unsigned bits_of(Mask mask) {
  std::array<std::uint8_t, 8> bits;
  hn::StoreMaskBits(d32, mask, bits.data());
  return bits[0];
}

#if HWY_TARGET == HWY_AVX2

/// Undoes the mixing of two rounds of packing, which work within halves of a vector.
HWY_INLINE Vector in_order(__m256i mixed) {
  return Vector{_mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
}

/// Returns four vectors as one of bytes. Requires values that fit a signed byte.
HWY_INLINE Vector narrowed(const Vector (&lanes)[4]) {
  return in_order(_mm256_packs_epi16(_mm256_packs_epi32(lanes[0].raw, lanes[1].raw),
                                     _mm256_packs_epi32(lanes[2].raw, lanes[3].raw)));
}

HWY_INLINE void store_top_bits(Vector bytes, std::uint8_t* bits) {
  const int word = _mm256_movemask_epi8(bytes.raw);
  std::memcpy(bits, &word, sizeof word);
}

#elif HWY_TARGET != HWY_SCALAR

HWY_INLINE Vector narrowed(const Vector (&lanes)[4]) {
  const hn::Repartition<std::int8_t, Tag> d8;
  const auto lows = [&](Vector first, Vector second) HWY_ATTR {
    return hn::BitCast(d8, hn::ConcatEven(d16, hn::BitCast(d16, second), hn::BitCast(d16, first)));
  };
  return hn::BitCast(d32, hn::ConcatEven(d8, lows(lanes[2], lanes[3]), lows(lanes[0], lanes[1])));
}

HWY_INLINE void store_top_bits(Vector bytes, std::uint8_t* bits) {
  const hn::Repartition<std::int8_t, Tag> d8;
  hn::StoreMaskBits(d8, hn::Lt(hn::BitCast(d8, bytes), hn::Zero(d8)), bits);
}

#endif

/// Stores a bit per lane of vectors that were made from masks.
template <std::size_t Vectors>
HWY_INLINE void store_bits(const Vector (&masks)[Vectors], std::uint8_t* bits) {
#if HWY_TARGET == HWY_AVX2
  if constexpr (Vectors == 4) {
    store_top_bits(narrowed(masks), bits);
    return;
  }
#endif
  std::uint32_t word = 0;
  LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) word |= bits_of(hn::MaskFromVec(masks[v]))
                                                                << v * lane_count;
  std::memcpy(bits, &word, Vectors * lane_count / 8);
}

/// Returns the bits of the vector that starts at neuron `first`.
HWY_INLINE unsigned bits_at(const std::uint8_t* bits, std::size_t first) {
  return bits[first / 8] >> (lane_count == 8 ? 0 : first % 8) & ((1U << lane_count) - 1);
}

/// Takes a bit per lane, and ignores higher ones.
HWY_INLINE Mask mask_of(unsigned lanes) {
  alignas(32) static constexpr std::array<std::int32_t, 8> lane_bits{1, 2, 4, 8, 16, 32, 64, 128};
  return hn::TestBit(hn::Set(d32, static_cast<std::int32_t>(lanes)),
                     hn::Load(d32, lane_bits.data()));
}

HWY_INLINE Mask mask_at(const std::uint8_t* bits, std::size_t first) {
  return mask_of(bits_at(bits, first));
}

struct SetLanes {
  /// For each mask, its set lanes in ascending order, and how many they are.
  alignas(64) std::array<std::array<std::uint8_t, lane_count>, 1U << lane_count> lanes{};
  std::array<std::uint8_t, 1U << lane_count> counts{};
};

constexpr SetLanes list_set_lanes() {
  SetLanes table;
  for (std::size_t mask = 0; mask < table.counts.size(); ++mask) {
    for (std::uint8_t lane = 0; lane < std::uint8_t{lane_count}; ++lane) {
      if ((mask >> lane & 1U) != 0) table.lanes[mask][table.counts[mask]++] = lane;
    }
  }
  return table;
}

/// Returns state * keep / 2^16. Exact for every state: with state = high * 2^16 + low, only
/// low * keep needs rounding, and that fits 32 unsigned bits.
HWY_INLINE Vector decayed(Vector state, Vector keep, Vector rounding, Vector negative_rounding) {
  constexpr int bits = LaneStage::decay_bits;
  const hn::RebindToUnsigned<Tag> du32;
  const Vector low = hn::And(state, hn::Set(d32, (1 << bits) - 1));
  const Vector addend = hn::Or(rounding, hn::And(hn::BroadcastSignBit(state), negative_rounding));
  const auto fraction = hn::BitCast(du32, hn::Add(hn::Mul(low, keep), addend));
  return hn::Add(hn::Mul(hn::ShiftRight<bits>(state), keep),
                 hn::BitCast(d32, hn::ShiftRight<bits>(fraction)));
}

inline bool fits_pairs(Window range) {
  using Limits = std::numeric_limits<std::int16_t>;
  return range.low >= Limits::min() && range.high <= Limits::max();
}

inline bool fits_quads(Window range) { return range.low >= 0 && range.high <= 255; }

inline bool fits_bytes(const WeightScale& scale) {
  using Limits = std::numeric_limits<std::int8_t>;
  return scale.min >= Limits::min() && scale.max <= Limits::max();
}

/// Returns whether a `TermShift` can also restore the power of two that byte weights lack.
inline bool fits_scaled_bytes(const Connection& connection) {
  const WeightScale scale = weight_scale(connection.weights);
  return fits_bytes(scale) && connection.shift + scale.shared_bits <= 31;
}

inline Fit good_if(bool fast) { return fast ? Fit::good : Fit::exact; }

inline Fit dense_fit(const Connection& connection) {
  return good_if(is_mostly_dense(connection.weights));
}

inline const ConvWeights<std::int16_t>& conv_of(const Connection& connection) {
  return std::get<ConvWeights<std::int16_t>>(connection.weights);
}

inline bool reads_channels_last(const Connection& connection) {
  const ConvGeometry& g = conv_of(connection).geometry;
  return connection.source_order ==
         Order::channels_last(g.in_channels, g.rows.input * g.columns.input);
}

/// Returns whether a kernel can take each output position's channels from one window of an image.
inline bool writes_channels_last(const Connection& connection) {
  const ConvGeometry& g = conv_of(connection).geometry;
  return fills_vectors(g) && PaddedImage(g, g.in_channels).compact() &&
         connection.target_order ==
             Order::channels_last(g.out_channels, g.rows.output * g.columns.output);
}

inline void copy_padding(std::size_t size, const std::int32_t* in, std::int32_t* out) {
  for (std::size_t i = size; i < padded(size); ++i) out[i] = in[i];
}

/// Holds a vector in a register. GCC otherwise copies a loop's sums in every pass.
template <class V>
HWY_INLINE V pinned(V vector) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
  asm("" : "+x"(vector.raw));
#endif
  return vector;
}

/// Adds in place, which even `pinned` does not always make GCC do.
HWY_INLINE void accumulate(Row& sums, Row addend) {
#if HWY_TARGET == HWY_AVX2
  asm("vpaddw %1, %0, %0" : "+x"(sums.raw) : "x"(addend.raw));
#else
  sums = pinned(hn::Add(sums, addend));
#endif
}

/// Hides how a pointer or index came about, so that the compiler neither redoes that at each use
/// nor moves it into vectors.
template <class T>
HWY_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

template <class Kernel>
std::unique_ptr<const Synapses> prepare(const Connection& connection) {
  return std::make_unique<Kernel>(connection);
}

template <class Kernel>
constexpr SynapseKernel entry{Kernel::name, &Kernel::fit, &prepare<Kernel>};

template <class Kernel>
constexpr SynapseKernel priced_entry{Kernel::name, &Kernel::fit, &prepare<Kernel>, &Kernel::cost};

// Each list has a translation unit of its own.
std::span<const SynapseKernel> convolution_kernels();
std::span<const SynapseKernel> matrix_kernels(bool has_avx512);

}  // namespace lifc::engine::HWY_NAMESPACE
