#include "models/theory/spiking_bound.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"

namespace lifc::theory {
namespace {

constexpr std::size_t max_terms = 200'000;

/// Over a range of terms, relative to the one before: the last is `product` / `divisor`, and their
/// sum is `sum` / `divisor`.
struct Terms {
  Integer product;
  Integer divisor;
  Integer sum;
};

/// Term i is C(width, i) planes^i. Halving the range keeps the work nearly linear in the digits.
Terms sum_terms(std::size_t first, std::size_t last, std::size_t width, const Integer& planes) {
  if (first == last) {
    const Integer factor = planes * (width - first + 1);
    return {factor, first, factor};
  }
  const std::size_t middle = (first + last) / 2;
  const Terms low = sum_terms(first, middle, width, planes);
  const Terms high = sum_terms(middle + 1, last, width, planes);
  throw_if_interrupted();
  return {low.product * high.product, low.divisor * high.divisor,
          low.sum * high.divisor + low.product * high.sum};
}

}  // namespace

Integer spiking_bound(std::size_t inputs, std::size_t width, std::size_t steps) {
  const std::size_t last = std::min(inputs, width);
  if (last == 0) return 1;
  if (last > max_terms) {
    throw Error(fmt::format("the bound for {} inputs and {} neurons is too long", inputs, width),
                fmt::format("keep one of them at most {}", max_terms));
  }
  const Terms terms = sum_terms(1, last, width, (Integer(steps) + 1) * steps / 2);
  return 1 + terms.sum / terms.divisor;
}

}  // namespace lifc::theory
