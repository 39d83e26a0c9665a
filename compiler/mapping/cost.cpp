#include "compiler/mapping/cost.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/mapping/mapping.h"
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
  for (const auto count : {&Cost::spikes, &Cost::synaptic_events, &Cost::neuron_updates,
                           &Cost::packets, &Cost::hops}) {
    sum.*count += work.*count;
  }
}

/// Adds up the work of each core in each step of the chip's clock.
class Meter {
 public:
  Meter(const Program& program, const Mapping& mapping, const Target& target)
      : program_(program),
        mapping_(mapping),
        target_(target),
        index_(program, mapping),
        branches_(index_.size()),
        neuron_hops_(index_.size()),
        farthest_(mapping.cores.size() + 1),
        work_(program.steps) {
    const auto axons = find_axons(program, mapping, index_);
    for (std::uint32_t c = 0; c < axons.size(); ++c) {
      for (const Axon& axon : axons[c]) {
        branches_[axon.neuron].push_back({c, axon.synapses});
        const std::uint32_t sender = index_.sender(axon.neuron);
        if (sender == mapping.cores.size()) continue;
        const auto distance =
            static_cast<double>(hops(mapping.cores[sender], mapping.cores[c], target.limits));
        neuron_hops_[axon.neuron] += distance;
        farthest_[sender] = std::max(farthest_[sender], distance);
      }
    }
  }

  std::size_t neurons() const { return index_.size(); }

  void add_sample(const Samples<std::int32_t>& input, const Trace& trace) {
    const OperationCosts& seconds = target_.costs.seconds;
    const bool sends_input = !input.constant || !target_.costs.host_sums_constant_input;
    const std::size_t chip_steps = program_.steps + latency_steps(program_);
    for (std::size_t now = 0; now < chip_steps; ++now) {
      busy_.assign(mapping_.cores.size() + 1, 0.0);
      if (sends_input && now < program_.steps)
        send(index_.first(from_input), input.at(0, now), work_[now]);
      for (std::size_t c = 0; c < mapping_.cores.size(); ++c) {
        const Core& core = mapping_.cores[c];
        const std::size_t step = now - program_.populations[core.population].start_step;
        if (step >= program_.steps) continue;  // Also before the start, where the difference wraps.
        work_[step].neuron_updates += static_cast<double>(core.neurons);
        busy_[c] += static_cast<double>(core.neurons) * seconds.neuron_update;
        const double spikes = send(
            index_.first(core.population) + core.first_neuron,
            trace[core.population].messages.at(0, step).subspan(core.first_neuron, core.neurons),
            work_[step]);
        work_[step].spikes += spikes;
        busy_[c] += spikes * seconds.spike;
      }
      const auto slowest = std::max_element(busy_.begin(), busy_.end() - 1);
      const double step_seconds = *slowest + target_.costs.barrier_seconds;
      total_.step_seconds += step_seconds / static_cast<double>(chip_steps);
      if (step_seconds <= total_.worst_step_seconds) continue;
      total_.worst_step_seconds = step_seconds;
      total_.slowest_core = static_cast<std::size_t>(slowest - busy_.begin());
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
    for (double* sum : {&cost.spikes, &cost.synaptic_events, &cost.neuron_updates, &cost.packets,
                        &cost.hops, &cost.step_seconds}) {
      *sum /= static_cast<double>(cost.samples);
    }
    const OperationCosts& joules = target_.costs.joules;
    cost.joules = cost.synaptic_events * joules.synaptic_event +
                  cost.neuron_updates * joules.neuron_update + cost.spikes * joules.spike +
                  cost.packets * joules.packet + cost.hops * joules.hop;
    return cost;
  }

  /// Delivers the non-zero messages of the neurons from number `first` on, and returns how many.
  double send(std::size_t first, std::span<const std::int32_t> messages, Cost& work) {
    const OperationCosts& seconds = target_.costs.seconds;
    const bool multicast = target_.limits.routing == Routing::multicast;
    double sent = 0;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (messages[i] == 0) continue;
      ++sent;
      const std::vector<Branch>& branches = branches_[first + i];
      if (branches.empty()) continue;
      work.packets += multicast ? 1 : static_cast<double>(branches.size());
      // A multicast tree is at least as long as its longest path.
      work.hops += multicast ? farthest_[index_.sender(first + i)] : neuron_hops_[first + i];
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
  /// Per sender.
  std::vector<double> farthest_;
  std::vector<double> busy_;
  /// The counts, by the sender's own step.
  std::vector<Cost> work_;
  /// The times.
  Cost total_;
};

Meter measure(const Program& program, const Mapping& mapping, const Target& target,
              const Samples<std::int32_t>& input) {
  check_slots(mapping, target);
  Meter meter(program, mapping, target);
  const Engine engine(program);
  const Recording messages(program.populations.size(), Watch{.messages = true});
  const std::size_t samples =
      std::clamp<std::size_t>(most_neuron_steps / (meter.neurons() * program.steps), 1,
                              std::min(most_samples, input.count));
  for (std::size_t k = 0; k < samples; ++k) {
    const Samples<std::int32_t> sample = input.slice(k * input.count / samples, 1);
    meter.add_sample(sample, engine.run(sample, messages));
  }
  return meter;
}

}  // namespace

Cost estimate_cost(const Program& program, const Mapping& mapping, const Target& target,
                   const Samples<std::int32_t>& input) {
  return measure(program, mapping, target, input).per_sample();
}

std::vector<Cost> estimate_cost_by_steps(const Program& program, const Mapping& mapping,
                                         const Target& target, const Samples<std::int32_t>& input) {
  return measure(program, mapping, target, input).per_sample_by_steps();
}

std::optional<std::string> overrun_warning(const Cost& cost, const Program& program,
                                           const Mapping& mapping, const Target& target) {
  const auto& tick = target.costs.tick_seconds;
  if (!tick || cost.worst_step_seconds <= *tick) return std::nullopt;
  const Core& core = mapping.cores[cost.slowest_core];
  const auto neurons = static_cast<std::size_t>(0.8 * static_cast<double>(core.neurons) * *tick /
                                                cost.worst_step_seconds);
  return fmt::format(
      "a core of {} would need an estimated {:.2g} ms for a step and overrun the chip's {:g} ms "
      "tick, which changes results there; lengthen the tick{}",
      quote(program.populations[core.population].name), 1e3 * cost.worst_step_seconds, 1e3 * *tick,
      neurons > 0 ? fmt::format(", or compile with --neurons-per-core {}", neurons) : "");
}

}  // namespace lifc
