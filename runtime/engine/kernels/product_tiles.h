// The loops that the kernels for dense products share. They multiply a word of neighbouring
// sources at a time, skip words of zeros, and let a batch of samples share each tile of weights.

#if HWY_TARGET != HWY_SCALAR

namespace lifc::engine::HWY_NAMESPACE {

template <class Product>
class ProductTiles {
 public:
  using Weight = typename Product::Weight;
  static constexpr std::size_t bundle = sizeof(std::int32_t) / sizeof(Weight);

  ProductTiles() = default;

  /// Takes what `rows_by_source` returns for this bundle, and drops the `shared_bits`.
  ProductTiles(const Lanes<std::int16_t>& rows, std::size_t width, int shared_bits = 0)
      : width_(width), rows_(rows.size() / width / bundle), tiles_(rows.size()) {
    Weight* next = tiles_.data();
    for (std::size_t first = 0; first < width_; first += tile_width(first)) {
      for (std::size_t row = 0; row < rows_; ++row) {
        for (const int weight :
             std::span(&rows[bundle * (row * width_ + first)], bundle * tile_width(first)))
          *next++ = static_cast<Weight>(weight >> shared_bits);
      }
    }
  }

  /// Adds the products of sample s to sums + s * stride.
  void add_sums(std::span<const Messages> samples, std::int32_t* sums, std::size_t stride) const {
    const std::size_t passes = samples.size() > 1 ? (rows_ + cached_rows - 1) / cached_rows : 1;
    const std::size_t rows_per_pass = (rows_ + passes - 1) / passes;
    for (std::size_t first = 0; first < width_; first += tile_width(first)) {
      const Weight* tile = tiles_.data() + bundle * first * rows_;
      const bool wide = tile_width(first) == wide_tile;
      const std::size_t pass = wide ? rows_per_pass : rows_per_pass * (wide_tile / narrow_tile);
      std::array<const std::uint32_t*, Synapses::max_samples> next;
      for (std::size_t s = 0; s < samples.size(); ++s) {
        next[s] = Product::words(samples[s]).events.positions.data();
      }
      for (std::size_t begin = 0; begin < rows_; begin += pass) {
        const std::size_t end = std::min(begin + pass, rows_);
        for (std::size_t s = 0; s < samples.size(); ++s) {
          const std::int32_t* words = Product::words(samples[s]).words.data();
          std::int32_t* out = sums + s * stride + first;
          next[s] = wide ? add_tile<wide_tile>(tile, words, next[s], end, out)
                         : add_tile<narrow_tile>(tile, words, next[s], end, out);
        }
      }
    }
  }

 private:
  static constexpr std::size_t wide_tile = 8 * lane_count;
  static constexpr std::size_t narrow_tile = 2 * lane_count;
  /// This many rows of a wide tile stay in a 32 kB cache while every sample uses them.
  static constexpr std::size_t cached_rows = 25'600 / (wide_tile * sizeof(std::int32_t));

  std::size_t tile_width(std::size_t first) const {
    return first + wide_tile <= width_ ? wide_tile : narrow_tile;
  }

  /// Adds the products of the events below `end` to `out`, and returns the next event.
  template <std::size_t Width>
  static HWY_INLINE const std::uint32_t* add_tile(const Weight* tile, const std::int32_t* words,
                                                  const std::uint32_t* event, std::size_t end,
                                                  std::int32_t* out) {
    constexpr std::size_t vectors = Width / lane_count;
    Vector sums[vectors];

    LIFC_UNROLL for (std::size_t v = 0; v < vectors; ++v) sums[v] =
        hn::Load(d32, out + v * lane_count);
    for (; *event < end; ++event) {
      const Vector word = hn::Set(d32, words[*event]);
      const Weight* row = opaque(tile + bundle * Width * *event);
      LIFC_UNROLL for (std::size_t v = 0; v < vectors; ++v) {
        sums[v] = pinned(Product::add(sums[v], word, row + bundle * v * lane_count));
      }
    }
    LIFC_UNROLL for (std::size_t v = 0; v < vectors; ++v, out += lane_count) {
      hn::Store(sums[v], d32, out);
    }
    return event;
  }

  std::size_t width_ = 0;
  std::size_t rows_ = 0;
  /// [tile of targets][word of sources][target in the tile][bundle].
  Lanes<Weight> tiles_;
};

/// Sets out = in + the term of `sums`, which it zeroes.
inline void drain(TermShift shift, std::int32_t* sums, std::size_t width, const std::int32_t* in,
                  std::int32_t* out) {
  for (std::size_t i = 0; i < width; i += lane_count) {
    shift.add(hn::Load(d32, sums + i), in + i, out + i);
    hn::Store(hn::Zero(d32), d32, sums + i);
  }
}

/// Turns sums into their term, in place.
inline void to_term(TermShift shift, std::int32_t* sums, std::size_t width,
                    const std::int32_t* zeros) {
  for (std::size_t i = 0; i < width; i += lane_count)
    shift.add(hn::Load(d32, sums + i), zeros + i, sums + i);
}

/// A projection that is nothing but its tiles.
template <class Product>
class DenseProducts : public Synapses {
 public:
  DenseProducts(const Connection& connection, int shared_bits)
      : shift_(connection.shift, shared_bits),
        width_(padded(target_count(connection.weights))),
        tiles_(rows_by_source(connection.weights, ProductTiles<Product>::bundle), width_,
               shared_bits) {}

  Forms forms() const override { return Product::form; }
  std::size_t scratch_size() const override { return width_; }

  void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
           std::int32_t* scratch) const override {
    tiles_.add_sums({&messages, 1}, scratch, 0);
    drain(shift_, scratch, width_, in, out);
  }

  void write_terms(std::span<const Messages> samples, std::int32_t* terms, std::size_t stride,
                   std::int32_t* scratch) const override {
    tiles_.add_sums(samples, terms, stride);
    for (std::size_t s = 0; s < samples.size(); ++s)
      to_term(shift_, terms + s * stride, width_, scratch);
  }

 private:
  TermShift shift_;
  std::size_t width_;
  ProductTiles<Product> tiles_;
};

}  // namespace lifc::engine::HWY_NAMESPACE

#endif
