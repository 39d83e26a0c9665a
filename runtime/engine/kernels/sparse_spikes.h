// Follows each spike along its source's synapses, each packed into one word, and adds in 16 bits.
// Both halve the traffic from memory, which is what limits a large sparse network.
//
// Applies to spikes into weights that fit a byte without their shared power of two, if all weights
// of a target add up within 16 bits.
// Exact because no sum can then leave 16 bits.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class SparseSpikes final : public Synapses {
 public:
  static constexpr std::string_view name = "sparse-spikes";

  static Fit fit(const Connection& connection) {
    const auto sums = narrow_sums(connection, source_count(connection.weights));
    const bool exact =
        sums && fits_bytes(sums->scale) && target_count(connection.weights) <= std::size_t{1} << 24;
    return exact ? Fit::good : Fit::none;
  }

  explicit SparseSpikes(const Connection& connection)
      : sums_(narrow_sums(connection, 1).value_or(NarrowSums{})),
        width_(padded(target_count(connection.weights))) {
    SparseWeights<std::int16_t> by_source = transpose(to_sparse(connection.weights));
    starts_ = std::move(by_source.row_starts);
    synapses_ = std::move(by_source.columns);
    for (std::size_t k = 0; k < synapses_.size(); ++k) {
      synapses_[k] = synapses_[k] << 8 |
                     static_cast<std::uint8_t>(by_source.values[k] >> sums_.scale.shared_bits);
    }
  }

  Forms forms() const override { return form::events; }
  std::size_t scratch_size() const override { return width_ / 2; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    auto* sums = reinterpret_cast<Sum*>(scratch);
    const std::uint32_t* events = messages.events.positions.data();
    const std::size_t count = messages.events.count;
    const std::uint32_t* starts = starts_.data();
    const std::uint32_t* synapses = synapses_.data();
    const bool beyond_cache = synapses_.size() > cached_synapses;
    for (std::size_t e = 0; e < count; ++e) {
      if (beyond_cache && e + 2 * events_ahead < count) {
        hwy::Prefetch(starts + events[e + 2 * events_ahead]);
        const std::uint32_t* coming = starts + events[e + events_ahead];
        for (std::size_t k = coming[0]; k < coming[1] + words_per_line - 1; k += words_per_line) {
          hwy::Prefetch(synapses + std::min<std::size_t>(k, coming[1]));
        }
      }
      const std::size_t end = starts[events[e] + 1];
      _Pragma("GCC unroll 4") for (std::size_t k = starts[events[e]]; k < end; ++k) {
        Sum& sum = sums[synapses[k] >> 8];
        sum = static_cast<std::int16_t>(sum + static_cast<std::int8_t>(synapses[k]));
      }
    }
    const NarrowShift shift(sums_.shift);
    for (std::size_t i = 0, width = width_; i < width; i += row_lanes) {
      shift.add(hn::BitCast(d16, hn::Load(d32, scratch + i / 2)), in + i, out + i);
      hn::Store(hn::Zero(d32), d32, scratch + i / 2);
    }
  }

 private:
  /// Half of a value of the scratch space.
  using Sum [[gnu::may_alias]] = std::int16_t;

  static constexpr std::size_t cached_synapses = std::size_t{1} << 16;
  static constexpr std::size_t events_ahead = 4;
  static constexpr std::size_t words_per_line = 64 / sizeof(std::uint32_t);

  NarrowSums sums_;
  std::size_t width_;
  std::vector<std::uint32_t> starts_;
  /// By source: target * 256 + the weight's byte.
  std::vector<std::uint32_t> synapses_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
