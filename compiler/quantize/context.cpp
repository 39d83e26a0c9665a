#include "compiler/quantize/context.h"

#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"

namespace lifc {

std::uint32_t QuantizeContext::copies_of(std::size_t population, std::size_t neuron) const {
  if (!is_stock(population) || !sends_counts(network.populations[population])) return 1;
  return static_cast<std::uint32_t>(profile.populations[population].messages[neuron].high);
}

bool QuantizeContext::has_fixed_shift(const FloatProjection& projection) const {
  return network.populations[projection.target].form.rigid_kernels &&
         is_convolution(projection.weights);
}

double QuantizeContext::message_limit(std::size_t source, std::size_t neuron) const {
  const RealRange& range = profile.of(source).messages[neuron];
  if (!is_graded(source)) return range.magnitude();
  return 2 * (is_relay(source) ? range.high - range.low : range.magnitude());
}

}  // namespace lifc
