#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/program/neuron.h"

// What a model uses. Every simulator, kernel, proof and target lists the features that it handles.
// For any other it leaves the work to a more general one, or refuses it by name.

namespace lifc {

/// A set of the constants below. features.cpp names them in the same order.
using Features = std::uint32_t;

namespace feature {

inline constexpr Features current = 1U << 0;
inline constexpr Features initial_current = 1U << 1;
inline constexpr Features drive_shift = 1U << 2;
inline constexpr Features clearing = 1U << 3;
inline constexpr Features graded = 1U << 4;
inline constexpr Features spike_counts = 1U << 5;
constexpr Features reset(Reset rule) { return 1U << (6 + static_cast<int>(rule)); }
inline constexpr Features endless = 1U << 12;
inline constexpr Features several_inputs = 1U << 13;
inline constexpr Features spike_cap = 1U << 14;
inline constexpr Features floor = 1U << 15;
/// In place of `floor`, for a floor of zero under neurons that do not fire.
inline constexpr Features rectified = 1U << 16;
inline constexpr Features adaptation = 1U << 17;
inline constexpr Features max_pooling = 1U << 18;
inline constexpr Features delta = 1U << 19;

// These sets are closed. A new feature joins none, so that each user has to take it up.
inline constexpr Features any_reset = 31 * reset(Reset::subtract);
inline constexpr Features float_lif = current | graded | spike_counts | any_reset;
inline constexpr Features integer_lif = float_lif | initial_current | drive_shift | clearing;
inline constexpr Features beyond_lif =
    reset(Reset::zero_delayed) | spike_cap | floor | rectified | adaptation;

}  // namespace feature

template <class AnyPopulation>
Features features_of(const AnyPopulation& population) {
  Features used = population.further_features;
  const auto is_zero = [](auto value) { return value == 0; };
  if (const auto& stage = population.current) {
    const bool rests = std::ranges::all_of(stage->initial, is_zero);
    used |= feature::current | (rests ? 0 : feature::initial_current);
  }
  if constexpr (requires { population.clearing; }) {
    used |= population.drive_shift != 0 ? feature::drive_shift : 0;
    used |= population.delta ? feature::delta : 0;
    used |= population.clearing ? feature::clearing : 0;
  }
  const auto& firing = population.firing;
  if (const auto& floor = population.floor)
    used |= !firing && std::ranges::all_of(*floor, is_zero) ? feature::rectified : feature::floor;
  if (population.adaptation) used |= feature::adaptation;
  if (!firing) return used | feature::graded;
  if (firing->message == Message::count)
    used |= feature::spike_counts | (firing->max_spikes ? feature::spike_cap : 0);
  return used | feature::reset(firing->reset);
}

template <class AnyPopulation>
bool uses_only(const AnyPopulation& population, Features handled) {
  return (features_of(population) & ~handled) == 0;
}

/// Throws, and names the first, if there are features that `who` lacks. `node` has them.
void refuse_features(Features lacking, std::string_view who, const std::string* node,
                     std::string_view remedy);

/// Throws unless `who` has every feature of a network or program.
template <class Model>
void require_features(const Model& model, Features handled, std::string_view who,
                      std::string_view remedy = "change that part of the model") {
  Features own = model.inputs.size() > 1 ? feature::several_inputs : 0;
  if constexpr (requires { model.steps; }) own |= model.steps ? 0 : feature::endless;
  refuse_features(own & ~handled, who, nullptr, remedy);
  for (const auto& population : model.populations)
    refuse_features(features_of(population) & ~handled, who, &population.name, remedy);
  for (const auto& projection : model.projections) {
    if constexpr (requires { projection.takes_max; })
      refuse_features(projection.takes_max ? feature::max_pooling & ~handled : 0, who,
                      &projection.name, remedy);
  }
}

}  // namespace lifc
