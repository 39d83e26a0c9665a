// Multiplies two neighbouring sources at a time in 16-bit lanes, and skips pairs of zeros.
//
// Applies to mostly dense weights whose messages fit 16 bits, such as pixels, on vector targets.
// Exact because the instruction widens both products to 32 bits, and sums may wrap there.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class DensePairs final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-pairs";

  static bool suits(const Projection& projection, MessageRange range) {
    using Limits = std::numeric_limits<std::int16_t>;
    return range.min >= Limits::min() && range.max <= Limits::max() &&
           is_mostly_dense(projection.weights);
  }

  explicit DensePairs(const Projection& projection)
      : shift_(projection.shift),
        width_(padded(target_count(projection.weights))),
        pairs_((source_count(projection.weights) + 1) / 2) {
    const Lanes<std::int16_t> rows = rows_by_source(projection.weights, 2);
    tiles_.resize(rows.size());
    std::int16_t* next = tiles_.data();
    for (std::size_t first = 0; first < width_; first += tile_width(first)) {
      for (std::size_t pair = 0; pair < pairs_; ++pair) {
        next = std::copy_n(&rows[2 * (pair * width_ + first)], 2 * tile_width(first), next);
      }
    }
  }

  MessageForms forms() const override { return {.pairs = true}; }
  std::size_t scratch_size() const override { return width_; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    add_sums({&messages, 1}, pairs_, scratch, 0);
    for (std::size_t i = 0; i < width_; i += lane_count) {
      shift_.add(hn::Load(d32, scratch + i), in + i, out + i);
      hn::Store(hn::Zero(d32), d32, scratch + i);
    }
  }

  void write_terms(std::span<const Messages> samples, std::int32_t* terms, std::size_t stride,
                   std::int32_t* scratch) const override {
    add_sums(samples, cached_pairs, terms, stride);
    for (std::size_t s = 0; s < samples.size(); ++s, terms += stride) {
      for (std::size_t i = 0; i < width_; i += lane_count) {
        shift_.add(hn::Load(d32, terms + i), scratch + i, terms + i);
      }
    }
  }

 private:
  static constexpr std::size_t wide_tile = 8 * lane_count;
  static constexpr std::size_t narrow_tile = 2 * lane_count;
  /// This many rows of a wide tile stay in a 32 kB cache while every sample uses them.
  static constexpr std::size_t cached_pairs = 20'480 / (wide_tile * 2 * sizeof(std::int16_t));

  std::size_t tile_width(std::size_t first) const {
    return first + wide_tile <= width_ ? wide_tile : narrow_tile;
  }

  void add_sums(std::span<const Messages> samples, std::size_t pairs_per_pass, std::int32_t* sums,
                std::size_t stride) const {
    for (std::size_t first = 0; first < width_; first += tile_width(first)) {
      const std::int16_t* tile = tiles_.data() + 2 * first * pairs_;
      const bool wide = tile_width(first) == wide_tile;
      const std::size_t pass = wide ? pairs_per_pass : pairs_per_pass * (wide_tile / narrow_tile);
      std::array<const std::uint32_t*, max_samples> next;
      for (std::size_t s = 0; s < samples.size(); ++s) {
        next[s] = samples[s].pair_events.positions.data();
      }
      for (std::size_t begin = 0; begin < pairs_; begin += pass) {
        const std::size_t end = std::min(begin + pass, pairs_);
        for (std::size_t s = 0; s < samples.size(); ++s) {
          const std::int32_t* pairs = samples[s].pairs.data();
          std::int32_t* out = sums + s * stride + first;
          next[s] = wide ? add_tile<wide_tile>(tile, pairs, next[s], end, out)
                         : add_tile<narrow_tile>(tile, pairs, next[s], end, out);
        }
      }
    }
  }

  /// Adds the products of the events below `end` to `out`, and returns the next event.
  template <std::size_t Width>
  static HWY_INLINE const std::uint32_t* add_tile(const std::int16_t* tile,
                                                  const std::int32_t* pairs,
                                                  const std::uint32_t* event, std::size_t end,
                                                  std::int32_t* out) {
    constexpr std::size_t vectors = Width / lane_count;
    const hn::Repartition<std::int16_t, Tag> d16;
    Vector sums[vectors];
    Vector spill[vectors];  // Some targets keep half of the products apart.
    LIFC_UNROLL for (std::size_t v = 0; v < vectors; ++v) sums[v] = spill[v] = hn::Zero(d32);
    for (; *event < end; ++event) {
      const auto pair = hn::BitCast(d16, hn::Set(d32, pairs[*event]));
      const std::int16_t* row = tile + 2 * Width * *event;
      LIFC_UNROLL for (std::size_t v = 0; v < vectors; ++v) {
        const auto weights = hn::Load(d16, row + 2 * v * lane_count);
        sums[v] = hn::ReorderWidenMulAccumulate(d32, pair, weights, sums[v], spill[v]);
      }
    }
    LIFC_UNROLL for (std::size_t v = 0; v < vectors; ++v, out += lane_count) {
      const Vector sum = hn::RearrangeToOddPlusEven(sums[v], spill[v]);
      hn::Store(hn::Add(hn::Load(d32, out), sum), d32, out);
    }
    return event;
  }

  TermShift shift_;
  std::size_t width_;
  std::size_t pairs_;
  /// [tile of targets][pair][target in the tile][2].
  Lanes<std::int16_t> tiles_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
