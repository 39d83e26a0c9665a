#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lifc::api {

/// Returns "did you mean X? " for the names that `typed` is a likely slip or the start of, each
/// as `show` gives it, or nothing if there is none.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names,
                         std::string (*show)(std::string_view) = nullptr);

}  // namespace lifc::api
