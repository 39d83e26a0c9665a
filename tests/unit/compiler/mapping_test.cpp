#include "compiler/mapping/mapping.h"

#include <gmock/gmock.h>

#include "compiler/mapping/cost.h"
#include "compiler/targets/targets.h"
#include "runtime/base/random.h"
#include "tests/support/errors.h"

namespace lifc {
namespace {

using ::testing::AllOf;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::Optional;
using Integers = std::vector<std::int32_t>;

/// Dense layers whose neurons fire whenever any source does. The first size is the input's.
Program layers(const std::vector<std::size_t>& sizes, int weight_bits = 8) {
  Program program{.steps = 2, .inputs = {{.shape = {sizes[0]}}}};
  for (std::size_t p = 0; p + 1 < sizes.size(); ++p) {
    const std::size_t size = sizes[p + 1];
    const Integers zeros(size);
    program.populations.push_back({.name = "layer" + std::to_string(p),
                                   .size = size,
                                   .start_step = p + 1,
                                   .voltage = {.keep = zeros, .initial = zeros},
                                   .voltage_bias = zeros,
                                   .firing = Firing{.threshold = zeros, .reset_value = zeros}});
    program.projections.push_back(
        {"fc", p == 0 ? from_input() : p - 1, p, 1, 0, weight_bits,
         DenseWeights<std::int16_t>{size, sizes[p],
                                    std::vector<std::int16_t>(size * sizes[p], 1)}});
  }
  program.taps = {whole_tap("out", sizes.size() - 2, sizes.back(), true)};
  program.outputs = {Output{}};
  return program;
}

/// A chip of three by three cores, with a byte per synapse.
Target toy(Routing routing, std::size_t routing_entries = 1000) {
  Target target{
      .name = "toy",
      .limits = {.neurons = 10,
                 .memory_bytes = 100,
                 .memory_needed = [](const Program&,
                                     const CoreLoad& load) { return load.projections[0].synapses; },
                 .routing = routing,
                 .routing_entries = routing_entries}};
  for (int k = 0; k < 9; ++k) target.limits.slots.push_back({k % 3, k / 3});
  return target;
}

std::size_t traffic(const Mapping& mapping, const Links& links, const CoreLimits& limits) {
  std::size_t total = 0;
  for (std::size_t c = 0; c < mapping.cores.size(); ++c) {
    for (const Link& link : links[c])
      total += link.neurons * hops(mapping.cores[c], mapping.cores[link.core], limits);
  }
  return total;
}

TEST(Mapping, KeepsWithinEachTargetsLimitsAndSavesCoresWithFewerBits) {
  for (const Target* target : all_targets()) {
    const Program program = layers({2000, 1500, 1500, 10});
    const Mapping mapping = map_to_cores(program, *target);
    validate(mapping, program);
    std::size_t synapses = 0;
    for (const Core& core : mapping.cores) {
      EXPECT_LE(core.neurons, target->limits.neurons);
      EXPECT_LE(core.memory_bytes, target->limits.memory_bytes);
      EXPECT_LE(core.routing_entries, target->limits.routing_entries);
      synapses += core.synapses;
    }
    EXPECT_EQ(synapses, 1500U * (2000 + 1500 + 10));
    EXPECT_LT(map_to_cores(layers({2000, 1500, 1500, 10}, 4), *target).cores.size(),
              0.6 * mapping.cores.size());
  }
}

TEST(Mapping, SharesEvenlyAndSpillsOntoFurtherChips) {
  const Mapping even = map_to_cores(layers({5, 12}), toy(Routing::multicast));
  ASSERT_EQ(even.cores.size(), 2U);
  EXPECT_EQ(even.cores[0].neurons, 6U);
  const Program large = layers({50, 20});
  EXPECT_EQ(map_to_cores(large, toy(Routing::multicast), {.max_chips = 2}).chips(), 2U);
  EXPECT_THAT(error_of([&] { map_to_cores(large, toy(Routing::multicast), {.max_chips = 1}); }),
              AllOf(HasSubstr("needs 10 cores"), HasSubstr("can hold 9"),
                    HasSubstr("memory (1000 needed, 900 available)"), HasSubstr("--max-chips 2")));
  EXPECT_THAT(error_of([&] {
                map_to_cores(layers({101, 1}), toy(Routing::multicast));
              }),
              HasSubstr("neuron 0 of 'layer0' alone needs 101 bytes"));
}

TEST(Mapping, RespectsRoutingTables) {
  // Ten neurons that each reach five cores would need 50 entries.
  const Program program = layers({1, 10, 50});
  const Mapping mapping = map_to_cores(program, toy(Routing::unicast, 20));
  EXPECT_GT(mapping.cores.size(), 6U);
  for (const Core& core : mapping.cores) EXPECT_LE(core.routing_entries, 20U);
  EXPECT_EQ(map_to_cores(program, toy(Routing::multicast)).cores[0].routing_entries, 2U);
  EXPECT_THAT(error_of([&] { map_to_cores(program, toy(Routing::multicast, 1)); }),
              HasSubstr("needs 2 routing entries"));
}

TEST(Mapping, PlacesCoresNearTheirPartners) {
  const Program program = layers(std::vector<std::size_t>(13, 40));
  for (const Target* target : all_targets()) {
    Mapping mapping = map_to_cores(program, *target, {.neurons_per_core = 5});
    const Links links = find_links(program, mapping);
    const std::size_t placed = traffic(mapping, links, target->limits);
    Random random(1);
    for (std::size_t c = 1; c < mapping.cores.size(); ++c) {
      std::swap(mapping.cores[c].slot, mapping.cores[random.bits() % (c + 1)].slot);
    }
    EXPECT_LT(placed, 0.7 * traffic(mapping, links, target->limits)) << target->name;
  }
}

TEST(Cost, CountsTheWorkAndWarnsOfAnOverrun) {
  // Three of four inputs fire in both steps, and so do all 5 + 20 neurons, on 1 + 2 cores.
  const Program program = layers({4, 5, 20});
  const Samples<std::int32_t> input{1, 2, 4, true, {1, 1, 0, 1}};
  for (const Routing routing : {Routing::unicast, Routing::multicast}) {
    Target target = toy(routing);
    target.costs = {.joules = {.synaptic_event = 1, .spike = 1000},
                    .seconds = {.synaptic_event = 1e-4}};
    Mapping mapping = map_to_cores(program, target);
    const Cost cost = estimate_cost(program, mapping, target, input);
    EXPECT_EQ(cost.spikes, 2 * 25);
    EXPECT_EQ(cost.neuron_updates, 2 * 25);
    EXPECT_EQ(cost.synaptic_events, 2 * (3 * 5 + 5 * 20));
    EXPECT_EQ(cost.packets, 2 * (3 + 10));
    EXPECT_EQ(cost.joules, 230 + 50'000);
    EXPECT_DOUBLE_EQ(cost.worst_step_seconds, 50e-4);
    EXPECT_EQ(overrun_warning(cost, program, mapping), std::nullopt);
    mapping.tick_seconds = 4e-3;
    EXPECT_THAT(overrun_warning(cost, program, mapping),
                Optional(AllOf(HasSubstr("'layer1'"), HasSubstr("5 ms"))));
    target.costs.host_sums_constant_input = true;
    EXPECT_EQ(estimate_cost(program, mapping, target, input).synaptic_events, 2 * 5 * 20);
  }
}

}  // namespace
}  // namespace lifc
