#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/vocabulary.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// Reduces one sample's raster as its steps come. Sums run in double and in step order, as the
/// emitted scripts' do. `Decoder::none` sums as well.
class RunningDecoder {
 public:
  RunningDecoder(Decoder decoder, std::size_t size);

  void add(std::span<const double> row);
  /// Writes what the steps so far decode to. Requires at least one.
  void read(std::span<float> into) const;

 private:
  Decoder decoder_;
  std::vector<double> values_;
  std::size_t steps_ = 0;
};

/// Adds to `recording` what `decode` needs. Throws if the decoder needs spikes and the node has
/// none.
void watch_tap(const Tap& tap, Decoder decoder, Recording& recording);

/// Returns a node's output in the model's order and units: one step per sample, or for
/// `Decoder::none` every step. With `lengths`, each sample ends after its own steps. Defined for
/// float and std::int32_t.
template <class T>
Samples<float> decode(const Tap& tap, Decoder decoder, const std::vector<PopulationTrace<T>>& trace,
                      std::span<const std::size_t> lengths = {});

/// Gives the steps of a trace's one sample to a decoder of that kind. Defined for the same types.
template <class T>
void add_steps(RunningDecoder& running, const Tap& tap, Decoder decoder,
               const std::vector<PopulationTrace<T>>& trace, std::span<const std::size_t> lengths);

/// Adds one part of a node to one step of its raster. `states` are the part's voltages
/// or currents, which only a node that does not spike needs.
void decode_step(const TapPart& part, bool spiking, const std::int32_t* messages,
                 const std::int32_t* states, double* raster_row);

/// Returns the tap whose raster holds the node's potentials, even if it spikes.
Tap potentials_of(Tap tap);

/// Sums an output in `classes` equal groups of neighbours.
Samples<float> vote(const Samples<float>& output, std::size_t classes);

/// Returns one step per sample.
Samples<float> summed_over_steps(const Samples<float>& output);

/// Returns each sample's class: the first maximum of its output, summed over steps.
std::vector<std::int64_t> predict(const Samples<float>& output);

}  // namespace lifc
