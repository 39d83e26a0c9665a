#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/quantize/profile.h"
#include "runtime/program/program.h"

namespace lifc {

using Quantizer = std::function<Program(const Profile&, std::vector<std::string>& notes)>;

/// Returns a program that is proven never to overflow, or throws. It quantizes for the ranges of
/// `worst` and the means of `typical`, and widens the ranges wherever rounding spoils the proof.
Program quantize_without_overflow(Profile worst, const Profile& typical, const Quantizer& quantize,
                                  std::vector<std::string>& notes);

}  // namespace lifc
