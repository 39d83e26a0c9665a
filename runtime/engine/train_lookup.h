#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/engine/burst.h"
#include "runtime/engine/lanes.h"

// The data of kernels/neuron_trains.h.

namespace lifc::engine {

struct Layer;

/// A population's whole spike trains as a step function of a steady drive. Each neuron's drives
/// from silence to steady firing are spread over the same buckets, so neurons that differ only in
/// scale share one table.
struct TrainLookup {
  static constexpr std::size_t buckets = 8192;
  /// Marks a bucket in which the train changes. A real train that equals it is merely recomputed.
  static constexpr std::int32_t undecided = 0x7000'0001;

  /// The drives that the table covers.
  Window window;
  /// Neuron i's bucket is the nearest integer to (clamp(drive, low, high) - low) * scale.
  Lanes<std::int32_t> low;
  Lanes<std::int32_t> high;
  Lanes<float> scale;
  /// Where drives are coarse, as on a chip with 16 bits for them, each neuron can have a bucket for
  /// every drive. The scales are then 1, and this is where each neuron's buckets start.
  Lanes<std::int32_t> first_bucket;
  /// Per bucket. The first step is the highest bit.
  Lanes<std::int32_t> trains;
};

/// Returns the table for a run of `steps` under constant input, or nothing if the layer's drive
/// would change within it. Unless `forced`, it also returns nothing if bursts are likely faster.
/// `largest_drive` is the bound that the layer's bursts were made for.
std::optional<TrainLookup> to_train_lookup(const Layer& layer, std::size_t steps,
                                           std::int64_t largest_drive, bool forced);

}  // namespace lifc::engine
