#pragma once

#include <string>

#include "runtime/program/program.h"

namespace lifc {

/// Describes a valid program for people. Arrays appear as their range.
std::string dump(const Program& program);

/// Returns "dense", "sparse" or "convolution".
template <class T>
const char* form_name(const Weights<T>& weights) {
  if (std::holds_alternative<DenseWeights<T>>(weights)) return "dense";
  return std::holds_alternative<SparseWeights<T>>(weights) ? "sparse" : "convolution";
}

}  // namespace lifc
