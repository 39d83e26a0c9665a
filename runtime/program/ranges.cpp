#include "runtime/program/ranges.h"

#include <limits>

#include "runtime/base/interrupt.h"
#include "runtime/program/neuron_ranges.h"

namespace lifc {
namespace {

/// A loop of graded messages whose ranges still grow after this many rounds is taken as unbounded.
constexpr int most_rounds = 16;
/// So is a neuron of a program without an end, after this many steps.
constexpr std::size_t most_settling_steps = 4096;

constexpr Range any_message{std::numeric_limits<std::int32_t>::min(),
                            std::numeric_limits<std::int32_t>::max()};

/// Returns a step from which on only its own state can change what a neuron does.
std::size_t last_change(const Population& population, std::size_t steps) {
  const auto& clearing = population.clearing;
  if (clearing && (clearing->period_steps < steps || clearing->offset_steps > 0)) return steps;
  return population.biases.empty() ? 0 : population.biases.back().first_step;
}

/// Assumes a range for each neuron's messages, and widens it until no neuron can leave its own
/// while the others keep theirs. By induction over the steps, all of them then hold.
class Analysis {
 public:
  explicit Analysis(const Program& program)
      : program_(program),
        incoming_(incoming_projections(program)),
        readers_(incoming_.size()),
        rounds_(incoming_.size()),
        stale_(incoming_.size(), true),
        risks_(incoming_.size()) {
    for (std::size_t p = 0; p < incoming_.size(); ++p) {
      messages_.emplace_back(has_fixed_range(program, p) ? 0 : program.populations[p].size);
      for (const Projection* projection : incoming_[p].others) {
        if (!has_fixed_range(program, projection->source))
          readers_[projection->source].push_back(p);
      }
    }
  }

  std::vector<OverflowRisk> run() && {
    while (std::find(stale_.begin(), stale_.end(), true) != stale_.end()) {
      for (std::size_t p = 0; p < stale_.size(); ++p) {
        if (stale_[p]) analyse(p);
      }
    }
    return std::move(risks_);
  }

 private:
  /// Every range of messages holds zero, so this also covers the steps before the first arrives.
  bool add_terms(const Projection& projection, std::vector<Range>& arriving) const {
    bool wraps = false;
    const auto add_all = [&](const auto& message_of) {
      for (std::size_t i = 0; i < arriving.size(); ++i) {
        arriving[i] += term_of(sum_range<__int128_t>(projection.weights, i, message_of),
                               projection.shift, wraps);
      }
    };
    if (has_fixed_range(program_, projection.source)) {
      const Range range = message_range(program_, projection.source);
      add_all([&](std::size_t) { return range; });
    } else {
      add_all([&](std::size_t j) { return messages_[projection.source][j]; });
    }
    return wraps;
  }

  void analyse(std::size_t p) {
    stale_[p] = false;
    const Population& population = program_.populations[p];
    OverflowRisk& risk = risks_[p] = {};
    std::vector<Range> arriving(population.size);
    for (const Projection* projection : incoming_[p].others) {
      if (add_terms(*projection, arriving)) risk.wrapping.push_back(projection);
    }
    risk.may_overflow = !risk.wrapping.empty();
    const std::size_t steady_from = last_change(population, program_.most_steps());
    const bool is_read = !readers_[p].empty();
    std::vector<Range> sent(population.size);
    for (std::size_t i = 0; i < population.size && (is_read || !risk.may_overflow); ++i) {
      throw_if_interrupted();
      NeuronRanges neuron(population, incoming_[p], i);
      bool settled = false;
      for (std::size_t step = 0; !settled && step < program_.steps.value_or(most_settling_steps);
           ++step) {
        sent[i] = hull(sent[i], neuron.step(arriving[i]).message);
        settled = step >= steady_from && neuron.is_settled();
      }
      if (!settled && !program_.steps) {
        sent[i] = any_message;
        risk.may_overflow = true;
      }
      risk.may_overflow |= neuron.may_overflow();
    }
    if (is_read) widen(p, sent);
  }

  void widen(std::size_t p, const std::vector<Range>& sent) {
    std::vector<Range>& assumed = messages_[p];
    const auto holds = [](Range outer, Range inner) { return hull(outer, inner) == outer; };
    if (std::ranges::equal(assumed, sent, holds)) return;
    const int round = rounds_[p]++;
    for (std::size_t i = 0; i < sent.size(); ++i) {
      // A loop only nears its limit, so later rounds overshoot by more and more.
      const Range extra{sent[i].low * round / 32, sent[i].high * round / 32};
      assumed[i] = round < most_rounds ? overlap(hull(assumed[i], sent[i] + extra), any_message)
                                       : any_message;
    }
    for (const std::size_t reader : readers_[p]) stale_[reader] = true;
  }

  const Program& program_;
  std::vector<Incoming> incoming_;
  /// The populations that depend on the range of each one's messages.
  std::vector<std::vector<std::size_t>> readers_;
  std::vector<std::vector<Range>> messages_;
  std::vector<int> rounds_;
  std::vector<bool> stale_;
  std::vector<OverflowRisk> risks_;
};

}  // namespace

bool has_fixed_range(const Program& program, std::size_t source) {
  if (is_input(source)) return true;
  const auto& firing = program.populations[source].firing;
  return firing && firing->message == Message::spike;
}

std::vector<OverflowRisk> overflow_risks(const Program& program) {
  require_features(program, NeuronRanges::handled | feature::endless, "the proof against overflow");
  return Analysis(program).run();
}

}  // namespace lifc
