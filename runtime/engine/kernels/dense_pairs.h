// Multiplies two neighbouring sources at a time in 16-bit lanes, and skips pairs of zeros.
//
// Applies to mostly dense weights whose messages fit 16 bits, such as pixels, on vector targets.
// Exact because the instruction widens both products to 32 bits, and sums may wrap there.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class DensePairs final : public Synapses {
 public:
  static constexpr std::string_view name = "dense-pairs";

  static Fit fit(const Connection& connection) {
    return fits_pairs(connection.range) ? dense_fit(connection) : Fit::none;
  }

  explicit DensePairs(const Connection& connection)
      : shift_(connection.shift),
        width_(padded(target_count(connection.weights))),
        tiles_(rows_by_source(connection.weights, 2), width_) {}

  Forms forms() const override { return form::pairs; }
  std::size_t scratch_size() const override { return width_; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    tiles_.add_sums({&messages, 1}, scratch, 0);
    drain(shift_, scratch, width_, in, out);
  }

  void write_terms(std::span<const Messages> samples, std::int32_t* terms, std::size_t stride,
                   std::int32_t* scratch) const override {
    tiles_.add_sums(samples, terms, stride);
    for (std::size_t s = 0; s < samples.size(); ++s)
      to_term(shift_, terms + s * stride, width_, scratch);
  }

 private:
  struct Product {
    using Weight = std::int16_t;

    static const Words& words(const Messages& messages) { return messages.pairs; }

    static HWY_INLINE Vector of(Vector word, const Weight* weights) {
      return pair_products(hn::BitCast(d16, word), hn::Load(d16, weights));
    }
  };

  TermShift shift_;
  std::size_t width_;
  ProductTiles<Product> tiles_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
