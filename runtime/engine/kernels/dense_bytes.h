// Multiplies four neighbouring sources at a time as bytes, which halves the weights to fetch.
//
// Applies on x86 to mostly dense weights that fit a byte once their shared power of two is removed,
// and messages from 0 to 255, if few weights need a correction.
// Exact because the instruction saturates only a sum of two products, and each pair of weights is
// trimmed until no messages can make it do so. What was trimmed is added from a list.

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4

namespace lifc::engine::HWY_NAMESPACE {

class DenseBytes final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-bytes";

  static Fit fit(const Connection& connection) {
    if (!fits_quads(connection.range) || !fits_scaled_bytes(connection)) return Fit::none;
    if (!is_mostly_dense(connection.weights)) return Fit::exact;
    const Trimmed trimmed = trim(connection);
    return good_if(trimmed.corrections.size() * weights_per_correction <= trimmed.rows.size());
  }

  explicit DenseBytes(const Connection& connection)
      : shift_(connection.shift, weight_scale(connection.weights).shared_bits),
        width_(padded(target_count(connection.weights))) {
    Trimmed trimmed = trim(connection);
    tiles_ = {trimmed.rows, width_};
    corrections_ = std::move(trimmed.corrections);
  }

  Forms forms() const override { return form::quads | form::values; }
  std::size_t scratch_size() const override { return width_; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    tiles_.add_sums({&messages, 1}, scratch, 0);
    correct(messages.values.data(), scratch);
    drain(shift_, scratch, width_, in, out);
  }

  void write_terms(std::span<const Messages> samples, std::int32_t* terms, std::size_t stride,
                   std::int32_t* scratch) const override {
    tiles_.add_sums(samples, terms, stride);
    for (std::size_t s = 0; s < samples.size(); ++s) {
      correct(samples[s].values.data(), terms + s * stride);
      to_term(shift_, terms + s * stride, width_, scratch);
    }
  }

 private:
  /// With more corrections than one in this many weights, 16-bit products are faster.
  static constexpr std::size_t weights_per_correction = 512;

  struct Product {
    using Weight = std::int8_t;

    static const Words& words(const Messages& messages) { return messages.quads; }

    static HWY_INLINE Vector add(Vector sums, Vector word, const Weight* weights) {
      const auto bytes = hn::Load(hn::Repartition<Weight, Tag>(), weights);
#if HWY_TARGET == HWY_AVX2
      const Row pairs{_mm256_maddubs_epi16(word.raw, bytes.raw)};
#else
      const Row pairs{_mm_maddubs_epi16(word.raw, bytes.raw)};
#endif
      return hn::Add(sums, pair_products(pairs, hn::Set(d16, 1)));
    }
  };

  struct Correction {
    std::uint32_t source;
    std::uint32_t target;
    std::int32_t weight;
  };

  struct Trimmed {
    Lanes<std::int16_t> rows;
    std::vector<Correction> corrections;
  };

  static Trimmed trim(const Connection& connection) {
    Trimmed result{rows_by_source(connection.weights, 4)};
    Lanes<std::int16_t>& rows = result.rows;
    const int shared_bits = weight_scale(connection.weights).shared_bits;
    for (std::int16_t& weight : rows) weight = static_cast<std::int16_t>(weight >> shared_bits);
    const std::size_t width = padded(target_count(connection.weights));
    // At least 128, so one weight alone, or two of opposite signs, are always safe.
    const int limit = std::numeric_limits<std::int16_t>::max() / std::max(connection.range.high, 1);
    for (std::size_t k = 0; k < rows.size(); k += 2) {
      const int sum = rows[k] + rows[k + 1];
      const int excess = sum - std::clamp(sum, -limit, limit);
      if (excess == 0) continue;
      rows[k] = static_cast<std::int16_t>(rows[k] - excess);
      result.corrections.push_back({static_cast<std::uint32_t>(k / 4 / width * 4 + k % 4),
                                    static_cast<std::uint32_t>(k / 4 % width), excess});
    }
    return result;
  }

  void correct(const std::int32_t* values, std::int32_t* sums) const {
    for (const auto& [source, target, weight] : corrections_) {
      sums[target] = static_cast<std::int32_t>(std::int64_t{sums[target]} +
                                               std::int64_t{weight} * values[source]);
    }
  }

  TermShift shift_;
  std::size_t width_;
  ProductTiles<Product> tiles_;
  std::vector<Correction> corrections_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
