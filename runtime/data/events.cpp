#include "runtime/data/events.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/data/binary_array.h"
#include "runtime/data/sensor.h"
#include "runtime/data/windows.h"

namespace lifc::data {
namespace {

/// So many of the first recordings, or their events, show the sensor and the unit of time.
constexpr std::size_t surveyed_recordings = 64;
constexpr std::size_t surveyed_events = std::size_t{1} << 20;

struct Survey {
  Addresses addresses;
  std::vector<TimeSpan> spans;
};

/// Reads a recording, whose times must be finite.
TimeSpan load(EventSource& source, std::size_t recording, Events& events) {
  throw_if_interrupted();
  source.read(recording, events);
  if (events.t.empty()) return {};
  TimeSpan span{events.t.size(), events.t[0], events.t[0]};
  for (const double& time : events.t) {
    if (!(std::abs(time) < 0x1p62)) {
      throw Error(fmt::format("event {} of {} has the time {}", &time - events.t.data(),
                              source.name_of(recording), time),
                  "remove the event, or correct its time");
    }
    span.first = std::min(span.first, time);
    span.last = std::max(span.last, time);
    span.all_whole &= time == static_cast<double>(static_cast<std::int64_t>(time));
  }
  return span;
}

Survey survey_of(EventSource& source) {
  Survey survey;
  Events events;
  const std::size_t count = std::min(source.info().count, surveyed_recordings);
  for (std::size_t k = 0, seen = 0; k < count && seen < surveyed_events; ++k) {
    seen += survey.spans.emplace_back(load(source, k, events)).events;
    survey.addresses.add(events);
  }
  return survey;
}

/// Returns `count` unless the value is a whole number below it.
std::size_t index_of(double value, std::size_t count) {
  if (!(value >= 0 && value < static_cast<double>(count))) return count;
  const auto index = static_cast<std::int64_t>(value);
  return static_cast<double>(index) == value ? static_cast<std::size_t>(index) : count;
}

class BinnedReader final : public ArrayReader {
 public:
  BinnedReader(const Survey& survey, std::unique_ptr<EventSource> source,
               const DataOptions& options)
      : source_(std::move(source)),
        windowing_(source_->info(), options, survey.spans),
        sensor_(sensor_for(options.input_shape, survey.addresses, source_->info().name)),
        binary_(options.binning.binary) {
    const EventInfo& events = source_->info();
    if (!events.end_time) binary_ = binary_.value_or(false);
    info_ = {.name = events.name, .timed = true, .binning = options.binning};
    std::size_t steps = 0;
    if (windowing_.has_own_lengths() && !(events.end_time && windowing_.starts_at_zero())) {
      for (std::size_t k = 0; k < std::min(events.count, options.limit.value_or(events.count)); ++k)
        steps =
            std::max(steps, info_.lengths.emplace_back(steps_of(k, load(*source_, k, events_))));
      info_.binning.own_lengths = true;
    } else {
      steps = steps_of(0, {});
    }
    info_.shape = {events.count, steps, sensor_.size()};
    check_sample_size(info_);
  }

  void read(std::span<double> values) override {
    while (!values.empty()) {
      if (given_ == frames_.size()) bin_next();
      const std::size_t count = std::min(values.size(), frames_.size() - given_);
      std::copy_n(&frames_[given_], count, values.begin());
      given_ += count;
      values = values.subspan(count);
    }
  }

 private:
  std::size_t steps_of(std::size_t recording, const TimeSpan& span) const {
    const double steps = windowing_.over(span).steps;
    if (steps <= limits::steps) return static_cast<std::size_t>(steps);
    throw Error(fmt::format("{} would last {:g} steps; the limit is {}",
                            source_->name_of(recording), steps, limits::steps),
                fmt::format("give {} in seconds; if recordings do not start at 0, give {} first",
                            option("bin"), option("bin-origin")));
  }

  void check_times(const TimeSpan& span) const {
    const std::optional<double> end = source_->info().end_time;
    const bool early = span.first < 0 && windowing_.starts_at_zero();
    if (early || (end && span.last > *end * (1 + 0x1p-22))) {
      throw Error(fmt::format("an event of {} has the time {}, {}", source_->name_of(recording_),
                              early ? span.first : span.last, early ? "before 0" : "after t_max"),
                  early ? fmt::format("correct the times, or give {} first", option("bin-origin"))
                        : "correct t_max or the times");
    }
    if (span.all_whole || !windowing_.counts_microseconds()) return;
    throw Error(fmt::format("{} has times with fractions, but the recordings before it have whole "
                            "microseconds",
                            source_->name_of(recording_)),
                "save all times as integers of microseconds");
  }

  /// Returns an event's place in a frame.
  std::size_t address_of(std::size_t event) const {
    const double y = events_.y.empty() ? 0 : events_.y[event];
    const double p = events_.p.empty() ? 0 : events_.p[event];
    const std::size_t column = index_of(events_.x[event], sensor_.width);
    const std::size_t row = index_of(y, sensor_.height);
    const bool has_polarity = p == 0 || std::abs(p) == 1;
    if (column < sensor_.width && row < sensor_.height && has_polarity) {
      const std::size_t plane = p > 0 ? sensor_.polarities - 1 : 0;
      return (plane * sensor_.height + row) * sensor_.width + column;
    }
    const std::string place = fmt::format("event {} of {}", event, source_->name_of(recording_));
    if (!has_polarity) throw Error(fmt::format("{} has the polarity {}", place, p), "use 0 and 1");
    throw Error(
        events_.y.empty()
            ? fmt::format("{} has the index {}, but the network has {}", place, events_.x[event],
                          counted(sensor_.width, "input"))
            : fmt::format(
                  "{} is at x = {} and y = {}, but the network's input is {} wide and {} high",
                  place, events_.x[event], y, sensor_.width, sensor_.height),
        "number from 0, and crop or downsample the events as in training");
  }

  void check_polarities() const {
    const auto is_on = [](double p) { return p > 0; };
    if (sensor_.polarities == 2 || std::ranges::all_of(events_.p, is_on) ||
        std::ranges::none_of(events_.p, is_on))
      return;
    throw Error(fmt::format("{} has both polarities, but the network's input has one",
                            source_->name_of(recording_)),
                "merge them by setting p to 0, or keep one, as in training");
  }

  void add(float& cell, float value) const {
    if (binary_ || cell == 0) {
      cell = binary_ == true ? value : cell + value;
      return;
    }
    throw Error(fmt::format("{} has several events of one neuron in one window",
                            source_->name_of(recording_)),
                fmt::format("give {} count to add them up, or {} binary to keep one, as NIR does",
                            option("events"), option("events")));
  }

  void bin_next() {
    const TimeSpan span = load(*source_, recording_, events_);
    check_times(span);
    check_polarities();
    const Windows windows = windowing_.over(span);
    frames_.assign(steps_of(recording_, span) * sensor_.size(), 0);
    // A recording of a stated length often ends with an event, which belongs to the last window.
    const bool includes_end = source_->info().end_time && windowing_.starts_at_zero();
    std::size_t cut = 0;
    for (std::size_t i = 0; i < span.events; ++i) {
      const std::size_t address = address_of(i);
      double step = windows.position(events_.t[i]);
      if (includes_end) step = std::min(step, windows.own - 1);
      if (!(step >= 0 && step < windows.own)) continue;
      if (step >= windows.steps) {
        ++cut;
        continue;
      }
      add(frames_[static_cast<std::size_t>(step) * sensor_.size() + address],
          events_.values.empty() ? 1 : static_cast<float>(events_.values[i]));
    }
    note_cut(cut, span.events, windows.steps);
    given_ = 0;
    ++recording_;
  }

  void note_cut(std::size_t cut, std::size_t events, double steps) {
    cut_events_ += cut;
    all_events_ += events;
    if (cut_events_ == 0) return;
    info_.notes = {fmt::format("{} of the {} events in {} come after step {}, and are left out",
                               cut_events_, all_events_, info_.name, steps)};
  }

  std::unique_ptr<EventSource> source_;
  Windowing windowing_;
  Sensor sensor_;
  /// Absent while the format leaves the choice open.
  std::optional<bool> binary_;

  std::size_t recording_ = 0;
  Events events_;
  std::vector<float> frames_;
  std::size_t given_ = 0;
  std::uint64_t cut_events_ = 0;
  std::uint64_t all_events_ = 0;
};

}  // namespace

std::unique_ptr<ArrayReader> open_binned(std::unique_ptr<EventSource> source,
                                         const ArrayRequest& request) {
  const std::string& name = source->info().name;
  if (request.data == nullptr) {
    throw Error(fmt::format("{} holds events, which can only be the input", name),
                "name a plain array here");
  }
  if (source->info().count == 0)
    throw Error(fmt::format("{} holds no recordings", name), "check the step that saved it");
  const Survey survey = survey_of(*source);
  return std::make_unique<BinnedReader>(survey, std::move(source), *request.data);
}

}  // namespace lifc::data
