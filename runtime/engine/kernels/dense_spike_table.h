// Looks up the summed weights of four sources at a time, by their spikes' bits. It needs no list of
// events, and has no branch that depends on the spikes.
//
// Applies to spikes into mostly dense weights with at most 16 targets, such as a classifier's.
// Exact because a 16-bit lane takes only as many sources as `narrow_sums` proves that it holds.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class DenseSpikeTable final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-spike-table";

  static Fit fit(const Connection& connection) {
    if (!narrow_sums(connection, 8)) return Fit::none;
    return good_if(target_count(connection.weights) <= block_lanes &&
                   source_count(connection.weights) <= most_cached_sources &&
                   is_mostly_dense(connection.weights));
  }

  explicit DenseSpikeTable(const Connection& connection)
      : sums_(narrow_sums(connection, 8).value_or(NarrowSums{})),
        width_(padded(target_count(connection.weights))),
        bytes_((source_count(connection.weights) + 7) / 8),
        table_(bytes_ * 2 * pitch * width_) {
    Lanes<std::int16_t> rows = rows_by_source(connection.weights);
    rows.resize(bytes_ * 8 * width_);
    std::int16_t* entries = table_.data();
    for (std::size_t first = 0; first < width_; first += row_lanes) {
      for (std::size_t source = 0; source < 8 * bytes_; source += 4, entries += pitch * row_lanes) {
        for (unsigned mask = 1; mask < 16; ++mask) {
          const Row row = hn::Load(d16, &rows[(source + std::countr_zero(mask)) * width_ + first]);
          const Row others = hn::Load(d16, entries + (mask & (mask - 1)) * row_lanes);
          hn::Store(hn::Add(others, hn::ShiftRightSame(row, sums_.scale.shared_bits)), d16,
                    entries + mask * row_lanes);
        }
      }
    }
  }

  Forms forms() const override { return form::bits; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* /*scratch*/) const override {
    const NarrowShift shift(sums_.shift);
    const std::uint8_t* bits = messages.bits.data();
    const std::int16_t* entries = table_.data();
    for (std::size_t first = 0; first < width_; first += row_lanes) {
      const std::int32_t* addend = in;
      for (std::size_t byte = 0; byte < bytes_; addend = out) {
        const std::size_t end = std::min(byte + sums_.safe_sources / 8, bytes_);
        Row low = hn::Zero(d16);
        Row high = hn::Zero(d16);
        _Pragma("GCC unroll 4") for (; byte < end; ++byte, entries += 2 * pitch * row_lanes) {
          const std::size_t mask = bits[byte];
          low = hn::Add(low, hn::Load(d16, entries + (mask & 15) * row_lanes));
          high = hn::Add(
              high, hn::Load(d16, entries + pitch * row_lanes + (mask & 240) * row_lanes / 16));
        }
        shift.add(hn::Add(low, high), addend + first, out + first);
      }
    }
  }

 private:
  /// Sixteen entries, and two unused, which spread the common ones over the sets of the cache.
  static constexpr std::size_t pitch = 18;
  static constexpr std::size_t most_cached_sources = 2048;

  NarrowSums sums_;
  std::size_t width_;
  std::size_t bytes_;
  /// [vector of targets][four sources][their bits][target in the vector].
  Lanes<std::int16_t> table_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
