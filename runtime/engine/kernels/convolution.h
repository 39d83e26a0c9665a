// Adds each event's kernel to the outputs that it reaches, with the channels in the lanes.
//
// Applies to convolutions, except those small ones, such as pooling, whose groups have too few
// output channels to fill a vector.
// Exact because it adds the same products as the definition, modulo 2^32.

namespace lifc::engine::HWY_NAMESPACE {

class Convolution final : public Synapses {
 public:
  static constexpr std::string_view name = "convolution";

  static Fit fit(const Connection& connection) {
    constexpr std::size_t most_expanded_synapses = std::size_t{1} << 22;
    const ConvGeometry& g = conv_of(connection).geometry;
    return good_if(g.out_channels / g.groups > 2 ||
                   g.targets() * g.kernel_size() > most_expanded_synapses);
  }

  explicit Convolution(const Connection& connection)
      : Convolution(conv_of(connection), connection) {}

  Forms forms() const override { return form::events | form::values; }
  std::size_t scratch_size() const override { return geometry_.groups * group_sums_; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    const ConvGeometry& g = geometry_;
    const std::size_t kernel_size = g.rows.kernel * g.columns.kernel * depth_;
    for (std::size_t e = 0; e < messages.events.count; ++e) {
      const std::uint32_t place = messages.events.positions[e];
      const auto [channel, group, position] = sources_[place];
      scatter(position, messages.values[place], kernels_.data() + channel * kernel_size,
              scratch + group * group_sums_);
    }
    const TermShift shift = shift_;
    const std::int32_t* places = places_.data();
    for (std::size_t i = 0, width = places_.size(); i < width; i += lane_count) {
      const Vector place = hn::Load(d32, places + i);
      const Vector sums = hn::GatherIndex(d32, scratch, hn::Max(place, hn::Zero(d32)));
      shift.add(hn::AndNot(hn::BroadcastSignBit(place), sums), in + i, out + i);
    }
    std::fill_n(scratch, scratch_size(), 0);
  }

 private:
  struct SourceSite {
    std::uint32_t channel;
    std::uint32_t group;
    std::uint32_t position;
  };

  Convolution(const ConvWeights<std::int16_t>& conv, const Connection& connection)
      : shift_(connection.shift),
        geometry_(conv.geometry),
        rows_(geometry_.rows),
        columns_(geometry_.columns),
        depth_(round_up(geometry_.out_channels / geometry_.groups, lane_count)),
        group_sums_(geometry_.rows.output * geometry_.columns.output * depth_),
        kernels_(geometry_.in_channels * geometry_.rows.kernel * geometry_.columns.kernel * depth_),
        places_(padded(geometry_.targets()), -1) {
    const ConvGeometry& g = geometry_;
    const std::size_t group_inputs = g.in_channels / g.groups;
    const std::size_t plane = g.rows.output * g.columns.output;
    const std::size_t input_plane = g.rows.input * g.columns.input;
    for (std::size_t place = 0; place < g.sources(); ++place) {
      const std::size_t source = connection.source_order.neuron_at(place);
      const std::size_t channel = source / input_plane;
      sources_.push_back({static_cast<std::uint32_t>(channel),
                          static_cast<std::uint32_t>(channel / group_inputs),
                          static_cast<std::uint32_t>(source % input_plane)});
    }
    const std::int16_t* weight = conv.values.data();
    for (std::size_t channel = 0; channel < g.out_channels; ++channel) {
      const std::size_t group = channel / (g.out_channels / g.groups);
      const std::size_t lane = channel % (g.out_channels / g.groups);
      for (std::size_t c = group * group_inputs; c < (group + 1) * group_inputs; ++c) {
        for (const std::size_t row : rows_.slot_of_tap) {
          for (const std::size_t column : columns_.slot_of_tap) {
            kernels_[((c * g.rows.kernel + row) * g.columns.kernel + column) * depth_ + lane] =
                *weight++;
          }
        }
      }
      for (std::size_t i = 0; i < plane; ++i) {
        places_[connection.target_order.place_of(channel * plane + i)] =
            static_cast<std::int32_t>(group * group_sums_ + i * depth_ + lane);
      }
    }
  }

  HWY_INLINE void scatter(std::uint32_t position, std::int32_t message, const std::int32_t* kernel,
                          std::int32_t* sums) const {
    const auto input_columns = static_cast<std::uint32_t>(geometry_.columns.input);
    const AxisReach::Input row = rows_.inputs[position / input_columns];
    const AxisReach::Input column = columns_.inputs[position % input_columns];
    const std::size_t kernel_pitch = geometry_.columns.kernel * depth_;
    const std::size_t sum_pitch = geometry_.columns.output * depth_;
    const std::size_t row_step = rows_.output_step * sum_pitch;
    const std::size_t column_step = columns_.output_step * depth_;
    kernel += row.first_slot * kernel_pitch + column.first_slot * depth_;
    sums += row.first_output * sum_pitch + column.first_output * depth_;
    // Where the outputs are neighbours, a whole row of the kernel is one run of lanes.
    const bool joined = columns_.output_step == 1;
    const std::size_t runs = joined ? 1 : column.count;
    const std::size_t run_length = joined ? column.count * depth_ : depth_;
    const Vector value = hn::Set(d32, message);
    for (std::size_t run = 0; run < runs; ++run) {
      for (std::size_t r = 0; r < row.count; ++r) {
        const std::int32_t* weights = kernel + r * kernel_pitch + run * run_length;
        std::int32_t* out = sums + r * row_step + run * column_step;
        for (std::size_t i = 0; i < run_length; i += lane_count) {
          const Vector product = hn::Mul(value, hn::Load(d32, weights + i));
          hn::Store(hn::Add(hn::Load(d32, out + i), product), d32, out + i);
        }
      }
    }
  }

  TermShift shift_;
  ConvGeometry geometry_;
  AxisReach rows_;
  AxisReach columns_;
  /// A group's output channels, in whole vectors. The sums are [group][row][column][depth].
  std::size_t depth_;
  std::size_t group_sums_;
  /// [input channel][row slot][column slot][depth].
  Lanes<std::int32_t> kernels_;
  /// Where each target's sum is, or -1 for padding.
  Lanes<std::int32_t> places_;
  std::vector<SourceSite> sources_;
};

}  // namespace lifc::engine::HWY_NAMESPACE
