// Multiplies two neighbouring sources at a time in 16-bit lanes, and skips pairs of zeros.
//
// Applies to mostly dense weights whose messages fit 16 bits, such as pixels, on vector targets.
// Exact because the instruction widens both products to 32 bits, and sums may wrap there.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

struct PairProducts {
  using Weight = std::int16_t;
  static constexpr Forms form = form::pairs;

  static const Words& words(const Messages& messages) { return messages.pairs; }

  static HWY_INLINE Vector add(Vector sums, Vector word, const Weight* weights) {
    return hn::Add(sums, pair_products(hn::BitCast(d16, word), hn::Load(d16, weights)));
  }
};

class DensePairs final : public DenseProducts<PairProducts> {
 public:
  static constexpr std::string_view name = "dense-pairs";

  static Fit fit(const Connection& connection) {
    return fits_pairs(connection.range) ? dense_fit(connection) : Fit::none;
  }

  explicit DensePairs(const Connection& connection) : DenseProducts(connection, 0) {}
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
