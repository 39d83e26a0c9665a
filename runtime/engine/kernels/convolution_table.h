// Looks up each tap's summed weights by the spikes of up to eight input channels, with the output
// channels in 16-bit lanes. It has no branch that depends on the spikes.
//
// Applies to convolutions of spikes whose source and target both have their channels last, and
// whose output channels fill vectors.
// Exact because a 16-bit lane takes only as many sources as `narrow_sums` proves that it holds.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class ConvolutionTable final : public Synapses {
 public:
  static constexpr std::string_view name = "convolution-table";

  static Fit fit(const Connection& connection) {
    const ConvGeometry& g = conv_of(connection).geometry;
    if (!writes_channels_last(connection) || !reads_channels_last(connection) ||
        !narrow_sums(connection, 8)) {
      return Fit::none;
    }
    // With few channels, a look-up covers so few spikes that following the events is faster.
    return good_if(g.in_channels >= 4 && table_size(g, field_bits(g)) <= largest_table);
  }

  static Cost cost(const Connection& connection) {
    const ConvGeometry& g = conv_of(connection).geometry;
    const std::size_t loads = g.rows.output * g.columns.output * g.rows.kernel * g.columns.kernel *
                              fields(g, field_bits(g)) * round_up(g.out_channels, 16) / 16;
    const bool is_small = table_size(g, field_bits(g)) <= cached_table / 2;
    return {(is_small ? 0.7 : 1.2) * static_cast<double>(loads)};
  }

  explicit ConvolutionTable(const Connection& connection)
      : geometry_(conv_of(connection).geometry),
        sums_(narrow_sums(connection, 8).value_or(NarrowSums{})),
        bits_(field_bits(geometry_)),
        run_(run_length(geometry_.columns, sums_.safe_sources / bits_)),
        image_(geometry_, fields(geometry_, bits_)),
        corners_(window_corners(geometry_, image_, positions_at_once)),
        table_(table_size(geometry_, bits_)) {
    const ConvGeometry& g = geometry_;
    const std::size_t kernel_plane = g.rows.kernel * g.columns.kernel;
    for (std::size_t field = 0; field < image_.depth; ++field) {
      for (std::size_t tap = 0; tap < kernel_plane; ++tap) {
        const std::size_t row = tap / g.columns.kernel * g.rows.dilation;
        const std::size_t column = tap % g.columns.kernel * g.columns.dilation;
        taps_.push_back(
            {static_cast<std::uint32_t>((row * image_.columns + column) * image_.depth + field),
             static_cast<std::uint32_t>(((field << bits_) * kernel_plane + tap) * row_lanes)});
      }
    }
    const std::int16_t* weight = conv_of(connection).values.data();
    for (std::size_t target = 0; target < g.out_channels; ++target) {
      std::int16_t* lane = &table_[target / row_lanes * slab_size() + target % row_lanes];
      for (std::size_t channel = 0; channel < g.in_channels; ++channel) {
        const std::size_t entry = (channel / bits_ << bits_) + (std::size_t{1} << channel % bits_);
        for (std::size_t tap = 0; tap < kernel_plane; ++tap) {
          lane[entry * entry_size() + tap * row_lanes] =
              static_cast<std::int16_t>(*weight++ >> sums_.scale.shared_bits);
        }
      }
    }
    sum_entries();
  }

  Forms forms() const override { return form::bits; }
  /// The last windows of a row may run past it.
  std::size_t scratch_size() const override {
    return image_.size() + positions_at_once * image_.depth;
  }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    write_entries(messages.bits.data(), scratch);
    const std::size_t safe_taps = sums_.safe_sources / bits_ / run_ * run_;
    for (std::span<const Tap> rest = taps_; !rest.empty(); in = out) {
      const auto taps = rest.first(std::min(rest.size(), safe_taps));
      for (std::size_t channel = 0; channel < geometry_.out_channels; channel += row_lanes) {
        if (run_ == 5) {
          add_runs<5>(scratch, taps, channel, in, out);
        } else if (run_ == 3) {
          add_runs<3>(scratch, taps, channel, in, out);
        } else {
          add_windows(scratch, taps, channel, in, out);
        }
      }
      copy_padding(geometry_.targets(), in, out);
      rest = rest.subspan(taps.size());
    }
    std::fill_n(scratch, image_.size(), 0);
  }

 private:
  /// Where a tap's field lies in the image, from a window's corner, and its weights in an entry.
  struct Tap {
    std::uint32_t image_offset;
    std::uint32_t table_offset;
  };

  static constexpr std::size_t positions_at_once = 8;
  static constexpr std::size_t cached_table = std::size_t{1} << 17;
  static constexpr std::size_t largest_table = std::size_t{1} << 19;

  static std::size_t fields(const ConvGeometry& g, std::size_t bits) {
    return (g.in_channels + bits - 1) / bits;
  }

  static std::size_t table_size(const ConvGeometry& g, std::size_t bits) {
    return (fields(g, bits) << bits) * g.rows.kernel * g.columns.kernel *
           round_up(g.out_channels, row_lanes);
  }

  /// Returns how many channels make one index.
  static std::size_t field_bits(const ConvGeometry& g) {
    return std::min<std::size_t>(g.in_channels, table_size(g, 8) <= cached_table ? 8 : 4);
  }

  /// Returns how many taps `add_runs` takes at once, or 1 if it does not suit.
  static std::size_t run_length(const ConvAxis& columns, std::size_t safe_taps) {
    const bool suits = (columns.kernel == 3 || columns.kernel == 5) &&
                       columns.kernel <= safe_taps && columns.stride == 1 &&
                       columns.dilation == 1 && columns.output > positions_at_once / 2;
    return suits ? columns.kernel : 1;
  }

  std::size_t entry_size() const {
    return geometry_.rows.kernel * geometry_.columns.kernel * row_lanes;
  }
  std::size_t slab_size() const { return (image_.depth << bits_) * entry_size(); }

  /// Fills the entries of several spikes from those of one.
  void sum_entries() {
    const std::size_t size = entry_size();
    for (std::size_t first = 0; first < table_.size(); first += size << bits_) {
      std::int16_t* entries = &table_[first];
      for (std::size_t mask = 3; mask < std::size_t{1} << bits_; ++mask) {
        const std::size_t rest = mask & (mask - 1);
        for (std::size_t i = 0; i < size; i += row_lanes) {
          const Row sum = hn::Add(hn::Load(d16, entries + rest * size + i),
                                  hn::Load(d16, entries + (mask - rest) * size + i));
          hn::Store(sum, d16, entries + mask * size + i);
        }
      }
    }
  }

  /// Writes the offset of each field's entry. The bits of a last field that belong to the next
  /// position do no harm, since their weights are zero.
  void write_entries(const std::uint8_t* bits, std::int32_t* image) const {
    const std::size_t channels = geometry_.in_channels;
    const std::size_t size = entry_size();
    const std::size_t depth = image_.depth;
    // Without padding or unread columns, the whole image is one row.
    const bool joined =
        image_.input_columns == image_.columns && image_.columns == geometry_.columns.input;
    const std::size_t rows =
        joined ? std::min<std::size_t>(image_.input_rows, 1) : image_.input_rows;
    const std::size_t columns = image_.input_columns * (joined ? image_.input_rows : 1);
    const std::size_t width = bits_;
    for (std::size_t row = 0; row < rows && columns > 0; ++row) {
      std::int32_t* next = image + image_.offset(row, 0);
      std::size_t first = row * geometry_.columns.input * channels;
      if (width == 8 && channels % 8 == 0) {
        const std::uint8_t* bytes = bits + first / 8;
        const hn::Rebind<std::uint8_t, Tag> du8;
        std::size_t i = 0;
        for (; i + lane_count <= columns * depth; i += lane_count) {
          hn::StoreU(hn::Mul(hn::PromoteTo(d32, hn::LoadU(du8, bytes + i)),
                             hn::Set(d32, static_cast<std::int32_t>(size))),
                     d32, next + i);
        }
        for (; i < columns * depth; ++i) next[i] = static_cast<std::int32_t>(bytes[i] * size);
        continue;
      }
      for (std::size_t column = 0; column < columns; ++column, first += channels) {
        for (std::size_t bit = first; bit < first + channels; bit += width) {
          const unsigned field = (bits[bit / 8] | bits[bit / 8 + 1] << 8) >> bit % 8;
          *next++ = static_cast<std::int32_t>((field & ((1U << width) - 1)) * size);
        }
      }
    }
  }

  void add_windows(const std::int32_t* image, std::span<const Tap> taps, std::size_t channel,
                   const std::int32_t* in, std::int32_t* out) const {
    const NarrowShift shift(sums_.shift);
    const std::int16_t* slab = table_.data() + channel / row_lanes * slab_size();
    const std::size_t channels = geometry_.out_channels;
    const std::size_t positions = geometry_.rows.output * geometry_.columns.output;
    const bool both = channel + row_lanes <= channels;
    for (std::size_t first = 0; first < positions; first += positions_at_once) {
      const std::int32_t* windows[positions_at_once];
      Row sums[positions_at_once];
      LIFC_UNROLL for (std::size_t k = 0; k < positions_at_once; ++k) {
        windows[k] = image + corners_[first + k];
        sums[k] = hn::Zero(d16);
      }
      for (const Tap tap : taps) {
        const std::int16_t* weights = opaque(slab + tap.table_offset);
        LIFC_UNROLL for (std::size_t k = 0; k < positions_at_once; ++k) {
          sums[k] = pinned(hn::Add(sums[k], hn::Load(d16, weights + windows[k][tap.image_offset])));
        }
      }
      LIFC_UNROLL for (std::size_t k = 0; k < positions_at_once; ++k) {
        const std::size_t i = (first + k) * channels + channel;
        if (first + k < positions) shift.add(sums[k], in + i, out + i, both);
      }
    }
  }

  /// Neighbouring outputs read the same field through neighbouring taps, so they share its index.
  template <std::size_t Run>
  void add_runs(const std::int32_t* image, std::span<const Tap> taps, std::size_t channel,
                const std::int32_t* in, std::int32_t* out) const {
    const NarrowShift shift(sums_.shift);
    const std::int16_t* slab = table_.data() + channel / row_lanes * slab_size();
    const std::size_t channels = geometry_.out_channels;
    const std::size_t columns = geometry_.columns.output;
    const std::size_t depth = image_.depth;
    const bool both = channel + row_lanes <= channels;
    for (std::size_t row = 0; row < geometry_.rows.output; ++row) {
      for (std::size_t column = 0; column < columns; column += positions_at_once) {
        const std::size_t first = row * columns + column;
        const std::int32_t* window = image + corners_[first];
        Row sums[positions_at_once];
        LIFC_UNROLL for (Row& sum : sums) sum = hn::Zero(d16);
        for (std::size_t t = 0; t < taps.size(); t += Run) {
          const std::int16_t* weights = opaque(slab + taps[t].table_offset);
          const std::int32_t* field = window + taps[t].image_offset;
          LIFC_UNROLL for (std::size_t x = 0; x < positions_at_once + Run - 1;
                           ++x, field = opaque(field + depth)) {
            const std::int16_t* entry = opaque(weights + *field);
            LIFC_UNROLL for (std::size_t tap = 0; tap < Run; ++tap) {
              if (x < tap || x - tap >= positions_at_once) continue;
              sums[x - tap] =
                  pinned(hn::Add(sums[x - tap], hn::Load(d16, entry + tap * row_lanes)));
            }
          }
        }
        LIFC_UNROLL for (std::size_t k = 0; k < positions_at_once; ++k) {
          const std::size_t i = (first + k) * channels + channel;
          if (column + k < columns) shift.add(sums[k], in + i, out + i, both);
        }
      }
    }
  }

  ConvGeometry geometry_;
  NarrowSums sums_;
  std::size_t bits_;
  std::size_t run_;
  PaddedImage image_;
  std::vector<std::uint32_t> corners_;
  std::vector<Tap> taps_;
  /// [vector of output channels][field][its bits][kernel row][kernel column][channel in the
  /// vector].
  Lanes<std::int16_t> table_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
