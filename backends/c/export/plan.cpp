#include "backends/c/export/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::c {
namespace {

/// Input is sent in pieces of at least this many values.
constexpr std::size_t least_events = 256;
/// The kernels count a table's bits in 32.
constexpr std::size_t most_bytes = std::size_t{1} << 28;

/// Stores the weights in 2, 4, 8 or 16 bits, without the low ones that are zero in all.
Inflow narrowest(const Projection& projection) {
  unsigned any = 0;
  int magnitude = 0;
  for (const int weight : stored_values(projection.weights)) {
    any |= static_cast<unsigned>(weight);
    magnitude = std::max(magnitude, weight < 0 ? ~weight : weight);
  }
  const int zero_bits = std::min({std::countr_zero(any), 15, 31 - std::max(projection.shift, 0)});
  const auto needed =
      static_cast<unsigned>(std::bit_width(static_cast<unsigned>(magnitude >> zero_bits))) + 1;
  return {.projection = &projection,
          .bits = static_cast<int>(std::bit_ceil(std::max(needed, 2U))),
          .zero_bits = zero_bits};
}

/// A convolution's layers take whole channels where they can.
std::size_t layer_size(const std::vector<Inflow>& inflows) {
  for (const Inflow& inflow : inflows) {
    const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&inflow.projection->weights);
    if (conv == nullptr) continue;
    const std::size_t area = conv->geometry.targets() / conv->geometry.out_channels;
    const std::size_t channels = most_layer_neurons / area;
    if (channels > 0) return area * (channels > 4 ? channels / 4 * 4 : channels);
  }
  return most_layer_neurons;
}

}  // namespace

void check_name(const std::string& name) {
  const auto is_part = [](unsigned char c) {
    return c < 128 && (std::isalnum(c) != 0 || c == '_');
  };
  std::string lower = name;
  std::ranges::transform(name, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  if (!name.empty() && name.size() <= 64 && std::ranges::all_of(name, is_part) &&
      std::isalpha(static_cast<unsigned char>(name[0])) != 0 && !lower.starts_with("lifc"))
    return;
  throw Error(fmt::format("{} cannot be {}", option("name"), quote(name)),
              "give up to 64 letters, digits and underscores that start with a letter, and not "
              "with 'lifc'");
}

std::string as_plain_text(std::string_view text) {
  std::string plain;
  for (const unsigned char c : text) {
    const bool is_safe =
        c < 128 && (std::isalnum(c) != 0 ||
                    std::string_view(" _.,:+-/()[]=").find(c) != std::string_view::npos);
    plain += is_safe ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return plain;
}

Plan::Plan(const Program& whole, ExportOptions chosen)
    : program(whole), options(std::move(chosen)), holds_input(whole.has_constant_input()) {
  check_name(options.name);
  for (Population& population : program.populations) {
    if (clears_only_between_samples(program, population)) drop_clearing(population);
  }
  require_features(program,
                   feature::integer_lif | feature::beyond_lif | feature::delta | feature::endless |
                       feature::several_inputs,
                   "exported C");
  std::vector<std::vector<Inflow>> inflows(program.populations.size());
  for (const Projection& projection : program.projections) {
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    Inflow& inflow = inflows[projection.target].emplace_back(narrowest(projection));
    inflow.source = word(sender_of(projection.source));
    inflow.ring_steps =
        lag + (is_input(projection.source) || projection.source < projection.target ? 1 : 0);
  }
  events = std::min(program.input_size(), least_events);
  for (std::size_t p = 0; p < inflows.size(); ++p) {
    const Population& population = program.populations[p];
    const std::size_t size = layer_size(inflows[p]);
    std::size_t ring_steps = 0;
    for (const Inflow& inflow : inflows[p]) ring_steps += inflow.ring_steps;
    for (std::size_t first = 0; first < population.size; first += size) {
      throw_if_interrupted();
      const LayerRequest request{.share = {p, first, std::min(size, population.size - first)},
                                 .inflows = inflows[p],
                                 .holds_input = holds_input};
      const bool has_room = 4 * (state_words + ring_steps * request.share.neurons) < most_bytes;
      if (has_room) layers.push_back({request.share, layer_table(program, request), state_words});
      if (!has_room || layers.back().table.bytes.size() > most_bytes)
        throw Error(
            fmt::format("the code would need more than 256 MiB at {}", quote(population.name)),
            "export a smaller network, or one with shorter delays");
      state_words += layers.back().table.header.state_bytes / 4;
    }
    events = std::max(events, population.size);
  }
  for (const Output& output : options.outputs) messages += messages_of(output);
  messages = rounded_up(std::max<std::size_t>(messages, 1), 8);
  events_at = state_words;
  messages_at = events_at + 2 * events;
  held_at = messages_at + messages;
  state_words = held_at + (holds_input ? 1 + program.input_size() : 0);
}

std::size_t Plan::messages_of(const Output& output) const {
  const Tap& tap = tap_of(output);
  std::size_t readings = 0;
  for (const TapPart& part : tap.parts) readings += part.positions.size();
  return tap.spiking ? tap.size : readings;
}

std::size_t Plan::state_word(std::size_t population, std::size_t neuron, Variable variable) const {
  const PlannedLayer& layer = *std::ranges::find_if(layers, [&](const PlannedLayer& one) {
    return one.share.population == population && neuron - one.share.first < one.share.neurons;
  });
  const LifcLayer& header = layer.table.header;
  return layer.state_at +
         (variable == Variable::voltage ? header.voltages_at : header.currents_at) / 4 + neuron -
         layer.share.first;
}

std::size_t Plan::output_values() const {
  std::size_t values = 0;
  for (const Output& output : options.outputs)
    values += output.classes.value_or(tap_of(output).size);
  return values;
}

std::size_t Plan::output_levels() const {
  std::size_t values = 0;
  for (const Output& output : options.outputs) values += tap_of(output).size;
  return values;
}

std::size_t Plan::table_bytes() const {
  std::size_t bytes = 0;
  for (const PlannedLayer& layer : layers) bytes += layer.table.bytes.size();
  return bytes;
}

}  // namespace lifc::c
