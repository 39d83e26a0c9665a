// Multiplies pairs of sources like dense_pairs.h, but from weights stored as bytes, two targets to
// a 16-bit lane. One sum takes the lanes whole and another their high bytes; the sum of the low
// bytes is what the first has beyond the second. That takes a quarter more instructions but half
// the traffic from the cache, which is what limits a sample that shares its weights with no other.
// So batches still go to dense_pairs.h.
//
// Applies where dense_pairs.h does, if the weights fit a byte without their shared power of two.
// Exact because the products are widened to 32 bits, and all of this holds modulo 2^32.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class DensePackedPairs final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-packed-pairs";

  static Fit fit(const Connection& connection) {
    if (!fits_pairs(connection.range) || !fits_scaled_bytes(connection)) return Fit::none;
    const std::size_t targets = target_count(connection.weights);
    return good_if(targets >= tile_width &&
                   targets * source_count(connection.weights) > cached_weights &&
                   is_mostly_dense(connection.weights));
  }

  explicit DensePackedPairs(const Connection& connection)
      : batches_(connection),
        shift_(connection.shift, weight_scale(connection.weights).shared_bits),
        width_(padded(target_count(connection.weights))),
        pairs_((source_count(connection.weights) + 1) / 2),
        tiles_(round_up(width_, tile_width) * pairs_) {
    const Lanes<std::int16_t> rows = rows_by_source(connection.weights, 2);
    const int shared_bits = weight_scale(connection.weights).shared_bits;
    std::int16_t* next = tiles_.data();
    for (std::size_t first = 0; first < width_; first += tile_width) {
      for (std::size_t pair = 0; pair < pairs_; ++pair, next += tile_width) {
        for (std::size_t i = 0; i < std::min(tile_width, width_ - first); i += 2 * lane_count) {
          const std::int16_t* row = &rows[2 * (pair * width_ + first + i)];
          hn::Store(pack_bytes(hn::Load(d16, row), hn::Load(d16, row + row_lanes), shared_bits),
                    d16, next + i);
        }
      }
    }
  }

  Forms forms() const override { return form::pairs; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* /*scratch*/) const override {
    const Vector surplus = offset_products(messages.pairs.words);
    for (std::size_t first = 0; first < width_; first += tile_width) {
      add_tile(messages.pairs, surplus, first, in, out);
    }
  }

  void write_terms(std::span<const Messages> samples, std::int32_t* terms, std::size_t stride,
                   std::int32_t* scratch) const override {
    if (samples.size() >= least_batch) {
      batches_.write_terms(samples, terms, stride, scratch);
    } else {
      Synapses::write_terms(samples, terms, stride, scratch);
    }
  }

 private:
  static constexpr std::size_t vectors = 4;
  static constexpr std::size_t tile_width = 2 * vectors * lane_count;
  static constexpr std::size_t cached_weights = std::size_t{1} << 14;
  static constexpr std::size_t least_batch = 4;

  /// Returns what the offset of the low bytes adds to each of their sums.
  static Vector offset_products(const Lanes<std::int32_t>& pairs) {
    Vector sums = hn::Zero(d32);
    for (std::size_t i = 0; i < pairs.size(); i += lane_count) {
      const Row values = hn::BitCast(d16, hn::Load(d32, &pairs[i]));
      sums = hn::Add(sums, pair_products(values, hn::Set(d16, low_byte_offset)));
    }
    return hn::SumOfLanes(d32, sums);
  }

  HWY_INLINE void add_tile(const Words& pairs, Vector surplus, std::size_t first,
                           const std::int32_t* in, std::int32_t* out) const {
    const std::int16_t* tile = tiles_.data() + first * pairs_;
    const std::int32_t* words = pairs.words.data();
    Vector wholes[vectors];
    Vector highs[vectors];
    LIFC_UNROLL for (std::size_t v = 0; v < vectors; ++v) {
      wholes[v] = hn::Neg(surplus);
      highs[v] = hn::Zero(d32);
    }
    for (const std::size_t pair : std::span(pairs.events.positions.data(), pairs.events.count)) {
      const Row values = hn::BitCast(d16, hn::Set(d32, words[pair]));
      const std::int16_t* row = opaque(tile + pair * tile_width);
      LIFC_UNROLL for (std::size_t v = 0; v < vectors; ++v) {
        const Row lanes = pinned(hn::Load(d16, row + v * row_lanes));
        wholes[v] = pinned(hn::Add(wholes[v], pair_products(values, lanes)));
        highs[v] = pinned(hn::Add(highs[v], pair_products(values, hn::ShiftRight<8>(lanes))));
      }
    }
    LIFC_UNROLL for (std::size_t v = 0; v < vectors; ++v) {
      const std::size_t i = first + 2 * v * lane_count;
      if (i >= width_) continue;
      shift_.add(hn::Sub(wholes[v], hn::ShiftLeft<8>(highs[v])), in + i, out + i);
      shift_.add(highs[v], in + i + lane_count, out + i + lane_count);
    }
  }

  DensePairs batches_;
  TermShift shift_;
  std::size_t width_;
  std::size_t pairs_;
  /// [tile of targets][pair of sources][two vectors of targets][target in the vector][2].
  Lanes<std::int16_t> tiles_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
