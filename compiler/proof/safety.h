#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "compiler/quantize/profile.h"
#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/program/safety.h"

namespace lifc {

/// Returns an entry per population; `calibration` may be null. Throws if the input or single spikes
/// could wrap a projection's sum, and leaves a note if graded values or spike counts might.
std::vector<Safety> assess_safety(const Program& program, const Samples<float>* calibration,
                                  std::size_t threads, std::vector<std::string>& notes);

using Quantizer = std::function<Program(const Profile&, std::vector<std::string>& notes)>;

/// Returns a program that is proven never to overflow, or throws. It quantizes for the ranges of
/// `worst` and the means of `typical`, and widens the ranges wherever rounding spoils the proof.
Program quantize_without_overflow(Profile worst, const Profile& typical, const Quantizer& quantize,
                                  std::vector<std::string>& notes);

}  // namespace lifc
