#include "compiler/quantize/context.h"

#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"

namespace lifc {

bool QuantizeContext::scales_to_threshold(std::size_t population) const {
  return target.capabilities.stock_neuron && network.populations[population].firing &&
         !forgets_voltage(network.populations[population]);
}

bool QuantizeContext::has_fixed_shift(const FloatProjection& projection) const {
  return target.capabilities.rigid_convolution && is_convolution(projection.weights);
}

double QuantizeContext::message_limit(std::size_t source, std::size_t neuron) const {
  const Interval& range = profile.of(source).messages[neuron];
  if (!is_graded(source)) return range.magnitude();
  return 2 * (is_relay(source) ? range.high - range.low : range.magnitude());
}

}  // namespace lifc
