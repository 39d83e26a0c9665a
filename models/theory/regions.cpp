#include "models/theory/regions.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "models/theory/subdivide.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::theory {
namespace {

constexpr std::size_t max_places = std::size_t{1} << 22;

/// Numbers distinct values in the order of their first appearance.
class Tally {
 public:
  std::uint32_t add(std::string value, bool has_area) {
    const auto number = static_cast<std::uint32_t>(has_area_.size());
    const auto [entry, is_new] = numbers_.try_emplace(std::move(value), number);
    if (is_new) has_area_.push_back(false);
    if (has_area) has_area_[entry->second] = true;
    return entry->second;
  }

  RegionCount count() const {
    return {static_cast<std::size_t>(std::count(has_area_.begin(), has_area_.end(), true)),
            has_area_.size()};
  }

 private:
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<bool> has_area_;
};

/// Appends a number in a code that is short for small ones, and that no other code starts with.
void append(std::string& text, std::size_t number) {
  for (; number >= 0x80; number >>= 7U) text += static_cast<char>(number | 0x80U);
  text += static_cast<char>(number);
}

/// Tells cells apart by each layer's spikes, and by the output.
class Census {
 public:
  explicit Census(History& history)
      : history_(history),
        network_(history.network()),
        output_(network_.taps[find_output(network_.outputs).tap]),
        layers_(network_.populations.size()),
        first_spikes_(layers_.size()),
        numbers_(layers_.size()) {}

  /// Returns the numbers of `Polygon::regions` for the run in the history.
  std::vector<std::uint32_t> add(bool has_area) {
    std::vector<std::uint32_t> regions;
    for (std::size_t p = 0; p < layers_.size(); ++p) {
      if (!network_.populations[p].firing) continue;
      numbers_[p] = layers_[p].add(spike_pattern(p), has_area);
      regions.push_back(numbers_[p]);
    }
    if (has_constant_output()) regions.push_back(outputs_.add(output(), has_area));
    return regions;
  }

  void report(Partition& partition) const {
    for (std::size_t p = 0; p < layers_.size(); ++p) {
      if (network_.populations[p].firing)
        partition.layers.push_back({network_.populations[p].name, layers_[p].count()});
    }
    if (has_constant_output()) partition.constant = outputs_.count();
  }

 private:
  bool reads_potentials() const {
    return !output_.spiking || lifc::reads_potentials(find_output(network_.outputs).decoder);
  }

  bool has_constant_output() const {
    return !reads_potentials() || std::ranges::none_of(output_.parts, [&](const TapPart& part) {
      return history_.wiring(part.population).analog;
    });
  }

  /// Lists only the differences from the first cell, since large layers have few in a small box.
  std::string spike_pattern(std::size_t population) {
    std::vector<std::uint16_t>& first = first_spikes_[population];
    const std::size_t size = network_.populations[population].size;
    std::string pattern;
    std::size_t gap = 0;
    for (std::size_t step = 0; step < history_.steps(); ++step) {
      for (std::size_t i = 0; i < size; ++i, ++gap) {
        const std::uint16_t spikes = history_.spikes({step, population, i});
        if (first.size() == step * size + i) first.push_back(spikes);
        if (spikes == first[step * size + i]) continue;
        append(pattern, std::exchange(gap, 0));
        append(pattern, spikes);
      }
    }
    return pattern;
  }

  std::string output() {
    std::string value;
    for (const TapPart& part : output_.parts) {
      if (reads_potentials()) {
        append(value, potentials_number(part));
        continue;
      }
      for (std::size_t i = 0; i < part.positions.size(); ++i)
        append_spikes(value, part.population, i);
    }
    return value;
  }

  void append_spikes(std::string& value, std::size_t population, std::size_t neuron) const {
    const Decoder decoder = find_output(network_.outputs).decoder;
    std::size_t total = 0;
    std::size_t silence = 0;
    for (std::size_t step = 0; step < history_.steps(); ++step) {
      const std::size_t spikes = history_.spikes({step, population, neuron});
      if (decoder == Decoder::none) append(value, spikes);
      total += spikes;
      if (total == 0) ++silence;
    }
    append(value, decoder == Decoder::first_spike ? silence : total);
  }

  /// Exact potentials are slow, so they are worked out once for each pattern that feeds them.
  std::uint32_t potentials_number(const TapPart& part) {
    std::string cause;
    append(cause, part.population);
    for (const std::size_t source : history_.wiring(part.population).spike_sources)
      append(cause, numbers_[source]);
    const auto [entry, is_new] = potentials_by_cause_.try_emplace(std::move(cause));
    if (!is_new) return entry->second;
    std::string value;
    for (std::size_t i = 0; i < part.positions.size(); ++i) {
      Rational result;
      std::size_t step = 0;
      for (const auto& state : history_.states(part.population, i)) {
        const ExactAffine& read =
            part.variable == Variable::voltage ? state.voltage : state.current;
        const Rational now =
            Rational(part.gain[i]) * read.terms[constant_term] +
            Rational(part.spike_gain[i]) * history_.spikes({step++, part.population, i});
        if (find_output(network_.outputs).decoder != Decoder::max) {
          result += now;
        } else if (step == 1 || now > result) {
          result = now;
        }
        if (find_output(network_.outputs).decoder == Decoder::none || step == history_.steps())
          value += result.get_str(32) + ' ';
      }
    }
    return entry->second = potentials_.add(std::move(value), true);
  }

  History& history_;
  const Network& network_;
  const Tap& output_;
  /// These three are by population.
  std::vector<Tally> layers_;
  std::vector<std::vector<std::uint16_t>> first_spikes_;
  std::vector<std::uint32_t> numbers_;
  Tally outputs_;
  Tally potentials_;
  std::unordered_map<std::string, std::uint32_t> potentials_by_cause_;
};

bool spans_a_plane(const Plane& plane) {
  std::optional<std::array<Rational, 2>> first;
  for (std::size_t i = 0; i < plane.origin.size(); ++i) {
    const Rational origin(plane.origin[i]);
    const Rational x = Rational(plane.x_end[i]) - origin;
    const Rational y = Rational(plane.y_end[i]) - origin;
    if (first && (*first)[0] * y != (*first)[1] * x) return true;
    if (x != 0 || y != 0) first = {x, y};
  }
  return false;
}

void check(const Network& network, const RegionOptions& options) {
  const Plane& plane = options.plane;
  const std::size_t width = network.input_size();
  const std::size_t size = plane.origin.size() > width ? width * options.steps : width;
  for (const std::vector<float>* point : {&plane.origin, &plane.x_end, &plane.y_end}) {
    if (point->size() != size ||
        !std::ranges::all_of(*point, [](float value) { return std::isfinite(value); })) {
      throw Error(
          fmt::format("the plane's samples must each have {}, all finite", counted(size, "value")),
          "give three samples of the model's input");
    }
  }
  if (size > 1 && !spans_a_plane(plane))
    throw Error("the three samples lie on one line", "choose samples that span a plane");
  if (const auto& box = options.box; box && (box->x_min >= box->x_max || box->y_min >= box->y_max))
    throw Error("the box is empty", "give each axis its lower end first, and a greater upper end");
  require_features(network, symbolic_features, "the counting of regions");
  const std::size_t most = std::min(max_region_steps, max_places / (neuron_count(network) + 1));
  if (options.steps == 0 || options.steps > most) {
    throw Error(fmt::format("cannot count this model's regions over {}; the limit is {}",
                            counted(options.steps, "step"), most),
                fmt::format("use fewer {}, or a smaller model", option("steps")));
  }
}

void refuse_endless_spikes(const History& history) {
  const auto& populations = history.network().populations;
  for (std::size_t p = 0; p < populations.size(); ++p) {
    const auto& firing = populations[p].firing;
    if (!firing || firing->message != Message::count || !history.wiring(p).analog) continue;
    throw Error(fmt::format("{} can send any number of spikes in a step, so the whole plane has "
                            "infinitely many regions",
                            quote(populations[p].name)),
                fmt::format("give a {}", option("box")));
  }
}

[[noreturn]] void refuse(const std::string& message, const std::optional<Box>& box) {
  const Box whole = box.value_or(Box{0, 1, 0, 1});
  const Rational x = whole.x_min + (whole.x_max - whole.x_min) / 10;
  const Rational y = whole.y_min + (whole.y_max - whole.y_min) / 10;
  throw Error(message,
              fmt::format("try a smaller box, such as {}={},{},{},{}, or fewer {}, or raise {}",
                          option("box"), whole.x_min.get_str(), x.get_str(), whole.y_min.get_str(),
                          y.get_str(), option("steps"), option("max-lines")));
}

Line without_orientation(Line line) {
  if (line[0] < 0 || (line[0] == 0 && line[1] < 0)) {
    for (Integer& coefficient : line) coefficient = -coefficient;
  }
  return line;
}

/// Cells grow with the square of the lines, so a walk along the border refuses far sooner.
void refuse_many_lines(History& history, const RegionOptions& options) {
  std::set<Line> lines;
  const auto on_line = [&](const Line& line) {
    lines.insert(without_orientation(line));
    if (lines.size() <= options.max_lines) return;
    refuse(fmt::format("more than {} cross the {}", counted(options.max_lines, "line"),
                       options.box ? "box" : "plane"),
           options.box);
  };
  subdivide(history, probes(options.box), {true, on_line, [](const Cell&) {}});
}

Polygon rounded(const Cell& cell, std::vector<std::uint32_t> regions) {
  Polygon polygon{.regions = std::move(regions)};
  for (const Corner& corner : cell) {
    const auto [x, y, w] = corner.point->rounded;
    if (w > 0) polygon.corners.push_back({x / w, y / w});
  }
  return polygon;
}

}  // namespace

Partition count_regions(const Network& network, const RegionOptions& options,
                        const std::function<void(std::size_t)>& on_progress) {
  check(network, options);
  History history(network, options.plane, options.steps);
  if (!options.box) refuse_endless_spikes(history);
  refuse_many_lines(history, options);

  // With feedback, lines can end inside the box, unseen from its border. The axes add two lines.
  const std::size_t max_cells = 1 + (options.max_lines + 2) * (options.max_lines + 3) / 2;
  std::size_t cells = 0;
  Partition partition;
  Census census(history);
  std::set<Line> lines;
  const auto on_cell = [&](const Cell& cell) {
    const bool has_area = cell.size() > 2;
    std::vector<std::uint32_t> regions = census.add(has_area);
    if (!has_area) return;
    if (++cells > max_cells) {
      refuse(
          fmt::format("there are more cells than {} can make", counted(options.max_lines, "line")),
          options.box);
    }
    if (on_progress) on_progress(cells);
    if (options.keep_polygons) partition.polygons.push_back(rounded(cell, std::move(regions)));
  };
  subdivide(history, cover(options.box),
            {false, [&](const Line& line) { lines.insert(without_orientation(line)); }, on_cell});
  census.report(partition);
  while (!lines.empty()) partition.lines.push_back(std::move(lines.extract(lines.begin()).value()));
  return partition;
}

}  // namespace lifc::theory
