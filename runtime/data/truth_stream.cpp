#include "runtime/data/truth_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Axes of 1 say nothing about the order of the values.
bool has_axes(data::Shape shape, data::Shape wanted) {
  if (shape.empty()) return false;
  shape.erase(shape.begin());
  std::erase(shape, 1);
  std::erase(wanted, 1);
  return shape == wanted;
}

}  // namespace

TruthStream::TruthStream(const TargetFile& file, std::vector<std::size_t> shape)
    : shape_(std::move(shape)), count_(file.count) {
  const auto fits = [&](const data::Shape& found) {
    return has_axes(found, shape_) && file.count_fits(found[0]);
  };
  reader_ = data::open_array({file.path, data::Role::truth, file.array, fits, file.memory});
  const data::ArrayInfo& info = reader_->info();
  if (fits(info.shape)) return;
  data::Shape wanted = shape_;
  wanted.insert(wanted.begin(), std::max(file.count, file.count_in_file));
  std::string help =
      "give a target for each value of the output, with the sample on the first axis";
  if (!info.shape_help.empty()) help = info.shape_help;
  if (shape_.size() == 1 && info.shape.size() > 1 && info.shape.size() <= 3 &&
      has_axes({info.shape.begin() + 1, info.shape.end()}, shape_)) {
    help = fmt::format("for a target in each step, add {} none", option("decode"));
  } else if (shape_.size() == 2 && has_axes(info.shape, {shape_.back()})) {
    help = fmt::format("for one target per sample, choose {}, or {} mean or last", option("decode"),
                       option("time-weights"));
  }
  throw Error(fmt::format("{} has the shape {}, but the output has {}", info.name,
                          shape_text(info.shape), shape_text(wanted)),
              help);
}

Samples<float> TruthStream::next(std::size_t count) {
  return read(Samples<float>::zeros(count, has_steps() ? shape_[0] : 1, shape_.back()));
}

Samples<float> TruthStream::next_piece(std::size_t steps) {
  return read(Samples<float>::zeros(1, steps, shape_.back()));
}

Samples<float> TruthStream::read(Samples<float> truth) {
  const std::size_t sample_size = (has_steps() ? shape_[0] : 1) * shape_.back();
  std::vector<double> values(truth.values.size());
  reader_->read(values);
  for (std::size_t k = 0; k < values.size(); ++k) {
    truth.values[k] = static_cast<float>(values[k]);
    if (std::isfinite(truth.values[k])) continue;
    reader_->finish();  // If the file is damaged, that is the cause.
    throw Error(fmt::format("a target of sample {} in {} is {}", (position_ + k) / sample_size,
                            reader_->info().name, values[k]),
                "remove the sample or replace the value; samples count from 0");
  }
  position_ += values.size();
  if (!values.empty() && position_ == count_ * sample_size) reader_->finish();
  return truth;
}

}  // namespace lifc
