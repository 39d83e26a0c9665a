#include "compiler/passes/judge.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace lifc {

Judge::Judge(const Network& original, const Samples<float>& samples, std::size_t threads)
    : replay_(samples, threads) {
  std::vector<std::size_t> all(original.populations.size());
  std::iota(all.begin(), all.end(), 0);
  wanted_ = sums(original, all);
}

std::vector<Samples<float>> Judge::sums(const Network& network,
                                        const std::vector<std::size_t>& populations) const {
  const std::size_t count = replay_.samples().count;
  std::vector<Samples<float>> all(network.populations.size());
  for (const std::size_t p : populations)
    all[p] = Samples<float>::zeros(count, 1, network.populations[p].size);
  replay_.run(network, populations, count, [&] {
    return [&](std::size_t sample, std::size_t p, std::size_t, std::span<const float> messages) {
      const std::span<float> sum = all[p].at(sample, 0);
      std::ranges::transform(sum, messages, sum.begin(), std::plus());
    };
  });
  return all;
}

std::vector<double> Judge::errors(const Network& changed,
                                  const std::vector<std::size_t>& populations) const {
  const std::vector<Samples<float>> found = sums(changed, populations);
  std::vector<double> result;
  for (const std::size_t p : populations) {
    double& error = result.emplace_back();
    for (std::size_t k = 0; k < found[p].values.size(); ++k) {
      const double miss = found[p].values[k] - wanted_[p].values[k];
      error += miss * miss;
    }
  }
  return result;
}

}  // namespace lifc
