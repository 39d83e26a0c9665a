#include "models/theory/relu_bound.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"

namespace lifc::theory {
namespace {

constexpr std::size_t max_width = 16'384;
constexpr std::size_t max_neurons = 131'072;
constexpr std::size_t max_matrix_width = 512;

void check_width(std::size_t width, std::size_t most) {
  if (width == 0 || width > most) {
    throw Error(fmt::format("a layer cannot have a width of {}", width),
                fmt::format("give widths from 1 to {}", most));
  }
}

void check_size(std::size_t width, std::size_t layers) {
  if (layers == 0 || layers > max_neurons / width) {
    throw Error(fmt::format("cannot bound {} layers of width {}", layers, width),
                fmt::format("give at least one layer, and at most {} neurons", max_neurons));
  }
}

Histogram binomials(std::size_t n) {
  Histogram row{1};
  for (std::size_t j = 0; j < n; ++j) row.emplace_back(row[j] * (n - j) / (j + 1));
  return row;
}

Histogram running_sums(Histogram values) {
  for (std::size_t i = 1; i < values.size(); ++i) values[i] += values[i - 1];
  return values;
}

Integer raised(const Integer& base, std::size_t exponent) {
  Integer result;
  mpz_pow_ui(result.get_mpz_t(), base.get_mpz_t(), exponent);
  return result;
}

Matrix zeros(std::size_t rows, std::size_t columns) {
  return {rows, std::vector<Rational>(columns)};
}

/// The paper's phi. An increment acts on each dimension l from `from` on, and lands at the lesser
/// of l and its index.
Histogram through_layer(const std::vector<Increment>& increments, std::size_t width,
                        Histogram regions) {
  for (; regions.size() > width + 1; regions.pop_back())
    regions[regions.size() - 2] += regions.back();
  const std::size_t size = regions.size();
  Histogram tails = regions;
  for (std::size_t l = size - 1; l > 0; --l) tails[l - 1] += tails[l];

  Histogram result(size);
  Histogram diagonal_changes(size + 1);
  for (const auto& [from, index, count] : increments) {
    throw_if_interrupted();
    if (from >= size) continue;
    const std::size_t lands = std::clamp(index, from, size);
    diagonal_changes[from] += count;
    diagonal_changes[lands] -= count;
    if (lands < size) result[index] += count * tails[lands];
  }
  const Histogram diagonal = running_sums(std::move(diagonal_changes));
  for (std::size_t l = 0; l < size; ++l) {
    throw_if_interrupted();
    result[l] += diagonal[l] * regions[l];
  }
  return result;
}

Histogram one_region(std::size_t dimension) {
  Histogram regions(dimension + 1);
  regions.back() = 1;
  return regions;
}

}  // namespace

Collection collection_of(std::function<Histogram(std::size_t, std::size_t)> gamma) {
  return [gamma = std::move(gamma)](std::size_t m) {
    std::vector<Increment> increments;
    Histogram before;
    for (std::size_t l = 0; l <= m; ++l) {
      throw_if_interrupted();
      Histogram now = gamma(l, m);
      now.resize(std::max(now.size(), before.size()));
      before.resize(now.size());
      Integer growth;
      for (std::size_t index = now.size(); index-- > 0;) {
        if (now[index] == before[index]) continue;
        increments.push_back({l, index, now[index] - before[index]});
        growth += increments.back().regions;
        if (growth >= 0 && now[index] >= 0) continue;
        throw Error(
            fmt::format("gamma({}, {}) breaks the bound condition at entry {}", l, m, index),
            "no entry may be negative, and no sum from an entry on may fall as l grows");
      }
      before = std::move(now);
    }
    return increments;
  };
}

std::vector<Increment> naive_collection(std::size_t m) { return {{0, m, raised(2, m)}}; }

std::vector<Increment> zaslavsky_collection(std::size_t m) {
  std::vector<Increment> increments = binomial_collection(m);
  for (Increment& increment : increments) increment.index = m;
  return increments;
}

std::vector<Increment> binomial_collection(std::size_t m) {
  Histogram row = binomials(m);
  std::vector<Increment> increments;
  increments.reserve(row.size());
  for (std::size_t l = 0; l <= m; ++l) increments.push_back({l, m - l, std::move(row[l])});
  return increments;
}

Integer relu_bound(const Collection& collection, const std::vector<std::size_t>& widths) {
  if (widths.size() < 2 || widths[0] == 0) {
    throw Error("a network needs an input and at least one layer",
                "give the input's width and then each layer's, such as 2,8,8");
  }
  std::size_t neurons = 0;
  for (std::size_t layer = 1; layer < widths.size(); ++layer) {
    check_width(widths[layer], max_width);
    neurons += widths[layer];
  }
  if (neurons > max_neurons) {
    throw Error(fmt::format("the layers have {} neurons; the limit is {}", neurons, max_neurons),
                "give fewer or narrower layers");
  }
  Histogram regions = one_region(std::min(widths[0], widths[1]));
  for (std::size_t layer = 1; layer < widths.size(); ++layer)
    regions = through_layer(collection(widths[layer]), widths[layer], std::move(regions));
  return std::accumulate(regions.begin(), regions.end(), Integer(0));
}

Integer equal_width_bound(std::size_t inputs, std::size_t width, std::size_t layers) {
  check_width(width, max_width);
  check_size(width, layers);
  const Histogram row = binomials(width);
  const Histogram sums = running_sums(row);
  const std::size_t dimension = std::min(inputs, width);
  Integer bound = raised(sums[std::min(dimension, width / 2)], layers);
  for (std::size_t s = width / 2 + 1; s <= dimension; ++s) {
    throw_if_interrupted();
    bound += row[s] * layers * raised(sums[width - s], layers - 1);
  }
  return bound;
}

Matrix product(const Matrix& left, const Matrix& right) {
  Matrix result = zeros(left.size(), right.at(0).size());
  for (std::size_t i = 0; i < left.size(); ++i) {
    throw_if_interrupted();
    for (std::size_t k = 0; k < right.size(); ++k) {
      if (left[i].at(k) == 0) continue;
      for (std::size_t j = 0; j < result[i].size(); ++j) result[i][j] += left[i][k] * right[k][j];
    }
  }
  return result;
}

Matrix bound_matrix(const Collection& collection, std::size_t width) {
  check_width(width, max_matrix_width);
  const std::vector<Increment> increments = collection(width);
  Matrix matrix = zeros(width + 1, width + 1);
  for (std::size_t l = 0; l <= width; ++l) {
    const Histogram column = through_layer(increments, width, one_region(l));
    for (std::size_t i = 0; i <= l; ++i) matrix[i][l] = column[i];
  }
  return matrix;
}

Matrix connector_matrix(std::size_t from, std::size_t to) {
  check_width(from, max_matrix_width);
  check_width(to, max_matrix_width);
  Matrix matrix = zeros(to + 1, from + 1);
  for (std::size_t l = 0; l <= from; ++l) matrix[std::min(l, to)][l] = 1;
  return matrix;
}

Decomposition binomial_decomposition(std::size_t width, std::size_t power) {
  check_width(width, max_matrix_width);
  check_size(width, power);
  const Histogram row = binomials(width);
  const Histogram sums = running_sums(row);
  const std::size_t size = width + 1;
  Decomposition result{zeros(size, size), zeros(size, size), zeros(size, size)};
  for (std::size_t i = 0; i < size; ++i) {
    result.j[i][i] = raised(sums[std::min(i, width - i)], power);
    if (i < size / 2) {
      result.j[i][width - i] = raised(sums[i], power - 1) * power;
      result.p[i][i] = row[i];
      result.p_inverse[i][i] = 1 / result.p[i][i];
      continue;
    }
    result.p[i][i] = 1;
    if (i < width) result.p[i][i + 1] = -1;
    for (std::size_t k = i; k < size; ++k) result.p_inverse[i][k] = 1;
  }
  return result;
}

}  // namespace lifc::theory
