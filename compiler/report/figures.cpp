#include "compiler/report/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"

namespace lifc::report {
namespace {

constexpr std::size_t most_curves = 10;
constexpr std::size_t most_curve_steps = 250;

}  // namespace

Window window_around(std::size_t centre, std::size_t most, std::size_t all) {
  const std::size_t size = std::min(most, all);
  const std::size_t begin = std::min(centre - std::min(centre, size / 2), all - size);
  return {begin, begin + size};
}

Html part_remark(Window neurons, Window steps, const Samples<float>& all, const char* where) {
  std::vector<std::string> parts;
  if (neurons.size() < all.width)
    parts.push_back(fmt::format("{} of {}", neurons.size(), amount(all.width, "neuron")));
  if (steps.size() < all.steps)
    parts.push_back(fmt::format("{} of {}", steps.size(), amount(all.steps, "step")));
  if (parts.empty()) return {};
  return html(" <b>Only {} are drawn, {}.</b>", fmt::format("{}", fmt::join(parts, " and ")),
              where);
}

Html framed(const Html& title, const Html& top, const Html& bottom, Window steps,
            const Html& picture, const Html& remarks) {
  return html(
      R"(<figure><h3>{}</h3><div class="plot"><div class="y"><span>{}</span><span>{}</span>)"
      R"(</div>{}<div class="x"><span>{}</span><span>step</span><span>{}</span></div></div>)"
      "{}</figure>\n",
      title, top, bottom, picture, steps.begin, steps.end - 1, caption(remarks));
}

Html curves(const Html& title, const Samples<float>& in_float, const Samples<float>& in_fixed,
            const Samples<float>& truth) {
  const std::size_t width = in_float.width;
  std::size_t at = 0;
  double largest = 0;
  for (std::size_t k = 0; k < in_float.values.size(); ++k) {
    const double difference = std::abs(1.0 * in_float.values[k] - in_fixed.values[k]);
    if (difference <= largest) continue;
    largest = difference;
    at = k;
  }
  const Window neurons = window_around(at % width, most_curves, width);
  const Window steps = window_around(at / width, most_curve_steps, in_float.steps);
  double low = in_fixed.at(0, steps.begin)[neurons.begin];
  double high = low;
  for (const Samples<float>* run : {&in_float, &in_fixed, &truth}) {
    for (std::size_t step = steps.begin; run->count > 0 && step < steps.end; ++step) {
      for (const double value : run->at(0, step).subspan(neurons.begin, neurons.size())) {
        if (!std::isfinite(value)) continue;
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
  }
  const auto lines = [&](const Samples<float>& run) {
    Html path;
    for (std::size_t i = neurons.begin; run.count > 0 && i < neurons.end; ++i) {
      for (std::size_t step = steps.begin; step < steps.end; ++step) {
        path.add("{}{} {}", step == steps.begin ? "M" : " ", step - steps.begin,
                 std::round(1000 * ratio(high - run.at(0, step)[i], high - low)));
      }
      if (steps.size() == 1) path += "h1";
    }
    return path;
  };
  const Html picture = html(
      R"(<svg class="curves" role="img" aria-label="Values by step" height="256" )"
      R"(viewBox="0 -10 {} 1020" preserveAspectRatio="none"><path class="plain" d="{}"/>)"
      R"(<path class="float" d="{}"/>)"
      R"(<path class="fixed" d="{}"/></svg>)",
      std::max<std::size_t>(steps.size() - 1, 1), lines(truth), lines(in_float), lines(in_fixed));
  return framed(title, rounded(high), rounded(low), steps, picture,
                html("Float is solid and fixed point dashed{}. They differ by at most {}.{}",
                     truth.count > 0 ? ", over the grey target" : "", rounded(largest),
                     part_remark(neurons, steps, in_float, "around the largest difference")));
}

}  // namespace lifc::report
