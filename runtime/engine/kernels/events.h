// Derives the forms of messages from one another, and lists the non-zero ones, so that the other
// kernels can skip the rest.
//
// Applies to every source that such a kernel reads. Exact because a zero adds nothing to a sum.

namespace lifc::engine::HWY_NAMESPACE {

/// Lists the set lanes of `lanes_at(i)` for each vector. It has no branch that depends on them,
/// since spikes are unpredictable.
template <class LanesAt>
HWY_INLINE void list_events(std::size_t size, Events& events, LanesAt lanes_at) {
  static constexpr SetLanes table = list_set_lanes();
  const hn::RebindToUnsigned<Tag> du32;
  const hn::Rebind<std::uint8_t, Tag> du8;
  std::uint32_t* positions = events.positions.data();
  std::size_t count = 0;
  auto first = hn::Zero(du32);
  for (std::size_t i = 0; i < size; i += lane_count) {
    const unsigned mask = lanes_at(i);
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

/// Returns anything for a word without bits.
HWY_INLINE std::uint32_t lowest_bit(std::uint64_t word) {
#if HWY_TARGET == HWY_AVX2
  return static_cast<std::uint32_t>(_tzcnt_u64(word));
#else
  return static_cast<std::uint32_t>(std::countr_zero(word | std::uint64_t{1} << 63));
#endif
}

/// Takes a word at a time. A word with few bits costs the same however many they are.
inline void list_bits(const std::uint8_t* bits, std::size_t size, Events& events) {
  constexpr int few = 2 * Events::end_marks;

  std::uint32_t* next = events.positions.data();
  for (std::uint32_t first = 0; first < size; first += 64) {
    std::uint64_t word = 0;
    std::memcpy(&word, bits + first / 8, sizeof word);
    std::uint32_t* const end = next + hwy::PopCount(word);
    do {
      LIFC_UNROLL for (int k = 0; k < few; ++k) {
        next[k] = opaque(first + lowest_bit(word));
        word &= word - 1;
      }
      next += few;
    } while (HWY_UNLIKELY(word != 0));
    next = end;
  }
  std::fill_n(next, Events::end_marks, static_cast<std::uint32_t>(size));
  events.count = static_cast<std::size_t>(next - events.positions.data());
}

/// Input is read once and in order, so what follows `values` is likely to be next.
HWY_INLINE void prefetch_input(const std::int32_t* values) {
  constexpr std::uintptr_t bytes_ahead = 2048;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie beyond the array.
  hwy::Prefetch(reinterpret_cast<const std::int32_t*>(reinterpret_cast<std::uintptr_t>(values) +
                                                      bytes_ahead));
}

/// Requires values of 0 or 1.
inline void to_bits(std::span<const std::int32_t> values, std::uint8_t* bits) {
  const NonZeroLanes non_zero{values.data()};
  const std::size_t whole_bytes = values.size() / 8;
  std::size_t byte = 0;
#if HWY_TARGET == HWY_AVX2
  for (; byte + 4 <= whole_bytes; byte += 4) {
    const std::int32_t* next = values.data() + 8 * byte;
    prefetch_input(next);
    prefetch_input(next + 16);
    Vector lanes[4];
    LIFC_UNROLL for (std::size_t v = 0; v < 4; ++v) lanes[v] =
        hn::LoadU(d32, next + v * lane_count);
    store_top_bits(hn::ShiftLeft<7>(narrowed(lanes)), bits + byte);
  }
#endif
  for (; byte < whole_bytes; ++byte) {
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

#if HWY_TARGET != HWY_SCALAR

template <class Narrow>
void pack_words(std::span<const std::int32_t> values, Words& packed) {
  const hn::Rebind<Narrow, Tag> narrow;
  auto* out = reinterpret_cast<std::byte*>(packed.words.data());
  std::size_t i = 0;
#if HWY_TARGET == HWY_AVX2
  for (; sizeof(Narrow) == 2 && i + row_lanes <= values.size(); i += row_lanes) {
    prefetch_input(&values[i]);
    const __m256i mixed = _mm256_packs_epi32(hn::LoadU(d32, &values[i]).raw,
                                             hn::LoadU(d32, &values[i + lane_count]).raw);
    hn::Store(Vector{_mm256_permute4x64_epi64(mixed, 0b11'01'10'00)}, d32,
              reinterpret_cast<std::int32_t*>(out) + i / 2);
  }
  for (; sizeof(Narrow) == 1 && i + 4 * lane_count <= values.size(); i += 4 * lane_count) {
    const auto halves = [&](std::size_t first) HWY_ATTR {
      return _mm256_packs_epi32(hn::LoadU(d32, &values[first]).raw,
                                hn::LoadU(d32, &values[first + lane_count]).raw);
    };
    hn::Store(in_order(_mm256_packus_epi16(halves(i), halves(i + row_lanes))), d32,
              reinterpret_cast<std::int32_t*>(out) + i / 4);
  }
#endif
  for (; i + lane_count <= values.size(); i += lane_count) {
    // Vector stores may alias anything.
    hn::StoreU(hn::DemoteTo(narrow, hn::LoadU(d32, &values[i])), narrow,
               reinterpret_cast<Narrow*>(out) + i);
  }
  for (; i < values.size(); ++i) {
    const auto value = static_cast<Narrow>(values[i]);
    std::memcpy(out + i * sizeof value, &value, sizeof value);
  }
  list_events(packed.words.size(), packed.events, NonZeroLanes{packed.words.data()});
}

#endif

inline void unpack_bits(const std::uint8_t* bits, std::span<std::int32_t> values) {
  const auto unpack = [&](unsigned lanes, std::size_t i) HWY_ATTR {
    hn::StoreU(hn::IfThenElseZero(mask_of(lanes), hn::Set(d32, 1)), d32, &values[i]);
  };
  if (values.size() < lane_count) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = bits[0] >> i & 1;
    return;
  }
  const std::size_t last = values.size() - lane_count;
  for (std::size_t i = 0; i < last; i += lane_count) unpack(bits_at(bits, i), i);
  unpack((bits[last / 8] | bits[last / 8 + 1] << 8) >> last % 8, last);
}

/// Goes between values and bits where they have several planes.
inline void add_planes(Messages& messages) {
  for (std::size_t k = 1; k < messages.planes; ++k) {
    const std::uint8_t* bits = &messages.bits[k * messages.plane_bytes()];
    std::int32_t* values = messages.values.data();
    for (std::size_t i = 0, size = messages.values.size(); i < size; i += lane_count) {
      hn::Store(hn::Sub(hn::Load(d32, values + i), hn::VecFromMask(d32, mask_at(bits, i))), d32,
                values + i);
    }
  }
}

inline void to_planes(Messages& messages) {
  const std::int32_t* values = messages.values.data();
  for (std::size_t k = 0; k < messages.planes; ++k) {
    std::uint8_t* bits = &messages.bits[k * messages.plane_bytes()];
    const Vector level = hn::Set(d32, static_cast<std::int32_t>(k));
    for (std::size_t i = 0, size = messages.values.size(); i < size; i += 8) {
      unsigned mask = 0;
      for (std::size_t n = 0; n < 8; n += lane_count)
        mask |= bits_of(hn::Gt(hn::Load(d32, values + i + n), level)) << n;
      bits[i / 8] = static_cast<std::uint8_t>(mask);
    }
  }
}

inline void take_input(std::span<const std::int32_t> values, Window range,
                       [[maybe_unused]] Forms wanted, Messages& messages) {
  if (is_binary(range)) {
    to_bits(values, messages.bits.data());
    messages.ready = form::bits;
    return;
  }
#if HWY_TARGET != HWY_SCALAR
  if (wanted == form::pairs) {
    pack_words<std::int16_t>(values, messages.pairs);
    messages.ready = form::pairs;
    return;
  }
  if (wanted == form::quads) {
    pack_words<std::uint8_t>(values, messages.quads);
    messages.ready = form::quads;
    return;
  }
#endif
  std::ranges::copy(values, messages.values.begin());
  messages.ready = form::values;
}

inline void derive(Messages& messages, Forms wanted) {
  const Forms missing = wanted & ~messages.ready;
  const std::size_t size = messages.values.size();
  std::int32_t* values = messages.values.data();
  std::uint8_t* bits = messages.bits.data();
  if ((messages.ready & form::values) == 0 && (missing & ~form::events) != 0) {
    unpack_bits(bits, messages.values);
    add_planes(messages);
    messages.ready |= form::values;
  }
  if ((missing & form::bits) != 0)
    messages.planes > 1 ? to_planes(messages) : to_bits(messages.values, bits);
  if ((missing & form::events) != 0) {
    if ((messages.ready & form::bits) != 0) {
      list_bits(bits, size, messages.events);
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

inline std::size_t count_events(const Messages& messages) {
  if ((messages.ready & form::bits) == 0) {
    const NonZeroLanes non_zero{messages.values.data()};
    std::size_t count = 0;
    for (std::size_t i = 0; i < messages.values.size(); i += lane_count)
      count += hwy::PopCount(non_zero(i));
    return count;
  }
  std::size_t count = 0;
  for (std::size_t i = 0; i < messages.values.size() / 8; i += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, &messages.bits[i], sizeof word);
    count += hwy::PopCount(word);
  }
  return count;
}

}  // namespace lifc::engine::HWY_NAMESPACE
