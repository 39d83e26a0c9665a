#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The terms that the float Network and the integer Program share.

namespace lifc {

/// The `source` of a projection that reads the input.
inline constexpr std::size_t from_input = std::numeric_limits<std::size_t>::max();

enum class Comparison { gt, ge };

/// With v the new potential, u' the previous step's, s the message and [x] the comparison of x with
/// the threshold T, the potential u that a step leaves is:
enum class Reset {
  subtract,           ///< s = [v]; u = v - T s
  subtract_delayed,   ///< u = v - T [u']; s = [u]
  subtract_no_delay,  ///< s = [v - T [u']]; u = v - T s
  zero,               ///< s = [v]; u = the reset value if s, otherwise v
  none,               ///< s = [v]; u = v
};

/// What a neuron that fires sends.
enum class Message {
  spike,  ///< 1
  count,  ///< how many whole thresholds the potential holds; thresholds must be positive
};

enum class Decoder {
  count,        ///< spikes summed over time
  rate,         ///< the count divided by the steps
  first_spike,  ///< 1 / f, for a first spike in step f from 1; silence counts as f = steps + 1
  potential,    ///< potentials summed over time
  none,         ///< the raster itself: spikes, or the potentials of neurons that do not spike
  max,          ///< the largest potential over time
};

/// Whether a decoder reads potentials even of neurons that spike.
constexpr bool reads_potentials(Decoder decoder) {
  return decoder == Decoder::potential || decoder == Decoder::max;
}

/// Adds `values` to the neurons' drive in each of their own steps from `first_step` on.
template <class T>
struct TimedBias {
  std::size_t first_step = 0;
  std::vector<T> values;

  bool operator==(const TimedBias&) const = default;
};

enum class Variable { voltage, current };

/// The share of a model's node that one population holds. Each vector has an entry per neuron.
struct TapPart {
  std::size_t population = 0;
  /// Each neuron's index in the node. Where copies of a neuron share one, their values add up.
  std::vector<std::uint32_t> positions;
  /// The node's potential is gain * variable + offset + spike_gain * message.
  Variable variable = Variable::voltage;
  std::vector<double> gain;
  std::vector<double> offset;
  std::vector<double> spike_gain;

  bool operator==(const TapPart&) const = default;
};

/// Says how to read a node of the user's model, in its own order and units, from the populations
/// that the passes have split, shifted and scaled.
struct Tap {
  std::string name;
  std::size_t size = 0;
  bool spiking = true;
  std::vector<TapPart> parts;

  bool operator==(const Tap&) const = default;
};

struct Output {
  std::size_t tap = 0;
  Decoder decoder = Decoder::count;
  /// If present, the decoded values are summed in this many equal groups of neighbours.
  std::optional<std::size_t> classes;

  bool operator==(const Output&) const = default;
};

/// Returns the tap of a node that one population holds unchanged.
Tap whole_tap(std::string name, std::size_t population, std::size_t size, bool spiking);

/// Returns the tap called `name`, or throws an error that lists the names.
const Tap& find_tap(const std::vector<Tap>& taps, std::string_view name);

/// Throws unless the node has what the decoder reads.
void check_decoder(const Tap& tap, Decoder decoder);

/// Throws unless so many outputs can vote in `classes` equal groups.
void check_classes(std::size_t outputs, std::size_t classes);

// The command line's spellings. A parser throws an error that lists the choices.
std::string_view name_of(Comparison comparison);
std::string_view name_of(Reset reset);
std::string_view name_of(Decoder decoder);
Comparison parse_comparison(std::string_view text);
Reset parse_reset(std::string_view text);
Decoder parse_decoder(std::string_view text);

}  // namespace lifc
