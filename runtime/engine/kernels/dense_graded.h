// Adds each event's row of weights, times its value, in 32-bit lanes.
//
// Applies to mostly dense weights, whatever the messages.
// Exact because 32-bit lanes multiply and add modulo 2^32.

namespace lifc::engine::HWY_NAMESPACE {

class DenseGraded final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-graded";

  static Fit fit(const Connection& connection) { return dense_fit(connection); }

  explicit DenseGraded(const Connection& connection)
      : shift_(connection.shift),
        width_(padded(target_count(connection.weights))),
        rows_(rows_by_source(connection.weights)) {}

  Forms forms() const override { return form::events | form::values; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* /*scratch*/) const override {
    std::size_t i = 0;
    for (; i + 8 * lane_count <= width_; i += 8 * lane_count) add_tile<8>(messages, i, in, out);
    for (; i < width_; i += 2 * lane_count) add_tile<2>(messages, i, in, out);
  }

 private:
  template <std::size_t Vectors>
  void add_tile(const Messages& messages, std::size_t first, const std::int32_t* in,
                std::int32_t* out) const {
    Vector sums[Vectors];
    LIFC_UNROLL for (Vector& sum : sums) sum = hn::Zero(d32);
    for (std::size_t e = 0; e < messages.events.count; ++e) {
      const std::size_t source = messages.events.positions[e];
      const Vector value = hn::Set(d32, messages.values[source]);
      const std::int16_t* row = rows_.data() + source * width_ + first;
      LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
        sums[v] = hn::Add(sums[v], hn::Mul(value, load_widened(row + v * lane_count)));
      }
    }
    LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
      shift_.add(sums[v], in + first + v * lane_count, out + first + v * lane_count);
    }
  }

  TermShift shift_;
  std::size_t width_;
  Lanes<std::int16_t> rows_;
};

}  // namespace lifc::engine::HWY_NAMESPACE
