// Adds each spike's row of weights in 16-bit lanes, without multiplying.
//
// Applies to mostly dense weights whose messages are 0 or 1.
// Exact because the lanes are widened to 32 bits after as many rows as cannot overflow 16, which
// follows from the largest weight.

namespace lifc::engine::HWY_NAMESPACE {

class DenseSpikes final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-spikes";

  static bool suits(const Projection& projection, MessageRange range) {
    return range.min == 0 && range.max <= 1 && is_mostly_dense(projection.weights);
  }

  explicit DenseSpikes(const Projection& projection)
      : shift_(projection.shift),
        width_(padded(target_count(projection.weights))),
        rows_(rows_by_source(projection.weights)) {
    int largest = 1;
    for (const std::int16_t weight : rows_) largest = std::max(largest, std::abs(weight));
    safe_rows_ = std::max(1, std::numeric_limits<std::int16_t>::max() / largest);
  }

  MessageForms forms() const override { return {.events = true}; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* /*scratch*/) const override {
    const Events& events = messages.events;
    std::size_t i = 0;
    for (; i + 8 * row_lanes <= width_; i += 8 * row_lanes) add_tile<8>(events, i, in, out);
    for (; i + 2 * row_lanes <= width_; i += 2 * row_lanes) add_tile<2>(events, i, in, out);
    for (; i < width_; i += row_lanes) add_tile<1>(events, i, in, out);
  }

 private:
  using RowTag = hn::ScalableTag<std::int16_t>;
  static constexpr std::size_t row_lanes = hn::MaxLanes(RowTag());

  template <std::size_t Vectors>
  HWY_INLINE void add_tile(const Events& events, std::size_t first, const std::int32_t* in,
                           std::int32_t* out) const {
    constexpr std::size_t wide_vectors = Vectors * row_lanes / lane_count;
    const RowTag d16;
    const std::int16_t* tile = rows_.data() + first;
    const std::uint32_t* sources = events.positions.data();
    Vector totals[wide_vectors];
    LIFC_UNROLL for (Vector& total : totals) total = hn::Zero(d32);
    for (std::size_t e = 0; e < events.count;) {
      hn::Vec<RowTag> sums[Vectors];
      LIFC_UNROLL for (auto& sum : sums) sum = hn::Zero(d16);
      for (const std::size_t end = std::min(e + safe_rows_, events.count); e < end; ++e) {
        const std::int16_t* row = tile + sources[e] * width_;
        LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
          sums[v] = hn::Add(sums[v], hn::Load(d16, row + v * row_lanes));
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
    LIFC_UNROLL for (std::size_t v = 0; v < wide_vectors; ++v) {
      shift.add(totals[v], in + first + v * lane_count, out + first + v * lane_count);
    }
  }

  TermShift shift_;
  std::size_t width_;
  Lanes<std::int16_t> rows_;
  std::size_t safe_rows_ = 1;
};

}  // namespace lifc::engine::HWY_NAMESPACE
