#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/data/events.h"

namespace lifc::data {

/// When a recording's events happen, in the file's unit.
struct TimeSpan {
  std::size_t events = 0;
  double first = 0;
  double last = 0;
  bool all_whole = true;
};

/// The windows of one recording.
struct Windows {
  /// Takes the file's times to the unit of `origin` and `width`, in which they are cut to whole.
  /// With 0 they stay as they are.
  double ticks_per_unit = 0;
  double origin = 0;
  double width = 1;
  /// Whether a time within a 32-bit float's rounding of a window's start belongs to that window.
  /// Plain division would put the event at 3 * 1e-4 into step 2.
  bool snaps = false;
  /// The windows that the recording itself has, and the steps that it runs for.
  double own = 0;
  double steps = 0;

  /// Returns a time's distance from the origin, in windows.
  double position(double time) const {
    const double exact =
        ((ticks_per_unit > 0 ? std::floor(time * ticks_per_unit) : time) - origin) / width;
    if (!snaps) return exact;
    const double whole = std::round(exact);
    return std::abs(exact - whole) <= whole * 0x1p-22 ? whole : exact;
  }
};

/// Lays windows over the recordings of one file, as Tonic 1.7 does.
class Windowing {
 public:
  /// `first_spans` show the unit of time. Throws if the width is unknown, or cannot be meant.
  Windowing(const EventInfo& info, const DataOptions& options,
            const std::vector<TimeSpan>& first_spans);

  /// Whether each recording runs for its own number of windows.
  bool has_own_lengths() const { return !steps_; }
  /// Whether windows start at time 0, so that no event may come earlier.
  bool starts_at_zero() const { return !from_first_; }
  bool counts_microseconds() const { return microseconds_; }
  Windows over(const TimeSpan& span) const;

 private:
  double width_of(const EventInfo& info, const DataOptions& options);
  void check_overlap(const std::string& name, const std::vector<TimeSpan>& spans) const;

  std::optional<double> end_time_;
  std::optional<std::size_t> steps_;
  bool fits_;
  bool from_first_;
  bool microseconds_ = true;
  /// In the file's unit.
  double width_ = 1;
};

}  // namespace lifc::data
