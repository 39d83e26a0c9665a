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
    const bool exact = sums && fits_bytes(sums->scale) &&
                       padded(target_count(connection.weights)) < std::size_t{1} << 24;
    return exact ? Fit::good : Fit::none;
  }

  explicit SparseSpikes(const Connection& connection)
      : sums_(narrow_sums(connection, 1).value_or(NarrowSums{})),
        width_(padded(target_count(connection.weights))) {
    const SparseWeights<std::int16_t> by_source = transpose(to_sparse(connection.weights));
    starts_.push_back(0);
    for (std::size_t source = 0; source < by_source.targets; ++source) {
      const std::size_t length = by_source.row_starts[source + 1] - by_source.row_starts[source];
      starts_.push_back(starts_.back() + static_cast<std::uint32_t>((length + burst - 1) / burst));
    }
    const std::size_t size = starts_.back() * burst;
    if (size > cached_synapses)
      prefetched_words_ = size / by_source.targets * 9 / 8 + words_per_line;
    // A row is filled up with weights of zero onto a spare target.
    synapses_.assign(size + prefetched_words_, static_cast<std::uint32_t>(width_ << 8));
    for (std::size_t source = 0; source < by_source.targets; ++source) {
      std::uint32_t* next = synapses_.data() + starts_[source] * burst;
      for (std::size_t k = by_source.row_starts[source]; k < by_source.row_starts[source + 1];
           ++k) {
        *next++ = by_source.columns[k] << 8 |
                  static_cast<std::uint8_t>(by_source.values[k] >> sums_.scale.shared_bits);
      }
    }
  }

  Forms forms() const override { return form::events; }
  std::size_t scratch_size() const override { return width_ / 2 + 1; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    auto* sums = reinterpret_cast<HalfWord*>(scratch);
    const std::uint32_t* events = messages.events.positions.data();
    const std::size_t count = messages.events.count;
    const std::uint32_t* starts = starts_.data();
    const std::uint32_t* synapses = synapses_.data();
    const std::size_t prefetched_words = prefetched_words_;
    // The neurons' step has pushed the sums out of the cache, and they return faster in order.
    for (std::size_t i = 0; prefetched_words > 0 && i < width_ / 2; i += words_per_line)
      hwy::Prefetch(scratch + i);
    for (std::size_t e = 0; e < count; ++e) {
      if (prefetched_words > 0 && e + 2 * events_ahead < count) {
        hwy::Prefetch(starts + events[e + 2 * events_ahead]);
        const std::uint32_t* coming = synapses + starts[events[e + events_ahead]] * burst;
        // A row is read once, so it should displace nothing.
        for (std::size_t k = 0; k < prefetched_words; k += words_per_line)
          __builtin_prefetch(coming + k, 0, 0);
      }
      const std::uint32_t* end = synapses + starts[events[e] + 1] * burst;
      for (const std::uint32_t* next = synapses + starts[events[e]] * burst; next < end;
           next += burst) {
        LIFC_UNROLL for (std::size_t k = 0; k < burst; ++k) {
          HalfWord& sum = sums[next[k] >> 8];
          sum = static_cast<std::int16_t>(sum + static_cast<std::int8_t>(next[k]));
        }
      }
    }
    const NarrowShift shift(sums_.shift);
    for (std::size_t i = 0, width = width_; i < width; i += row_lanes) {
      shift.add(hn::BitCast(d16, hn::Load(d32, scratch + i / 2)), in + i, out + i);
      hn::Store(hn::Zero(d32), d32, scratch + i / 2);
    }
  }

 private:
  static constexpr std::size_t cached_synapses = std::size_t{1} << 16;
  static constexpr std::size_t burst = 4;
  static constexpr std::size_t events_ahead = 6;
  static constexpr std::size_t words_per_line = 64 / sizeof(std::uint32_t);

  NarrowSums sums_;
  std::size_t width_;
  /// Of each coming row: a little more than the mean length, or nothing if all fit the cache.
  std::size_t prefetched_words_ = 0;
  /// Where each source's row starts, in bursts.
  std::vector<std::uint32_t> starts_;
  /// By source: target * 256 + the weight's byte.
  Lanes<std::uint32_t> synapses_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
