#include "runtime/data/sample_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/data/array_reader.h"
#include "runtime/data/encoding.h"
#include "runtime/data/layout.h"

namespace lifc {

struct SampleStream::State {
  DataOptions options;
  std::unique_ptr<data::ArrayReader> reader;
  data::Layout layout;
  std::size_t count = 0;
  /// Samples given so far.
  std::size_t position = 0;
  /// Of a sample that is read in pieces: the steps given so far, and a static one's values.
  std::size_t step = 0;
  Samples<float> held;
  std::vector<double> piece = std::vector<double>(8192);

  /// Names the value at `offset` from the start of the next sample.
  std::string place(std::size_t offset) const {
    const std::size_t size = layout.width * (layout.constant ? 1 : layout.steps);
    const std::string when =
        layout.constant ? "" : fmt::format(", step {}", offset % size / layout.width);
    return fmt::format("sample {} of {}{}, value {}", position + offset / size, reader->info().name,
                       when, offset % layout.width);
  }

  [[noreturn]] void fail_on_value(std::size_t offset, double value) const {
    reader->finish();  // If the file is damaged, that is the cause.
    if (std::isfinite(value)) {
      throw Error(fmt::format("{} is {}, which after scaling is beyond the range of a 32-bit float",
                              place(offset), value),
                  fmt::format("check the data and {}", option("input-scale")));
    }
    throw Error(fmt::format("{} is {}", place(offset), std::isnan(value) ? "NaN" : "infinite"),
                "remove the sample or replace the value, as with np.nan_to_num; all count from 0");
  }

  /// Fills `values`, which start `offset` after the start of the next sample, scaled.
  void read(std::span<float> values, std::size_t offset = 0) {
    const double scale = options.scale;
    for (std::size_t start = 0; start < values.size(); start += piece.size()) {
      throw_if_interrupted();
      const std::size_t length = std::min(piece.size(), values.size() - start);
      reader->read({piece.data(), length});
      const std::span<float> out = values.subspan(start, length);
      // Without an early exit, this loop is vectorised.
      unsigned faults = 0;
      for (std::size_t i = 0; i < length; ++i) {
        out[i] = static_cast<float>(piece[i] * scale);
        faults += std::abs(out[i]) <= std::numeric_limits<float>::max() ? 0 : 1;
      }
      for (std::size_t i = 0; faults > 0 && i < length; ++i) {
        if (!std::isfinite(out[i])) fail_on_value(offset + start + i, piece[i]);
      }
    }
  }

  void read_padded(Samples<float>& batch) {
    const data::ArrayInfo& info = reader->info();
    for (std::size_t i = 0; i < batch.count; ++i) {
      batch.lengths.push_back(info.lengths.empty() ? info.shape[1] : info.lengths[position + i]);
      read({batch.at(i, 0).data(), batch.lengths[i] * batch.width}, i * batch.sample_size());
    }
  }

  void read_encoded(Samples<float>& batch) {
    std::vector<float> values(batch.count * batch.width);
    read(values);
    const auto stray = std::ranges::find_if(values, [](float v) { return v < 0 || v > 1; });
    if (stray != values.end()) {
      throw Error(fmt::format("{} is {}, but {} needs values from 0 to 1",
                              place(stray - values.begin()), *stray, option("encode")),
                  fmt::format("bring the data into that range, as {} 1/255 does for 8-bit images",
                              option("input-scale")));
    }
    for (std::size_t i = 0; i < batch.count; ++i) {
      const auto sample = std::span(values).subspan(i * batch.width, batch.width);
      const std::span<float> raster(batch.at(i, 0).data(), batch.sample_size());
      if (options.encoding == Encoding::rate) {
        data::encode_rate(sample, options.seed, position + i, raster);
      } else {
        data::encode_latency(sample, raster);
      }
    }
  }
};

SampleStream::SampleStream(const DataOptions& options) : state_(std::make_unique<State>()) {
  if (options.limit == 0)
    throw Error(fmt::format("{} 0 leaves no samples", option("limit")), "pass at least 1");
  State& state = *state_;
  state.options = options;
  state.reader = data::open_array(
      {options.path, data::Role::inputs, options.array,
       [&](const data::Shape& shape) { return data::holds_samples(shape, options.input_shape); },
       options.memory, &state.options});
  const data::ArrayInfo& info = state.reader->info();
  state.layout = data::match_layout(info, options);
  state.count = std::min(state.layout.count, options.limit.value_or(state.layout.count));

  if (options.encoding != Encoding::direct && !state.layout.constant) {
    throw Error(fmt::format("{} already holds sequences, and {} takes static samples", info.name,
                            option("encode")),
                fmt::format("leave out {}", option("encode")));
  }
  if (!(options.may_be_long && !state.layout.constant) && !constant() &&
      steps() * state.layout.width > limits::sample_values) {
    throw Error(
        fmt::format("a sample of {} would have {} of {} values; the limit is {} in all", info.name,
                    counted(steps(), "step"), state.layout.width, limits::sample_values),
        "use fewer steps");
  }
}

SampleStream::SampleStream(SampleStream&&) noexcept = default;
SampleStream::~SampleStream() = default;

std::size_t SampleStream::count() const { return state_->count; }
std::size_t SampleStream::count_in_file() const { return state_->layout.count; }
std::size_t SampleStream::steps() const { return state_->layout.steps; }
bool SampleStream::timed() const { return state_->reader->info().timed; }

Binning SampleStream::binning() const {
  return state_->options.binning.over(state_->reader->info().binning);
}

std::vector<std::string> SampleStream::notes() const {
  std::vector<std::string> notes = state_->reader->info().notes;
  notes.insert(notes.end(), state_->layout.notes.begin(), state_->layout.notes.end());
  return notes;
}

bool SampleStream::constant() const {
  return state_->layout.constant && state_->options.encoding == Encoding::direct;
}

std::optional<SampleView> SampleStream::view() const {
  const DataOptions& options = state_->options;
  if (!options.memory || options.encoding != Encoding::direct || state_->layout.padded)
    return std::nullopt;
  return SampleView{
      count(), steps(), state_->layout.width, constant(),
      [&array = *options.memory, scale = options.scale](std::size_t first, std::span<float> room) {
        return array.scaled(first, scale, room);
      }};
}

Samples<float> SampleStream::next_piece(std::size_t most_steps) {
  State& state = *state_;
  const std::size_t width = state.layout.width;
  const std::size_t first = state.step;
  auto piece = Samples<float>::zeros(1, std::min(most_steps, steps() - first), width);
  state.step = (first + piece.steps) % steps();
  if (state.layout.constant) {
    if (first == 0) state.held = next(1);
    for (std::size_t step = 0; step < piece.steps; ++step)
      std::ranges::copy(state.held.at(0, first + step), piece.at(0, step).begin());
    return piece;
  }
  const data::ArrayInfo& info = state.reader->info();
  const std::size_t length = info.lengths.empty() ? info.shape[1] : info.lengths[state.position];
  const std::size_t own = std::min(piece.steps, length - std::min(length, first));
  if (state.layout.padded) piece.lengths = {own};
  state.read({piece.values.data(), own * width}, first * width);
  if (state.step == 0 && ++state.position == state.count) state.reader->finish();
  return piece;
}

Samples<float> SampleStream::next(std::size_t max_count) {
  State& state = *state_;
  const std::size_t width = state.layout.width;
  const std::size_t room = limits::sample_values / (width * (constant() ? 1 : steps()));
  const std::size_t length = std::min({max_count, room, state.count - state.position});
  auto batch = Samples<float>::zeros(length, steps(), width, constant());
  if (length == 0) return batch;

  if (state.layout.padded) {
    state.read_padded(batch);
  } else if (state.options.encoding == Encoding::direct) {
    state.read(batch.values);
  } else {
    state.read_encoded(batch);
  }
  state.position += length;
  if (state.position == state.count) state.reader->finish();
  return batch;
}

}  // namespace lifc
