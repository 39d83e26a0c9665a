#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lifc {

/// How recordings become time steps. What is absent is left to a stored default, or to the format.
struct Binning {
  /// The width of a window.
  std::optional<double> seconds;
  /// In place of a width: each recording is divided into the run's steps.
  bool fits = false;
  /// Whether the first window starts at the first event, rather than at time 0.
  std::optional<bool> from_first;
  /// Whether several events in a window count once.
  std::optional<bool> binary;
  /// Whether the steps are only the most that a recording may have.
  bool own_lengths = false;

  bool has_width() const { return seconds || fits; }
  /// Returns this, with `stored` where it is silent.
  Binning over(const Binning& stored) const;

  bool operator==(const Binning&) const = default;
};

/// Reads the settings "bin", "bin-origin", "events" and "lengths", which `find` gives by name.
Binning parse_binning(const std::function<std::optional<std::string>(const std::string&)>& find);

/// Returns the names and texts from which `parse_binning` gives the same.
std::vector<std::pair<std::string, std::string>> settings_of(const Binning& binning);

}  // namespace lifc
