// The kernels for dense and sparse weights, in order of preference.

#include "runtime/engine/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/engine/matrix_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "runtime/engine/kernels/vectors.h"
// Builds on vectors.h.
#include "runtime/engine/kernels/product_tiles.h"
// The kernels build on the above.
#include "runtime/engine/kernels/dense_byte_dots.h"
#include "runtime/engine/kernels/dense_bytes.h"
#include "runtime/engine/kernels/dense_events.h"
#include "runtime/engine/kernels/dense_graded.h"
#include "runtime/engine/kernels/dense_pairs.h"
#include "runtime/engine/kernels/dense_spike_bytes.h"
#include "runtime/engine/kernels/dense_spike_table.h"
#include "runtime/engine/kernels/diagonal.h"
#include "runtime/engine/kernels/sparse.h"
#include "runtime/engine/kernels/sparse_spikes.h"
// Builds on dense_pairs.h.
#include "runtime/engine/kernels/dense_packed_pairs.h"

namespace lifc::engine::HWY_NAMESPACE {

std::span<const SynapseKernel> matrix_kernels(bool has_avx512) {
  const auto make_list = []([[maybe_unused]] bool with_avx512) {
    std::vector list{entry<Diagonal>};
#if HWY_TARGET != HWY_SCALAR
    list.insert(list.end(), {entry<DenseSpikeTable>, entry<DenseSpikeBytes>, entry<DenseEvents>});
#endif
#if HWY_TARGET == HWY_AVX2
    if (with_avx512 && DenseByteDots::runs_here()) list.push_back(entry<DenseByteDots>);
#endif
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
    list.push_back(entry<DenseBytes>);
#endif
#if HWY_TARGET != HWY_SCALAR
    list.insert(list.end(), {entry<DensePackedPairs>, entry<DensePairs>});
#endif
    list.push_back(entry<DenseGraded>);
#if HWY_TARGET != HWY_SCALAR
    list.push_back(entry<SparseSpikes>);
#endif
    list.push_back(entry<Sparse>);
    return list;
  };
  static const std::array lists{make_list(false), make_list(true)};
  return lists[has_avx512 ? 1 : 0];
}

}  // namespace lifc::engine::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
