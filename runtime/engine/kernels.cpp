// The kernels for neurons and messages, and the choice of a SIMD target.

#include <map>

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
// These build on neuron_bursts.h and neurons.h.
#include "runtime/engine/kernels/neuron_adaptation.h"
#include "runtime/engine/kernels/neuron_trains.h"

namespace lifc::engine::HWY_NAMESPACE {

inline void add_term(const std::int32_t* term, std::size_t count, const std::int32_t* in,
                     std::int32_t* out) {
  for (std::size_t i = 0; i < count; i += lane_count) {
    hn::Store(hn::Add(hn::Load(d32, in + i), hn::Load(d32, term + i)), d32, out + i);
  }
}

inline Kernels kernels(Simd simd) {
  return {
    .convolutions = convolution_kernels(), .matrices = matrix_kernels(simd == Simd::avx512),
    .simd = simd, .choose_neurons = &choose_neurons,
#if HWY_TARGET != HWY_SCALAR
    .choose_burst = &choose_burst, .look_up_trains = &look_up_trains,
#endif
    .derive = &derive, .count_events = &count_events, .take_input = &take_input,
    .unpack_bits = &unpack_bits, .add_term = &add_term
  };
}

}  // namespace lifc::engine::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lifc {

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const Simd target : supported_simd()) names.emplace_back(name_of(target));
  return names;
}

const engine::Kernels& engine::kernels_for(std::string_view simd_target) {
  static const std::map<Simd, Kernels> all = [] {
    std::map<Simd, Kernels> made;
    for (const Simd target : supported_simd())
      made[target] = LIFC_FOR_SIMD(target, kernels)(target);
    return made;
  }();
  return all.at(simd_target.empty() ? usual_simd().load() : find_simd(simd_target));
}

}  // namespace lifc

#endif
