#include "models/theory/neuron.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc::theory {
namespace {

/// The work grows with the cube of the steps, and somewhat faster than the fractions' length, which
/// is the steps times that of beta.
constexpr std::size_t max_work = std::size_t{1} << 36;

/// The potential slope * drive + offset, whose slope is never negative.
struct Potential {
  Rational slope;
  Rational offset;
};

/// The drives from `low` up to the next piece's. The first piece has no lower end.
struct Piece {
  std::optional<Rational> low;
  Potential potential;
  std::string train;
  /// The answer of the latest comparison with the threshold.
  bool reached = false;
  bool owes = false;
};

std::size_t bits(const Rational& value) {
  return mpz_sizeinbase(value.get_num_mpz_t(), 2) + mpz_sizeinbase(value.get_den_mpz_t(), 2);
}

void check(const Neuron& neuron, std::size_t steps) {
  if (neuron.beta < 0 || neuron.beta > 1)
    throw Error("beta cannot be " + neuron.beta.get_str(), "give a decay from 0 to 1");
  if (neuron.theta <= 0)
    throw Error("theta cannot be " + neuron.theta.get_str(), "give a positive threshold");
  const auto work = [&](std::size_t t) {
    const std::size_t length =
        t * bits(neuron.beta) + bits(neuron.theta) + bits(neuron.initial_potential);
    return t * t * t * length * (1 + length / 4096);
  };
  std::size_t most = max_neuron_steps;
  while (most > 1 && work(most) > max_work) --most;
  if (steps == 0 || steps > most) {
    throw Error(fmt::format("cannot follow this neuron for {}; the limit is {}",
                            counted(steps, "step"), most),
                "use fewer steps, or a beta with fewer digits");
  }
}

bool resets_late(const Neuron& neuron) {
  return neuron.reset == Reset::subtract_delayed || neuron.reset == Reset::subtract_no_delay;
}

void integrate(const Neuron& neuron, Piece& piece) {
  piece.owes = resets_late(neuron) && piece.reached;
  piece.potential.slope = neuron.beta * piece.potential.slope + 1;
  piece.potential.offset *= neuron.beta;
  if (piece.owes) piece.potential.offset -= neuron.theta;
}

void fire(const Neuron& neuron, Piece& piece) {
  piece.train += piece.reached ? '1' : '0';
  if (neuron.reset == Reset::subtract || neuron.reset == Reset::subtract_no_delay) {
    if (piece.reached) piece.potential.offset -= neuron.theta;
    if (piece.owes) piece.potential.offset += neuron.theta;
  } else if (neuron.reset == Reset::zero && piece.reached) {
    piece.potential = {};
  }
}

/// Requires a positive slope.
Rational least_drive(const Neuron& neuron, const Potential& potential) {
  return (neuron.theta - potential.offset) / potential.slope;
}

/// Sets `reached`, after splitting the pieces in which it changes.
void compare(const Neuron& neuron, std::vector<Piece>& pieces) {
  std::vector<Piece> result;
  result.reserve(2 * pieces.size());
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    throw_if_interrupted();
    Piece& piece = result.emplace_back(std::move(pieces[i]));
    Rational drive = least_drive(neuron, piece.potential);
    piece.reached = piece.low && drive <= *piece.low;
    if (piece.reached || (i + 1 < pieces.size() && drive >= *pieces[i + 1].low)) continue;
    result.push_back({std::move(drive), piece.potential, piece.train, true, piece.owes});
  }
  pieces = std::move(result);
}

Piece start(const Neuron& neuron) {
  return {.potential = {0, neuron.initial_potential},
          .reached = neuron.initial_potential >= neuron.theta};
}

}  // namespace

Breakpoints breakpoints(const Neuron& neuron, std::size_t steps) {
  check(neuron, steps);
  std::vector<Piece> pieces{start(neuron)};
  for (std::size_t step = 0; step < steps; ++step) {
    // Only under this rule can what a neuron owes differ from its last spike.
    if (step > 0 && neuron.reset == Reset::subtract_no_delay) compare(neuron, pieces);
    for (Piece& piece : pieces) integrate(neuron, piece);
    compare(neuron, pieces);
    for (Piece& piece : pieces) fire(neuron, piece);
  }
  Breakpoints result;
  for (Piece& piece : pieces) {
    if (piece.low && piece.train == result.trains.back()) continue;
    if (piece.low) result.drives.push_back(std::move(*piece.low));
    result.trains.push_back(std::move(piece.train));
  }
  return result;
}

Shifts shifts(const Neuron& neuron, const Rational& drive, std::size_t steps) {
  check(neuron, steps);
  Shifts result;
  Piece piece = start(neuron);
  for (std::size_t step = 0; step < steps; ++step) {
    piece.reached = piece.potential.slope * drive + piece.potential.offset >= neuron.theta;
    integrate(neuron, piece);
    result.values.push_back(least_drive(neuron, piece.potential));
    piece.reached = drive >= result.values.back();
    fire(neuron, piece);
  }
  result.train = std::move(piece.train);
  return result;
}

}  // namespace lifc::theory
