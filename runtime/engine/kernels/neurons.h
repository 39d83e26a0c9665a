// The neuron in 32-bit lanes, for the usual step in which nothing wraps.
//
// Applies to the populations that `to_lane_neurons` accepts.
// Exact because a vector is stored only if its drive, current and voltage lie within windows that
// rule out every wrap, and every overflow but a saturating voltage (see lane_neurons.cpp), and if
// no neuron in it owes more than one spike. `step_wide` takes the other vectors' steps.

namespace lifc::engine::HWY_NAMESPACE {

class WindowCheck {
 public:
  // Moving the window to the bottom of the range leaves one comparison.
  explicit HWY_INLINE WindowCheck(const Window& window)
      : offset_(hn::Sub(hn::Set(d32, std::numeric_limits<std::int32_t>::min()),
                        hn::Set(d32, window.low))),
        top_(hn::Add(hn::Set(d32, window.high), offset_)) {}

  HWY_INLINE Mask outside(Vector values) const { return hn::Gt(hn::Add(values, offset_), top_); }

 private:
  Vector offset_;
  Vector top_;
};

class Decay {
 public:
  explicit HWY_INLINE Decay(const LaneStage& stage)
      : keeps_(stage.keeps),
        keep_(stage.keep.data()),
        rounding_(hn::Set(d32, stage.rounding)),
        negative_rounding_(hn::Set(d32, stage.negative_rounding)) {}

  HWY_INLINE Vector operator()(Vector state, std::size_t i) const {
    if (keeps_ == LaneStage::Keeps::nothing) return hn::Zero(d32);
    if (keeps_ == LaneStage::Keeps::all) return state;
    return decayed(state, hn::Load(d32, keep_ + i), rounding_, negative_rounding_);
  }

 private:
  LaneStage::Keeps keeps_;
  const std::int32_t* keep_;
  Vector rounding_;
  Vector negative_rounding_;
};

/// Takes the steps of the vectors that start at `firsts`, which it zeroes, and returns the
/// overflows.
inline std::size_t step_declined(const Population& population, const std::int32_t* drive,
                                 const NeuronArrays& arrays, std::span<std::int32_t> firsts) {
  std::size_t overflows = 0;
  for (std::int32_t& entry : firsts) {
    const auto first = static_cast<std::size_t>(entry);
    entry = 0;
    for (std::size_t i = first; i < std::min(first + lane_count, population.size); ++i) {
      overflows += step_wide(population, i, drive[i], arrays) ? 1 : 0;
    }
  }
  return overflows;
}

/// Returns potential / threshold where a neuron `fires`, and otherwise zero. Below `most_counted`,
/// the quotient in float is off by at most one.
constexpr std::int32_t most_counted = 1 << 20;

HWY_INLINE Vector count_thresholds(Mask fires, Vector potential, Vector threshold) {
  const hn::Rebind<float, Tag> floats;
  const auto quotient = hn::Div(hn::ConvertTo(floats, hn::IfThenElseZero(fires, potential)),
                                hn::ConvertTo(floats, threshold));
  const Vector guess = hn::ConvertTo(d32, hn::Min(quotient, hn::Set(floats, 2 * most_counted)));
  const Vector rest = hn::Sub(potential, hn::Mul(guess, threshold));
  const Vector count =
      hn::Add(guess, hn::Add(hn::BroadcastSignBit(rest),
                             hn::IfThenZeroElse(hn::Lt(rest, threshold), hn::Set(d32, 1))));
  return hn::IfThenElseZero(fires, count);
}

/// `Rule` is read only if the population `Fires`.
template <bool HasCurrent, bool Fires, Reset Rule>
std::size_t step_neurons(const Population& population, const LaneNeurons& lanes,
                         const std::int32_t* drives, const NeuronArrays& arrays,
                         std::int32_t* scratch) {
  // Vector stores may alias anything, so all that the loop reads is copied to local variables.
  [[maybe_unused]] const auto [currents, voltages, messages, adaptations, spiked] = arrays;
  const LaneStage& first_stage = lanes.current ? *lanes.current : lanes.voltage;
  const WindowCheck drive_window(lanes.drive_window);
  const WindowCheck current_window(first_stage.window);
  const WindowCheck voltage_window(lanes.voltage.window);
  const Decay decay_current(first_stage);
  const Decay decay_voltage(lanes.voltage);
  const Vector min = hn::Set(d32, population.voltage.bounds.min);
  const Vector max = hn::Set(d32, population.voltage.bounds.max);
  const std::int32_t* bias = lanes.voltage_bias.data();
  const std::int32_t* floor = lanes.floor.empty() ? nullptr : lanes.floor.data();
  const std::int32_t* highest_silent = lanes.highest_silent.data();
  const std::int32_t* reset_operand = lanes.reset_operand.data();
  const int drive_shift = population.drive_shift;
  const bool counts = population.firing && population.firing->message == Message::count;
  const Vector most_spikes =
      hn::Set(d32, counts ? population.firing->max_spikes.value_or(most_counted) : 1);
  const Vector fires_at_threshold =
      hn::Set(d32, counts && population.firing->comparison == Comparison::ge ? 1 : 0);
  constexpr bool owes = Rule == Reset::subtract_delayed || Rule == Reset::subtract_no_delay;
  const std::size_t size = round_up(population.size, lane_count);

  std::size_t declined = 0;
  Vector unsaturated_steps = hn::Zero(d32);
  for (std::size_t i = 0; i < size; i += lane_count) {
    const Vector drive = hn::Load(d32, drives + i);
    Mask doubtful = drive_window.outside(drive);
    Vector inflow = hn::ShiftLeftSame(drive, drive_shift);
    if constexpr (HasCurrent) {
      inflow = hn::Add(inflow, decay_current(hn::Load(d32, currents + i), i));
      doubtful = hn::Or(doubtful, current_window.outside(inflow));
    }
    const Vector previous = hn::Load(d32, voltages + i);
    Vector sum = hn::Add(decay_voltage(previous, i), hn::Add(inflow, hn::Load(d32, bias + i)));
    doubtful = hn::Or(doubtful, voltage_window.outside(sum));
    if (floor != nullptr) {
      sum = hn::Max(sum, hn::Load(d32, floor + i));
      doubtful = hn::Or(doubtful, voltage_window.outside(sum));
    }
    Vector voltage = hn::Min(hn::Max(sum, min), max);
    Mask unsaturated = hn::Eq(voltage, sum);
    Vector message = voltage;

    if constexpr (Fires) {
      const Vector silent = hn::Load(d32, highest_silent + i);
      const Vector operand = hn::Load(d32, reset_operand + i);
      if (owes && counts) {
        // Two thresholds fit only into a potential whose half is at least `silent`.
        const Vector half = hn::ShiftRight<1>(hn::Max(voltage, previous));
        doubtful = hn::Or(doubtful, hn::Not(hn::Lt(half, silent)));
      }
      Vector potential = voltage;
      if constexpr (owes) {
        potential = hn::Sub(voltage, hn::IfThenElseZero(hn::Gt(previous, silent), operand));
      }
      if constexpr (Rule == Reset::subtract_delayed) {
        sum = potential;
        doubtful = hn::Or(doubtful, voltage_window.outside(sum));
        // The floor has passed its check above, unless the voltage was higher still.
        if (floor != nullptr) sum = hn::Max(sum, hn::Load(d32, floor + i));
        voltage = potential = hn::Min(hn::Max(sum, min), max);
        unsaturated = hn::And(unsaturated, hn::Eq(voltage, sum));
      }
      const Mask fires = hn::Gt(potential, silent);
      message = hn::IfThenElseZero(fires, hn::Set(d32, 1));
      Vector spent = hn::IfThenElseZero(fires, operand);
      if (!owes && counts) {
        message = count_thresholds(fires, potential, hn::Add(silent, fires_at_threshold));
        doubtful = hn::Or(doubtful, hn::Gt(message, hn::Set(d32, most_counted)));
        message = hn::Min(message, most_spikes);
        spent = hn::Mul(message, operand);
      }
      if constexpr (Rule == Reset::zero) voltage = hn::IfThenElse(fires, operand, voltage);
      if constexpr (Rule == Reset::subtract || Rule == Reset::subtract_no_delay) {
        // Here 0 <= spent <= voltage, so the difference is within the bounds.
        voltage = hn::Sub(voltage, spent);
      }
    }

    if (HWY_UNLIKELY(!hn::AllFalse(d32, doubtful))) {
      scratch[declined++] = static_cast<std::int32_t>(i);
      continue;
    }
    if constexpr (HasCurrent) hn::Store(inflow, d32, currents + i);
    hn::Store(voltage, d32, voltages + i);
    hn::Store(message, d32, messages + i);
    unsaturated_steps = hn::Sub(unsaturated_steps, hn::VecFromMask(d32, unsaturated));
  }
  const std::size_t saturated =
      size - declined * lane_count - hn::GetLane(hn::SumOfLanes(d32, unsaturated_steps));
  if (declined == 0) return saturated;
  return saturated + step_declined(population, drives, arrays, {scratch, declined});
}

template <bool Fires, Reset Rule>
NeuronKernel choose_stages(const Population& population) {
  return population.current ? &step_neurons<true, Fires, Rule> : &step_neurons<false, Fires, Rule>;
}

inline NeuronKernel choose_plain_neurons(const Population& population) {
  if (!population.firing) return choose_stages<false, Reset::none>(population);
  switch (population.firing->reset) {
    case Reset::subtract:
      return choose_stages<true, Reset::subtract>(population);
    case Reset::subtract_delayed:
      return choose_stages<true, Reset::subtract_delayed>(population);
    case Reset::subtract_no_delay:
      return choose_stages<true, Reset::subtract_no_delay>(population);
    case Reset::zero:
      return choose_stages<true, Reset::zero>(population);
    case Reset::none:
    case Reset::zero_delayed:  // Only `step_wide` takes its steps.
      break;
  }
  return choose_stages<true, Reset::none>(population);
}

}  // namespace lifc::engine::HWY_NAMESPACE
