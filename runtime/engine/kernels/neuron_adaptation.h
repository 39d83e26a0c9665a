// The adaptive neuron in 32-bit lanes, with its products in 64.
//
// Applies to the adaptive populations that `to_lane_neurons` accepts, on vector targets.
// Exact because a vector is stored only if the parts of each sum keep within `LaneSum::reach`, so
// that none wraps, and the results keep within their bounds. `step_wide` takes the other vectors.

namespace lifc::engine::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

/// Neurons are taken this many at a time, in a pass for each sum.
constexpr std::size_t chunk_lanes = 8 * block_lanes;

/// A chunk's arrays.
struct TermSources {
  /// By `TermSource`.
  std::array<const std::int32_t*, 3> values;
  const std::int32_t* spiked;
  std::size_t first;
  std::size_t count;
};

/// Writes the sums of `Count` products, and marks in `strays` the lanes where they are out of
/// reach.
template <std::size_t Count, bool AfterSpikes>
void sum_products(const LaneSum& terms, TermSources chunk, std::int32_t* sums,
                  std::int32_t* strays) {
  const hn::Repartition<std::uint64_t, Tag> du64;
  const auto odd_lanes = [&](Vector lanes) HWY_ATTR {
    return hn::BitCast(d32, hn::ShiftRight<32>(hn::BitCast(du64, lanes)));
  };
  const std::size_t count = AfterSpikes ? terms.products.size() : Count;
  std::array<const std::int32_t*, Count> factors{};
  std::array<const std::int32_t*, Count> sources{};
  for (std::size_t k = 0; k < count; ++k) {
    factors[k] = &terms.products[k].factors[chunk.first];
    sources[k] = chunk.values[static_cast<std::size_t>(terms.products[k].from)];
  }
  // The offset puts the sums that are within reach below 2^31, once the factors' bits are gone.
  constexpr std::int32_t offset = 2 * (LaneSum::reach + 1);
  for (std::size_t i = 0; i < chunk.count; i += lane_count) {
    auto even = hn::Set(du64, (std::uint64_t{offset} << factor_bits) + (1 << (factor_bits - 1)));
    auto odd = even;
    LIFC_UNROLL for (std::size_t k = 0; k < count; ++k) {
      Vector factor = hn::Load(d32, factors[k] + i);
      if (AfterSpikes && terms.products[k].after_spike)
        factor = hn::And(factor, hn::Load(d32, chunk.spiked + i));
      const Vector source = hn::Load(d32, sources[k] + i);
      even = hn::Add(even, hn::BitCast(du64, hn::MulEven(factor, source)));
      odd = hn::Add(odd, hn::BitCast(du64, hn::MulEven(odd_lanes(factor), odd_lanes(source))));
    }
    const Vector excess = hn::BitCast(d32, hn::ShiftRight<factor_bits + 31>(hn::Or(even, odd)));
    hn::Store(hn::Or(excess, hn::Load(d32, strays + i)), d32, strays + i);
    const Vector whole = hn::OddEven(hn::BitCast(d32, hn::ShiftLeft<32 - factor_bits>(odd)),
                                     hn::BitCast(d32, hn::ShiftRight<factor_bits>(even)));
    hn::Store(hn::Sub(whole, hn::Set(d32, offset)), d32, sums + i);
  }
}

inline void sum_terms(const LaneSum& terms, TermSources chunk, std::int32_t* sums,
                      std::int32_t* strays) {
  static constexpr std::array loops{&sum_products<0, false>, &sum_products<1, false>,
                                    &sum_products<2, false>, &sum_products<3, false>};
  // No two terms differ only in their factors.
  constexpr std::size_t most_products = 6;
  const bool after_spikes = std::ranges::any_of(terms.products, &LaneSum::Product::after_spike);
  (after_spikes ? &sum_products<most_products, true> : loops[terms.products.size()])(terms, chunk,
                                                                                     sums, strays);
  for (const Lanes<std::int32_t>* constants : {&terms.always, &terms.after_spike}) {
    if (constants->empty()) continue;
    const std::int32_t* values = constants->data() + chunk.first;
    const Vector always = hn::Set(d32, constants == &terms.always ? -1 : 0);
    for (std::size_t i = 0; i < chunk.count; i += lane_count) {
      const Vector term =
          hn::And(hn::Or(always, hn::Load(d32, chunk.spiked + i)), hn::Load(d32, values + i));
      hn::Store(hn::Add(hn::Load(d32, sums + i), term), d32, sums + i);
    }
  }
}

inline std::size_t step_adaptive(const Population& population, const LaneNeurons& lanes,
                                 const std::int32_t* drives, const NeuronArrays& arrays,
                                 std::int32_t* scratch) {
  // Vector stores may alias anything, so all that the loops read is copied to local variables.
  const auto [currents, voltages, messages, adaptations, spikes] = arrays;
  const Bounds& bounds = population.voltage.bounds;
  const bool has_current = lanes.current.has_value();
  const LaneStage& first_stage = lanes.current ? *lanes.current : lanes.voltage;
  const WindowCheck drive_window(lanes.drive_window);
  const WindowCheck current_window(first_stage.window);
  const WindowCheck plain_window(lanes.voltage.window);
  // Then the voltage less the threshold's rise cannot wrap either.
  const WindowCheck window(
      {std::max(bounds.min, -2 * LaneSum::reach), std::min(bounds.max, 2 * LaneSum::reach)});
  const Decay decay_current(first_stage);
  const Decay decay_voltage(lanes.voltage);
  const int drive_shift = population.drive_shift;
  const std::int32_t* bias = lanes.voltage_bias.data();
  const std::int32_t* floor = lanes.floor.empty() ? nullptr : lanes.floor.data();
  const std::int32_t* highest_silent = lanes.highest_silent.data();
  const LaneSum& rises = lanes.sums[2];
  const bool has_rise =
      !rises.products.empty() || !rises.always.empty() || !rises.after_spike.empty();
  std::size_t declined = 0;
  for (std::size_t first = 0; first < population.size; first += chunk_lanes) {
    const std::size_t count = std::min(chunk_lanes, population.size - first);
    HWY_ALIGN std::int32_t inflows[chunk_lanes];
    HWY_ALIGN std::int32_t strays[chunk_lanes];
    HWY_ALIGN std::int32_t sums[3][chunk_lanes];
    for (std::size_t k = 0, i = first; k < count; k += lane_count, i += lane_count) {
      const Vector drive = hn::Load(d32, drives + i);
      Mask doubtful = drive_window.outside(drive);
      Vector inflow = hn::ShiftLeftSame(drive, drive_shift);
      if (has_current) {
        inflow = hn::Add(inflow, decay_current(hn::Load(d32, currents + i), i));
        doubtful = hn::Or(doubtful, current_window.outside(inflow));
      }
      hn::Store(inflow, d32, inflows + k);
      hn::Store(hn::VecFromMask(d32, doubtful), d32, strays + k);
    }
    const TermSources chunk{
        {voltages + first, adaptations + first, inflows}, spikes + first, first, count};
    for (std::size_t to = 0; to < (has_rise ? 3 : 2); ++to)
      sum_terms(lanes.sums[to], chunk, sums[to], strays);
    for (std::size_t k = 0, i = first; k < count; k += lane_count, i += lane_count) {
      const Vector inflow = hn::Load(d32, inflows + k);
      Vector voltage = hn::Add(decay_voltage(hn::Load(d32, voltages + i), i),
                               hn::Add(inflow, hn::Load(d32, bias + i)));
      Mask doubtful =
          hn::Or(plain_window.outside(voltage), hn::Ne(hn::Load(d32, strays + k), hn::Zero(d32)));
      voltage = hn::Add(voltage, hn::Load(d32, sums[0] + k));
      if (floor != nullptr) voltage = hn::Max(voltage, hn::Load(d32, floor + i));
      const Vector adaptation = hn::Load(d32, sums[1] + k);
      doubtful = hn::Or(doubtful, hn::Or(window.outside(voltage), window.outside(adaptation)));
      Vector potential = voltage;
      if (has_rise) {
        doubtful = hn::Or(doubtful, window.outside(hn::Load(d32, sums[2] + k)));
        potential = hn::Sub(voltage, hn::Load(d32, sums[2] + k));
      }
      if (HWY_UNLIKELY(!hn::AllFalse(d32, doubtful))) {
        scratch[declined++] = static_cast<std::int32_t>(i);
        continue;
      }
      const Vector fires =
          hn::VecFromMask(d32, hn::Gt(potential, hn::Load(d32, highest_silent + i)));
      if (has_current) hn::Store(inflow, d32, currents + i);
      hn::Store(voltage, d32, voltages + i);
      hn::Store(adaptation, d32, adaptations + i);
      hn::Store(fires, d32, spikes + i);
      hn::Store(hn::Neg(fires), d32, messages + i);
    }
  }
  return step_declined(population, drives, arrays, {scratch, declined});
}

#endif

inline NeuronKernel choose_neurons(const Population& population) {
  if (!population.adaptation) return choose_plain_neurons(population);
#if HWY_TARGET != HWY_SCALAR
  return &step_adaptive;
#else
  return nullptr;
#endif
}

}  // namespace lifc::engine::HWY_NAMESPACE
