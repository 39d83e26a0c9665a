// The kernels for neurons and messages, and the choice of a SIMD target.

#include <fmt/format.h>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/engine/engine.h"
#include "runtime/engine/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/engine/kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "runtime/engine/kernels/vectors.h"
// The kernels build on the above.
#include "runtime/engine/kernels/events.h"
#include "runtime/engine/kernels/neuron_bursts.h"
#include "runtime/engine/kernels/neurons.h"
// Builds on neuron_bursts.h.
#include "runtime/engine/kernels/neuron_trains.h"

namespace lifc::engine::HWY_NAMESPACE {

inline void add_term(const std::int32_t* term, std::size_t count, const std::int32_t* in,
                     std::int32_t* out) {
  for (std::size_t i = 0; i < count; i += lane_count) {
    hn::Store(hn::Add(hn::Load(d32, in + i), hn::Load(d32, term + i)), d32, out + i);
  }
}

inline const Kernels& kernels() {
  static const Kernels table {
    .convolutions = convolution_kernels(), .matrices = matrix_kernels(),
    .choose_neurons = &choose_neurons,
#if HWY_TARGET != HWY_SCALAR
    .choose_burst = &choose_burst, .look_up_trains = &look_up_trains,
#endif
    .derive = &derive, .take_input = &take_input, .unpack_bits = &unpack_bits, .add_term = &add_term
  };
  return table;
}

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
  const std::array<std::pair<std::int64_t, const Kernels& (*)()>, 3> vector_targets{{
      {HWY_AVX2, HWY_CHOOSE_AVX2(kernels)},
      {HWY_SSE4, HWY_CHOOSE_SSE4(kernels)},
      {HWY_NEON, HWY_CHOOSE_NEON(kernels)},
  }};
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (!simd_target.empty() && simd_target != hwy::TargetName(target)) continue;
    for (const auto& [candidate, table] : vector_targets) {
      if (candidate == target) return table();
    }
    return HWY_STATIC_DISPATCH(kernels)();
  }
  throw Error(fmt::format("the SIMD target {} is not available on this CPU", quote(simd_target)),
              fmt::format("choose one of {}", fmt::join(simd_targets(), ", ")));
}

}  // namespace lifc

#endif
