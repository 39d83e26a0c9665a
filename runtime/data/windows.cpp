#include "runtime/data/windows.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/option.h"

namespace lifc::data {
namespace {

constexpr double microseconds_per_second = 1e6;
/// Fewer events may share one window by chance.
constexpr std::size_t telling_events = 100;

bool is_whole(double value) { return value == std::floor(value); }

double in_microseconds(double seconds) {
  const double exact = seconds * microseconds_per_second;
  return std::abs(exact - std::round(exact)) <= exact * 0x1p-22 ? std::round(exact) : exact;
}

}  // namespace

Windowing::Windowing(const EventInfo& info, const DataOptions& options,
                     const std::vector<TimeSpan>& first_spans)
    : end_time_(info.end_time),
      fits_(options.binning.fits),
      from_first_(options.binning.from_first.value_or(fits_)) {
  if (fits_ || !options.binning.own_lengths) steps_ = options.known_steps();
  if (fits_ && !steps_) {
    throw Error(fmt::format("{} fit needs the number of steps", option("bin")),
                fmt::format("give {}, as Tonic's n_time_bins was in training", option("steps")));
  }
  double latest = end_time_.value_or(0);
  microseconds_ = is_whole(latest);
  for (const TimeSpan& span : first_spans) {
    microseconds_ = microseconds_ && span.all_whole;
    latest = std::max(latest, span.last);
  }
  // Reals that happen to be whole are seconds if as microseconds they would not fill one window.
  if (const auto seconds = options.binning.seconds; seconds && latest < in_microseconds(*seconds))
    microseconds_ = false;
  microseconds_ = microseconds_ || info.has_ticks;
  if (fits_) return;
  width_ = width_of(info, options);
  check_overlap(info.name, first_spans);
}

double Windowing::width_of(const EventInfo& info, const DataOptions& options) {
  if (const auto seconds = options.binning.seconds)
    return microseconds_ ? in_microseconds(*seconds) : *seconds;
  std::string help =
      fmt::format("give {} the width of a step in training, in seconds, or fit", option("bin"));
  if (const auto steps = options.known_steps(); steps && end_time_) {
    // The model's step is only nominal, unless the recording lasts just so many of them.
    const double dt = options.dt.value_or(*end_time_);
    const double lasts = Windows{.width = dt, .snaps = true}.position(*end_time_);
    if (options.dt && std::abs(lasts - static_cast<double>(*steps)) < 1) {
      microseconds_ = false;
      return dt;
    }
    const double seconds = *end_time_ / (microseconds_ ? microseconds_per_second : 1);
    help += fmt::format("; {} steps would fill it at {} {:g}", *steps, option("bin"),
                        seconds / static_cast<double>(*steps));
  }
  throw Error(fmt::format("{} holds events, and the width of a time step is unknown", info.name),
              help);
}

void Windowing::check_overlap(const std::string& name, const std::vector<TimeSpan>& spans) const {
  std::size_t events = 0;
  bool any_inside = false;
  bool any_beyond_first = false;
  TimeSpan example;
  for (const TimeSpan& span : spans) {
    if (span.events == 0) continue;
    const Windows windows = over(span);
    events += span.events;
    any_inside = any_inside || windows.position(span.first) < windows.steps;
    any_beyond_first = any_beyond_first || windows.position(span.last) >= 1;
    example = span;
  }
  const bool crowded = events >= telling_events && !any_beyond_first && steps_ != 1;
  if (events == 0 || (any_inside && !crowded)) return;
  throw Error(fmt::format("{} has times such as {} to {}, read as {}, so its events lie {}", name,
                          example.first, example.last, microseconds_ ? "microseconds" : "seconds",
                          crowded ? "all in one window" : "after the last window"),
              fmt::format("whole-number times are microseconds, others seconds, and {} is in "
                          "seconds; if recordings do not start at 0, give {} first",
                          option("bin"), option("bin-origin")));
}

Windows Windowing::over(const TimeSpan& span) const {
  Windows windows{.origin = from_first_ ? span.first : 0, .width = width_};
  if (fits_) {
    windows.ticks_per_unit = microseconds_ ? 1 : microseconds_per_second;
    windows.origin = std::floor(windows.origin * windows.ticks_per_unit);
    windows.steps = static_cast<double>(steps_.value_or(1));
    const double width = std::floor(windows.position(span.last) / windows.steps);
    windows.width = std::max(width, 1.0);
    windows.own = width > 0 ? windows.steps : 0;
    return windows;
  }
  windows.snaps = !(is_whole(width_) && span.all_whole);
  const double last = std::floor(windows.position(span.last));
  // From the first event, Tonic drops the last, partial window.
  windows.own = std::max(from_first_ ? last
                         : end_time_ ? std::ceil(windows.position(*end_time_))
                                     : last + 1,
                         1.0);
  windows.steps = steps_ ? static_cast<double>(*steps_) : windows.own;
  return windows;
}

}  // namespace lifc::data
