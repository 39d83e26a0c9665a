#include "runtime/engine/tally.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace lifc::engine {
namespace {

/// A word holds this many bits from wherever they start in a byte.
constexpr std::size_t longest_run = 56;
/// Three values within this add up within 32 bits.
constexpr std::int64_t reach = 1 << 29;

bool may_tally(const Population& population) {
  constexpr Features handled = feature::current | feature::initial_current | feature::drive_shift |
                               feature::clearing | feature::spike_counts | feature::spike_cap |
                               feature::reset(Reset::zero) | feature::reset(Reset::none);
  const auto is_timed = [](const auto& bias) { return bias.first_step > 0; };
  return uses_only(population, handled) && std::ranges::none_of(population.biases, is_timed) &&
         (!population.current || std::ranges::max(population.current->keep) == 0);
}

bool has_few_sources(const Connection& connection) {
  const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&connection.weights);
  const std::size_t fan_in =
      conv != nullptr ? conv->geometry.kernel_size()
                      : stored_values(connection.weights).size() / target_count(connection.weights);
  return is_binary(connection.range) && fan_in <= Tally::most_sources;
}

/// Returns the `ignored` of a neuron that each spike gives the drive `unit`. It widens a range of
/// voltages until no step leaves it. A step keeps their order, so the range's ends speak for all.
std::optional<std::size_t> find_ignored(const Population& population, std::size_t i,
                                        std::int64_t unit, std::size_t sources, std::size_t planes,
                                        const NeuronArrays& arrays) {
  constexpr int most_rounds = 6;
  const auto bias = bias_at<std::int64_t>(population, i, 0);
  if ((std::abs(bias) + std::abs(unit) * static_cast<std::int64_t>(sources)) > reach >>
          population.drive_shift ||
      std::abs(std::int64_t{population.voltage_bias[i]}) > reach)
    return std::nullopt;
  Range voltages;
  voltages.include(population.voltage.initial[i]);
  std::optional<std::size_t> ignored;
  for (int round = 0; round < most_rounds && voltages.magnitude() <= reach; ++round) {
    const Range before = voltages;
    for (const std::int64_t voltage : {before.low, before.high}) {
      std::size_t silent = 0;
      for (std::size_t spikes = 0; spikes <= sources; ++spikes) {
        arrays.voltages[i] = static_cast<std::int32_t>(voltage);
        if (step_wide(population, i, bias + unit * static_cast<std::int64_t>(spikes), arrays))
          return std::nullopt;
        voltages.include(arrays.voltages[i]);
        if (arrays.messages[i] == 0 && spikes == silent + 1) silent = spikes;
        if (std::cmp_not_equal(arrays.messages[i], std::min(spikes - silent, planes)))
          return std::nullopt;
      }
      if (ignored.value_or(silent) != silent) return std::nullopt;
      ignored = silent;
    }
    if (voltages == before) return ignored;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Tally> Tally::make(const Population& population,
                                 std::span<const Connection> connections, std::size_t planes,
                                 bool forced) {
  if (planes == 0 || connections.empty() || connections.size() > most_sources ||
      !may_tally(population) || !std::ranges::all_of(connections, has_few_sources))
    return std::nullopt;
  std::vector<std::int32_t> currents(population.size), voltages(currents), messages(currents);
  Tally tally;
  std::vector<Tap> taps;
  std::int64_t last_unit = 0;
  for (std::size_t i = 0; i < population.size; ++i) {
    taps.clear();
    std::int64_t unit = 0;
    bool even = true;
    for (std::uint32_t k = 0; k < connections.size(); ++k) {
      const Connection& c = connections[k];
      for_each_synapse(
          c.weights, c.target_order.neuron_at(i), [&](std::size_t j, std::int64_t weight) {
            if (weight == 0) return;
            const std::int64_t term = c.shift < 0 ? weight >> -c.shift : weight << c.shift;
            even = even && (c.shift >= 0 || term << -c.shift == weight) &&
                   (taps.empty() || term == unit);
            unit = term;
            taps.push_back({k, static_cast<std::uint32_t>(c.source_order.place_of(j))});
          });
    }
    if (!even || taps.size() > most_sources) return std::nullopt;
    bool alike = i > 0 && unit == last_unit && taps.size() == tally.runs_.back().sources;
    for_each_per_neuron(population,
                        [&](const auto& values) { alike = alike && values[i] == values[i - 1]; });
    const auto follows = [&](Tap tap, Tap first) {
      return tap.connection == first.connection &&
             tap.place == first.place + tally.runs_.back().size;
    };
    if (alike && tally.runs_.back().size < longest_run &&
        std::ranges::equal(taps, std::span(tally.taps_).last(taps.size()), follows)) {
      ++tally.runs_.back().size;
      continue;
    }
    const auto ignored = alike ? tally.runs_.back().ignored
                               : find_ignored(population, i, unit, taps.size(), planes,
                                              {currents.data(), voltages.data(), messages.data()});
    if (!ignored || (!forced && tally.runs_.size() > population.size / 4)) return std::nullopt;
    tally.runs_.push_back(
        {1, static_cast<std::uint8_t>(taps.size()), static_cast<std::uint8_t>(*ignored)});
    tally.taps_.insert(tally.taps_.end(), taps.begin(), taps.end());
    tally.levels_ = std::max(tally.levels_, *ignored + planes);
    last_unit = unit;
  }
  return tally;
}

template <std::size_t Levels>
void Tally::step_with(std::span<const std::uint8_t* const> spikes, Messages& sent) const {
  const std::size_t planes = Levels == 1 ? 1 : sent.planes;
  const std::size_t pitch = sent.plane_bytes();
  std::uint8_t* out = sent.bits.data();
  const Tap* tap = taps_.data();
  // Each plane's last byte, of which so many bits are filled.
  std::array<std::uint64_t, Levels> open{};
  std::size_t filled = 0;
  for (const Run run : runs_) {
    // Entry k marks the neurons with more than k spikes.
    std::array<std::uint64_t, Levels> above{};
    for (const Tap* end = tap + run.sources; tap != end; ++tap) {
      std::uint64_t word = 0;
      std::memcpy(&word, spikes[tap->connection] + tap->place / 8, sizeof word);
      word >>= tap->place % 8;
#pragma GCC unroll 4
      for (std::size_t k = Levels - 1; k > 0; --k) above[k] |= above[k - 1] & word;
      above[0] |= word;
    }
    const std::uint64_t mask = (std::uint64_t{1} << run.size) - 1;
    const std::size_t bytes = (filled + run.size) / 8;
    for (std::size_t k = 0; k < planes; ++k) {
      const std::uint64_t word = open[k] | (above[Levels == 1 ? 0 : run.ignored + k] & mask)
                                               << filled;
      std::memcpy(out + k * pitch, &word, sizeof word);
      open[k] = word >> 8 * bytes;
    }
    out += bytes;
    filled = (filled + run.size) % 8;
  }
}

void Tally::step(std::span<const std::uint8_t* const> spikes, Messages& sent) const {
  if (levels_ == 1) {
    step_with<1>(spikes, sent);
  } else if (levels_ <= 4) {
    step_with<4>(spikes, sent);
  } else if (levels_ <= 8) {
    step_with<8>(spikes, sent);
  } else {
    step_with<2 * most_sources>(spikes, sent);
  }
  sent.ready = form::bits;
}

}  // namespace lifc::engine
