// Multiplies four neighbouring sources at a time as bytes, with an instruction that also adds them.
//
// Applies on CPUs with AVX-512 VNNI to mostly dense weights that fit a byte once their shared power
// of two is removed, and messages from 0 to 255.
// Exact because the instruction widens all four products to 32 bits, and sums may wrap there.

#if HWY_TARGET == HWY_AVX2

namespace lifc::engine::HWY_NAMESPACE {

struct ByteDots {
  using Weight = std::int8_t;
  static constexpr Forms form = form::quads;

  static const Words& words(const Messages& messages) { return messages.quads; }

  /// An intrinsic would need every caller to be compiled for AVX-512.
  static HWY_INLINE Vector add(Vector sums, Vector word, const Weight* weights) {
    asm("vpdpbusd %2, %1, %0"
        : "+x"(sums.raw)
        : "x"(word.raw), "m"(*reinterpret_cast<const __m256i*>(weights)));
    return sums;
  }
};

class DenseByteDots final : public DenseProducts<ByteDots> {
 public:
  static constexpr std::string_view name = "dense-byte-dots";

  static bool runs_here() {
    return __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vl");
  }

  static Fit fit(const Connection& connection) {
    return fits_quads(connection.range) && fits_scaled_bytes(connection) ? dense_fit(connection)
                                                                         : Fit::none;
  }

  explicit DenseByteDots(const Connection& connection)
      : DenseProducts(connection, weight_scale(connection.weights).shared_bits) {}
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
