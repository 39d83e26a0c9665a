#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "models/network/network.h"
#include "models/theory/affine.h"
#include "models/theory/plane.h"

namespace lifc::theory {

/// How a population is fed. "Directly" includes through populations that do not fire.
struct Wiring {
  /// The index of its first neuron among all of the network's.
  std::size_t first = 0;
  std::vector<const FloatProjection*> incoming;
  /// Whether the input feeds it directly, so that its potentials vary within a region.
  bool analog = false;
  /// The firing populations that feed it directly.
  std::vector<std::size_t> spike_sources;
};

struct Place {
  std::size_t step = 0;
  std::size_t population = 0;
  std::size_t neuron = 0;
};

/// The messages of one run, from which any neuron's state can be worked out exactly. It refers to
/// the network and the plane, which must outlive it.
class History {
 public:
  History(const Network& network, const Plane& plane, std::size_t steps);

  const Network& network() const { return network_; }
  const Plane& plane() const { return plane_; }
  std::size_t steps() const { return steps_; }
  const Wiring& wiring(std::size_t population) const { return wiring_[population]; }
  /// How many inputs each of the plane's samples holds.
  std::size_t frames() const { return frames_; }
  /// The number of places, which `index` numbers in the order of simulation.
  std::size_t size() const { return spikes_.size(); }
  std::size_t index(const Place& place) const {
    return place.step * neurons_ + wiring_[place.population].first + place.neuron;
  }

  std::uint16_t spikes(const Place& place, Meeting meeting = Meeting::sent) const {
    return spikes_[index(place)][static_cast<std::size_t>(meeting)];
  }
  void record(const Place& place, Meeting meeting, std::uint16_t count) {
    spikes_[index(place)][static_cast<std::size_t>(meeting)] = count;
  }

  /// Returns the potential that meets the threshold there. All earlier messages must be recorded.
  ExactAffine compared_potential(const Place& place, Meeting meeting);

  /// Returns a neuron's state after each step. The whole run must be recorded.
  std::vector<SymbolicState<ExactAffine>> states(std::size_t population, std::size_t neuron);

 private:
  using Key = std::pair<std::size_t, std::size_t>;
  using States = std::vector<SymbolicState<ExactAffine>>;

  const ExactAffine& input_sum(const FloatProjection& projection, std::size_t frame,
                               std::size_t neuron);
  ExactAffine summed_projections(const Place& place);
  SymbolicState<ExactAffine> state_before(const Place& place);

  const Network& network_;
  const Plane& plane_;
  std::size_t steps_;
  std::size_t frames_;
  std::size_t neurons_ = 0;
  std::vector<Wiring> wiring_;
  std::vector<std::array<std::uint16_t, 2>> spikes_;
  /// By projection and frame, and by target.
  std::map<Key, ExactAffine> input_sums_;
  /// By population and neuron. States that no spike affects last; others serve one question.
  std::map<Key, States> lasting_;
  std::map<Key, States> passing_;
};

}  // namespace lifc::theory
