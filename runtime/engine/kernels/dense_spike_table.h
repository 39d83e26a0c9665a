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
    if (!narrow_sums(connection, word_bits)) return Fit::none;
    return good_if(target_count(connection.weights) <= block_lanes &&
                   source_count(connection.weights) <= most_cached_sources &&
                   is_mostly_dense(connection.weights));
  }

  explicit DenseSpikeTable(const Connection& connection)
      : sums_(narrow_sums(connection, word_bits).value_or(NarrowSums{})),
        width_(padded(target_count(connection.weights))),
        words_((source_count(connection.weights) + word_bits - 1) / word_bits),
        table_(words_ * word_bits / 4 * pitch * width_) {
    Lanes<std::int16_t> rows = rows_by_source(connection.weights);
    rows.resize(words_ * word_bits * width_);
    std::int16_t* entries = table_.data();
    for (std::size_t first = 0; first < width_; first += row_lanes) {
      for (std::size_t source = 0; source < words_ * word_bits;
           source += 4, entries += pitch * row_lanes) {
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
    const std::size_t safe_words = sums_.safe_sources / word_bits;
    for (std::size_t first = 0; first < width_; first += row_lanes) {
      const std::int32_t* addend = in;
      for (std::size_t done = 0; done < words_; addend = out) {
        const std::size_t end = std::min(done + safe_words, words_);
        Row sums[4]{hn::Zero(d16), hn::Zero(d16), hn::Zero(d16), hn::Zero(d16)};
        for (; done < end; ++done, entries += word_bits / 4 * pitch * row_lanes) {
          std::uint32_t word = 0;
          std::memcpy(&word, bits + done * sizeof word, sizeof word);
          LIFC_UNROLL for (int k = 0; k < 8; ++k) {
            // One rotation brings four bits to the place of an entry's offset in bytes.
            const std::size_t offset =
                std::rotr(word, 4 * k - std::countr_zero(sizeof(Row))) & 15 * sizeof(Row);
            const auto* entry =
                reinterpret_cast<const std::byte*>(entries + k * pitch * row_lanes) + offset;
            sums[k % 4] = pinned(
                hn::Add(sums[k % 4], hn::Load(d16, reinterpret_cast<const std::int16_t*>(entry))));
          }
        }
        shift.add(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])), addend + first,
                  out + first);
      }
    }
  }

 private:
  static constexpr std::size_t word_bits = 32;
  /// Sixteen entries, and two unused, which spread the common ones over the sets of the cache.
  static constexpr std::size_t pitch = 18;
  static constexpr std::size_t most_cached_sources = 2048;

  NarrowSums sums_;
  std::size_t width_;
  std::size_t words_;
  /// [vector of targets][four sources][their bits][target in the vector].
  Lanes<std::int16_t> table_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
