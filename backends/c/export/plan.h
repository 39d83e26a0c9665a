#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "backends/c/layers/layer.h"
#include "runtime/program/program.h"

namespace lifc::c {

struct ExportOptions {
  /// Starts every name in the code. See `check_name`.
  std::string name = "model";
  /// What a step returns, one after another.
  std::vector<Output> outputs;
};

/// Throws unless names in C can start so.
void check_name(const std::string& name);

/// Returns a user's text as it can stand in a comment, or between backticks.
std::string as_plain_text(std::string_view text);

struct PlannedLayer {
  Share share;
  LayerTable table;
  /// In words.
  std::size_t state_at = 0;
};

/// The layers of an exported program, and the parts of its state in words.
struct Plan {
  Plan(const Program& whole, ExportOptions chosen);

  /// The index of a source among the inputs and then the populations.
  std::size_t sender_of(std::size_t source) const {
    return is_input(source) ? input_index(source) : program.inputs.size() + source;
  }
  const Tap& tap_of(const Output& output) const { return program.taps[output.tap]; }
  /// How many messages an output keeps.
  std::size_t messages_of(const Output& output) const;
  /// The word that holds a neuron's voltage or current.
  std::size_t state_word(std::size_t population, std::size_t neuron, Variable variable) const;
  std::size_t output_values() const;
  std::size_t output_levels() const;
  std::size_t table_bytes() const;

  /// Without the clearing that parts samples, which here is the job of a reset.
  Program program;
  ExportOptions options;
  /// In the order of the populations.
  std::vector<PlannedLayer> layers;
  /// Whether a step may repeat the last one's input without summing it again.
  bool holds_input = false;
  std::size_t events_at = 0;
  std::size_t events = 0;
  std::size_t messages_at = 0;
  std::size_t messages = 0;
  std::size_t held_at = 0;
  std::size_t state_words = 0;
};

}  // namespace lifc::c
