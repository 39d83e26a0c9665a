#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "models/theory/exact.h"

// Hinz and van de Geer's framework for bounds on the linear regions of a ReLU network.

namespace lifc::theory {

/// Regions by their number of active neurons, or by their dimension.
using Histogram = std::vector<Integer>;

/// Adds `regions`, which may be negative, to entry `index` of gamma(l, m) for all l from `from` on.
struct Increment {
  std::size_t from = 0;
  std::size_t index = 0;
  Integer regions;
};

/// A collection gamma, as a function of the layer's width m. Stating only how gamma(l, m) changes
/// with l lets a layer cost as many products as there are increments, rather than m^2.
using Collection = std::function<std::vector<Increment>(std::size_t m)>;

/// Wraps any gamma(l, m), for 0 <= l <= m. The caller vouches that it dominates the histogram of
/// every layer with l inputs and m neurons. Using the result throws if an entry is negative, or if
/// gamma does not grow with l (the bound condition's second part).
Collection collection_of(std::function<Histogram(std::size_t l, std::size_t m)> gamma);

std::vector<Increment> naive_collection(std::size_t m);
std::vector<Increment> zaslavsky_collection(std::size_t m);
std::vector<Increment> binomial_collection(std::size_t m);

/// `widths` starts with the input's. Throws if they are too many or too large.
Integer relu_bound(const Collection& collection, const std::vector<std::size_t>& widths);

/// Returns the binomial bound for `layers` layers of one width, by its closed form.
Integer equal_width_bound(std::size_t inputs, std::size_t width, std::size_t layers);

/// [row][column].
using Matrix = std::vector<std::vector<Rational>>;

Matrix product(const Matrix& left, const Matrix& right);

/// Column l is the histogram of dimensions that a layer makes of one region of dimension l.
Matrix bound_matrix(const Collection& collection, std::size_t width);

/// Takes a histogram over a layer of width `from` to the next layer's size.
Matrix connector_matrix(std::size_t from, std::size_t to);

/// The product p j p_inverse, where j is diagonal but for part of its antidiagonal.
struct Decomposition {
  Matrix p;
  Matrix j;
  Matrix p_inverse;
};

/// Decomposes the binomial bound matrix, raised to a positive power.
Decomposition binomial_decomposition(std::size_t width, std::size_t power = 1);

}  // namespace lifc::theory
