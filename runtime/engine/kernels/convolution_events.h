// Sums each output position's window from the events in it, through `RowSums`. For a row of
// outputs, the events of the input rows that it reads are listed column by column, so that a window
// is one stretch of the list. A small count is listed as that many spikes.
//
// Applies to convolutions of one group and undilated columns, whose messages fit 16 bits and whose
// target has its channels last.
// Exact because it adds the same products as the definition, modulo 2^32.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class ConvolutionEvents final : public Synapses {
 public:
  static constexpr std::string_view name = "convolution-events";

  static Fit fit(const Connection& connection) {
    const ConvGeometry& g = conv_of(connection).geometry;
    constexpr double most_rows = 1 << 23;  // So that their offsets fit 31 bits.
    const double columns =
        1.0 * static_cast<double>(g.columns.output) * static_cast<double>(g.columns.stride) +
        static_cast<double>(g.columns.input + g.columns.padding);
    const bool exact = g.groups == 1 && g.columns.dilation == 1 && fits_pairs(connection.range) &&
                       columns * static_cast<double>(g.rows.kernel * g.in_channels) < most_rows &&
                       connection.target_order ==
                           Order::channels_last(g.out_channels, g.rows.output * g.columns.output);
    return exact ? good_if(g.out_channels > 2) : Fit::none;
  }

  static Cost cost(const Connection& connection) {
    const ConvGeometry& g = conv_of(connection).geometry;
    const auto windows = static_cast<double>(g.rows.output * g.columns.output);
    const double vectors = static_cast<double>(round_up(g.out_channels, 16)) / 16;
    const bool graded = is_graded(connection);
    const double per_row = 0.3 + vectors * (!graded && RowSums::is_narrow(connection) ? 0.5 : 0.8);
    const double rows =
        windows * static_cast<double>(g.kernel_size()) / static_cast<double>(g.sources());
    return {windows * (25 + 4 * vectors + 4 * static_cast<double>(g.rows.kernel)) +
                static_cast<double>(g.sources()) / 4,
            rows * per_row + (graded ? 8 : 0)};
  }

  explicit ConvolutionEvents(const Connection& connection)
      : shift_(connection.shift),
        geometry_(conv_of(connection).geometry),
        graded_(is_graded(connection)),
        rows_(connection, rows_of(conv_of(connection)), geometry_.out_channels, graded_) {
    const ConvGeometry& g = geometry_;
    const std::size_t positions = g.rows.input * g.columns.input;
    const std::size_t repeats = graded_ ? 1 : planes_for(connection.range);
    for (std::size_t place = 0; graded_ && place < g.sources(); ++place) {
      const std::size_t source = connection.source_order.neuron_at(place);
      sites_.push_back({static_cast<std::uint32_t>(source % positions),
                        offset_of(source % positions % g.columns.input, source / positions)});
    }
    const auto reserve = [&](std::size_t count) {
      return std::exchange(scratch_size_, scratch_size_ + padded(count) + RowSums::slack);
    };
    const std::size_t in_band = repeats * g.columns.input * g.rows.kernel * g.in_channels;
    image_ = {reserve(positions + 2), reserve(repeats * g.sources()),
              reserve(graded_ ? g.sources() / 2 : 0)};
    band_ = {reserve(g.columns.input + 1), reserve(in_band), reserve(graded_ ? in_band / 2 : 0)};
    windows_ = reserve(3 * g.columns.output);
    sums_ = reserve(g.columns.output * g.out_channels);
  }

  Forms forms() const override { return graded_ ? form::events | form::values : form::bits; }
  std::size_t scratch_size() const override { return scratch_size_; }
  ScratchUse scratch_use() const override { return ScratchUse::anything; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    const ConvGeometry& g = geometry_;
    const List image = image_.in(scratch);
    const List band = band_.in(scratch);
    if (graded_) {
      sort_events(messages, image);
    } else if (g.in_channels % 32 == 0) {
      list_spikes<32>(messages, image);
    } else {
      list_spikes<8>(messages, image);
    }
    auto* windows = reinterpret_cast<RowSums::Window*>(scratch + windows_);
    const std::size_t length = g.columns.output * g.out_channels;
    const auto last = static_cast<std::ptrdiff_t>(g.columns.input);
    const auto column_bytes = static_cast<std::ptrdiff_t>(offset_of(1, 0));
    for (std::size_t row = 0; row < g.rows.output; ++row) {
      graded_ ? merge_rows<true>(image, row, band) : merge_rows<false>(image, row, band);
      for (std::size_t column = 0; column < g.columns.output; ++column) {
        const auto first = static_cast<std::ptrdiff_t>(g.columns.position(column, 0));
        const auto end = first + static_cast<std::ptrdiff_t>(g.columns.kernel);
        windows[column] = {band.starts[std::clamp<std::ptrdiff_t>(first, 0, last)],
                           band.starts[std::clamp<std::ptrdiff_t>(end, 0, last)],
                           static_cast<std::int32_t>(first * column_bytes)};
      }
      rows_.sum(band.offsets, band.values, {windows, g.columns.output}, scratch + sums_);
      TermShift(shift_).add(scratch + sums_, length, in + row * length, out + row * length);
    }
    copy_padding(g.targets(), in, out);
  }

 private:
  /// Events in groups, by position or by column. Group k is `starts[k]` up to `starts[k + 1]`.
  struct List {
    std::uint32_t* starts;
    std::uint32_t* offsets;
    HalfWord* values;
  };

  /// Where a list lies in the scratch space.
  struct ListPlace {
    std::size_t starts = 0;
    std::size_t offsets = 0;
    std::size_t values = 0;

    List in(std::int32_t* scratch) const {
      auto* words = reinterpret_cast<std::uint32_t*>(scratch);
      return {words + starts, words + offsets, reinterpret_cast<HalfWord*>(scratch + values)};
    }
  };

  struct Site {
    std::uint32_t position;
    std::uint32_t offset;
  };

  using Unsigned = hn::RebindToUnsigned<Tag>;

  static bool is_graded(const Connection& connection) {
    constexpr std::int32_t most_repeats = 4;
    return !reads_channels_last(connection) || connection.range.low < 0 ||
           connection.range.high > most_repeats;
  }

  /// Returns the weights as [kernel column][kernel row][input channel][output channel].
  static std::vector<std::int16_t> rows_of(const ConvWeights<std::int16_t>& conv) {
    const ConvGeometry& g = conv.geometry;
    std::vector<std::int16_t> rows(conv.values.size());
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const std::size_t tap =
          k % g.columns.kernel * g.rows.kernel + k / g.columns.kernel % g.rows.kernel;
      const std::size_t channel = k / (g.rows.kernel * g.columns.kernel) % g.in_channels;
      rows[(tap * g.in_channels + channel) * g.out_channels + k / g.kernel_size()] = conv.values[k];
    }
    return rows;
  }

  /// Returns an event's offset in the kernel's first row.
  std::uint32_t offset_of(std::size_t column, std::size_t channel) const {
    return static_cast<std::uint32_t>(
        (column * geometry_.rows.kernel * geometry_.in_channels + channel) * rows_.row_bytes());
  }

  /// Takes `Bits` channels at a time. Only 8 may run past a position's last channel.
  template <std::size_t Bits>
  HWY_NOINLINE void list_spikes(const Messages& messages, List image) const {
    static constexpr SetLanes table = list_set_lanes();
    const Unsigned du32;
    const hn::Rebind<std::uint8_t, Tag> du8;
    const std::size_t channels = geometry_.in_channels;
    const std::size_t columns = geometry_.columns.input;
    const std::size_t pitch = messages.plane_bytes();
    const std::uint8_t* const planes = messages.bits.data();
    const std::uint8_t* const planes_end = planes + messages.bits.size();
    const Row row_bytes = hn::BitCast(d16, hn::Set(du32, rows_.row_bytes()));
    const auto vector_step = hn::Set(du32, offset_of(0, lane_count));
    const auto column_step = hn::Set(du32, offset_of(1, 0));
    std::size_t count = 0;
    for (std::size_t row = geometry_.rows.input, first = 0; row > 0; --row) {
      auto corner = hn::Zero(du32);
      for (std::size_t column = 0; column < columns;
           ++column, first += channels, corner = hn::Add(corner, column_step)) {
        *image.starts++ = static_cast<std::uint32_t>(count);
        for (const std::uint8_t* bits = planes; bits != planes_end; bits += pitch) {
          auto base = corner;
          for (std::size_t channel = 0; channel < channels; channel += Bits) {
            std::uint32_t word = 0;
            std::memcpy(&word, bits + (first + channel) / 8, sizeof word);
            if (Bits == 8)
              word = word >> first % 8 & ((1U << std::min(channels - channel, Bits)) - 1);
            LIFC_UNROLL for (std::size_t k = 0; k < Bits; k += lane_count) {
              const unsigned mask = word >> k & ((1U << lane_count) - 1);
              const auto lanes = hn::PromoteTo(du32, hn::LoadU(du8, table.lanes[mask].data()));
              hn::StoreU(
                  hn::Add(base, hn::BitCast(du32, hn::Mul(hn::BitCast(d16, lanes), row_bytes))),
                  du32, image.offsets + count);
              count += hwy::PopCount(mask);
              base = hn::Add(base, vector_step);
            }
          }
        }
      }
    }
    *image.starts = static_cast<std::uint32_t>(count);
  }

  /// Sorts by counting. Filling a group moves its entry in `ends` to the next one's start.
  HWY_NOINLINE void sort_events(const Messages& messages, List image) const {
    const std::span places(messages.events.positions.data(), messages.events.count);
    const std::size_t positions = geometry_.rows.input * geometry_.columns.input;
    std::fill_n(image.starts, positions + 2, 0);
    std::uint32_t* ends = image.starts + 1;
    for (const std::uint32_t place : places) ++ends[sites_[place].position + 1];
    std::partial_sum(ends, ends + positions, ends);
    for (const std::uint32_t place : places) {
      const std::uint32_t slot = ends[sites_[place].position]++;
      image.offsets[slot] = sites_[place].offset;
      image.values[slot] = static_cast<std::int16_t>(messages.values[place]);
    }
  }

  template <bool Graded>
  HWY_NOINLINE void merge_rows(List image, std::size_t row, List band) const {
    constexpr std::size_t at_once = 16;
    const Unsigned du32;
    const ConvAxis axis = geometry_.rows;
    const std::size_t columns = geometry_.columns.input;
    std::size_t first_tap = 0;
    while (first_tap < axis.kernel && axis.position(row, first_tap) >= axis.input) ++first_tap;
    std::size_t taps = 0;
    while (first_tap + taps < axis.kernel && axis.position(row, first_tap + taps) < axis.input)
      ++taps;
    const std::size_t first_group = axis.position(row, first_tap) * columns;
    const std::size_t group_step = axis.dilation * columns;
    const auto first_base = hn::Set(du32, offset_of(0, first_tap * geometry_.in_channels));
    const auto tap_step = hn::Set(du32, offset_of(0, geometry_.in_channels));
    std::size_t count = 0;
    for (std::size_t column = 0; column < columns; ++column) {
      band.starts[column] = static_cast<std::uint32_t>(count);
      auto base = first_base;
      for (std::size_t tap = 0, group = first_group + column; tap < taps;
           ++tap, group += group_step) {
        const std::size_t begin = image.starts[group];
        const std::size_t size = image.starts[group + 1] - begin;
        std::size_t k = 0;
        do {
          LIFC_UNROLL for (std::size_t v = 0; v < at_once; v += lane_count)
              hn::StoreU(hn::Add(base, hn::LoadU(du32, image.offsets + begin + k + v)), du32,
                         band.offsets + count + k + v);
          if constexpr (Graded)
            std::memcpy(band.values + count + k, image.values + begin + k,
                        at_once * sizeof(HalfWord));
          k += at_once;
        } while (k < size);
        count += size;
        base = hn::Add(base, tap_step);
      }
    }
    band.starts[columns] = static_cast<std::uint32_t>(count);
  }

  int shift_;
  ConvGeometry geometry_;
  bool graded_;
  RowSums rows_;
  /// By place, for graded messages.
  std::vector<Site> sites_;
  std::size_t scratch_size_ = 0;
  ListPlace image_;
  ListPlace band_;
  std::size_t windows_ = 0;
  std::size_t sums_ = 0;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
