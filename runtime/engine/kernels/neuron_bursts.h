// Takes several steps of a group of neurons while their state stays in registers, and writes the
// spikes as bits. A synapse from a neuron to itself, as a lowered reset is, becomes one masked sum.
//
// Applies to the populations that `to_burst_neurons` accepts, on vector targets.
// Exact because the result counts only if every drive, current and voltage lay within windows that
// rule out all wraps and overflows (see lane_neurons.cpp). Otherwise neurons.h takes the steps.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

using UnsignedTag = hn::RebindToUnsigned<Tag>;
constexpr UnsignedTag du32;

/// Remembers how far above a window's lower end values went. One below it wraps to far above.
class WindowWatch {
 public:
  explicit HWY_INLINE WindowWatch(const Window& window)
      : min_(hn::Set(d32, window.low)), farthest_(hn::Zero(du32)) {}

  HWY_INLINE void see(Vector values) {
    farthest_ = hn::Max(farthest_, hn::BitCast(du32, hn::Sub(values, min_)));
  }

  HWY_INLINE bool stayed_in(const Window& window) const {
    const auto span = static_cast<std::uint32_t>(std::int64_t{window.high} - window.low);
    return hn::AllFalse(du32, hn::Gt(farthest_, hn::Set(du32, span)));
  }

 private:
  Vector min_;
  hn::Vec<UnsignedTag> farthest_;
};

HWY_INLINE Vector with_sign(Vector magnitude, Vector of) {
#if HWY_TARGET == HWY_AVX2
  return Vector{_mm256_sign_epi32(magnitude.raw, of.raw)};
#else
  const Vector sign = hn::BroadcastSignBit(of);
  return hn::Sub(hn::Xor(magnitude, sign), sign);
#endif
}

/// Returns state * keep / 2^16, rounded toward zero. Requires keep < 2^16, so that a 16-bit product
/// serves the low half of the magnitude.
HWY_INLINE Vector truncated(Vector state, Vector keep) {
  const hn::Repartition<std::uint16_t, Tag> du16;
  const auto magnitude = hn::BitCast(du32, hn::Abs(state));
  const auto low = hn::MulHigh(hn::BitCast(du16, magnitude), hn::BitCast(du16, keep));
  const Vector high = hn::Mul(hn::BitCast(d32, hn::ShiftRight<16>(magnitude)), keep);
  return with_sign(hn::Add(high, hn::BitCast(d32, low)), state);
}

template <bool Plain, std::size_t Vectors>
HWY_INLINE void decay_group(const BurstStage& stage, BurstStage::Decay decay,
                            const std::int32_t* keep, Vector (&state)[Vectors]) {
  if (decay == BurstStage::Decay::truncating) {
    LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
      state[v] = truncated(state[v], hn::Load(d32, keep + v * lane_count));
    }
  } else if (decay == BurstStage::Decay::shifting) {
    LIFC_UNROLL for (Vector& lanes : state) {
      lanes = with_sign(
          hn::BitCast(d32, hn::ShiftRightSame(hn::BitCast(du32, hn::Abs(lanes)), stage.shift)),
          lanes);
    }
  } else if (!Plain && HWY_UNLIKELY(decay == BurstStage::Decay::general)) {
    LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
      state[v] = decayed(state[v], hn::Load(d32, keep + v * lane_count),
                         hn::Set(d32, stage.rounding), hn::Set(d32, stage.negative_rounding));
    }
  }
}

/// Takes the steps of neurons `begin` to `end`, in groups of `Vectors`.
template <bool HasCurrent, bool Plain, Reset Rule, std::size_t Vectors>
bool run_groups(const BurstNeurons& neurons, const Burst& shared_burst, std::size_t begin,
                std::size_t end) {
  constexpr bool owes = Rule == Reset::subtract_delayed || Rule == Reset::subtract_no_delay;
  // Stores may alias anything, so what the inner loop reads is copied to local variables.
  const Burst burst = shared_burst;

  const bool safe_voltage = Plain && neurons.safe_voltage;
  const int drive_shift = neurons.drive_shift;
  const BurstStage::Decay current_decay = neurons.current.decay;
  const BurstStage::Decay voltage_decay = neurons.voltage.decay;
  WindowWatch drive_watch(neurons.drive_window);
  WindowWatch current_watch(neurons.current.window);
  WindowWatch voltage_watch(neurons.voltage.window);

  const std::size_t period = neurons.period;
  std::size_t phase = begin < period ? begin : begin % period;
  for (std::size_t first = begin; first < end;
       first += Vectors * lane_count, phase += Vectors * lane_count) {
    if (phase >= period) phase -= period;
    const std::int32_t* current_keep = opaque(neurons.current.keep.at(phase));
    const std::int32_t* voltage_keep = opaque(neurons.voltage.keep.at(phase));
    const std::int32_t* bias = opaque(neurons.voltage_bias.at(phase));
    const std::int32_t* highest_silent = opaque(neurons.highest_silent.at(phase));
    const std::int32_t* reset_operand = opaque(neurons.reset_operand.at(phase));
    const std::int32_t* feedback = opaque(neurons.feedback.at(phase));
    const auto owed_at = [&](Vector voltage, std::size_t k) HWY_ATTR {
      return hn::IfThenElseZero(hn::Gt(voltage, hn::Load(d32, highest_silent + k)),
                                hn::Load(d32, reset_operand + k));
    };
    Vector currents[Vectors];
    Vector voltages[Vectors];
    Vector echoes[Vectors];
    Vector owed[Vectors];
    LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
      const std::size_t i = first + v * lane_count;
      voltages[v] = hn::Load(d32, burst.voltages + i);
      currents[v] = HasCurrent ? hn::Load(d32, burst.currents + i) : hn::Zero(d32);
      owed[v] = owed_at(voltages[v], v * lane_count);
      echoes[v] = hn::Zero(d32);
      if (HasCurrent && burst.earlier_spikes != nullptr) {
        echoes[v] = hn::IfThenElseZero(mask_at(burst.earlier_spikes, i),
                                       hn::Load(d32, feedback + v * lane_count));
      }
    }

    for (std::size_t step = 0; step < burst.steps; ++step) {
      const std::int32_t* drives = opaque(burst.drives[step] + first);
      std::uint8_t* spikes = opaque(burst.spikes[step] + first / 8);
      decay_group<Plain>(neurons.voltage, voltage_decay, voltage_keep, voltages);
      if constexpr (HasCurrent)
        decay_group<false>(neurons.current, current_decay, current_keep, currents);
      LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
        Vector inflow = hn::Load(d32, drives + v * lane_count);
        if constexpr (!Plain) {
          if constexpr (HasCurrent) inflow = hn::Add(inflow, echoes[v]);
          drive_watch.see(inflow);
          inflow = hn::ShiftLeftSame(inflow, drive_shift);
          if constexpr (HasCurrent) {
            inflow = currents[v] = hn::Add(currents[v], inflow);
            current_watch.see(inflow);
          }
          inflow = hn::Add(inflow, hn::Load(d32, bias + v * lane_count));
        }
        voltages[v] = hn::Add(voltages[v], inflow);
      }
      if (!safe_voltage) {
        LIFC_UNROLL for (const Vector voltage : voltages) voltage_watch.see(voltage);
      }

      Vector fired[Vectors];
      LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
        const std::size_t k = v * lane_count;
        Vector voltage = voltages[v];
        Vector potential = voltage;
        if constexpr (owes) potential = hn::Sub(voltage, owed[v]);
        const Mask fires = hn::Gt(potential, hn::Load(d32, highest_silent + k));
        const Vector operand = hn::Load(d32, reset_operand + k);
        if constexpr (Rule == Reset::subtract_delayed) voltage = potential;
        if constexpr (Rule == Reset::zero) voltage = hn::IfThenElse(fires, operand, voltage);
        if constexpr (Rule == Reset::subtract || Rule == Reset::subtract_no_delay) {
          voltage = hn::Sub(voltage, hn::IfThenElseZero(fires, operand));
        }
        voltages[v] = pinned(voltage);
        if constexpr (Rule == Reset::subtract_delayed) owed[v] = hn::IfThenElseZero(fires, operand);
        if constexpr (Rule == Reset::subtract_no_delay) owed[v] = owed_at(voltage, k);
        if constexpr (HasCurrent)
          echoes[v] = hn::IfThenElseZero(fires, hn::Load(d32, feedback + k));
        fired[v] = hn::VecFromMask(d32, fires);
      }
      store_bits(fired, spikes);
    }

    LIFC_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
      const std::size_t i = first + v * lane_count;
      hn::Store(voltages[v], d32, burst.next_voltages + i);
      if constexpr (HasCurrent) hn::Store(currents[v], d32, burst.next_currents + i);
    }
  }
  return drive_watch.stayed_in(neurons.drive_window) &&
         current_watch.stayed_in(neurons.current.window) &&
         voltage_watch.stayed_in(neurons.voltage.window);
}

template <bool HasCurrent, bool Plain, Reset Rule>
bool run_burst(const BurstNeurons& neurons, const Burst& burst) {
  // Four vectors hide the latency of a step.
  constexpr std::size_t vectors = 4;
  static_assert(vectors * lane_count <= Constants::largest_group);
  const std::size_t whole = burst.end - (burst.end - burst.begin) % (vectors * lane_count);
  return (whole == burst.begin ||
          run_groups<HasCurrent, Plain, Rule, vectors>(neurons, burst, burst.begin, whole)) &&
         (whole == burst.end ||
          run_groups<HasCurrent, Plain, Rule, 2>(neurons, burst, whole, burst.end));
}

template <Reset Rule>
BurstKernel choose_burst_stages(const BurstNeurons& neurons) {
  if (neurons.has_current) return &run_burst<true, false, Rule>;
  return neurons.plain ? &run_burst<false, true, Rule> : &run_burst<false, false, Rule>;
}

inline BurstKernel choose_burst(const Population& population, const BurstNeurons& neurons) {
  switch (population.firing ? population.firing->reset : Reset::none) {
    case Reset::subtract:
      return choose_burst_stages<Reset::subtract>(neurons);
    case Reset::subtract_delayed:
      return choose_burst_stages<Reset::subtract_delayed>(neurons);
    case Reset::subtract_no_delay:
      return choose_burst_stages<Reset::subtract_no_delay>(neurons);
    case Reset::zero:
      return choose_burst_stages<Reset::zero>(neurons);
    case Reset::none:
    case Reset::zero_delayed:  // Only `step_wide` takes its steps.
      break;
  }
  return choose_burst_stages<Reset::none>(neurons);
}

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
