#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/data/array_choice.h"
#include "runtime/data/binary_array.h"
#include "runtime/data/formats.h"
#include "runtime/hdf5/file.h"

namespace lifc::data {
namespace {

using hdf5::Object;
using SharedFile = std::shared_ptr<const hdf5::File>;

std::string_view type_of(const Object& group) {
  const Object* type = group.attribute("__type__");
  return type != nullptr && type->strings.size() == 1 ? type->strings[0] : std::string_view();
}

/// Returns time / dt, moved to a whole number if it is within a 32-bit float's rounding of one.
/// Plain division would put the event at 3 * 1e-4 into step 2.
double in_steps(double time, double dt) {
  const double steps = time / dt;
  if (time == std::floor(time) && dt == std::floor(dt)) return steps;  // Counts of ticks are exact.
  const double whole = std::round(steps);
  return std::abs(steps - whole) <= whole * 0x1p-22 ? whole : steps;
}

/// A recording of one quantity at one node.
struct Observable {
  const Object* group;
  /// "NODE/KEY".
  std::string key;
  /// For messages, already quoted.
  std::string name;
  std::uint64_t file_bytes;

  bool gridded() const { return type_of(*group) == "TimeGriddedData"; }

  double positive_attribute(std::string_view attribute) const {
    const Object* found = group->attribute(attribute);
    if (found == nullptr || found->numbers.size() != 1 || !std::isfinite(found->numbers[0]) ||
        found->numbers[0] <= 0) {
      fail_as_damaged(name, fmt::format("its attribute {} is not a positive number", attribute));
    }
    return found->numbers[0];
  }

  std::size_t neurons() const {
    const double count = positive_attribute("n_neurons");
    if (count != std::floor(count) || count > limits::neurons) {
      fail_as_damaged(
          name, fmt::format("it declares {} neurons; the limit is {}", count, limits::neurons));
    }
    return static_cast<std::size_t>(count);
  }

  const Object& dataset(std::string_view child, std::size_t axes) const {
    const Object* found = group->child(child);
    if (found == nullptr || found->kind != hdf5::Kind::numbers || found->shape.size() < axes) {
      fail_as_damaged(name, fmt::format("it lacks the dataset {} with {} axes", child, axes));
    }
    check_sample_size({name, found->shape});
    // HDF5 reads values that were never written as zeros, so a tiny file could run for ever.
    if (found->size() / max_deflate_ratio > file_bytes) {
      fail_as_damaged(name, fmt::format("it declares the shape {}, more than the file holds",
                                        shape_text(found->shape)));
    }
    return *found;
  }

  /// Returns the shape of the dense raster. Without a time step, events count as one step.
  Shape shape(const ArrayRequest& request) const {
    if (gridded()) return dataset("data", 3).shape;
    const double length = request.dt ? in_steps(positive_attribute("t_max"), *request.dt) : 1;
    const double steps = std::clamp<double>(std::ceil(length), 1, limits::steps + 1);
    return {dataset("idx", 2).shape[0], static_cast<std::size_t>(steps), neurons()};
  }
};

void collect(const Object& graph, const std::string& prefix, const std::filesystem::path& path,
             std::vector<Observable>& found) {
  const Object* nodes = graph.child("nodes");
  if (nodes == nullptr) return;
  for (const Object& node : nodes->children) {
    collect(node, prefix + node.name + "/", path, found);
    const Object* observables = node.child("observables");
    if (observables == nullptr) continue;
    for (const Object& group : observables->children) {
      const std::string key = prefix + node.name + "/" + group.name;
      const std::string name = fmt::format("{} in {}", quote(key), quote(path.string()));
      const std::string_view type = type_of(group);
      if (type != "TimeGriddedData" && type != "EventData" && type != "ValuedEventData") {
        throw Error(fmt::format("{} has the unknown type {}", name, quote(type)),
                    "save it as TimeGriddedData, EventData or ValuedEventData");
      }
      found.push_back({&group, key, name, std::filesystem::file_size(path)});
    }
  }
}

/// Gives a dataset's entries along the first axis, fetching several small ones at a time.
class Rows {
 public:
  Rows(SharedFile file, const Object& dataset)
      : file_(std::move(file)),
        dataset_(&dataset),
        width_(dataset.size() / std::max<std::size_t>(dataset.shape[0], 1)) {}

  std::span<const double> next() {
    if (width_ == 0) return {};
    if (used_ == block_.size()) {
      const std::size_t count = std::clamp<std::size_t>((std::size_t{1} << 15) / width_, 1,
                                                        dataset_->shape[0] - fetched_);
      block_ = file_->read_numbers(*dataset_, fetched_, count);
      fetched_ += count;
      used_ = 0;
    }
    used_ += width_;
    return std::span(block_).subspan(used_ - width_, width_);
  }

 private:
  SharedFile file_;
  const Object* dataset_;
  std::size_t width_;
  std::vector<double> block_;
  std::size_t used_ = 0;
  std::size_t fetched_ = 0;
};

class GriddedReader final : public ArrayReader {
 public:
  GriddedReader(const SharedFile& file, const Observable& source, const ArrayRequest& request)
      : rows_(file, source.dataset("data", 3)) {
    info_ = {source.name, source.shape(request), true};
    const double dt = source.positive_attribute("dt");
    if (request.dt && std::abs(dt - *request.dt) > 1e-5 * dt) {
      throw Error(fmt::format("{} has a time step of {:g}, but the model's is {:g}", source.name,
                              dt, *request.dt),
                  "correct --dt, or resample the data; both must use the same unit of time");
    }
  }

  void read(std::span<double> values) override {
    while (!values.empty()) {
      if (row_.empty()) row_ = rows_.next();
      const std::size_t count = std::min(values.size(), row_.size());
      std::copy_n(row_.begin(), count, values.begin());
      row_ = row_.subspan(count);
      values = values.subspan(count);
    }
  }

 private:
  Rows rows_;
  std::span<const double> row_;
};

class EventReader final : public ArrayReader {
 public:
  EventReader(const SharedFile& file, const Observable& source, const ArrayRequest& request)
      : indices_(file, source.dataset("idx", 2)),
        times_(file, same_shape(source, "time")),
        t_max_(source.positive_attribute("t_max")) {
    if (type_of(*source.group) == "ValuedEventData") {
      values_.emplace(file, same_shape(source, "value"));
    }
    if (!request.dt) {
      throw Error(fmt::format("{} holds events, and binning them needs a time step", source.name),
                  "pass --dt");
    }
    dt_ = *request.dt;
    info_ = {source.name, source.shape(request), true};
    const double length = in_steps(t_max_, dt_);
    std::size_t& steps = info_.shape[1];
    // NIR's own binning leaves out a last, partial step.
    if (request.steps && static_cast<double>(*request.steps) == std::floor(length)) {
      steps = *request.steps;
    }
    if (steps > limits::steps || steps != request.steps.value_or(steps)) {
      throw Error(fmt::format("{} lasts {:g}, which is {:g} steps of {:g}, but {} {}", source.name,
                              t_max_, length, dt_, request.steps ? "the run has" : "the limit is",
                              request.steps.value_or(limits::steps)),
                  "check --steps, and that --dt is in the unit of the events' times");
    }
    check_sample_size(info_);
    position_ = size_ = steps * info_.shape[2];
  }

  void read(std::span<double> values) override {
    std::ranges::fill(values, 0);
    while (!values.empty()) {
      if (position_ == size_) load_sample();
      const std::size_t count = std::min(values.size(), size_ - position_);
      for (; used_ < events_.size() && events_[used_].offset < position_ + count; ++used_) {
        values[events_[used_].offset - position_] = events_[used_].value;
      }
      position_ += count;
      values = values.subspan(count);
    }
  }

 private:
  struct Event {
    /// Within the sample's raster.
    std::size_t offset;
    double value;
  };

  static const Object& same_shape(const Observable& source, std::string_view child) {
    const Object& dataset = source.dataset(child, 2);
    if (dataset.shape != source.dataset("idx", 2).shape) {
      fail_as_damaged(source.name, fmt::format("idx and {} differ in shape", child));
    }
    return dataset;
  }

  std::size_t offset_of(std::size_t event, double index, double time) const {
    const auto steps = static_cast<double>(info_.shape[1]);
    const std::size_t neurons = info_.shape[2];
    if (!(index >= 0 && index < static_cast<double>(neurons)) || index != std::floor(index)) {
      throw Error(fmt::format("event {} of sample {} of {} has the index {}, but there are {}",
                              event, sample_, info_.name, index, counted(neurons, "neuron")),
                  "number the neurons from 0, and pad with the index -1");
    }
    const double step = in_steps(time, dt_);
    if (!(step >= 0 && step <= steps && time <= t_max_ * (1 + 0x1p-22))) {
      throw Error(fmt::format("event {} of sample {} of {} has the time {}, outside 0 to {:g}",
                              event, sample_, info_.name, time, std::min(t_max_, steps * dt_)),
                  "correct t_max or the times, and pad with the index -1");
    }
    // A recording often ends with its last event, which belongs to the last step.
    return static_cast<std::size_t>(std::min(step, steps - 1)) * neurons +
           static_cast<std::size_t>(index);
  }

  void load_sample() {
    const auto indices = indices_.next();
    const auto times = times_.next();
    const auto values = values_ ? values_->next() : std::span<const double>();
    events_.clear();
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (indices[i] == -1) continue;
      events_.push_back({offset_of(i, indices[i], times[i]), values_ ? values[i] : 1});
    }
    std::ranges::stable_sort(events_, {}, &Event::offset);
    if (info_.notes.empty() &&
        std::ranges::adjacent_find(events_, {}, &Event::offset) != events_.end()) {
      info_.notes.push_back(
          fmt::format("{} has several events of one neuron in one step, first in sample {}; as in "
                      "NIR, only the last counts",
                      info_.name, sample_));
    }
    used_ = position_ = 0;
    ++sample_;
  }

  Rows indices_;
  Rows times_;
  std::optional<Rows> values_;
  double t_max_;
  double dt_ = 0;
  /// Values in one sample's raster.
  std::size_t size_ = 0;

  std::vector<Event> events_;
  std::size_t used_ = 0;
  std::size_t position_ = 0;
  std::size_t sample_ = 0;
};

}  // namespace

std::unique_ptr<ArrayReader> open_nir_data(const ArrayRequest& request) {
  const std::string name = quote(request.path.string());
  const auto file = std::make_shared<const hdf5::File>(request.path);
  if (type_of(file->root()) != "NIRGraphData") {
    if (file->root().child("node") != nullptr) {
      throw Error(fmt::format("{} is a NIR model, not data", name), "name a data file here");
    }
    throw Error(fmt::format("{} is an HDF5 file, but not a NIR data file", name),
                "save the data with nir.write_data or np.save");
  }
  if (request.role == Role::labels) {
    throw Error(fmt::format("{} is a NIR data file, which holds no labels", name),
                "give the labels as npy, npz, IDX or CSV");
  }
  std::vector<Observable> observables;
  collect(file->root(), "", request.path, observables);
  std::vector<Candidate> candidates;
  candidates.reserve(observables.size());
  for (const Observable& each : observables) candidates.push_back({each.key, each.shape(request)});
  const Observable& chosen = observables[choose_array(request, candidates)];
  if (chosen.gridded()) return std::make_unique<GriddedReader>(file, chosen, request);
  return std::make_unique<EventReader>(file, chosen, request);
}

}  // namespace lifc::data
