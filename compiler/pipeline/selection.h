#pragma once

#include <optional>

#include "compiler/evaluate/self_check.h"
#include "compiler/pipeline/candidate.h"

namespace lifc {

struct Selection {
  Candidate candidate;
  /// Absent without samples to judge by.
  std::optional<SelfCheck> check;
};

/// Returns the candidate that comes closest to `model` on samples that it was not fitted to. Where
/// the default precision loses too much and the options leave it open, that includes more bits.
Selection select_candidate(const Network& model, const Groundwork& ground);

}  // namespace lifc
