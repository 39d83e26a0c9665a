#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"
#include "runtime/data/array_choice.h"
#include "runtime/data/binary_array.h"
#include "runtime/data/events.h"
#include "runtime/data/formats.h"

// HDF5 files of plain datasets, or of ragged spikes as in the Heidelberg data sets SHD and SSC.

namespace lifc::data {
namespace {

using hdf5::Object;

/// Gives the lists of a ragged dataset, fetching several at a time.
class RaggedRows {
 public:
  RaggedRows(const Hdf5Source& source, const Object& dataset, std::string name)
      : file_(source.file), dataset_(&dataset), name_(std::move(name)) {}

  /// Returns whether the numbers are integers.
  bool read(std::size_t row, std::vector<double>& values) {
    constexpr std::size_t block_bytes = std::size_t{1} << 19;
    if (row < first_ || row - first_ >= block_.sizes.size()) {
      // Lists are taken to be as long as the last ones.
      const std::size_t fitting = block_.sizes.size() * block_bytes / (block_.bytes.size() + 1);
      const std::size_t count =
          std::min(std::clamp<std::size_t>(fitting, 1, 64), dataset_->shape[0] - row);
      block_ = file_->read_lists(*dataset_, first_ = row, count);
    }
    const auto element = Element::find(block_.kind, block_.number_bytes, block_.big_endian);
    const std::size_t* size = &block_.sizes[row - first_];
    if (!element || *size > most_events) {
      throw Error(fmt::format("{} has numbers of an unusual type, or over {} in a list", name_,
                              most_events),
                  "save shorter lists, of integers or floats of up to 64 bits");
    }
    values.resize(*size);
    const std::size_t before = std::accumulate(size - (row - first_), size, std::size_t{0});
    element->decode(block_.bytes.data() + before * element->bytes(), values);
    return block_.kind != 'f';
  }

 private:
  std::shared_ptr<const hdf5::File> file_;
  const Object* dataset_;
  std::string name_;
  hdf5::Lists block_;
  std::size_t first_ = 0;
};

class RaggedSpikes final : public EventSource {
 public:
  RaggedSpikes(const Hdf5Source& source, const Object& group, const std::string& name)
      : times_(source, *group.child("times"), name), units_(source, *group.child("units"), name) {
    const Object& times = *group.child("times");
    source.check(times, name);
    if (times.shape != group.child("units")->shape)
      fail_as_damaged(name, "its times and units differ in shape");
    info_ = {name, times.shape[0], true};
  }

  void read(std::size_t recording, Events& events) override {
    // Tonic cuts seconds to whole microseconds.
    if (!times_.read(recording, events.t)) {
      for (double& time : events.t) time = std::floor(time * 1e6);
    }
    units_.read(recording, events.x);
    if (events.x.size() != events.t.size())
      fail_as_damaged(name_of(recording), "its times and units differ in number");
  }

 private:
  RaggedRows times_;
  RaggedRows units_;
};

bool holds_spikes(const Object& group) {
  return std::ranges::all_of(std::array{"times", "units"}, [&](const char* name) {
    const Object* child = group.child(name);
    return child != nullptr && child->kind == hdf5::Kind::ragged && child->shape.size() == 1;
  });
}

void collect(const Object& object, std::vector<const Object*>& found) {
  if (object.kind != hdf5::Kind::group || holds_spikes(object)) found.push_back(&object);
  for (const Object& child : object.children) {
    if (child.kind != hdf5::Kind::ragged || !holds_spikes(object)) collect(child, found);
  }
}

/// libhdf5 reads out of order, so gzip is undone first. The open file outlasts its name.
Hdf5Source open_file(const std::filesystem::path& path) {
  const std::unique_ptr<ByteSource> bytes = open_bytes(path);
  std::optional<TemporaryDirectory> folder;
  std::filesystem::path plain = path;
  if (dynamic_cast<FileSource*>(bytes.get()) == nullptr)
    save_rest(*bytes, plain = folder.emplace().path() / "inflated");
  return {std::make_shared<const hdf5::File>(plain, bytes->name()),
          std::filesystem::file_size(plain)};
}

}  // namespace

std::unique_ptr<ArrayReader> open_hdf5(const ArrayRequest& request) {
  const std::string file = file_label(request.path);
  const Hdf5Source source = open_file(request.path);
  const Object& root = source.file->root();
  if (is_nir_data(root)) return open_nir_data(source, request);
  if (const Object* node = root.child("node"); node != nullptr && node->kind == hdf5::Kind::group)
    throw Error(fmt::format("{} is a NIR model, not data", file), "name a data file here");

  std::vector<const Object*> objects;
  collect(root, objects);
  std::vector<Candidate> candidates;
  candidates.reserve(objects.size());
  for (const Object* object : objects) {
    candidates.push_back({object->path.substr(1), object->shape,
                          object->kind == hdf5::Kind::numbers && !object->shape.empty(),
                          object->kind == hdf5::Kind::group});
  }
  const std::size_t choice = choose_array(request, candidates);
  const Object& chosen = *objects[choice];
  if (candidates[choice].events)
    return open_binned(std::make_unique<RaggedSpikes>(source, chosen, file), request);
  const std::string name = fmt::format("dataset {} of {}", quote(candidates[choice].name), file);
  if (!candidates[choice].readable) {
    throw Error(fmt::format("{} is not an array of plain numbers", name),
                "choose another; events need ragged datasets 'times' and 'units' in one group");
  }
  source.check(chosen, name);
  return open_dataset(source, chosen, {name, chosen.shape});
}

}  // namespace lifc::data
