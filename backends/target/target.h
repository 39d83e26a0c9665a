#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runtime/program/mapping.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

// A chip, described as data. The compiler chooses its passes from this and never from the name.

namespace lifc {

struct WeightFormat {
  int min_bits = 2;
  int max_bits = 8;
  int default_bits = 8;
  /// Present if weights are the top bits of a magnitude of this width. A projection whose weights
  /// share one sign then spends no bit on the sign. Absent for plain two's complement.
  std::optional<int> magnitude_bits;
  int min_shift = 0;
  int max_shift = 0;
  /// Whether the chip might shift each product rather than their sum.
  bool may_shift_products = false;
};

struct StageFormat {
  int decay_bits = 0;
  std::int32_t min_keep = 0;
  std::int32_t max_keep = 0;
  Rounding rounding = Rounding::toward_zero;
  Bounds bounds;
};

struct NumberFormats {
  WeightFormat weights;
  Bounds drive;
  int drive_shift = 0;
  StageFormat current;
  StageFormat voltage;
  /// In the drive's units.
  std::int32_t max_threshold = 0;
  /// The widest span of values that the compiler may plan for a graded message.
  std::int32_t graded_span = 0;
  /// Top bits of the state that the compiler leaves unused, where there is precision to spare.
  int spare_bits = 0;
  /// Of a stock neuron: how far its voltage bias can move its threshold either way, in the drive's
  /// units, and the range of a relay's drive.
  std::int32_t max_threshold_offset = 0;
  Bounds relay_drive;
};

/// A chip whose convolutions have no shift, no delay beyond one step, and one view of each
/// population's shape.
struct RigidConvolution {
  /// Returns why the chip cannot run this geometry, or an empty string.
  std::string (*obstacle)(const ConvGeometry&) = nullptr;
};

struct Capabilities {
  /// What a network may use, to be lowered for the chip.
  Features features = 0;
  /// Whether its only stateful neuron is fixed: that has a current stage, fires once when its
  /// voltage is strictly above the threshold, resets to zero, and is cleared to zero with a period
  /// that is a power of two. A population shares one pair of decays and one threshold. Graded
  /// values come from relays, which have no memory and cannot send a negative value.
  bool stock_neuron = false;
  /// Absent if the chip runs every convolution.
  std::optional<RigidConvolution> rigid_convolution;
  /// The longest delay of a projection. The shortest is one step.
  std::size_t max_delay_steps = 1;
};

/// What one projection brings to a core.
struct ProjectionLoad {
  std::size_t projection = 0;
  /// A dense matrix's zeros count, and a kernel counts wherever it is applied.
  std::size_t synapses = 0;
  /// Source neurons with at least one of them.
  std::size_t sources = 0;
};

/// Consecutive neurons of one population, and every projection onto it in the program's order.
struct CoreLoad {
  std::size_t population = 0;
  std::size_t first_neuron = 0;
  std::size_t neurons = 0;
  std::vector<ProjectionLoad> projections;
};

enum class Routing {
  /// A spike is one packet for each core that it reaches. A core has a table of its neurons'
  /// destinations and one of its sources, and the limit on entries holds for each.
  unicast,
  /// A spike is one packet, which routers copy to every core that listens to its core. A chip has
  /// an entry for each core that sends from it or to it.
  multicast,
};

struct Position {
  int x = 0;
  int y = 0;
};

struct CoreLimits {
  /// The place of each of a chip's usable cores on its mesh. The last is in its last column.
  std::vector<Position> slots;
  std::size_t neurons = 0;
  std::size_t memory_bytes = 0;
  /// Returns the memory that a load needs. It never falls as the load grows.
  std::size_t (*memory_needed)(const Program&, const CoreLoad&) = nullptr;
  Routing routing = Routing::unicast;
  std::size_t routing_entries = 0;
};

struct OperationCosts {
  double synaptic_event = 0;
  double neuron_update = 0;
  double spike = 0;
  double packet = 0;
  /// One packet crossing one link of the mesh.
  double hop = 0;
};

/// Coefficients for estimates. None was measured by this project.
struct CostModel {
  OperationCosts joules;
  /// Of one core's time.
  OperationCosts seconds;
  double barrier_seconds = 0;
  /// The default period, if steps follow a timer. A core that overruns it changes the results.
  std::optional<double> tick_seconds;
  /// Whether a constant input reaches the chip as biases that the host computes, and so as no
  /// events.
  bool host_sums_constant_input = false;
  std::string source;
};

struct VendorPrediction {
  /// Why the vendor's neurons cannot run the program on such input. Then nothing else is set.
  std::string obstacle;
  /// What had to be lowered for them.
  std::vector<std::string> notes;
  /// Spikes and potentials, in the program's units.
  Trace trace;
};

/// A model of how the vendor's software or chip computes, or may, unlike the program.
struct VendorRoute {
  std::string name;
  /// Runs the program on that model.
  VendorPrediction (*predict)(const Program&, const Samples<std::int32_t>&,
                              const Recording&) = nullptr;
  /// Whether it can differ for a program.
  bool (*concerns)(const Program&) = [](const Program&) { return true; };
};

/// A small program whose run on a device equals the reference only if an assumption holds.
struct Trial {
  Program program;
  Samples<std::int32_t> input;
};

/// Something about the hardware that no public source settles.
struct Assumption {
  std::string text;
  /// Whether a program relies on it.
  bool (*concerns)(const Program&) = nullptr;
  Trial (*trial)() = nullptr;
};

/// Whether one way to real hardware can run a program.
struct Route {
  std::string name;
  /// Both empty if it can.
  std::string obstacle;
  std::string remedy;
  /// The assumptions that the program relies on.
  std::vector<std::string> unconfirmed;
};

struct EmittedFile {
  /// Relative to the target's folder.
  std::string path;
  std::string bytes;
  /// Whether it holds the network's numbers, rather than code that runs any network.
  bool table = true;
};

struct Target {
  std::string name;
  NumberFormats formats;
  Capabilities capabilities;
  CoreLimits limits;
  CostModel costs;
  std::optional<VendorRoute> vendor_route;
  /// Throws unless every field of a valid program fits the chip. It changes nothing.
  void (*check)(const Program&) = nullptr;
  /// Returns the files for a checked program. The tables carry `id`.
  std::vector<EmittedFile> (*emit)(const Program&, const Mapping&, const std::string& id) = nullptr;
  /// Whether an emitted folder has tables of an earlier release that devices no longer take.
  bool (*is_outdated)(const std::filesystem::path& folder) = nullptr;
  std::vector<Route> (*routes)(const Program&, const Mapping&) = nullptr;
  std::vector<Assumption> assumptions;
};

}  // namespace lifc
