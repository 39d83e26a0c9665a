#include "compiler/quantize/profile.h"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "models/simulate/simulate.h"
#include "runtime/base/error.h"
#include "runtime/base/parallel.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Sums are formed in this many fixed parts, so that they do not depend on the thread count.
constexpr std::size_t parts = 4;

void include(std::vector<Interval>& ranges, std::span<const float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) ranges[i].include(values[i]);
}

void add_messages(Activity& activity, std::span<const float> values, double weight) {
  include(activity.messages, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    activity.mean[i] += weight * values[i];
    activity.mean_square[i] += weight * values[i] * values[i];
  }
}

void merge(Activity& total, const Activity& part) {
  for (std::size_t i = 0; i < total.mean.size(); ++i) {
    total.drive[i].include(part.drive[i]);
    total.current[i].include(part.current[i]);
    total.voltage[i].include(part.voltage[i]);
    total.messages[i].include(part.messages[i]);
    total.mean[i] += part.mean[i];
    total.mean_square[i] += part.mean_square[i];
  }
}

void measure(const FloatSimulator& simulator, const Samples<float>& samples, std::size_t begin,
             std::size_t end, Profile& profile) {
  const double weight = 1.0 / static_cast<double>(samples.count * samples.steps);
  simulator.observe(samples, begin, end, [&](const FloatStep& now) {
    Activity& activity = profile.populations[now.population];
    include(activity.drive, now.drive);
    include(activity.current, now.current);
    include(activity.voltage, now.peak_voltage);
    include(activity.voltage, now.voltage);
    add_messages(activity, now.messages, weight);
  });
  const std::size_t stored_steps = samples.constant ? 1 : samples.steps;
  for (std::size_t sample = begin; sample < end; ++sample) {
    for (std::size_t step = 0; step < stored_steps; ++step) {
      add_messages(profile.input, samples.at(sample, step),
                   1.0 / static_cast<double>(samples.count * stored_steps));
    }
  }
}

/// A neuron that the samples barely excite may yet do what its neighbours do, so each gets at least
/// a third of their largest range.
void add_headroom(std::vector<Interval>& ranges, const std::vector<Interval>& worst,
                  double headroom) {
  double largest = 0;
  for (const Interval& range : ranges) largest = std::max(largest, range.magnitude());
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const double reach = largest > 0 ? headroom * std::max(ranges[i].magnitude(), largest / 3)
                                     : worst[i].magnitude();
    ranges[i] = {std::max(-reach, worst[i].low), std::min(reach, worst[i].high)};
  }
}

}  // namespace

Profile::Profile(const Network& network) : input(network.input_size()) {
  for (const FloatPopulation& population : network.populations) {
    populations.emplace_back(population.size);
  }
}

Profile calibrated_profile(const Network& network, const Input& input,
                           const Samples<float>& samples, std::size_t threads) {
  const FloatSimulator simulator(network);
  std::vector<Profile> measured(parts, Profile(network));
  parallel_ranges(parts, threads, [&](std::size_t begin, std::size_t end) {
    for (std::size_t part = begin; part < end; ++part) {
      measure(simulator, samples, samples.count * part / parts, samples.count * (part + 1) / parts,
              measured[part]);
    }
  });
  Profile profile = std::move(measured[0]);
  const Profile worst = worst_case_profile(network, input, samples.steps);
  // Few samples show less of the tails.
  const double headroom = 1.5 + 4 / std::sqrt(static_cast<double>(samples.count));
  for (std::size_t part = 1; part < parts; ++part) merge(profile.input, measured[part].input);
  profile.input.messages = worst.input.messages;
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    Activity& activity = profile.populations[p];
    for (std::size_t part = 1; part < parts; ++part) merge(activity, measured[part].populations[p]);
    if (!std::ranges::all_of(activity.mean_square, [](double x) { return std::isfinite(x); })) {
      throw Error(fmt::format("the potentials of {} grow without bound on the calibration data",
                              quote(network.populations[p].name)),
                  "check --dt and --input-scale, and the weights of the model's loops");
    }
    add_headroom(activity.drive, worst.populations[p].drive, headroom);
    add_headroom(activity.current, worst.populations[p].current, headroom);
    add_headroom(activity.voltage, worst.populations[p].voltage, headroom);
    add_headroom(activity.messages, worst.populations[p].messages, headroom);
    const auto& firing = network.populations[p].firing;
    if (firing && firing->message == Message::spike)
      activity.messages = worst.populations[p].messages;
  }
  return profile;
}

}  // namespace lifc
