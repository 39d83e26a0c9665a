#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/data/array_reader.h"

namespace lifc::data {

inline constexpr std::size_t most_events = std::size_t{1} << 26;

/// One recording, in any order. A column is as long as `t`, or empty if the format lacks it.
struct Events {
  std::vector<double> t;
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> p;
  std::vector<double> values;
};

/// What a format says of all its recordings.
struct EventInfo {
  /// For messages, already quoted.
  std::string name;
  std::size_t count = 0;
  /// Whether the times are whole microseconds by their type, rather than by their values.
  bool has_ticks = false;
  /// NIR's EventData states its end, and has a rule of its own for events in one window.
  std::optional<double> end_time;
};

class EventSource {
 public:
  EventSource() = default;
  EventSource(const EventSource&) = delete;
  EventSource& operator=(const EventSource&) = delete;
  virtual ~EventSource() = default;

  const EventInfo& info() const { return info_; }
  /// Replaces `events`. Reading in ascending order is the fastest.
  virtual void read(std::size_t recording, Events& events) = 0;
  /// Returns what messages call a recording.
  virtual std::string name_of(std::size_t recording) const {
    return "sample " + std::to_string(recording) + " of " + info_.name;
  }

 protected:
  EventInfo info_;
};

/// Counts the recordings' events into frames of the network's input. Throws unless the request is
/// for the input.
std::unique_ptr<ArrayReader> open_binned(std::unique_ptr<EventSource> source,
                                         const ArrayRequest& request);

}  // namespace lifc::data
