#include "compiler/api/prediction.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/targets/targets.h"
#include "runtime/base/text.h"

namespace lifc::api {

std::optional<RoutePrediction> add_prediction(Result& result, const ProgramFile& file,
                                              const Samples<std::int32_t>& levels,
                                              const std::optional<std::string>& output) {
  const auto& route = find_target(file.target).vendor_route;
  if (!route || !route->concerns(file.program)) return std::nullopt;
  RoutePrediction found = predict_route(*route, file.program, levels, output);
  const bool runs = found.obstacle.empty();
  const double agreement = static_cast<double>(found.agreeing) /
                           static_cast<double>(std::max<std::size_t>(found.samples, 1));
  result.json.set("vendor_prediction", {{"name", route->name},
                                        {"obstacle", runs ? Json() : Json(found.obstacle)},
                                        {"notes", found.notes},
                                        {"samples", found.samples},
                                        {"agreement", runs ? Json(agreement) : Json()},
                                        {"identical_samples", found.identical},
                                        {"spikes", found.spikes},
                                        {"differing_spikes", found.differing_spikes}});
  if (!runs) {
    result.text +=
        fmt::format("  predicted  {} cannot run this network: {}\n", route->name, found.obstacle);
    return found;
  }
  result.text += fmt::format("  predicted  {} would agree on {:.2f}% of {} (not a measurement)\n",
                             route->name, 100 * agreement, counted(found.samples, "sample"));
  result.add_detail(fmt::format("  spikes     {} of {} would differ; all would be equal in {}\n",
                                found.differing_spikes, found.spikes,
                                counted(found.identical, "sample")));
  for (const std::string& note : found.notes)
    result.add_detail(fmt::format("  lowered    {}\n", note));
  return found;
}

}  // namespace lifc::api
