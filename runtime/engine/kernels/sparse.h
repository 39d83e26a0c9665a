// Follows each event along its source's list of synapses.
//
// Applies to every projection; a convolution is expanded into its synapses.
// Exact because it adds the same products as the definition, modulo 2^32.

namespace lifc::engine::HWY_NAMESPACE {

class Sparse final : public Synapses {
 public:
  static constexpr std::string_view name = "sparse";

  static Fit fit(const Connection& /*connection*/) { return Fit::good; }

  explicit Sparse(const Connection& connection)
      : shift_(connection.shift),
        width_(padded(target_count(connection.weights))),
        by_source_(transpose(to_sparse(connection.weights))) {}

  Forms forms() const override { return form::events | form::values; }
  std::size_t scratch_size() const override { return width_; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    const std::uint32_t* events = messages.events.positions.data();
    const std::size_t count = messages.events.count;
    const std::uint32_t* starts = by_source_.row_starts.data();
    const std::uint32_t* targets = by_source_.columns.data();
    const std::int16_t* weights = by_source_.values.data();
    const bool beyond_cache = by_source_.values.size() > cached_synapses;
    for (std::size_t e = 0; e < count; ++e) {
      if (beyond_cache && e + events_ahead < count) prefetch(events[e + events_ahead]);
      const std::int64_t value = messages.values[events[e]];
      const std::size_t end = starts[events[e] + 1];
      for (std::size_t k = starts[events[e]]; k < end; ++k) {
        scratch[targets[k]] = static_cast<std::int32_t>(scratch[targets[k]] + value * weights[k]);
      }
    }
    const TermShift shift = shift_;
    for (std::size_t i = 0, width = width_; i < width; i += lane_count) {
      shift.add(hn::Load(d32, scratch + i), in + i, out + i);
      hn::Store(hn::Zero(d32), d32, scratch + i);
    }
  }

 private:
  static constexpr std::size_t cached_synapses = std::size_t{1} << 16;
  static constexpr std::size_t events_ahead = 4;

  HWY_INLINE void prefetch(std::size_t source) const {
    constexpr std::size_t targets_per_line = 64 / sizeof(std::uint32_t);
    const std::size_t end = by_source_.row_starts[source + 1];
    for (std::size_t k = by_source_.row_starts[source]; k < end; k += targets_per_line) {
      hwy::Prefetch(&by_source_.columns[k]);
      hwy::Prefetch(&by_source_.values[k]);
    }
  }

  TermShift shift_;
  std::size_t width_;
  SparseWeights<std::int16_t> by_source_;
};

}  // namespace lifc::engine::HWY_NAMESPACE
