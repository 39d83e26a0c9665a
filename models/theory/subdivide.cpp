#include "models/theory/subdivide.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::theory {
namespace {

constexpr std::uint16_t max_spikes_per_step = 4096;
constexpr std::size_t max_remembered_lines = std::size_t{1} << 18;

struct Synapse {
  std::uint32_t target;
  float weight;
};

/// A projection, arranged so that silent sources cost nothing.
struct Outgoing {
  std::vector<std::vector<Synapse>> by_source;
  /// For a projection of the input, what it gives: [frames][targets].
  std::vector<RoundedAffine> input_sums;
};

Outgoing arrange(const FloatProjection& projection, const Plane& plane, std::size_t frames) {
  Outgoing result;
  const std::size_t targets = target_count(projection.weights);
  const std::size_t sources = source_count(projection.weights);
  const bool reads_input = is_input(projection.source);
  result.input_sums.resize(reads_input ? frames * targets : 0);
  result.by_source.resize(reads_input ? 0 : sources);
  for (std::size_t i = 0; i < targets; ++i) {
    throw_if_interrupted();
    for_each_synapse(projection.weights, i, [&](std::size_t j, float weight) {
      if (weight == 0) return;
      if (!reads_input) {
        result.by_source[j].push_back({static_cast<std::uint32_t>(i), weight});
        return;
      }
      for (std::size_t frame = 0; frame < frames; ++frame) {
        const std::size_t at = frame * sources + j;
        const double origin = plane.origin[at];
        RoundedAffine input{{plane.x_end[at], plane.y_end[at], origin}};
        input.add({{-origin, -origin, 0}});
        input.scale(weight);
        result.input_sums[frame * targets + i].add(input);
      }
    });
  }
  return result;
}

/// Returns the sign of the function at a point, or 0 if doubles cannot tell.
int certain_sign(const RoundedAffine& function, const Point& point) {
  double value = 0;
  double error = underflow;
  for (std::size_t k = 0; k < 3; ++k) {
    const double size = std::abs(point.rounded[k]);
    const double term = std::abs(function.terms[k]);
    value += function.terms[k] * point.rounded[k];
    error += (function.errors[k] + 4 * roundoff * term) * size;
    if (size < 1e-100) error += (function.errors[k] + term) * 1e-100;
  }
  if (value > 2 * error) return 1;
  return value < -2 * error ? -1 : 0;
}

/// Works depth first. A part that is set aside resumes where it was cut off, and finds everything
/// before that place unchanged, so one history and one table of states serve all cells.
class Subdivider {
 public:
  Subdivider(History& history, const Subdivision& subdivision)
      : history_(history),
        network_(history.network()),
        subdivision_(subdivision),
        populations_(subdivision.cuts_only ? cutting_populations() : network_.populations.size()),
        states_(history.size()) {
    for (const FloatProjection& projection : network_.projections)
      outgoing_.push_back(arrange(projection, history.plane(), history.frames()));
  }

  void run(const Cell& start) {
    waiting_.push_back({start, {}});
    while (!waiting_.empty()) {
      cell_ = std::move(waiting_.back().cell);
      Place place = waiting_.back().place;
      waiting_.pop_back();
      for (; place.step < history_.steps(); ++place.step, place.population = 0) {
        throw_if_interrupted();
        for (; place.population < populations_; ++place.population, place.neuron = 0) {
          gather(place);
          for (; place.neuron < drive_.size(); ++place.neuron) step(place);
        }
      }
      subdivision_.on_cell(cell_);
    }
  }

 private:
  struct Part {
    Cell cell;
    Place place;
  };

  /// Returns how many leading populations hold all that can cut a cell, and all that feeds them.
  std::size_t cutting_populations() const {
    std::size_t count = 0;
    for (std::size_t p = 0; p < network_.populations.size(); ++p) {
      if (history_.wiring(p).analog && network_.populations[p].firing) count = p + 1;
    }
    for (std::size_t p = 0; p < count; ++p) {
      for (const FloatProjection* projection : history_.wiring(p).incoming) {
        if (!is_input(projection->source)) count = std::max(count, projection->source + 1);
      }
    }
    return count;
  }

  void gather(const Place& place) {
    drive_.assign(network_.populations[place.population].size, {});
    for (const FloatProjection* projection : history_.wiring(place.population).incoming) {
      if (place.step < projection->delay_steps) continue;
      const Outgoing& outgoing =
          outgoing_[static_cast<std::size_t>(projection - network_.projections.data())];
      const std::size_t then = place.step - projection->delay_steps;
      if (is_input(projection->source)) {
        const std::size_t first = then % history_.frames() * drive_.size();
        for (std::size_t i = 0; i < drive_.size(); ++i)
          drive_[i].add(outgoing.input_sums[first + i]);
        continue;
      }
      const std::size_t first_term = network_.populations[projection->source].firing ||
                                             !history_.wiring(projection->source).analog
                                         ? constant_term
                                         : 0;
      for (std::size_t k = first_term; k < 3; ++k)
        add_term(outgoing, {then, projection->source}, k);
    }
  }

  /// Adds term `k` of a population's messages to the drive.
  void add_term(const Outgoing& outgoing, Place source, std::size_t k) {
    const bool fires = network_.populations[source.population].firing.has_value();
    const double sum_roundoff = roundoff * static_cast<double>(outgoing.by_source.size() + 1);
    sums_.assign(drive_.size(), {});
    for (; source.neuron < outgoing.by_source.size(); ++source.neuron) {
      const RoundedAffine& voltage = states_[history_.index(source)].voltage;
      const double value = fires ? history_.spikes(source) : voltage.terms[k];
      const double error = (fires ? 0 : voltage.errors[k]) + std::abs(value) * sum_roundoff;
      if (value == 0 && error == 0) continue;
      for (const Synapse& synapse : outgoing.by_source[source.neuron]) {
        const double weight = synapse.weight;
        sums_[synapse.target][0] += weight * value;
        sums_[synapse.target][1] += std::abs(weight) * error + underflow;
      }
    }
    for (std::size_t i = 0; i < drive_.size(); ++i) {
      drive_[i].terms[k] += sums_[i][0];
      drive_[i].errors[k] += sums_[i][1] + std::abs(drive_[i].terms[k]) * roundoff;
    }
  }

  void step(const Place& place) {
    const FloatPopulation& population = network_.populations[place.population];
    SymbolicState<RoundedAffine>& state = states_[history_.index(place)];
    if (place.step == 0) {
      state = {.voltage = {{0, 0, population.voltage.initial[place.neuron]}}};
    } else {
      state = states_[history_.index({place.step - 1, place.population, place.neuron})];
    }
    step_affine(population, place.neuron, place.step, drive_[place.neuron], state,
                [&](Meeting meeting, const RoundedAffine& potential) {
                  const std::uint16_t count = spikes_at(place, meeting, potential);
                  history_.record(place, meeting, count);
                  return count;
                });
  }

  std::uint16_t spikes_at(const Place& place, Meeting meeting, const RoundedAffine& potential) {
    const FloatPopulation& population = network_.populations[place.population];
    std::uint16_t count = 0;
    while (reaches(place, meeting, potential, count + 1)) {
      if (population.firing->message == Message::spike) return 1;
      if (++count <= max_spikes_per_step) continue;
      throw Error(fmt::format("a neuron of {} sends more than {} spikes in one step",
                              quote(population.name), max_spikes_per_step),
                  fmt::format("give a smaller {}", option("box")));
    }
    return count;
  }

  /// Returns whether the potential holds `multiple` thresholds, after setting aside any part of
  /// the cell where the answer is another.
  bool reaches(const Place& place, Meeting meeting, RoundedAffine margin, int multiple) {
    const FloatFiring& firing = *network_.populations[place.population].firing;
    const double level = static_cast<double>(firing.threshold[place.neuron]) * multiple;
    const bool at_level = multiple > 1 || firing.comparison == Comparison::ge;
    margin.add_constant(-level);
    if (!history_.wiring(place.population).analog) {
      const double value = margin.terms[constant_term];
      if (std::abs(value) > 2 * margin.errors[constant_term]) return value > 0;
      const int order =
          cmp(history_.compared_potential(place, meeting).terms[constant_term], level);
      return order > 0 || (order == 0 && at_level);
    }
    signs_.clear();
    for (const Corner& corner : cell_) signs_.push_back(certain_sign(margin, *corner.point));
    if (signs_[0] != 0 && std::ranges::count(signs_, signs_[0]) == std::ssize(signs_))
      return signs_[0] > 0;
    return split(place, exact_margin(place, meeting, level, multiple), at_level);
  }

  bool split(const Place& place, const std::shared_ptr<const Line>& line, bool at_level) {
    const auto& [a, b, c] = *line;
    if (a == 0 && b == 0) return c > 0 || (c == 0 && at_level);
    for (std::size_t i = 0; i < cell_.size(); ++i) {
      if (signs_[i] == 0) signs_[i] = sign_at(*line, *cell_[i].point);
    }
    Cell above = clip(cell_, line, signs_, 1, at_level);
    Cell below = clip(cell_, line, signs_, -1, !at_level);
    const bool divides = std::ranges::count(signs_, 1) > 0 && std::ranges::count(signs_, -1) > 0;
    if (divides || std::ranges::count(signs_, 0) > 1) subdivision_.on_line(*line);
    if (below.empty()) {
      cell_ = std::move(above);
      return true;
    }
    if (!above.empty()) waiting_.push_back({std::move(above), place});
    cell_ = std::move(below);
    return false;
  }

  /// A neuron that hears no spikes has the same margin wherever its own past is the same.
  std::shared_ptr<const Line> exact_margin(const Place& place, Meeting meeting, double level,
                                           int multiple) {
    const auto compute = [&] {
      const auto [a, b, c] = history_.compared_potential(place, meeting).terms;
      return std::make_shared<const Line>(make_line(a, b, c - Rational(level)));
    };
    if (!history_.wiring(place.population).spike_sources.empty()) return compute();
    std::u32string key{static_cast<char32_t>(history_.index(place)),
                       static_cast<char32_t>(multiple)};
    for (Place past{0, place.population, place.neuron}; past.step < place.step; ++past.step) {
      key += char32_t{history_.spikes(past, Meeting::owed)};
      key += char32_t{history_.spikes(past, Meeting::sent)};
    }
    if (meeting == Meeting::sent) key += char32_t{history_.spikes(place, Meeting::owed)};
    if (margins_.size() > max_remembered_lines) margins_.clear();
    std::shared_ptr<const Line>& margin = margins_[key];
    if (!margin) margin = compute();
    return margin;
  }

  History& history_;
  const Network& network_;
  const Subdivision& subdivision_;
  std::size_t populations_;
  std::vector<Outgoing> outgoing_;
  /// The state after each place.
  std::vector<SymbolicState<RoundedAffine>> states_;
  std::unordered_map<std::u32string, std::shared_ptr<const Line>> margins_;
  Cell cell_;
  std::vector<Part> waiting_;
  std::vector<RoundedAffine> drive_;
  /// A value and its error for each target.
  std::vector<std::array<double, 2>> sums_;
  std::vector<int> signs_;
};

}  // namespace

void subdivide(History& history, const std::vector<Cell>& cells, const Subdivision& subdivision) {
  Subdivider subdivider(history, subdivision);
  for (const Cell& cell : cells) subdivider.run(cell);
}

}  // namespace lifc::theory
