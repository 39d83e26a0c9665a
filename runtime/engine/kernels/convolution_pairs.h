// Multiplies two neighbouring taps at a time in 16-bit lanes, with the output channels in the
// lanes.
//
// Applies to convolutions of messages within 16 bits, such as pixels, whose target has its
// channels last, whose output channels fill vectors, and whose columns are not dilated.
// Exact because the instruction widens both products to 32 bits, and sums may wrap there.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

class ConvolutionPairs final : public Synapses {
 public:
  static constexpr std::string_view name = "convolution-pairs";

  static Fit fit(const Connection& connection) {
    const bool exact = writes_channels_last(connection) && fits_pairs(connection.range) &&
                       conv_of(connection).geometry.columns.dilation == 1;
    return exact ? Fit::good : Fit::none;
  }

  static Cost cost(const Connection& connection) {
    const ConvGeometry& g = conv_of(connection).geometry;
    return {static_cast<double>(g.sources() + g.targets() * (g.kernel_size() + 4) / 24)};
  }

  explicit ConvolutionPairs(const Connection& connection)
      : shift_(connection.shift),
        geometry_(conv_of(connection).geometry),
        image_(geometry_, geometry_.in_channels),
        corners_(window_corners(geometry_, image_, positions_at_once)) {
    const ConvGeometry& g = geometry_;
    // A row of the kernel reads one run of the image. An odd run ends in a weight of zero.
    const std::size_t run = round_up(g.columns.kernel * g.in_channels, 2);
    for (std::size_t row = 0; row < g.rows.kernel; ++row) {
      for (std::size_t k = 0; k < run; k += 2) {
        pair_offsets_.push_back(
            static_cast<std::uint32_t>(row * g.rows.dilation * image_.columns * image_.depth + k));
      }
    }
    weights_.resize(g.out_channels * g.rows.kernel * run);
    const std::int16_t* weight = conv_of(connection).values.data();
    for (std::size_t target = 0; target < g.out_channels; ++target) {
      std::int16_t* lane = &weights_[target / lane_count * pair_offsets_.size() * row_lanes +
                                     target % lane_count * 2];
      for (std::size_t channel = 0; channel < g.in_channels; ++channel) {
        for (std::size_t row = 0; row < g.rows.kernel; ++row) {
          for (std::size_t column = 0; column < g.columns.kernel; ++column) {
            const std::size_t k = row * run + column * g.in_channels + channel;
            lane[k / 2 * row_lanes + k % 2] = *weight++;
          }
        }
      }
    }
    if (reads_channels_last(connection)) return;
    for (std::size_t position = 0; position < g.rows.input * g.columns.input; ++position) {
      for (std::size_t source = position; source < g.sources();
           source += g.rows.input * g.columns.input) {
        places_.push_back(static_cast<std::uint32_t>(connection.source_order.place_of(source)));
      }
    }
  }

  Forms forms() const override { return form::values; }
  std::size_t scratch_size() const override { return image_.size() / 2 + 1; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    auto* image = reinterpret_cast<HalfWord*>(scratch);
    write_image(messages.values.data(), image);
    add_windows(image, in, out);
    copy_padding(geometry_.targets(), in, out);
    std::fill_n(scratch, scratch_size(), 0);
  }

 private:
  static constexpr std::size_t positions_at_once = 8;

  void write_image(const std::int32_t* values, HalfWord* image) const {
    const hn::Rebind<std::int16_t, Tag> narrow;
    const std::size_t length = image_.input_columns * image_.depth;
    for (std::size_t row = 0; row < image_.input_rows && length > 0; ++row) {
      HalfWord* pixels = image + image_.offset(row, 0);
      const std::size_t first = row * geometry_.columns.input * image_.depth;
      std::size_t i = 0;
      for (; places_.empty() && i + lane_count <= length; i += lane_count) {
        hn::StoreU(hn::DemoteTo(narrow, hn::LoadU(d32, values + first + i)), narrow, pixels + i);
      }
      for (; i < length; ++i) {
        pixels[i] =
            static_cast<std::int16_t>(values[places_.empty() ? first + i : places_[first + i]]);
      }
    }
  }

  void add_windows(const HalfWord* image, const std::int32_t* in, std::int32_t* out) const {
    const TermShift shift = shift_;
    const std::size_t channels = geometry_.out_channels;
    const std::size_t positions = geometry_.rows.output * geometry_.columns.output;
    for (std::size_t first = 0; first < positions; first += positions_at_once) {
      const HalfWord* windows[positions_at_once];
      LIFC_UNROLL for (std::size_t k = 0; k < positions_at_once; ++k) windows[k] =
          opaque(image + corners_[first + k]);
      const std::int16_t* weights = weights_.data();
      for (std::size_t channel = 0; channel < channels; channel += lane_count) {
        Vector sums[positions_at_once];
        LIFC_UNROLL for (Vector& sum : sums) sum = hn::Zero(d32);
        for (const std::size_t offset : pair_offsets_) {
          const Row factors = hn::Load(d16, weights);
          weights += row_lanes;
          LIFC_UNROLL for (std::size_t k = 0; k < positions_at_once; ++k) {
            std::int32_t pair = 0;
            std::memcpy(&pair, windows[k] + offset, sizeof pair);
            sums[k] = pinned(
                hn::Add(sums[k], pair_products(hn::BitCast(d16, hn::Set(d32, pair)), factors)));
          }
        }
        LIFC_UNROLL for (std::size_t k = 0; k < positions_at_once; ++k) {
          const std::size_t i = (first + k) * channels + channel;
          if (first + k < positions) shift.add(sums[k], in + i, out + i);
        }
      }
    }
  }

  TermShift shift_;
  ConvGeometry geometry_;
  PaddedImage image_;
  std::vector<std::uint32_t> corners_;
  /// Where each pair of taps lies in the image, from a window's corner.
  std::vector<std::uint32_t> pair_offsets_;
  /// [vector of output channels][pair of taps][channel in the vector][2].
  Lanes<std::int16_t> weights_;
  /// Where the sources are, listed with their channels last. Empty if that is their order.
  std::vector<std::uint32_t> places_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
