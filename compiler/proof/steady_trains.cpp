#include "compiler/proof/steady_trains.h"
#include "runtime/reference/reference.h"

// Once its decisions to fire and to reset are fixed, a neuron that does not overflow only applies
// nondecreasing functions. So if two drives lead to the same decisions, every drive between them
// does too, with states between theirs, and bisection finds every train.

namespace lifc::proof {
namespace {

constexpr std::size_t most_runs = 8192;
/// A table's memory grows with the square of the steps, so long runs get fewer trains.
constexpr std::size_t most_train_steps = std::size_t{1} << 15;

struct Decisions {
  std::vector<std::int32_t> train;
  /// Per step: the thresholds that `subtract_no_delay` holds back from the comparison.
  std::vector<std::int32_t> withheld;

  bool operator==(const Decisions&) const = default;
};

class Tabulator {
 public:
  Tabulator(const Population& population, const Incoming& incoming, std::size_t neuron,
            std::size_t steps)
      : population_(population),
        incoming_(incoming),
        neuron_(neuron),
        steps_(steps),
        clears_later_(clears_later(population, steps)) {
    bounds_.states.reserve(steps);
    bounds_.totals.reserve(steps);
    spike_feedback_ = feedback_term(incoming, neuron, exactly(1), failed_).low;
    for (std::size_t step = 0; step < steps; ++step) {
      biases_.push_back(bias_at<std::int64_t>(population, neuron, step));
    }
  }

  std::optional<NeuronBounds> tabulate(Range arriving) && {
    const Decisions lowest = run(arriving.low);
    bounds_.trains.push_back(lowest.train);
    if (!arriving.is_point()) bisect(arriving, lowest, run(arriving.high));
    if (failed_) return std::nullopt;
    if (trains_ * steps_ > most_train_steps) bounds_.trains = {};
    return std::move(bounds_);
  }

 private:
  void bisect(Range drives, const Decisions& low, const Decisions& high) {
    if (failed_ || low == high) return;
    if (drives.high - drives.low == 1) {
      // The states and totals still cover every train.
      if (++trains_ * steps_ <= most_train_steps) bounds_.trains.push_back(high.train);
      return;
    }
    const std::int64_t middle = drives.low + (drives.high - drives.low) / 2;
    const Decisions between = run(middle);
    bisect({drives.low, middle}, low, between);
    bisect({middle, drives.high}, between, high);
  }

  Decisions run(std::int64_t arriving) {
    const bool first = runs_++ == 0;
    failed_ |= runs_ > most_runs;
    const std::size_t i = neuron_;
    const Firing& firing = population_.firing.value();
    ReferenceNeuron neuron{population_.current ? population_.current->initial[i] : 0,
                           population_.voltage.initial[i]};
    std::int64_t spikes = 0;
    std::int64_t total = 0;
    Decisions decisions{std::vector<std::int32_t>(steps_)};
    for (std::size_t step = 0; step < steps_; ++step) {
      if ((step == 0 || clears_later_) && clears_at(population_, step)) neuron = {};
      const std::int64_t feedback = spikes <= 1
                                        ? spikes * spike_feedback_
                                        : feedback_term(incoming_, i, exactly(spikes), failed_).low;
      if (firing.reset == Reset::subtract_no_delay)
        decisions.withheld.push_back(
            static_cast<std::int32_t>(firing.spikes_at(i, neuron.voltage)));
      spikes = step_neuron(population_, i, arriving + biases_[step] + feedback, neuron);
      failed_ |= neuron.overflowed || neuron.wrapped;
      decisions.train[step] = static_cast<std::int32_t>(spikes);
      total += spikes;
      const StateRange state{exactly(neuron.current), exactly(neuron.voltage), exactly(spikes)};
      if (first) {
        bounds_.states.push_back(state);
        bounds_.totals.push_back(exactly(total));
      }
      bounds_.states[step] = hull(bounds_.states[step], state);
      bounds_.totals[step] = hull(bounds_.totals[step], exactly(total));
    }
    return decisions;
  }

  const Population& population_;
  const Incoming& incoming_;
  std::size_t neuron_;
  std::size_t steps_;
  bool clears_later_;
  std::vector<std::int64_t> biases_;
  std::int64_t spike_feedback_ = 0;
  std::size_t runs_ = 0;
  std::size_t trains_ = 1;
  bool failed_ = false;
  NeuronBounds bounds_;
};

}  // namespace

std::optional<NeuronBounds> tabulate_trains(const Population& population, const Incoming& incoming,
                                            std::size_t neuron, Range arriving, std::size_t steps) {
  return Tabulator(population, incoming, neuron, steps).tabulate(arriving);
}

}  // namespace lifc::proof
