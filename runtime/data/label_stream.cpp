#include "runtime/data/label_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/data/array_reader.h"

namespace lifc {
namespace {

struct LabelLayout {
  std::size_t count = 0;
  /// 1 for class numbers, and the number of classes for one-hot rows.
  std::size_t width = 1;
};

std::optional<LabelLayout> label_layout(const data::Shape& shape, const TargetFile& file,
                                        std::size_t classes) {
  if (shape.empty()) return LabelLayout{1};
  data::Shape rest(shape.begin() + 1, shape.end());
  std::erase(rest, 1);
  if (rest.empty()) return LabelLayout{shape[0]};
  if (rest.size() > 1) return std::nullopt;
  // One row of class numbers, as MATLAB and a one-line CSV file hold them.
  if (shape[0] == 1 && file.count > 1) return LabelLayout{rest[0]};
  if (rest[0] == classes) return LabelLayout{shape[0], rest[0]};
  if (shape[0] == 1 && file.count_fits(rest[0])) return LabelLayout{rest[0]};
  return std::nullopt;
}

}  // namespace

struct LabelStream::State {
  std::unique_ptr<data::ArrayReader> reader;
  std::size_t classes = 0;
  std::size_t count = 0;
  std::size_t width = 1;
  std::size_t position = 0;

  [[noreturn]] void fail(std::string_view fault, std::string help) const {
    reader->finish();  // If the file is damaged, that is the cause.
    throw Error(
        fmt::format("the label of sample {} in {} {}", position, reader->info().name, fault),
        std::move(help));
  }

  std::int64_t from_number(double value) const {
    if (!std::isfinite(value) || value != std::floor(value)) {
      fail(fmt::format("is {}, not a whole number", value), "give class numbers or one-hot rows");
    }
    if (value < 0 || value >= static_cast<double>(classes)) {
      fail(fmt::format("is {}, but the network has {}", value, counted(classes, "output")),
           "number the classes from 0, and check that the labels belong to this model");
    }
    return static_cast<std::int64_t>(value);
  }

  std::int64_t from_one_hot(std::span<const double> row) const {
    const auto one = std::ranges::find(row, 1.0);
    if (one == row.end() || std::ranges::count(row, 0.0) + 1 != std::ssize(row)) {
      fail("is not one-hot: a row needs a single 1 among zeros",
           "save class numbers, as from y.argmax(axis=1)");
    }
    return one - row.begin();
  }
};

LabelStream::LabelStream(const TargetFile& file, std::size_t classes)
    : state_(std::make_unique<State>()) {
  const auto fits = [&](const data::Shape& shape) {
    const auto layout = label_layout(shape, file, classes);
    return layout && file.count_fits(layout->count);
  };
  auto reader = data::open_array({file.path, data::Role::labels, file.array, fits, file.memory});
  const data::ArrayInfo& info = reader->info();
  const auto layout = label_layout(info.shape, file, classes);
  if (!layout) {
    throw Error(fmt::format("{} has the shape {}, but labels need [samples], [samples, 1] or "
                            "one-hot [samples, {}]",
                            info.name, shape_text(info.shape), classes),
                info.shape_help.empty()
                    ? fmt::format("check that {} names this data's labels", option("labels"))
                    : info.shape_help);
  }
  if (!file.count_fits(layout->count)) {
    const std::size_t samples = std::max(file.count, file.count_in_file);
    throw Error(
        fmt::format("{} has {}, but the data has {}", info.name, counted(layout->count, "label"),
                    counted(samples, "sample")),
        layout->count == samples + 1
            ? "if the first is a column's name, such as the 0 that pandas writes, remove it"
            : "check that the files belong together, and that the data's first axis is the sample");
  }
  *state_ = {std::move(reader), classes, file.count, layout->width};
}

LabelStream::LabelStream(LabelStream&&) noexcept = default;
LabelStream::~LabelStream() = default;

std::vector<std::int64_t> LabelStream::next(std::size_t count) {
  State& state = *state_;
  if (count > state.count - state.position) throw std::logic_error("read past the last label");
  std::vector<double> values(count * state.width);
  state.reader->read(values);
  std::vector<std::int64_t> labels(count);
  for (std::size_t i = 0; i < count; ++i, ++state.position) {
    labels[i] = state.width == 1 ? state.from_number(values[i])
                                 : state.from_one_hot({&values[i * state.width], state.width});
  }
  if (count > 0 && state.position == state.count) state.reader->finish();
  return labels;
}

}  // namespace lifc
