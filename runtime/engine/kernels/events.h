// Lists the non-zero messages, so that the other kernels can skip the rest.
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

/// Has no branch that depends on the values, since spikes are unpredictable.
inline void find_events(const Lanes<std::int32_t>& array, Events& events) {
  static constexpr SetLanes table = list_set_lanes();
  const hn::RebindToUnsigned<Tag> du32;
  const hn::Rebind<std::uint8_t, Tag> du8;
  const std::int32_t* values = array.data();
  const std::size_t size = array.size();
  std::uint32_t* positions = events.positions.data();
  std::size_t count = 0;
  auto first = hn::Zero(du32);
  for (std::size_t i = 0; i < size; i += lane_count) {
    std::array<std::uint8_t, 8> zeros;
    hn::StoreMaskBits(d32, hn::Eq(hn::Load(d32, values + i), hn::Zero(d32)), zeros.data());
    const std::size_t mask = zeros[0] ^ (table.counts.size() - 1);
    const auto lanes = hn::PromoteTo(du32, hn::LoadU(du8, table.lanes[mask].data()));
    hn::StoreU(hn::Add(first, lanes), du32, positions + count);
    count += table.counts[mask];
    first = hn::Add(first, hn::Set(du32, lane_count));
  }
  std::fill_n(positions + count, Events::end_marks, static_cast<std::uint32_t>(size));
  events.count = count;
}

inline void index_messages(Messages& messages) {
  if (messages.forms.events) find_events(messages.values, messages.events);
#if HWY_TARGET != HWY_SCALAR
  if (messages.forms.pairs) {
    const hn::Rebind<std::int16_t, Tag> narrow;
    const hn::Half<Tag> half;
    const std::int32_t* values = messages.values.data();
    const std::size_t size = messages.values.size();
    std::int32_t* pairs = messages.pairs.data();
    for (std::size_t i = 0; i < size; i += lane_count) {
      hn::Store(hn::BitCast(half, hn::DemoteTo(narrow, hn::Load(d32, values + i))), half,
                pairs + i / 2);
    }
    find_events(messages.pairs, messages.pair_events);
  }
#endif
}

}  // namespace lifc::engine::HWY_NAMESPACE
