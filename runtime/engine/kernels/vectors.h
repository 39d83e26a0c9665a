// The vector types and operations that the kernels share.

/// Marks a loop over an array of vectors, which stays in registers only if the loop is unrolled.
/// Under a sanitizer, unrolling only lengthens the build.
#ifdef __SANITIZE_ADDRESS__
#define LIFC_UNROLL
#else
#define LIFC_UNROLL _Pragma("GCC unroll 16")
#endif

namespace lifc::engine::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<std::int32_t>;
using Vector = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
constexpr Tag d32;
constexpr std::size_t lane_count = hn::MaxLanes(d32);
static_assert(block_lanes % (2 * lane_count) == 0);

/// Loads a vector's worth of 16-bit weights into 32-bit lanes.
HWY_INLINE Vector load_widened(const std::int16_t* weights) {
  return hn::PromoteTo(d32, hn::LoadU(hn::Rebind<std::int16_t, Tag>(), weights));
}

/// Turns a projection's sums into its term.
class TermShift {
 public:
  explicit TermShift(int shift) : left_(std::max(shift, 0)), right_(std::max(-shift, 0)) {}

  /// Sets one vector of `out` to that of `in` plus the shifted sums.
  HWY_INLINE void add(Vector sums, const std::int32_t* in, std::int32_t* out) const {
    const Vector term = hn::ShiftRightSame(hn::ShiftLeftSame(sums, left_), right_);
    hn::Store(hn::Add(hn::Load(d32, in), term), d32, out);
  }

 private:
  int left_;
  int right_;
};

inline void add_term(const std::int32_t* term, std::size_t count, std::int32_t* sums) {
  for (std::size_t i = 0; i < count; i += lane_count) {
    hn::Store(hn::Add(hn::Load(d32, sums + i), hn::Load(d32, term + i)), d32, sums + i);
  }
}

}  // namespace lifc::engine::HWY_NAMESPACE
