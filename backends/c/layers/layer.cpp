#include "backends/c/layers/layer.h"

#include <algorithm>
#include <cstring>

#include "backends/c/layers/neurons.h"
#include "runtime/program/neuron_ranges.h"

namespace lifc::c {
namespace {

/// The log of the largest gain of a LifcProjection.
constexpr int most_gain_shift = 14;

Layout layout_for(const LayerRequest& request, bool even_stride) {
  std::vector<const Projection*> projections;
  projections.reserve(request.inflows.size());
  for (const Inflow& inflow : request.inflows) projections.push_back(inflow.projection);
  const Layout plain(request.share);
  if (request.is_compact) return plain;
  return Layout::channels_last(request.share, projections, even_stride).value_or(plain);
}

/// Returns what a projection can add to each of a share's drives.
std::vector<Range> term_ranges(const Program& program, const Projection& projection,
                               const Share& share) {
  const Range sent = hull(message_range(program, projection.source), Range{});
  const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights);
  const std::size_t area =
      conv != nullptr ? conv->geometry.targets() / conv->geometry.out_channels : 1;
  std::vector<Range> terms;
  for (std::size_t i = share.first; i < share.first + share.neurons; ++i) {
    if (!terms.empty() && i % area != 0) {
      terms.push_back(terms.back());
      continue;
    }
    Range weights;
    const auto add = [&](std::size_t, int weight) {
      (weight < 0 ? weights.low : weights.high) += weight;
    };
    if (conv == nullptr) for_each_synapse(projection.weights, i, add);
    for (std::size_t k = 0; conv != nullptr && k < conv->geometry.kernel_size(); ++k)
      add(k, conv->values[i / area * conv->geometry.kernel_size() + k]);
    const auto [low, high] = interval_cast<__int128_t>(weights);
    bool wraps = false;
    terms.push_back(term_of({high * sent.low + low * sent.high, high * sent.high + low * sent.low},
                            projection.shift, wraps));
  }
  return terms;
}

/// The biases can be folded if a 32-bit sum gives the bounded drive, whatever the sources send.
Folding folding_for(const Program& program, const LayerRequest& request) {
  const Share& share = request.share;
  const Population& population = program.populations[share.population];
  const Bounds& bounds = population.drive_bounds;
  if (bounds.overflow == Overflow::keep) return {.biases = true};
  std::vector<Range> drives(share.neurons);
  for (const Inflow& inflow : request.inflows) {
    std::ranges::transform(drives, term_ranges(program, *inflow.projection, share), drives.begin(),
                           [](Range a, Range b) { return a + b; });
  }
  Folding folding{true,
                  !population.current && !population.adaptation && population.drive_shift == 0};
  for (std::size_t i = 0; i < share.neurons; ++i) {
    Range drive = drives[i];
    std::int64_t total = 0;
    for (const auto& bias : population.biases)
      drive = hull(drive, drives[i] + exactly(total += bias.values[share.first + i]));
    if (drive.low < bounds.min || drive.high > bounds.max) return {};
    drive += exactly(population.voltage_bias[share.first + i]);
    folding.voltage_bias &= drive.low >= INT32_MIN && drive.high <= INT32_MAX;
  }
  return folding;
}

/// Returns the bytes of the state up to the drives, and leaves the offsets in the header.
std::size_t place_neurons(const Population& population, std::size_t rings, LifcLayer& header) {
  const std::size_t array = 4 * std::size_t{header.neurons};
  header.voltages_at = word(sizeof(LifcLayerState) + 4 * rings);
  header.currents_at = word(header.voltages_at + (population.current ? array : 0));
  const bool adapts = population.adaptation || population.delta;
  header.adaptations_at = word(header.currents_at + (adapts ? array : 0));
  return rounded_up(header.adaptations_at + (adapts ? 2 : 1) * array, 32);
}

class TableMaker {
 public:
  TableMaker(const Program& program, const LayerRequest& request)
      : program_(program),
        request_(request),
        population_(program.populations[request.share.population]),
        folding_(folding_for(program, request)),
        layout_(layout_for(request, std::ranges::any_of(request.inflows, [&](const Inflow& inflow) {
                             return can_be_narrow(program, inflow, request.share);
                           }))) {
    table_.bytes.resize(sizeof(LifcLayer));
  }

  LayerTable make() && {
    LifcLayer& header = table_.header;
    header.first_neuron = word(request_.share.first);
    header.neurons = word(request_.share.neurons);
    header.slots = word(layout_.slots());
    header.stride = word(layout_.stride());
    header.model = neuron_model(population_);
    for (const Inflow& inflow : request_.inflows) add_projection(inflow);
    add_biases();
    add_neurons();
    place_state();
    header.rings = word(rings_.size());
    header.rings_at = add_records(rings_);
    header.projections = word(projections_.size());
    header.projections_at = add_records(projections_);
    header.table_bytes = word(table_.bytes.size());
    std::memcpy(table_.bytes.data(), &header, sizeof header);
    return std::move(table_);
  }

 private:
  template <class Records>
  std::uint32_t add_records(const Records& records) {
    const std::size_t at = table_.bytes.size();
    append_all(table_.bytes, records);
    return word(at);
  }

  /// Dense projections share a ring where their shifts can be a gain.
  bool may_share(const Inflow& inflow) const {
    const Projection& projection = *inflow.projection;
    return folding_.biases && projection.shift >= 0 &&
           std::holds_alternative<DenseWeights<std::int16_t>>(projection.weights) &&
           !(request_.holds_input && is_input(projection.source));
  }

  static int up_of(const Inflow& inflow) {
    return std::max(inflow.projection->shift, 0) + inflow.zero_bits;
  }

  void add_projection(const Inflow& inflow) {
    const Projection& projection = *inflow.projection;
    const bool is_narrow =
        layout_.has_channels_last() && can_be_narrow(program_, inflow, request_.share);
    const Synapses packed = pack(program_, inflow, layout_, is_narrow);
    if (packed.bytes.empty()) return;
    // It joins the ring of the one with the least shift that is near enough.
    int up = up_of(inflow);
    for (const Inflow& other : request_.inflows) {
      if (may_share(inflow) && may_share(other) && other.ring_steps == inflow.ring_steps &&
          up_of(other) + most_gain_shift >= up_of(inflow))
        up = std::min(up, up_of(other));
    }
    const std::size_t place = layout_.slots() * (is_narrow ? 2 : 4);
    const LifcRing ring{.place_bytes = word(place),
                        .bytes = word(place * inflow.ring_steps),
                        .up = word(up),
                        .down = word(std::max(-projection.shift, 0)),
                        .is_narrow = word(is_narrow),
                        .holds_input = word(is_input(projection.source))};
    const auto shared = std::ranges::find_if(shared_rings_, [&](std::size_t r) {
      return may_share(inflow) && rings_[r].bytes == ring.bytes && rings_[r].up == ring.up;
    });
    const std::size_t r = shared != shared_rings_.end() ? *shared : rings_.size();
    if (r == rings_.size()) {
      rings_.push_back(ring);
      if (may_share(inflow)) shared_rings_.push_back(r);
    } else {
      table_.mixes_input |= rings_[r].holds_input != 0 || ring.holds_input != 0;
      rings_[r].holds_input = 0;
    }
    projections_.push_back({.source = inflow.source,
                            .sources = word(source_count(projection.weights)),
                            .form = packed.form,
                            .weight_bits = word(inflow.bits),
                            .synapses_at = word(table_.bytes.size()),
                            .ring = word(r),
                            .gain = 1U << (up_of(inflow) - up),
                            .count = word(packed.count)});
    table_.bytes += packed.bytes;
    table_.forms |= 1U << packed.form;
    table_.sources.push_back(inflow.source);
  }

  void add_biases() {
    LifcLayer& header = table_.header;
    header.biases_at = word(table_.bytes.size());
    for (const auto& bias : population_.biases) {
      if (folding_.biases && bias.first_step == 0) continue;
      std::vector<std::int32_t> values(layout_.slots());
      for (std::size_t i = 0; i < header.neurons; ++i)
        values[layout_.slot_of(i)] = bias.values[header.first_neuron + i];
      append(table_.bytes,
             header.steady_step = word(std::min<std::size_t>(bias.first_step, UINT32_MAX)));
      append_all(table_.bytes, values);
      ++header.biases;
    }
  }

  void add_neurons() {
    LifcLayer& header = table_.header;
    const bool is_direct = folding_.biases && rings_.size() == 1 && rings_[0].down == 0;
    bool reads_narrow = is_direct && rings_[0].is_narrow != 0 && header.steady_step == 0;
    std::vector<LifcSegment> segments = layout_.segments();
    if (const auto& clearing = population_.clearing; clearing) {
      header.clearing_period = word(std::min<std::size_t>(clearing->period_steps, UINT32_MAX));
      header.clearing_phase = word(clearing->offset_steps);
    }
    add_parameters(population_, layout_, folding_, reads_narrow, segments, table_.bytes);
    header.summing = folding_.biases ? lifc_summing_wrapping : lifc_summing_exact;
    if (is_direct && (reads_narrow || rings_[0].is_narrow == 0)) header.summing = lifc_summing_none;
    for (const LifcSegment& segment : segments) table_.loops |= std::uint64_t{1} << segment.loop;
    header.segments = word(segments.size());
    header.segments_at = add_records(segments);
    header.terms_at = word(table_.bytes.size());
    if (!population_.adaptation) return;
    for (const auto& term : population_.adaptation->terms) {
      append(table_.bytes, word(static_cast<int>(term.to) + 4 * static_cast<int>(term.from) +
                                (term.after_spike ? lifc_term_after_spike : 0)));
    }
  }

  void place_state() {
    LifcLayer& header = table_.header;
    std::size_t at = place_neurons(population_, rings_.size(), header);
    if (header.summing != lifc_summing_none || header.steady_step > 0) {
      header.drives_at = word(at);
      at += 4 * layout_.slots();
    }
    for (LifcRing& ring : rings_) {
      table_.turns |= lifc_turn_others << ring.holds_input;
      if (ring.holds_input != 0 && ring.bytes > ring.place_bytes)
        table_.turns |= lifc_turn_repeating;
      ring.at = word(at);
      at += ring.bytes;
    }
    header.state_bytes = word(at);
  }

  const Program& program_;
  const LayerRequest& request_;
  const Population& population_;
  Folding folding_;
  Layout layout_;
  LayerTable table_;
  std::vector<LifcRing> rings_;
  std::vector<std::size_t> shared_rings_;
  std::vector<LifcProjection> projections_;
};

std::size_t bytes_in(const Program& program, const LayerRequest& request, const Layout& layout,
                     const std::vector<InflowSize>& sizes) {
  const Population& population = program.populations[request.share.population];
  const std::size_t segments = layout.segments().size();
  const std::size_t sums = 4 * layout.slots();
  LifcLayer header{.neurons = word(request.share.neurons)};
  std::size_t bytes =
      sizeof header + segments * sizeof(LifcSegment) + 4 * neuron_model(population).terms +
      parameter_bytes(population, request.share, segments) + population.biases.size() * (4 + sums) +
      place_neurons(population, sizes.size(), header) + sums;
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    if (sizes[k].synapses == 0) continue;
    const Inflow& inflow = request.inflows[k];
    bytes += sizeof(LifcProjection) + sizeof(LifcRing) + inflow.ring_steps * sums +
             packed_bytes(inflow, layout, sizes[k].synapses, sizes[k].sources);
  }
  return bytes;
}

}  // namespace

LayerTable layer_table(const Program& program, const LayerRequest& request) {
  // The records after the weights are the spare bytes that the kernels may read.
  static_assert(sizeof(LifcSegment) >= lifc_spare_bytes);
  return TableMaker(program, request).make();
}

std::size_t layer_bytes(const Program& program, const LayerRequest& request,
                        const std::vector<InflowSize>& sizes) {
  return std::max(bytes_in(program, request, layout_for(request, false), sizes),
                  bytes_in(program, request, layout_for(request, true), sizes));
}

}  // namespace lifc::c
