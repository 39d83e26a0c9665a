#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runtime/hdf5/object.h"
#include "runtime/program/weights.h"

// The content of one of lava-dl's NetX files: a chain of layers, in Loihi's integers.

namespace lifc::netx {

/// A decay of this removes everything.
inline constexpr std::int32_t whole_decay = 4096;
/// A CUBA neuron's state is its drive shifted by the first, and a sigma-delta neuron's bias and
/// threshold are shifted by the second. Its messages lose the first again.
inline constexpr int cuba_shift = 6;
inline constexpr int sigma_shift = 12;
/// A last layer with such a threshold is read by its voltage.
inline constexpr std::int32_t readout_threshold = 65536;
inline constexpr std::int32_t most_delay = 62;

/// The defaults are those of a layer without a neuron.
struct Neuron {
  enum class Kind { cuba, sigma_delta, sigma };
  Kind kind = Kind::cuba;
  std::int32_t current_decay = 0;
  std::int32_t voltage_decay = whole_decay;
  std::int32_t threshold = 2 * readout_threshold;
  bool rectifies = true;
};

struct Synapses {
  /// Dense, or a convolution.
  Weights<std::int16_t> weights;
  /// Extra steps: none, one for all, or one for each stored weight.
  std::vector<std::int32_t> delays;
};

struct Layer {
  /// The group, such as "layer/2".
  std::string name;
  std::string type;
  std::vector<std::size_t> shape;
  std::size_t size = 0;
  /// Absent in `flatten`, and in an `input` that is only a shape.
  std::optional<Neuron> neuron;
  std::optional<Synapses> forward;
  std::optional<Synapses> recurrent;
  /// Per neuron, or empty.
  std::vector<std::int32_t> bias;
  /// Of an input with a neuron.
  double input_weight = 64;
  /// lifc's own fields, per neuron or empty: a readout's value is gain * v + offset.
  std::vector<double> gain, offset;
};

struct Chain {
  std::vector<std::size_t> input_shape;
  std::vector<Layer> layers;
  /// Where NetX would not do what the file says.
  std::vector<std::string> warnings;
};

/// Returns nothing for a file of another kind. Errors name the file, the layer and the field.
std::optional<Chain> read_chain(const std::filesystem::path& path);

/// Reads a tree whose datasets hold their values.
Chain parse_chain(const hdf5::Object& root);

/// Returns what NetX would do to a dense layer's weights, or nothing if it keeps them.
std::string corruption(const Layer& layer);

std::string file_bytes(const Chain& chain);

bool is_written_by_lifc(const std::filesystem::path& path);

}  // namespace lifc::netx
