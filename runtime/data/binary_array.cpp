#include "runtime/data/binary_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

namespace lifc::data {
namespace {

class RowMajorReader final : public ArrayReader {
 public:
  RowMajorReader(ArrayInfo info, std::unique_ptr<ByteSource> source, Element element)
      : source_(std::move(source)), element_(element) {
    info_ = std::move(info);
  }

  void read(std::span<double> values) override {
    constexpr std::size_t piece_values = 8192;
    while (!values.empty()) {
      const std::size_t count = std::min(values.size(), piece_values);
      buffer_.resize(count * element_.bytes());
      source_->read_exactly(buffer_);
      element_.decode(buffer_.data(), values.first(count));
      values = values.subspan(count);
    }
  }

  void finish() override { source_->finish(); }

 private:
  std::unique_ptr<ByteSource> source_;
  Element element_;
  std::vector<char> buffer_;
};

/// In Fortran order the file holds one "column" for each place in a sample, with that place's
/// value in every sample. This gathers a block of samples at a time, a piece from each column.
class ColumnMajorReader final : public ArrayReader {
 public:
  ColumnMajorReader(ArrayInfo info, std::unique_ptr<FileSource> file, Element element)
      : file_(std::move(file)), element_(element), start_(file_->position()) {
    info_ = std::move(info);
    for (std::size_t axis = 1; axis < info_.shape.size(); ++axis) {
      strides_.push_back(width_);
      width_ *= info_.shape[axis];
    }
    index_.assign(strides_.size(), 0);
    // Large samples get a larger block, or each of their values would cost a system call.
    const std::size_t sample_bytes = width_ * element_.bytes();
    block_samples_ = std::max({(std::size_t{1} << 19) / sample_bytes,
                               std::min<std::size_t>(32, (std::size_t{1} << 25) / sample_bytes),
                               std::size_t{1}});
  }

  void read(std::span<double> values) override {
    const std::size_t bytes = element_.bytes();
    for (double& value : values) {
      if (row_ == rows_) load_block();
      element_.decode(block_.data() + (column_ * rows_ + row_) * bytes, {&value, 1});
      advance();
    }
  }

 private:
  /// Moves to the next value in row-major order.
  void advance() {
    for (std::size_t axis = index_.size(); axis-- > 0;) {
      column_ += strides_[axis];
      if (++index_[axis] < info_.shape[axis + 1]) return;
      column_ -= index_[axis] * strides_[axis];
      index_[axis] = 0;
    }
    ++row_;
  }

  void load_block() {
    first_ += rows_;
    row_ = 0;
    rows_ = std::min(block_samples_, info_.shape[0] - first_);
    const std::size_t piece = rows_ * element_.bytes();
    const std::size_t stride = info_.shape[0] * element_.bytes();
    // Across a short gap, reading on is cheaper than another call.
    const std::size_t group = stride <= 1024 ? (std::size_t{1} << 16) / stride : 1;
    block_.resize(width_ * piece);
    std::vector<char> span;
    for (std::size_t column = 0; column < width_; column += group) {
      const std::size_t columns = std::min(group, width_ - column);
      span.resize((columns - 1) * stride + piece);
      file_->read_at(start_ + column * stride + first_ * element_.bytes(), span);
      for (std::size_t i = 0; i < columns; ++i) {
        std::memcpy(&block_[(column + i) * piece], &span[i * stride], piece);
      }
    }
  }

  std::unique_ptr<FileSource> file_;
  Element element_;
  std::uint64_t start_;
  std::size_t width_ = 1;
  std::size_t block_samples_ = 1;
  /// In columns, for each axis of a sample.
  std::vector<std::size_t> strides_;

  /// [width_][rows_] elements, from sample `first_` on.
  std::vector<char> block_;
  std::size_t first_ = 0;
  std::size_t rows_ = 0;

  std::size_t row_ = 0;
  std::size_t column_ = 0;
  std::vector<std::size_t> index_;
};

}  // namespace

void check_sample_size(const ArrayInfo& info) {
  if (info.shape.empty()) return;
  if (limits::product(std::span(info.shape).subspan(1), limits::sample_values)) return;
  throw Error(fmt::format("{} declares the shape {}; the limit is {} values in a sample", info.name,
                          shape_text(info.shape), limits::sample_values),
              "check that the file is whole and that its first axis is the sample");
}

void check_file_size(ByteSource& source, const BinaryHeader& header) {
  const std::size_t each = std::max(header.element.bytes(), header.record_bytes);
  const auto values = limits::product(header.shape, (std::size_t{1} << 61) / each);
  if (!values) {
    fail_as_damaged(source.name(),
                    fmt::format("it declares the impossible shape {}", shape_text(header.shape)));
  }
  const std::uint64_t expected = header.bytes + *values * each;
  const std::uint64_t actual = source.size(expected);
  if (actual < expected) {
    fail_as_damaged(source.name(), fmt::format("it is cut short, with {} of the {} bytes that its "
                                               "shape {} needs",
                                               actual, expected, shape_text(header.shape)));
  }
  if (actual > expected) {
    throw Error(fmt::format("{} has {} after its array of shape {}", source.name(),
                            counted(actual - expected, "byte"), shape_text(header.shape)),
                "save it again as one array; files cannot be joined by appending");
  }
}

std::unique_ptr<ArrayReader> open_binary_array(std::unique_ptr<ByteSource> source,
                                               const BinaryHeader& header) {
  ArrayInfo info{source->name(), header.shape};
  check_sample_size(info);
  if (header.record_bytes > 0) {
    throw Error(fmt::format("{} holds records with named fields", info.name),
                "only the input may be events; save anything else as a plain array of numbers");
  }
  check_file_size(*source, header);
  if (header.fortran_order && header.shape.size() > 1 && std::ranges::count(header.shape, 0) == 0) {
    return std::make_unique<ColumnMajorReader>(std::move(info), as_file(std::move(source)),
                                               header.element);
  }
  return std::make_unique<RowMajorReader>(std::move(info), std::move(source), header.element);
}

}  // namespace lifc::data
