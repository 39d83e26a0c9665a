#include "runtime/data/hdf5_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/text.h"
#include "runtime/data/binary_array.h"

namespace lifc::data {
namespace {

class DatasetReader final : public ArrayReader {
 public:
  DatasetReader(Hdf5Rows rows, ArrayInfo info) : rows_(std::move(rows)) { info_ = std::move(info); }

  void read(std::span<double> values) override {
    while (!values.empty()) {
      if (row_.empty()) row_ = rows_.at(next_++);
      const std::size_t count = std::min(values.size(), row_.size());
      std::copy_n(row_.begin(), count, values.begin());
      row_ = row_.subspan(count);
      values = values.subspan(count);
    }
  }

 private:
  Hdf5Rows rows_;
  std::size_t next_ = 0;
  std::span<const double> row_;
};

}  // namespace

void Hdf5Source::check(const hdf5::Object& dataset, const std::string& name) const {
  check_sample_size({name, dataset.shape});
  // HDF5 reads values that were never written as zeros, so a tiny file could run for ever.
  if (dataset.size() / max_deflate_ratio <= bytes) return;
  fail_as_damaged(name, fmt::format("it declares the shape {}, more than the file holds",
                                    shape_text(dataset.shape)));
}

Hdf5Rows::Hdf5Rows(const Hdf5Source& source, const hdf5::Object& dataset)
    : file_(source.file),
      dataset_(&dataset),
      width_(dataset.size() / std::max<std::size_t>(dataset.shape[0], 1)) {}

std::span<const double> Hdf5Rows::at(std::size_t row) {
  if (width_ == 0) return {};
  if (row < first_ || (row - first_) * width_ >= block_.size()) {
    const std::size_t count =
        std::clamp<std::size_t>((std::size_t{1} << 15) / width_, 1, dataset_->shape[0] - row);
    block_ = file_->read_numbers(*dataset_, first_ = row, count);
  }
  return std::span(block_).subspan((row - first_) * width_, width_);
}

std::unique_ptr<ArrayReader> open_dataset(const Hdf5Source& source, const hdf5::Object& dataset,
                                          ArrayInfo info) {
  return std::make_unique<DatasetReader>(Hdf5Rows(source, dataset), std::move(info));
}

}  // namespace lifc::data
