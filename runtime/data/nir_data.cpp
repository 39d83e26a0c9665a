#include <fmt/format.h>

#include <cmath>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/data/array_choice.h"
#include "runtime/data/binary_array.h"
#include "runtime/data/events.h"
#include "runtime/data/formats.h"

namespace lifc::data {
namespace {

using hdf5::Object;

std::string_view type_of(const Object& group) {
  const Object* type = group.attribute("__type__");
  return type != nullptr && type->strings.size() == 1 ? type->strings[0] : std::string_view();
}

/// A recording of one quantity at one node.
struct Observable {
  const Object* group;
  /// "NODE/KEY".
  std::string key;
  /// For messages, already quoted.
  std::string name;
  const Hdf5Source* source;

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
    source->check(*found, name);
    return *found;
  }

  /// Events count as one step.
  Shape shape() const {
    return gridded() ? dataset("data", 3).shape : Shape{dataset("idx", 2).shape[0], 1, neurons()};
  }
};

void collect(const Object& graph, const std::string& prefix, const std::filesystem::path& path,
             const Hdf5Source& source, std::vector<Observable>& found) {
  const Object* nodes = graph.child("nodes");
  if (nodes == nullptr) return;
  for (const Object& node : nodes->children) {
    collect(node, prefix + node.name + "/", path, source, found);
    const Object* observables = node.child("observables");
    if (observables == nullptr) continue;
    for (const Object& group : observables->children) {
      const std::string key = prefix + node.name + "/" + group.name;
      const std::string name = fmt::format("{} in {}", quote(key), file_label(path));
      const std::string_view type = type_of(group);
      if (type != "TimeGriddedData" && type != "EventData" && type != "ValuedEventData") {
        throw Error(fmt::format("{} has the unknown type {}", name, quote(type)),
                    "save it as TimeGriddedData, EventData or ValuedEventData");
      }
      found.push_back({&group, key, name, &source});
    }
  }
}

std::unique_ptr<ArrayReader> open_gridded(const Observable& observable,
                                          const ArrayRequest& request) {
  const double dt = observable.positive_attribute("dt");
  const std::optional<double> wanted =
      request.data != nullptr ? request.data->binning.seconds : std::nullopt;
  if (wanted && std::abs(dt - *wanted) > 1e-5 * dt) {
    throw Error(fmt::format("{} has a time step of {:g}, but the run's {} is {:g}", observable.name,
                            dt, option("bin"), *wanted),
                fmt::format("resample the data, or give that step as {}", option("bin")));
  }
  return open_dataset(
      *observable.source, observable.dataset("data", 3),
      {.name = observable.name, .shape = observable.shape(), .timed = true, .binning = {dt}});
}

class PaddedEvents final : public EventSource {
 public:
  explicit PaddedEvents(const Observable& observable)
      : indices_(*observable.source, observable.dataset("idx", 2)),
        times_(rows_of(observable, "time")) {
    if (type_of(*observable.group) == "ValuedEventData") values_ = rows_of(observable, "value");
    info_ = {observable.name, observable.shape()[0],
             observable.dataset("time", 2).type == hdf5::NumberType::int64,
             observable.positive_attribute("t_max")};
  }

  void read(std::size_t recording, Events& events) override {
    const auto indices = indices_.at(recording);
    const auto times = times_.at(recording);
    const auto values = values_ ? values_->at(recording) : std::span<const double>();
    for (auto* column : {&events.t, &events.x, &events.values}) column->clear();
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (indices[i] == -1) continue;
      events.t.push_back(times[i]);
      events.x.push_back(indices[i]);
      if (values_) events.values.push_back(values[i]);
    }
  }

 private:
  static Hdf5Rows rows_of(const Observable& observable, std::string_view child) {
    const Object& dataset = observable.dataset(child, 2);
    if (dataset.shape != observable.dataset("idx", 2).shape)
      fail_as_damaged(observable.name, fmt::format("idx and {} differ in shape", child));
    return {*observable.source, dataset};
  }

  Hdf5Rows indices_;
  Hdf5Rows times_;
  std::optional<Hdf5Rows> values_;
};

}  // namespace

bool is_nir_data(const Object& root) { return type_of(root) == "NIRGraphData"; }

std::unique_ptr<ArrayReader> open_nir_data(const Hdf5Source& source, const ArrayRequest& request) {
  if (request.role == Role::labels) {
    throw Error(
        fmt::format("{} is a NIR data file, which holds no labels", file_label(request.path)),
        "give the labels in a file of their own");
  }
  std::vector<Observable> observables;
  collect(source.file->root(), "", request.path, source, observables);
  std::vector<Candidate> candidates;
  candidates.reserve(observables.size());
  for (const Observable& each : observables) candidates.push_back({each.key, each.shape()});
  const Observable& chosen = observables[choose_array(request, candidates)];
  if (chosen.gridded()) return open_gridded(chosen, request);
  if (request.data != nullptr && !request.fits(chosen.shape())) {
    throw Error(
        fmt::format("{} has {}, but the network's input is {}", chosen.name,
                    counted(chosen.neurons(), "neuron"), shape_text(request.data->input_shape)),
        "check that the data belongs to this model");
  }
  return open_binned(std::make_unique<PaddedEvents>(chosen), request);
}

}  // namespace lifc::data
