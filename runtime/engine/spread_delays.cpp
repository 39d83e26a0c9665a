#include "runtime/engine/spread_delays.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lifc::engine {
namespace {

class SpreadDelays final : public Synapses {
 public:
  struct Synapse {
    /// Among the sums, from the present step's on.
    std::uint16_t place;
    std::int16_t weight;
  };

  SpreadDelays(const std::vector<std::vector<Synapse>>& rows, std::size_t width, std::size_t steps,
               int shift, bool graded)
      : width_(width), ahead_(steps * width), shift_(shift), graded_(graded), starts_{0} {
    for (const std::vector<Synapse>& row : rows) {
      synapses_.insert(synapses_.end(), row.begin(), row.end());
      synapses_.resize(round_up(synapses_.size(), burst));
      starts_.push_back(synapses_.size());
    }
  }

  Forms forms() const override { return form::events | (graded_ ? form::values : 0); }
  /// The sums slide through twice their length. The last value says how far they have.
  std::size_t scratch_size() const override { return 2 * ahead_ + 1; }
  ScratchUse scratch_use() const override { return ScratchUse::memory; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    auto* const memory = reinterpret_cast<std::uint32_t*>(scratch);
    std::uint32_t& passed = memory[2 * ahead_];
    std::uint32_t* sums = memory + passed;
    for (const std::uint32_t source :
         std::span(messages.events.positions).first(messages.events.count)) {
      graded_ ? follow(source, messages.values[source], sums) : follow(source, 1, sums);
    }
    const int shift = shift_;
    for (std::size_t i = 0, width = width_; i < width; ++i)
      out[i] = static_cast<std::int32_t>(in[i] + (sums[i] << shift));
    passed += width_;
    if (passed < ahead_) return;
    std::copy_n(memory + ahead_, ahead_, memory);
    std::fill_n(memory + ahead_, ahead_ + 1, 0);
  }

 private:
  static constexpr std::size_t burst = 8;

  [[gnu::always_inline]] void follow(std::size_t source, std::uint32_t message,
                                     std::uint32_t* sums) const {
    const Synapse* end = synapses_.data() + starts_[source + 1];
    for (const Synapse* next = synapses_.data() + starts_[source]; next != end; next += burst) {
#pragma GCC unroll 8
      for (std::size_t k = 0; k < burst; ++k) sums[next[k].place] += message * next[k].weight;
    }
  }

  std::size_t width_;
  std::size_t ahead_;
  int shift_;
  bool graded_;
  std::vector<std::size_t> starts_;
  std::vector<Synapse> synapses_;
};

}  // namespace

std::unique_ptr<const Synapses> spread_delays(std::span<const DelayedConnection> parts) {
  const Connection& first = parts.front().connection;
  const std::size_t targets = target_count(first.weights);
  const std::size_t width = padded(targets);
  int shift = first.shift;
  std::size_t steps = 0;
  for (const auto& [part, further_steps] : parts) {
    shift = std::min(shift, part.shift);
    steps = std::max(steps, further_steps + 1);
  }
  if (shift < 0 || steps * width > std::size_t{1} << 16) return nullptr;
  std::vector<std::vector<SpreadDelays::Synapse>> rows(source_count(first.weights));
  bool fits = true;
  for (const DelayedConnection& part : parts) {
    for (std::size_t i = 0; i < targets; ++i) {
      for_each_synapse(part.connection.weights, first.target_order.neuron_at(i),
                       [&](std::size_t j, std::int64_t weight) {
                         weight <<= part.connection.shift - shift;
                         fits = fits && std::in_range<std::int16_t>(weight);
                         rows[first.source_order.place_of(j)].push_back(
                             {static_cast<std::uint16_t>(part.further_steps * width + i),
                              static_cast<std::int16_t>(weight)});
                       });
    }
  }
  if (!fits) return nullptr;
  return std::make_unique<SpreadDelays>(rows, width, steps, shift, !is_binary(first.range));
}

}  // namespace lifc::engine
