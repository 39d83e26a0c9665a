// Finds the breakpoints of a population's spike trains by bisection, with its bursts as the oracle.
//
// While two runs of a neuron have sent the same spikes, the one with the larger drive has the
// larger state, because decay and addition keep order. So if two drives give the same train and no
// overflow, so does every drive between them. `subtract-no-delay` is the exception: what it owes
// depends on more than the spikes.

#include "runtime/engine/train_lookup.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/engine/plan.h"

namespace lifc::engine {
namespace {

constexpr std::size_t buckets = TrainLookup::buckets;
/// Bursts beat the table in fewer steps, or if more buckets are undecided.
constexpr std::size_t least_steps = 4;
/// For more neurons, the table needs twice the steps.
constexpr std::size_t cached_neurons = 4096;
constexpr std::size_t most_undecided = buckets / 20;
/// Keeps every difference of two drives within 32 bits.
constexpr std::int64_t widest_drive = (1 << 30) - 1;

bool has_steady_drive(const Layer& layer, std::size_t steps) {
  if (const auto& clearing = layer.population.clearing) {
    if ((clearing->offset_steps > 0 ? clearing->offset_steps : clearing->period_steps) < steps)
      return false;
  }
  const auto is_steady = [](const Feed& link) {
    return link.role == Feed::Role::feedback || (link.steady && link.lag_steps == 0);
  };
  return std::ranges::all_of(layer.links, is_steady) &&
         std::ranges::all_of(layer.biases, [](const Bias& bias) { return bias.first_step == 0; });
}

/// Runs a population from its initial state under steady drives.
class Oracle {
 public:
  Oracle(const Layer& layer, const BurstNeurons& neurons, std::size_t steps)
      : layer_(layer),
        neurons_(neurons),
        drives_(neurons.width),
        currents_(neurons.width),
        voltages_(neurons.width),
        discarded_(neurons.width),
        spikes_(steps, std::vector<std::uint8_t>(neurons.width / 8 + 8)) {
    const Population& population = layer.population;
    if (population.clearing && population.clearing->offset_steps == 0) return;
    voltages_ = to_lanes(population.voltage.initial);
    if (population.current) currents_ = to_lanes(population.current->initial);
  }

  std::size_t size() const { return layer_.population.size; }

  /// Gives neuron i the drive `drive_of(i)`. Returns false if something may have overflowed.
  template <class DriveOf>
  bool run(DriveOf drive_of) {
    for (std::size_t i = 0; i < size(); ++i) drives_[i] = static_cast<std::int32_t>(drive_of(i));
    std::array<const std::int32_t*, Burst::max_steps> drives;
    drives.fill(drives_.data());
    std::array<std::uint8_t*, Burst::max_steps> spikes;
    for (std::size_t step = 0; step < spikes_.size(); ++step) spikes[step] = spikes_[step].data();
    return layer_.run_burst(neurons_, {.steps = spikes_.size(),
                                       .end = neurons_.width,
                                       .drives = drives.data(),
                                       .spikes = spikes.data(),
                                       .currents = currents_.data(),
                                       .voltages = voltages_.data(),
                                       .next_currents = discarded_.data(),
                                       .next_voltages = discarded_.data()});
  }

  /// Returns whether neuron i fired in every step of the latest run, or else in none.
  bool always(bool fired, std::size_t i) const {
    return std::ranges::all_of(
        spikes_, [&](const auto& bits) { return ((bits[i / 8] >> i % 8 & 1) != 0) == fired; });
  }

  /// Returns the train that all neurons had in the latest run, or `undecided`.
  std::int32_t shared_train() const {
    std::uint32_t train = 0;
    for (std::size_t step = 0; step < spikes_.size(); ++step) {
      const std::uint8_t* bits = spikes_[step].data();
      const unsigned all = (bits[0] & 1U) * 255;
      unsigned differing = (bits[size() / 8] ^ all) & ((1U << size() % 8) - 1);
      for (std::size_t byte = 0; byte < size() / 8; ++byte) differing |= bits[byte] ^ all;
      if (differing != 0) return TrainLookup::undecided;
      train |= (all & 1) << (31 - step);
    }
    return static_cast<std::int32_t>(train);
  }

  /// Brings `trains` up to date with the latest run. `seen` holds the spikes that they stand for.
  void update(std::vector<std::int32_t>& trains, std::vector<std::uint64_t>& seen) const {
    const std::size_t words = round_up(neurons_.width, 64) / 64;
    seen.resize(spikes_.size() * words);
    for (std::size_t step = 0; step < spikes_.size(); ++step) {
      for (std::size_t k = 0; k < words; ++k) {
        std::uint64_t word = 0;
        std::memcpy(&word, &spikes_[step][8 * k], sizeof word);
        for (auto changes = word ^ std::exchange(seen[step * words + k], word); changes != 0;
             changes &= changes - 1)
          trains[64 * k + std::countr_zero(changes)] ^=
              static_cast<std::int32_t>(1U << (31 - step));
      }
    }
  }

 private:
  const Layer& layer_;
  const BurstNeurons& neurons_;
  Lanes<std::int32_t> drives_;
  Lanes<std::int32_t> currents_;
  Lanes<std::int32_t> voltages_;
  Lanes<std::int32_t> discarded_;
  std::vector<std::vector<std::uint8_t>> spikes_;
};

/// Returns a drive between zero and `reach` under which no neuron overflows, if there is one.
std::int32_t safe_drive(Oracle& oracle, std::int64_t reach) {
  while (reach != 0 && !oracle.run([&](std::size_t) { return reach; })) reach = reach * 3 / 4;
  return static_cast<std::int32_t>(reach);
}

/// Returns for each neuron about the drive at which it stops being silent, or with `fired` at which
/// it starts to fire in every step.
std::vector<std::int32_t> find_ends(Oracle& oracle, const Window& window, bool fired) {
  std::vector<std::int32_t> below(oracle.size(), window.low);
  for (std::int32_t gap = window.high - window.low; gap > 1;) {
    gap -= gap / 2;
    const auto tried = [&](std::size_t i) {
      return below[i] + std::min(gap, window.high - below[i]);
    };
    oracle.run(tried);
    for (std::size_t i = 0; i < below.size(); ++i) {
      if (oracle.always(fired, i) != fired) below[i] = tried(i);
    }
  }
  return below;
}

class TableFiller {
 public:
  TableFiller(Oracle& oracle, TrainLookup& table, std::size_t allowed_undecided)
      : oracle_(oracle), table_(table), allowed_undecided_(allowed_undecided) {
    for (std::size_t i = 0; i < oracle.size(); ++i) widths_.push_back(1.0 / table.scale[i]);
  }

  /// Returns false if too many buckets are undecided.
  bool fill() {
    const auto train_of = [&](std::int32_t drive) {
      return oracle_.run([&](std::size_t) { return drive; }) ? oracle_.shared_train()
                                                             : TrainLookup::undecided;
    };
    return fill(0, buckets, train_of(table_.window.low), train_of(table_.window.high));
  }

 private:
  /// Covers the rounding of a bucket's computation in float, which is below 2^-9 buckets.
  static constexpr double margin = 0.01;

  /// Returns the train just below the start of a bucket if `side` is -1, and just above if it is 1.
  std::int32_t train_near(std::size_t bucket, int side) {
    const double position = static_cast<double>(bucket) - 0.5 + side * margin;
    const bool safe = oracle_.run([&](std::size_t i) {
      const double distance =
          std::min<double>(position * widths_[i], table_.high[i] - table_.low[i]);
      return table_.low[i] + static_cast<std::int32_t>(distance);
    });
    return safe ? oracle_.shared_train() : TrainLookup::undecided;
  }

  bool fill(std::size_t begin, std::size_t end, std::int32_t first, std::int32_t last) {
    if (first == last && first != TrainLookup::undecided) {
      std::fill(&table_.trains[begin], table_.trains.data() + end, first);
      return true;
    }
    if (end - begin == 1) return allowed_undecided_-- > 0;
    const std::size_t middle = (begin + end) / 2;
    return fill(begin, middle, first, train_near(middle, 1)) &&
           fill(middle, end, train_near(middle, -1), last);
  }

  Oracle& oracle_;
  TrainLookup& table_;
  std::size_t allowed_undecided_;
  /// Per neuron: the drives in a bucket.
  std::vector<double> widths_;
};

/// Returns false if there are too many drives between silence and steady firing.
bool fill_per_neuron(Oracle& oracle, TrainLookup& table) {
  constexpr std::int64_t most_buckets = 1 << 20;
  std::int64_t total = 1;  // The padding reads the first.
  std::int32_t widest = 0;
  for (std::size_t i = 0; i < oracle.size(); ++i) {
    table.first_bucket[i] = static_cast<std::int32_t>(total);
    table.scale[i] = 1;
    widest = std::max(widest, table.high[i] - table.low[i]);
    total += table.high[i] - table.low[i] + 1;
    if (total > most_buckets || widest > std::int32_t{buckets}) return false;
  }
  table.trains.assign(total, 0);
  std::vector<std::int32_t> trains(table.low.size());
  std::vector<std::uint64_t> seen;
  const auto run = [&](auto drive_of) {
    const bool safe = oracle.run(drive_of);
    oracle.update(trains, seen);
    return safe;
  };
  for (std::int32_t above = 0; above <= widest; ++above) {
    const auto drive_of = [&](std::size_t i) {
      return std::min(table.low[i] + above, table.high[i]);
    };
    if (!run(drive_of)) return false;
    for (std::size_t i = 0; i < oracle.size(); ++i)
      table.trains[table.first_bucket[i] + drive_of(i) - table.low[i]] = trains[i];
  }
  // The outer buckets also stand for all drives beyond them.
  for (const std::int32_t end : {table.window.low, table.window.high}) {
    if (!run([&](std::size_t) { return end; })) return false;
    for (std::size_t i = 0; i < oracle.size(); ++i) {
      if (table.trains[table.first_bucket[i] + std::clamp(end, table.low[i], table.high[i]) -
                       table.low[i]] != trains[i])
        return false;
    }
  }
  return true;
}

}  // namespace

std::optional<TrainLookup> to_train_lookup(const Layer& layer, std::size_t steps,
                                           std::int64_t largest_drive, bool forced) {
  constexpr Features handled = feature::integer_lif & ~feature::reset(Reset::subtract_no_delay);
  if (!layer.bursts || !uses_only(layer.population, handled) || steps > Burst::max_steps ||
      !has_steady_drive(layer, steps) ||
      (!forced && steps < least_steps * (layer.population.size > cached_neurons ? 2 : 1))) {
    return std::nullopt;
  }
  Oracle oracle(layer, *layer.bursts, steps);
  const std::int64_t reach = std::min(largest_drive, widest_drive);
  const std::size_t width = layer.bursts->width;
  // The padding has a scale of zero, and so reads the first bucket, which is silent.
  TrainLookup table{.window = {safe_drive(oracle, -reach), safe_drive(oracle, reach)},
                    .low = Lanes<std::int32_t>(width),
                    .high = Lanes<std::int32_t>(width),
                    .scale = Lanes<float>(width),
                    .first_bucket = Lanes<std::int32_t>(width),
                    .trains = Lanes<std::int32_t>(buckets, TrainLookup::undecided)};
  const std::vector<std::int32_t> silent = find_ends(oracle, table.window, false);
  const std::vector<std::int32_t> busy = find_ends(oracle, table.window, true);
  for (std::size_t i = 0; i < oracle.size(); ++i) {
    // Most drives fall into the outer buckets, so no breakpoint may.
    const std::int64_t spare = std::max(busy[i] - silent[i], 0) / std::int64_t{buckets} + 2;
    table.low[i] =
        static_cast<std::int32_t>(std::max<std::int64_t>(silent[i] - spare, table.window.low));
    table.high[i] = static_cast<std::int32_t>(
        std::min<std::int64_t>(std::max(busy[i], silent[i]) + spare, table.window.high));
    table.scale[i] =
        float{buckets - 1} / static_cast<float>(std::max(table.high[i] - table.low[i], 1));
  }
  const auto fill_shared = [&](std::size_t allowed) {
    return TableFiller(oracle, table, allowed).fill() && table.trains[0] == 0;
  };
  if (fill_shared(most_undecided)) return table;
  if (TrainLookup own = table; fill_per_neuron(oracle, own)) return own;
  return forced && fill_shared(buckets) ? std::optional(table) : std::nullopt;
}

}  // namespace lifc::engine
