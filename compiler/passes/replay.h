#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "models/network/network.h"
#include "runtime/base/samples.h"

namespace lifc {

/// Simulates a network that changes from its input onward. It keeps the messages of the part that
/// no longer changes, as far as modest memory allows, so that a run covers only what comes after.
/// Every network that it is given has the same populations and connections.
class Replay {
 public:
  /// Gets each sample's steps in turn, on one thread. `place` counts the samples that are run.
  using Observer = std::function<void(std::size_t place, std::size_t population, std::size_t step,
                                      std::span<const float> messages)>;

  /// The samples must outlive it.
  Replay(const Samples<float>& samples, std::size_t threads)
      : samples_(samples), threads_(threads) {}

  const Samples<float>& samples() const { return samples_; }

  /// Shows the messages of the `wanted` populations in `count` evenly spaced samples. Each thread
  /// makes its own observer.
  void run(const Network& network, const std::vector<std::size_t>& wanted, std::size_t count,
           const std::function<Observer()>& make_observer) const;

  /// Says which populations will not change any more, nor the projections onto them.
  void settle(const Network& network, std::vector<bool> is_final);

 private:
  /// A population's messages in every step of every sample. Spikes take the first form.
  struct Kept {
    std::vector<std::uint8_t> bytes;
    std::vector<float> floats;
  };

  struct Excerpt;
  Excerpt excerpt(const Network& network, const std::vector<std::size_t>& wanted) const;
  void write_input(const Network& network, const Excerpt& part, std::size_t sample,
                   Samples<float>& input) const;

  const Samples<float>& samples_;
  std::size_t threads_;
  std::map<std::size_t, Kept> kept_;
};

}  // namespace lifc
