// Adds each spike's row of weights, stored as bytes, two to a 16-bit lane. One sum takes the lanes
// whole and another their high bytes; the sum of the low bytes is what the first has beyond the
// second. So no byte is ever widened.
//
// Applies to spikes into mostly dense weights that fit a byte without their shared power of two.
// Exact because all of this holds modulo 2^16, and a lane takes only as many rows as `narrow_sums`
// proves that it holds.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class DenseSpikeBytes final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-spike-bytes";

  static Fit fit(const Connection& connection) {
    const auto sums = narrow_sums(connection, 1);
    return sums && fits_bytes(sums->scale) ? dense_fit(connection) : Fit::none;
  }

  explicit DenseSpikeBytes(const Connection& connection)
      : sums_(narrow_sums(connection, 1).value_or(NarrowSums{})),
        width_(padded(target_count(connection.weights))),
        pitch_(round_up(width_, 2 * row_lanes) / 2),
        rows_(source_count(connection.weights) * pitch_ + 2 * lanes_ahead) {
    const Lanes<std::int16_t> rows = rows_by_source(connection.weights);
    const int shared_bits = sums_.scale.shared_bits;
    for (std::size_t source = 0; source < rows.size() / width_; ++source) {
      const std::int16_t* row = &rows[source * width_];
      for (std::size_t i = 0; i < width_; i += 2 * row_lanes) {
        const Row high =
            i + row_lanes < width_ ? hn::Load(d16, row + i + row_lanes) : hn::Zero(d16);
        hn::Store(pack_bytes(hn::Load(d16, row + i), high, shared_bits), d16,
                  &rows_[source * pitch_ + i / 2]);
      }
    }
  }

  Forms forms() const override { return form::events; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* /*scratch*/) const override {
    std::span<const std::uint32_t> rest(messages.events.positions.data(), messages.events.count);
    do {
      const auto sources = rest.first(std::min(rest.size(), sums_.safe_sources));
      std::size_t i = 0;
      for (; i + 8 * row_lanes <= width_; i += 8 * row_lanes) add_tile<4>(sources, i, in, out);
      for (; i < width_; i += 2 * row_lanes) add_tile<1>(sources, i, in, out);
      rest = rest.subspan(sources.size());
      in = out;
    } while (!rest.empty());
  }

 private:
  /// How far ahead in a row a tile fetches for the next ones.
  static constexpr std::size_t lanes_ahead = 64;

  template <std::size_t Vectors>
  HWY_INLINE void add_tile(std::span<const std::uint32_t> sources, std::size_t first,
                           const std::int32_t* in, std::int32_t* out) const {
    const auto* tile = opaque(reinterpret_cast<const std::byte*>(rows_.data() + first / 2));
    const std::size_t pitch = pitch_ * sizeof(std::int16_t);
    const std::byte* next_tile =
        opaque(tile + (first / 2 + lanes_ahead < pitch_ ? 2 * lanes_ahead : 0));
    Row wholes[Vectors];
    Row highs[Vectors];
    LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
      wholes[v] =
          pinned(hn::Set(d16, static_cast<std::int16_t>(0 - sources.size() * low_byte_offset)));
      highs[v] = pinned(hn::Zero(d16));
    }
    for (const std::size_t source : sources) {
      const std::size_t row = opaque(source * pitch);
      if (Vectors > 1) {
        hwy::Prefetch(next_tile + row);
        hwy::Prefetch(next_tile + row + lanes_ahead);
      }
      LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
        const Row lanes = pinned(
            hn::Load(d16, reinterpret_cast<const std::int16_t*>(tile + row) + v * row_lanes));
        accumulate(wholes[v], lanes);
        accumulate(highs[v], hn::ShiftRight<8>(lanes));
      }
    }
    const NarrowShift shift(sums_.shift);
    LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
      const std::size_t i = first + 2 * v * row_lanes;
      shift.add(hn::Sub(wholes[v], hn::ShiftLeft<8>(highs[v])), in + i, out + i);
      if (Vectors > 1 || i + row_lanes < width_)
        shift.add(highs[v], in + i + row_lanes, out + i + row_lanes);
    }
  }

  NarrowSums sums_;
  std::size_t width_;
  std::size_t pitch_;
  /// Per source. A vector's low bytes belong to one vector of targets, its high bytes to the next.
  Lanes<std::int16_t> rows_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
