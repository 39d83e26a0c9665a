#include "compiler/tuning/train_table.h"

#include <limits>

namespace lifc {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Breakpoints that coincide in exact arithmetic differ by less than this in floating point.
constexpr double same_point = 1e-12;

/// A stretch of drives z with one train so far, on which the potential is slope * z + offset.
struct Piece {
  double low = -infinity;
  double high = infinity;
  double slope = 0;
  double offset = 0;
  std::uint64_t train = 0;
  /// Whether the previous step left the potential above the threshold.
  bool owes = false;
};

/// Calls visit(part, above) for the parts of a piece where its potential is below and above 1.
template <class Visit>
void split(const Piece& piece, Visit visit) {
  const double point = piece.slope > 0     ? (1 - piece.offset) / piece.slope
                       : piece.offset >= 1 ? -infinity
                                           : infinity;
  if (point <= piece.low + same_point) return visit(piece, true);
  if (point >= piece.high - same_point) return visit(piece, false);
  Piece part = piece;
  part.high = point;
  visit(part, false);
  part = piece;
  part.low = point;
  visit(part, true);
}

}  // namespace

TrainTable train_table(const UnitNeuron& neuron, std::size_t steps) {
  const bool defers =
      neuron.reset == Reset::subtract_delayed || neuron.reset == Reset::subtract_no_delay;
  std::vector<Piece> pieces{
      {.offset = neuron.initial_voltage, .owes = defers && neuron.initial_voltage > 1}};
  std::vector<Piece> next;
  double current = 0;
  for (std::size_t step = 0; step < steps; ++step) {
    current = neuron.current_decay * current + 1;
    const auto keep = [&](Piece piece, bool above) {
      piece.owes = above;
      next.push_back(piece);
    };
    const auto fire = [&](Piece piece, bool spikes) {
      piece.train |= std::uint64_t{spikes} << step;
      if (neuron.reset == Reset::subtract_no_delay) {
        piece.offset += (piece.owes ? 1 : 0) - (spikes ? 1 : 0);
        return split(piece, keep);
      }
      if (spikes && neuron.reset == Reset::subtract) piece.offset -= 1;
      if (spikes && neuron.reset == Reset::zero)
        piece = {piece.low, piece.high, 0, neuron.reset_value, piece.train};
      keep(piece, spikes && defers);
    };
    for (Piece piece : pieces) {
      piece.slope = neuron.voltage_decay * piece.slope + current;
      piece.offset = neuron.voltage_decay * piece.offset + neuron.leak - (piece.owes ? 1 : 0);
      split(piece, fire);
    }
    pieces.swap(next);
    next.clear();
  }
  TrainTable table{{}, {pieces.front().train}};
  for (const Piece& piece : pieces) {
    if (piece.train == table.trains.back()) continue;
    table.breakpoints.push_back(piece.low);
    table.trains.push_back(piece.train);
  }
  return table;
}

}  // namespace lifc
