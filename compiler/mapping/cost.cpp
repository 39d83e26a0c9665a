#include "compiler/mapping/cost.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/mapping/mapping.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/engine/engine.h"

namespace lifc {
namespace {

constexpr std::size_t most_samples = 64;
constexpr std::size_t most_neuron_steps = std::size_t{1} << 21;

/// A neuron's synapses on one core.
struct Branch {
  std::uint32_t core = 0;
  std::uint32_t synapses = 0;
};

void add_counts(const Cost& work, Cost& sum) {
  for (const auto count : {&Cost::spikes, &Cost::synaptic_events, &Cost::host_synaptic_events,
                           &Cost::neuron_updates, &Cost::packets, &Cost::hops}) {
    sum.*count += work.*count;
  }
}

/// Adds up the work of each core in each step of the chip's clock.
class Meter {
 public:
  Meter(const Program& program, const Mapping& mapping, const Target& target, std::size_t steps)
      : program_(program),
        mapping_(mapping),
        target_(target),
        index_(program, mapping),
        branches_(index_.size()),
        neuron_hops_(index_.size()),
        work_(steps),
        total_{.worst_by_core = std::vector<double>(mapping.cores.size())} {
    const auto axons = find_axons(program, mapping, index_);
    std::vector<std::uint32_t> counts(index_.size());
    for (const std::vector<Axon>& arriving : axons) {
      for (const Axon& axon : arriving) ++counts[axon.neuron];
    }
    for (std::size_t neuron = 0; neuron < counts.size(); ++neuron)
      branches_[neuron].reserve(counts[neuron]);
    // From each sender, of which the last is the input.
    std::vector<double> distances(mapping.cores.size() + 1);
    for (std::uint32_t c = 0; c < axons.size(); ++c) {
      std::size_t measured = mapping.cores.size();
      for (const Axon& axon : axons[c]) {
        branches_[axon.neuron].push_back({c, axon.synapses});
        const std::uint32_t sender = index_.sender(axon.neuron);
        if (sender != measured && sender != mapping.cores.size())
          distances[measured = sender] =
              static_cast<double>(hops(mapping.cores[sender], mapping.cores[c], target.limits));
        neuron_hops_[axon.neuron] += distances[sender];
      }
    }
  }

  void add_sample(const Samples<std::int32_t>& input, const Trace& trace) {
    const OperationCosts& seconds = target_.costs.seconds;
    const bool sends_input = !input.constant || !target_.costs.host_sums_constant_input;
    const std::size_t chip_steps = work_.size() + latency_steps(program_);
    const double on_host = sends_input ? 0 : events_of(input.at(0, 0));
    for (Cost& work : work_) work.host_synaptic_events += on_host;
    for (std::size_t now = 0; now < chip_steps; ++now) {
      busy_.assign(mapping_.cores.size() + 1, 0.0);
      if (sends_input && now < work_.size())
        send(index_.first(from_input()), input.at(0, now), work_[now]);
      for (std::size_t c = 0; c < mapping_.cores.size(); ++c) {
        const Core& core = mapping_.cores[c];
        const std::size_t step = now - program_.populations[core.population].start_step;
        if (step >= work_.size()) continue;  // Also before the start, where the difference wraps.
        work_[step].neuron_updates += static_cast<double>(core.neurons);
        busy_[c] += static_cast<double>(core.neurons) * seconds.neuron_update;
        const double spikes = send(
            index_.first(core.population) + core.first_neuron,
            trace[core.population].messages.at(0, step).subspan(core.first_neuron, core.neurons),
            work_[step]);
        work_[step].spikes += spikes;
        busy_[c] += spikes * seconds.spike;
      }
      double slowest = 0;
      for (std::size_t c = 0; c < mapping_.cores.size(); ++c) {
        const double step_seconds = busy_[c] + target_.costs.barrier_seconds;
        total_.worst_by_core[c] = std::max(total_.worst_by_core[c], step_seconds);
        slowest = std::max(slowest, step_seconds);
      }
      total_.step_seconds += slowest / static_cast<double>(chip_steps);
      total_.worst_step_seconds = std::max(total_.worst_step_seconds, slowest);
    }
    ++total_.samples;
  }

  Cost per_sample() const {
    Cost sum = total_;
    for (const Cost& work : work_) add_counts(work, sum);
    return averaged(sum);
  }

  std::vector<Cost> per_sample_by_steps() const {
    std::vector<Cost> costs;
    Cost sum{.samples = total_.samples};
    for (const Cost& work : work_) {
      add_counts(work, sum);
      costs.push_back(averaged(sum));
    }
    return costs;
  }

 private:
  Cost averaged(Cost cost) const {
    for (double* sum : {&cost.spikes, &cost.synaptic_events, &cost.host_synaptic_events,
                        &cost.neuron_updates, &cost.packets, &cost.hops, &cost.step_seconds}) {
      *sum /= static_cast<double>(cost.samples);
    }
    const OperationCosts& joules = target_.costs.joules;
    cost.joules = cost.synaptic_events * joules.synaptic_event +
                  cost.neuron_updates * joules.neuron_update + cost.spikes * joules.spike +
                  cost.packets * joules.packet + cost.hops * joules.hop;
    return cost;
  }

  double events_of(std::span<const std::int32_t> input) const {
    double events = 0;
    for (std::size_t j = 0; j < input.size(); ++j) {
      for (const Branch& branch : branches_[index_.first(from_input()) + j])
        events += input[j] != 0 ? branch.synapses : 0;
    }
    return events;
  }

  /// Delivers the non-zero messages of the neurons from number `first` on, and returns how many.
  double send(std::size_t first, std::span<const std::int32_t> messages, Cost& work) {
    const OperationCosts& seconds = target_.costs.seconds;
    double sent = 0;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (messages[i] == 0) continue;
      ++sent;
      const std::vector<Branch>& branches = branches_[first + i];
      work.packets += static_cast<double>(branches.size());
      work.hops += neuron_hops_[first + i];
      for (const Branch& branch : branches) {
        work.synaptic_events += branch.synapses;
        busy_[branch.core] += branch.synapses * seconds.synaptic_event + seconds.packet;
      }
    }
    return sent;
  }

  const Program& program_;
  const Mapping& mapping_;
  const Target& target_;
  NeuronIndex index_;
  std::vector<std::vector<Branch>> branches_;
  std::vector<double> neuron_hops_;
  std::vector<double> busy_;
  /// The counts, by the sender's own step.
  std::vector<Cost> work_;
  /// The times.
  Cost total_;
};

std::size_t samples_to_simulate(const Program& program, std::size_t steps, std::size_t total) {
  const std::size_t values = (neuron_count(program) + program.input_size()) * steps;
  return std::clamp<std::size_t>(most_neuron_steps / values, 1, std::min(most_samples, total));
}

Meter measure(const Program& program, const Mapping& mapping, const Target& target,
              const Samples<std::int32_t>& input) {
  check_slots(mapping, target);
  Meter meter(program, mapping, target, input.steps);
  const Engine engine(program);
  const Recording messages(program.populations.size(), Watch{.messages = true});
  const std::size_t samples = samples_to_simulate(program, input.steps, input.count);
  for (std::size_t k = 0; k < samples; ++k) {
    const Samples<std::int32_t> sample = input.slice(k * input.count / samples, 1);
    meter.add_sample(sample, engine.run(sample, messages));
  }
  return meter;
}

}  // namespace

CostSamples::CostSamples(const Program& program, std::size_t steps, std::size_t total)
    : total_(total), wanted_(samples_to_simulate(program, steps, total)) {}

void CostSamples::add(const Samples<std::int32_t>& levels, std::size_t first) {
  if (first == 0) kept_ = levels.slice(0, 0);
  while (kept_.count < wanted_ && kept_.count * total_ / wanted_ < first + levels.count)
    kept_.append(levels, kept_.count * total_ / wanted_ - first);
}

std::vector<double> busiest_steps(const Program& program, const Mapping& mapping,
                                  const Target& target) {
  const NeuronIndex index(program, mapping);
  const auto axons = find_axons(program, mapping, index);
  const CostModel& costs = target.costs;
  const bool sends_input = !program.has_constant_input() || !costs.host_sums_constant_input;
  std::vector<double> steps;
  for (std::size_t c = 0; c < axons.size(); ++c) {
    double seconds =
        costs.barrier_seconds + static_cast<double>(mapping.cores[c].neurons) *
                                    (costs.seconds.neuron_update + costs.seconds.spike);
    for (const Axon& axon : axons[c]) {
      if (sends_input || index.sender(axon.neuron) != mapping.cores.size())
        seconds += axon.synapses * costs.seconds.synaptic_event + costs.seconds.packet;
    }
    steps.push_back(seconds);
  }
  return steps;
}

Cost estimate_cost(const Program& program, const Mapping& mapping, const Target& target,
                   const Samples<std::int32_t>& input) {
  return measure(program, mapping, target, input).per_sample();
}

std::vector<Cost> estimate_cost_by_steps(const Program& program, const Mapping& mapping,
                                         const Target& target, const Samples<std::int32_t>& input) {
  return measure(program, mapping, target, input).per_sample_by_steps();
}

std::optional<std::string> overrun_warning(const Cost& cost, const Program& program,
                                           const Mapping& mapping) {
  const auto& tick = mapping.tick_seconds;
  if (!tick || cost.worst_step_seconds <= *tick) return std::nullopt;
  const Core& core =
      mapping.cores[std::ranges::max_element(cost.worst_by_core) - cost.worst_by_core.begin()];
  return fmt::format(
      "on this data a core of {} would need an estimated {:.2g} ms for a step, and overrun the "
      "tick of {:g} ms; compile with {} on data like this",
      quote(program.populations[core.population].name), 1e3 * cost.worst_step_seconds, 1e3 * *tick,
      option("calibrate"));
}

}  // namespace lifc
