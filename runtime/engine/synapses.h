#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/engine/messages.h"

namespace lifc::engine {

/// What a kernel finds in its scratch space.
enum class ScratchUse {
  zeros,     ///< and it leaves zeros
  anything,  ///< and it leaves anything
  memory,    ///< what it left in the step before, or zeros; `add` must then see every step
};

/// One projection, with its weights laid out for one kernel. A projection's term is its shifted
/// sum. Both are defined modulo 2^32, so a kernel may add in any order and let 32-bit lanes wrap.
class Synapses {
 public:
  virtual ~Synapses() = default;

  /// Returns the forms of `Messages` that `add` reads.
  virtual Forms forms() const = 0;

  /// Returns whether target i is known to read source i alone.
  virtual bool one_to_one() const { return false; }

  /// Returns how many values of scratch space `add` needs.
  virtual std::size_t scratch_size() const { return 0; }
  virtual ScratchUse scratch_use() const { return ScratchUse::zeros; }

  /// Sets out = in + term, modulo 2^32, over the padded targets. `in` may be `out`.
  virtual void add(const Messages& messages, const std::int32_t* in, std::int32_t* out,
                   std::int32_t* scratch) const = 0;

  /// Writes the term of sample s to terms + s * stride, which must hold zeros. A kernel overrides
  /// this if samples can share work.
  virtual void write_terms(std::span<const Messages> samples, std::int32_t* terms,
                           std::size_t stride, std::int32_t* scratch) const {
    for (const Messages& messages : samples) {
      add(messages, terms, terms, scratch);
      terms += stride;
    }
  }

  /// The most samples that `write_terms` takes.
  static constexpr std::size_t max_samples = 64;
};

}  // namespace lifc::engine
