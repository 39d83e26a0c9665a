// Adds the rows of the sources that sent something, through `RowSums`.
//
// Applies to mostly dense weights and messages within 16 bits, on vector targets. It is preferred
// for spikes, signed or counted ones too, since few of them are sent in a step.
// Exact because it adds the same products as the definition, modulo 2^32.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class DenseEvents final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-events";

  static Fit fit(const Connection& connection) {
    constexpr std::int64_t most_spikes = 16;
    if (!fits_pairs(connection.range) || source_count(connection.weights) >= std::size_t{1} << 23)
      return Fit::none;
    return good_if(is_mostly_dense(connection.weights) &&
                   connection.range.magnitude() <= most_spikes);
  }

  explicit DenseEvents(const Connection& connection)
      : shift_(connection.shift),
        graded_(!is_binary(connection.range)),
        width_(padded(target_count(connection.weights))),
        list_size_(padded(source_count(connection.weights)) + RowSums::slack),
        rows_(connection, rows_by_source(connection.weights), width_, graded_) {}

  Forms forms() const override { return form::events | (graded_ ? form::values : 0); }
  std::size_t scratch_size() const override { return 2 * list_size_ + width_ + RowSums::slack; }
  ScratchUse scratch_use() const override { return ScratchUse::anything; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    const std::uint32_t* sources = messages.events.positions.data();
    const auto count = static_cast<std::uint32_t>(messages.events.count);
    auto* offsets = reinterpret_cast<std::uint32_t*>(scratch);
    auto* values = reinterpret_cast<HalfWord*>(scratch + list_size_);
    std::int32_t* sums = scratch + 2 * list_size_;
    const hn::RebindToUnsigned<Tag> du32;
    for (std::size_t e = 0; e < count; e += lane_count)
      hn::Store(hn::Mul(hn::LoadU(du32, sources + e), hn::Set(du32, rows_.row_bytes())), du32,
                offsets + e);
    for (std::size_t e = 0; graded_ && e < count; ++e)
      values[e] = static_cast<std::int16_t>(messages.values[sources[e]]);
    const RowSums::Window all{0, count, 0};
    rows_.sum(offsets, values, {&all, 1}, sums);
    TermShift(shift_).add(sums, width_, in, out);
  }

 private:
  int shift_;
  bool graded_;
  std::size_t width_;
  std::size_t list_size_;
  RowSums rows_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
