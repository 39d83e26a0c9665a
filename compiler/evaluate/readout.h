#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/vocabulary.h"
#include "runtime/trace/decode.h"
#include "runtime/trace/raster_decoder.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// What to read from a run.
struct Reading {
  /// Replaces the model's decoder.
  std::optional<Decoder> decoder;
  /// Gives this node's raster in place of the output: of its potentials if `decoder` reads those.
  std::optional<std::string> node;
  /// Replaces the model's.
  std::optional<std::size_t> classes;
  /// Replaces the model's decoder and classes.
  std::optional<RasterDecoder> weighted;
  /// Which of several outputs; see `find_output`.
  std::optional<std::string> output;
};

/// The steps of each sample; see `Samples::lengths`.
using Lengths = std::span<const std::size_t>;

struct Outputs {
  /// One step per sample, unless they are a raster.
  Samples<float> values;
  /// The classes that the network's output predicts, whatever `values` holds.
  std::vector<std::int64_t> classes;

  void append(const Outputs& more);
};

/// Turns traces into outputs. It refers to the taps, which must outlive it.
class Readout {
 public:
  /// `model` is a network or a program.
  template <class Model>
  Readout(const Model& model, const Reading& reading)
      : Readout(model.taps, find_output(model.outputs, reading.output), model.populations.size(),
                reading) {}

  const Recording& recording() const { return recording_; }
  const Tap& output() const { return *output_; }
  Decoder decoder() const { return decoder_; }
  /// Whether the output's values come from spikes, and whether it has some for each step.
  bool reads_spikes() const { return output_->spiking && !reads_potentials(decoder_); }
  bool is_raster() const { return decoder_ == Decoder::none && !weighted_; }
  /// The groups in which the output's neurons vote, if they do.
  std::optional<std::size_t> classes() const { return classes_; }
  /// Among how many classes the output chooses.
  std::size_t width() const;
  /// The shape of one sample's values.
  std::vector<std::size_t> shape(std::size_t steps) const;
  /// About how many values a run records and returns per step.
  std::size_t values_per_step() const {
    return 3 * (output_->size + (shown_ ? shown_->size : width()));
  }

  /// Defined for float and std::int32_t.
  template <class T>
  Outputs read(const std::vector<PopulationTrace<T>>& trace, Lengths lengths) const;
  /// Returns the spikes or potentials that the output is decoded from; a raster in its groups.
  template <class T>
  Samples<float> signal(const std::vector<PopulationTrace<T>>& trace, Lengths lengths) const;

 private:
  friend class RunningReadout;
  Readout(const std::vector<Tap>& taps, const Output& output, std::size_t populations,
          const Reading& reading);

  const Tap* output_;
  Decoder decoder_;
  std::optional<RasterDecoder> weighted_;
  std::optional<std::size_t> classes_;
  /// The node that is shown in place of the output.
  std::optional<Tap> shown_;
  Decoder shown_decoder_;
  Recording recording_;
};

/// Reads one sample piece by piece.
class RunningReadout {
 public:
  /// The readout must outlive it. Throws if its decoder needs a sample's steps at once.
  explicit RunningReadout(const Readout& readout);

  /// Returns the piece's part of a raster. Other values, and the class, come with the last piece.
  /// Defined for float and std::int32_t.
  template <class T>
  Outputs read(const std::vector<PopulationTrace<T>>& trace, Lengths lengths, bool is_last);

 private:
  const Readout* readout_;
  RunningDecoder output_;
  RunningDecoder shown_;
};

}  // namespace lifc
