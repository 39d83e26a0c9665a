#include "runtime/program/features.h"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {

void refuse_features(Features lacking, std::string_view who, const std::string* node,
                     std::string_view remedy) {
  constexpr std::array names{"a synaptic current",
                             "a current that does not start at zero",
                             "a shifted drive",
                             "state that is cleared periodically",
                             "neurons that do not fire",
                             "several spikes a step",
                             "the reset 'subtract'",
                             "the reset 'subtract-delayed'",
                             "the reset 'subtract-no-delay'",
                             "the reset 'zero'",
                             "firing without a reset",
                             "the reset 'zero-delayed'",
                             "no fixed number of steps",
                             "several inputs",
                             "a cap on its spikes a step",
                             "a floor under its potential",
                             "a rectified potential",
                             "adaptation",
                             "max pooling",
                             "sigma-delta neurons"};
  if (lacking == 0) return;
  const auto bit = static_cast<std::size_t>(std::countr_zero(lacking));
  throw Error(
      fmt::format("{} has {}, which {} cannot handle", node != nullptr ? quote(*node) : "the model",
                  bit < names.size() ? names.at(bit) : fmt::format("feature {}", bit), who),
      std::string(remedy));
}

}  // namespace lifc
