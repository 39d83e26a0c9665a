// Derives the forms of messages from one another, and lists the non-zero ones, so that the other
// kernels can skip the rest.
//
// Applies to every source that such a kernel reads. Exact because a zero adds nothing to a sum.

namespace lifc::engine::HWY_NAMESPACE {

struct SetLanes {
  /// For each mask, its set lanes in ascending order, and how many they are.
  alignas(64) std::array<std::array<std::uint8_t, lane_count>, 1U << lane_count> lanes{};
  std::array<std::uint8_t, 1U << lane_count> counts{};
};

constexpr SetLanes list_set_lanes() {
  SetLanes table;
  for (std::size_t mask = 0; mask < table.counts.size(); ++mask) {
    for (std::uint8_t lane = 0; lane < std::uint8_t{lane_count}; ++lane) {
      if ((mask >> lane & 1U) != 0) table.lanes[mask][table.counts[mask]++] = lane;
    }
  }
  return table;
}

/// Lists the set lanes of `mask_of(i)` for each vector. It has no branch that depends on them,
/// since spikes are unpredictable.
template <class MaskOf>
HWY_INLINE void list_events(std::size_t size, Events& events, MaskOf mask_of) {
  static constexpr SetLanes table = list_set_lanes();
  const hn::RebindToUnsigned<Tag> du32;
  const hn::Rebind<std::uint8_t, Tag> du8;
  std::uint32_t* positions = events.positions.data();
  std::size_t count = 0;
  auto first = hn::Zero(du32);
  for (std::size_t i = 0; i < size; i += lane_count) {
    const unsigned mask = mask_of(i);
    const auto lanes = hn::PromoteTo(du32, hn::LoadU(du8, table.lanes[mask].data()));
    hn::StoreU(hn::Add(first, lanes), du32, positions + count);
    count += table.counts[mask];
    first = hn::Add(first, hn::Set(du32, lane_count));
  }
  std::fill_n(positions + count, Events::end_marks, static_cast<std::uint32_t>(size));
  events.count = count;
}

struct NonZeroLanes {
  const std::int32_t* values;

  HWY_INLINE unsigned operator()(std::size_t i) const {
    return bits_of(hn::Eq(hn::LoadU(d32, values + i), hn::Zero(d32))) ^ ((1U << lane_count) - 1);
  }
};

struct SetBits {
  const std::uint8_t* bits;

  HWY_INLINE unsigned operator()(std::size_t i) const { return bits_at(bits, i); }
};

inline void to_bits(std::span<const std::int32_t> values, std::uint8_t* bits) {
  const NonZeroLanes non_zero{values.data()};
  const std::size_t whole_bytes = values.size() / 8;
  for (std::size_t byte = 0; byte < whole_bytes; ++byte) {
    unsigned mask = 0;
    LIFC_UNROLL for (std::size_t k = 0; k < 8; k += lane_count) mask |= non_zero(8 * byte + k) << k;
    bits[byte] = static_cast<std::uint8_t>(mask);
  }
  unsigned rest = 0;
  for (std::size_t k = 0; k < values.size() % 8; ++k) {
    rest |= (values[8 * whole_bytes + k] != 0 ? 1U : 0U) << k;
  }
  bits[whole_bytes] = static_cast<std::uint8_t>(rest);
}

inline void pack_bits(std::span<const std::int32_t> values, Messages& messages) {
  to_bits(values, messages.bits.data());
  messages.ready = form::bits;
}

#if HWY_TARGET != HWY_SCALAR

template <class Narrow>
void pack_words(const Lanes<std::int32_t>& lanes, Words& packed) {
  const hn::Rebind<Narrow, Tag> narrow;
  const std::int32_t* values = lanes.data();
  // Vector stores may alias anything.
  auto* out = reinterpret_cast<Narrow*>(packed.words.data());
  for (std::size_t i = 0, size = lanes.size(); i < size; i += lane_count) {
    hn::StoreU(hn::DemoteTo(narrow, hn::Load(d32, values + i)), narrow, out + i);
  }
  list_events(packed.words.size(), packed.events, NonZeroLanes{packed.words.data()});
}

#endif

inline void derive(Messages& messages, Forms wanted) {
  const Forms missing = wanted & ~messages.ready;
  const std::size_t size = messages.values.size();
  std::int32_t* values = messages.values.data();
  std::uint8_t* bits = messages.bits.data();
  if ((messages.ready & form::values) == 0 && (missing & ~form::events) != 0) {
    for (std::size_t i = 0; i < size; i += lane_count) {
      hn::Store(hn::IfThenElseZero(mask_at(bits, i), hn::Set(d32, 1)), d32, values + i);
    }
    messages.ready |= form::values;
  }
  if ((missing & form::bits) != 0) to_bits(messages.values, bits);
  if ((missing & form::events) != 0) {
    if ((messages.ready & form::bits) != 0) {
      list_events(size, messages.events, SetBits{bits});
    } else {
      list_events(size, messages.events, NonZeroLanes{values});
    }
  }
#if HWY_TARGET != HWY_SCALAR
  if ((missing & form::pairs) != 0) pack_words<std::int16_t>(messages.values, messages.pairs);
  if ((missing & form::quads) != 0) pack_words<std::uint8_t>(messages.values, messages.quads);
#endif
  messages.ready |= wanted;
}

}  // namespace lifc::engine::HWY_NAMESPACE
