#include "compiler/passes/judge.h"

#include <algorithm>
#include <functional>

#include "models/simulate/simulate.h"
#include "runtime/base/parallel.h"

namespace lifc {

Judge::Judge(const Network& original, const Samples<float>& samples, std::size_t threads)
    : samples_(samples), threads_(threads), wanted_(sums(original)) {}

std::vector<Samples<float>> Judge::sums(const Network& network) const {
  std::vector<Samples<float>> all;
  all.reserve(network.populations.size());
  for (const FloatPopulation& population : network.populations)
    all.push_back(Samples<float>::zeros(samples_.count, 1, population.size));
  const FloatSimulator simulator(network);
  parallel_ranges(samples_.count, threads_, [&](std::size_t begin, std::size_t end) {
    simulator.observe(samples_, begin, end, [&](const FloatStep& now) {
      const std::span<float> sum = all[now.population].at(now.sample, 0);
      std::ranges::transform(sum, now.messages, sum.begin(), std::plus());
    });
  });
  return all;
}

std::vector<double> Judge::errors(const Network& changed) const {
  const std::vector<Samples<float>> found = sums(changed);
  std::vector<double> result(found.size());
  for (std::size_t p = 0; p < found.size(); ++p) {
    for (std::size_t k = 0; k < found[p].values.size(); ++k) {
      const double miss = found[p].values[k] - wanted_[p].values[k];
      result[p] += miss * miss;
    }
  }
  return result;
}

}  // namespace lifc
