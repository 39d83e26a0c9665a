// Looks up each neuron's whole spike train by its drive, and turns the trains into bits per step.
// The cost hardly grows with the steps, and does not depend on the kind of neuron.
//
// Applies under constant input to the populations that `to_train_lookup` accepts, on vector
// targets. Exact because a bucket holds a train only if all its drives give that train and no
// overflow, in every neuron (see train_lookup.cpp). A group with any other bucket is left to a
// burst.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

/// Writes each neuron's train. Returns false if a drive is outside the table.
inline bool find_trains(const TrainLookup& table, const std::int32_t* drives, std::size_t width,
                        std::int32_t* HWY_RESTRICT trains) {
  const hn::Rebind<float, Tag> floats;
  // Adding this rounds to an integer, and leaves it in the sum's low bits.
  const auto shift = hn::Set(floats, 0x1p23F);
  const std::int32_t* lows = table.low.data();
  const std::int32_t* highs = table.high.data();
  const float* scales = table.scale.data();
  const std::int32_t* first_buckets = table.first_bucket.data();
  WindowWatch watch(table.window);
  for (std::size_t i = 0; i < width; i += lane_count) {
    const Vector drive = hn::Load(d32, drives + i);
    watch.see(drive);
    const Vector low = hn::Load(d32, lows + i);
    const Vector above = hn::Sub(hn::Min(hn::Max(drive, low), hn::Load(d32, highs + i)), low);
    const auto place = hn::Mul(hn::ConvertTo(floats, above), hn::Load(floats, scales + i));
    const Vector bucket = hn::BitCast(d32, hn::Xor(hn::Add(place, shift), shift));
    hn::Store(hn::Add(bucket, hn::Load(d32, first_buckets + i)), d32, trains + i);
  }
  // Most CPUs gather more slowly than this.
  const std::int32_t* entries = table.trains.data();
  for (std::int32_t* block = trains; block < trains + width; block += block_lanes) {
    LIFC_UNROLL for (std::size_t i = 0; i < block_lanes; ++i) block[i] =
        opaque(entries[static_cast<std::uint32_t>(block[i])]);
  }
  return watch.stayed_in(table.window);
}

inline bool look_up_trains(const TrainLookup& table, const BurstNeurons& neurons,
                           BurstKernel run_burst, const Burst& shared_burst) {
  // Stores may alias anything, so what the inner loop reads is copied to local variables.
  const Burst burst = shared_burst;
  std::int32_t* found = burst.next_voltages;
  if (!find_trains(table, burst.drives[0], burst.end, found)) return false;
  for (std::size_t first = 0; first < burst.end; first += 4 * lane_count) {
    Vector trains[4];
    unsigned undecided = 0;
    LIFC_UNROLL for (std::size_t v = 0; v < 4; ++v) {
      const std::size_t i = first + v * lane_count;
      trains[v] = v < 2 || i < burst.end ? hn::Load(d32, found + i) : hn::Zero(d32);
      undecided |= bits_of(hn::Eq(trains[v], hn::Set(d32, TrainLookup::undecided)))
                   << v * lane_count;
    }
    for (std::size_t step = 0; step < burst.steps; step += 8) {
      Vector tops[4];
      LIFC_UNROLL for (std::size_t v = 0; v < 4; ++v) {
        tops[v] = hn::ShiftRight<24>(trains[v]);
        trains[v] = hn::ShiftLeft<8>(trains[v]);
      }
      Vector bytes = narrowed(tops);
      // What a byte's shift takes from its neighbour never reaches the top within eight steps.
      std::uint8_t* const* spikes = burst.spikes + step;
      const std::size_t left = burst.steps - step;
      LIFC_UNROLL for (std::size_t k = 0; k < 8; ++k, bytes = hn::Add(bytes, bytes)) {
        if (k == left) break;
        store_top_bits(bytes, spikes[k] + first / 8);
      }
    }
    for (std::size_t begin = first; HWY_UNLIKELY(undecided != 0);
         begin += block_lanes, undecided >>= block_lanes) {
      if (undecided % (1U << block_lanes) == 0) continue;
      Burst group = burst;
      group.begin = begin;
      group.end = begin + block_lanes;
      if (!run_burst(neurons, group)) return false;
    }
  }
  return true;
}

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
