// One product per neuron, in vectors.
//
// Applies to sparse weights that join source i to target i only: resets and relays.
// Exact because each sum is a single product, which a 32-bit lane holds modulo 2^32.

namespace lifc::engine::HWY_NAMESPACE {

class Diagonal final : public Synapses {
 public:
  static constexpr std::string_view name = "diagonal";

  static Fit fit(const Connection& connection) {
    return is_diagonal(connection.weights) ? Fit::good : Fit::none;
  }

  explicit Diagonal(const Connection& connection)
      : shift_(connection.shift), weights_(padded(target_count(connection.weights))) {
    const auto& sparse = std::get<SparseWeights<std::int16_t>>(connection.weights);
    for (std::size_t k = 0; k < sparse.values.size(); ++k) {
      weights_[sparse.columns[k]] = sparse.values[k];
    }
  }

  Forms forms() const override { return form::values; }
  bool one_to_one() const override { return true; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* /*scratch*/) const override {
    const TermShift shift = shift_;
    const std::int32_t* values = messages.values.data();
    const std::int16_t* weights = weights_.data();
    const std::size_t width = weights_.size();
    for (std::size_t i = 0; i < width; i += lane_count) {
      shift.add(hn::Mul(load_widened(weights + i), hn::Load(d32, values + i)), in + i, out + i);
    }
  }

 private:
  TermShift shift_;
  Lanes<std::int16_t> weights_;
};

}  // namespace lifc::engine::HWY_NAMESPACE
