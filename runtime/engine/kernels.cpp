// Highway compiles this file once per SIMD target, and with it the files in kernels/, which
// therefore have no include guards. One translation unit for all of them keeps the build short.

#include "runtime/engine/kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/engine/engine.h"
#include "runtime/engine/weight_layout.h"
#include "runtime/program/transpose.h"

// The kernels keep arrays of vectors of at most 256 bits. SSSE3 lacks 32-bit products.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/engine/kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "runtime/engine/kernels/vectors.h"
// The rest build on vectors.h.
#include "runtime/engine/kernels/convolution.h"
#include "runtime/engine/kernels/dense_graded.h"
#include "runtime/engine/kernels/dense_pairs.h"
#include "runtime/engine/kernels/dense_spikes.h"
#include "runtime/engine/kernels/diagonal.h"
#include "runtime/engine/kernels/events.h"
#include "runtime/engine/kernels/neurons.h"
#include "runtime/engine/kernels/sparse.h"

namespace lifc::engine::HWY_NAMESPACE {

template <class Kernel>
std::unique_ptr<const Synapses> prepare(const Projection& projection) {
  return std::make_unique<Kernel>(projection);
}

template <class Kernel>
constexpr SynapseKernel entry{Kernel::name, &Kernel::suits, &prepare<Kernel>};

constexpr std::array synapse_kernels {
  entry<Diagonal>, entry<Convolution>, entry<DenseSpikes<std::int8_t>>,
      entry<DenseSpikes<std::int16_t>>,
#if HWY_TARGET != HWY_SCALAR
      entry<DensePairs>,
#endif
      entry<DenseGraded>, entry<Sparse>,
};

constexpr Kernels kernels{synapse_kernels, &choose_neurons, &index_messages, &add_term};

}  // namespace lifc::engine::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lifc {

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    names.emplace_back(hwy::TargetName(target));
  }
  return names;
}

const engine::Kernels& engine::kernels_for(std::string_view simd_target) {
  // Highway's own dispatch is one choice for the whole process; an engine makes its own.
  const std::array<std::pair<std::int64_t, const Kernels*>, 3> vector_targets{{
      {HWY_AVX2, HWY_CHOOSE_AVX2(kernels)},
      {HWY_SSE4, HWY_CHOOSE_SSE4(kernels)},
      {HWY_NEON, HWY_CHOOSE_NEON(kernels)},
  }};
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (!simd_target.empty() && simd_target != hwy::TargetName(target)) continue;
    for (const auto& [candidate, table] : vector_targets) {
      if (candidate == target) return *table;
    }
    return HWY_STATIC_DISPATCH(kernels);
  }
  throw Error(fmt::format("the SIMD target {} is not available on this CPU", quote(simd_target)),
              fmt::format("choose one of {}", fmt::join(simd_targets(), ", ")));
}

}  // namespace lifc

#endif
