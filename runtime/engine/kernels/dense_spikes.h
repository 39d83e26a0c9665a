// Adds each spike's row of weights in 16-bit lanes, without multiplying. The rows are stored
// without the power of two that all weights share.
//
// Applies to mostly dense weights of up to 13 bits of magnitude, whose messages are 0 or 1.
// Exact because the lanes are widened to 32 bits after as many rows as cannot overflow 16, which
// follows from the largest weight.

namespace lifc::engine::HWY_NAMESPACE {

class DenseSpikes final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-spikes";

  static Fit fit(const Connection& connection) {
    const bool exact =
        is_binary(connection.range) && safe_rows(weight_scale(connection.weights)) > 0;
    return exact ? dense_fit(connection) : Fit::none;
  }

  explicit DenseSpikes(const Connection& connection)
      : shift_(connection.shift),
        scale_(weight_scale(connection.weights)),
        safe_rows_(safe_rows(scale_)),
        width_(padded(target_count(connection.weights))),
        // The end marks of the events select a last row of zeros.
        rows_((padded(source_count(connection.weights)) + 1) * width_) {
    const Lanes<std::int16_t> rows = rows_by_source(connection.weights);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      rows_[k] = static_cast<std::int16_t>(rows[k] >> scale_.shared_bits);
    }
  }

  Forms forms() const override { return form::events; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* /*scratch*/) const override {
    const Events& events = messages.events;
    std::size_t i = 0;
    for (; i + 8 * row_lanes <= width_; i += 8 * row_lanes) add_tile<8>(events, i, in, out);
    for (; i + 2 * row_lanes <= width_; i += 2 * row_lanes) add_tile<2>(events, i, in, out);
    for (; i < width_; i += row_lanes) add_tile<1>(events, i, in, out);
  }

 private:
  /// Returns how many rows a 16-bit sum holds, in whole bursts.
  static std::size_t safe_rows(const WeightScale& scale) {
    const std::size_t rows =
        std::numeric_limits<std::int16_t>::max() / std::max({1, -scale.min, scale.max});
    return rows / Events::end_marks * Events::end_marks;
  }

  template <std::size_t Vectors>
  HWY_INLINE void add_tile(const Events& events, std::size_t first, const std::int32_t* in,
                           std::int32_t* out) const {
    constexpr std::size_t wide_vectors = Vectors * row_lanes / lane_count;
    // A narrow row costs less than a mispredicted end of the loop, so it runs on into the marks.
    constexpr std::size_t burst = Vectors <= 2 ? Events::end_marks : 1;
    const std::int16_t* tile = rows_.data() + first;
    const std::uint32_t* sources = events.positions.data();
    Vector totals[wide_vectors];
    LIFC_UNROLL for (Vector& total : totals) total = hn::Zero(d32);
    for (std::size_t e = 0; e < events.count;) {
      hn::Vec<RowTag> sums[Vectors];
      LIFC_UNROLL for (auto& sum : sums) sum = hn::Zero(d16);
      for (const std::size_t end = std::min(e + safe_rows_, events.count); e < end; e += burst) {
        LIFC_UNROLL for (std::size_t k = 0; k < burst * Vectors; ++k) {
          const std::int16_t* row = tile + sources[e + k / Vectors] * width_;
          const std::size_t v = k % Vectors;
          sums[v] = pinned(hn::Add(sums[v], hn::Load(d16, row + v * row_lanes)));
        }
      }
      HWY_ALIGN std::int16_t narrow[Vectors * row_lanes];
      LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
        hn::Store(sums[v], d16, narrow + v * row_lanes);
      }
      LIFC_UNROLL for (std::size_t v = 0; v < wide_vectors; ++v) {
        totals[v] = hn::Add(totals[v], load_widened(narrow + v * lane_count));
      }
    }
    const TermShift shift = shift_;
    const int shared_bits = scale_.shared_bits;
    LIFC_UNROLL for (std::size_t v = 0; v < wide_vectors; ++v) {
      const std::size_t i = first + v * lane_count;
      shift.add(hn::ShiftLeftSame(totals[v], shared_bits), in + i, out + i);
    }
  }

  TermShift shift_;
  WeightScale scale_;
  std::size_t safe_rows_;
  std::size_t width_;
  Lanes<std::int16_t> rows_;
};

}  // namespace lifc::engine::HWY_NAMESPACE
