// The kernels for convolutions, in order of preference.

#include "runtime/engine/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/engine/convolution_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "runtime/engine/kernels/vectors.h"
// The kernels build on the above.
#include "runtime/engine/kernels/convolution.h"
#include "runtime/engine/kernels/convolution_events.h"
#include "runtime/engine/kernels/convolution_pairs.h"
#include "runtime/engine/kernels/convolution_table.h"

namespace lifc::engine::HWY_NAMESPACE {

std::span<const SynapseKernel> convolution_kernels() {
  static constexpr std::array kernels {
#if HWY_TARGET != HWY_SCALAR
    priced_entry<ConvolutionTable>, priced_entry<ConvolutionPairs>, priced_entry<ConvolutionEvents>,
#endif
        entry<Convolution>,
  };
  return kernels;
}

}  // namespace lifc::engine::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
