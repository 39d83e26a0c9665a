// Compiles, maps and emits a sparse recurrent network of 100,000 neurons and 10 million synapses,
// and one a tenth of that size, for every target. Each runs in a child process of its own, so that
// its peak memory is its own.

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <exception>

#include "compiler/targets/targets.h"
#include "runtime/base/random.h"
#include "runtime/schema/program_file.h"
#include "tests/support/compile.h"

namespace lifc {
namespace {

constexpr std::size_t fan_in = 100;
constexpr std::size_t inputs = 1000;
constexpr std::size_t steps = 32;

/// Each row has one random source in each of `count` equal stretches.
SparseWeights<float> random_rows(Random& random, std::size_t targets, std::size_t sources,
                                 std::size_t count, double low, double high) {
  SparseWeights<float> weights{targets, sources, {0}};
  for (std::size_t i = 0; i < targets; ++i) {
    for (std::size_t k = 0; k < count; ++k) {
      weights.columns.push_back(
          static_cast<std::uint32_t>(k * (sources / count) + random.bits() % (sources / count)));
      weights.values.push_back(static_cast<float>(random.real(low, high)));
    }
    weights.row_starts.push_back(static_cast<std::uint32_t>(weights.values.size()));
  }
  return weights;
}

void compile_one(const Target& target, std::size_t neurons) {
  Random random(1);
  Network network{.inputs = {{{inputs}}},
                  .populations = {junction("cells", neurons)},
                  .taps = {whole_tap("cells", 0, neurons, true)},
                  .outputs = {{}}};
  network.populations[0].voltage.keep.assign(neurons, 0.9F);
  network.populations[0].firing = FloatFiring{std::vector(neurons, 1.0F), Comparison::gt,
                                              Reset::zero, std::vector<float>(neurons)};
  network.projections.push_back(
      {"feed", from_input(), 0, 0, random_rows(random, neurons, inputs, 2, 0.2, 0.8)});
  network.projections.push_back(
      {"loop", 0, 0, 1, random_rows(random, neurons, neurons, fan_in, -0.11, 0.1)});
  CompileOptions options{.steps = steps, .calibration = Samples<float>::zeros(8, steps, inputs)};
  for (float& value : options.calibration->values) value = random.chance(0.06) ? 1 : 0;

  Compilation compiled = compile(network, target, options);
  const ProgramFile file{.target = target.name,
                         .program = std::move(compiled.program),
                         .mapping = std::move(compiled.mapping)};
  std::size_t bytes = serialise(file).size();
  for (const EmittedFile& emitted :
       target.emit(file.program, file.mapping, program_id(file.program, file.mapping))) {
    bytes += emitted.bytes.size();
  }
  fmt::print("| {} | {} | {} | {} | {} ", target.name, neurons, file.mapping.cores.size(),
             file.mapping.chips(), bytes >> 20U);
  std::fflush(stdout);
}

/// Returns the seconds that it took, or 0 if it failed.
double measure(const Target& target, std::size_t neurons) {
  std::fflush(stdout);
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child == 0) {
    compile_one(target, neurons);
    _exit(0);
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) < 0 || status != 0) return 0;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("| {:.2f} | {} |\n", elapsed.count(), usage.ru_maxrss >> 10U);
  return elapsed.count();
}

}  // namespace
}  // namespace lifc

int main() try {
  fmt::print(
      "| Target | Neurons | Cores | Chips | Output, MiB | Seconds | Peak memory, MiB "
      "|\n|---|--:|--:|--:|--:|--:|--:|\n");
  std::string ratios;
  for (const lifc::Target* target : lifc::all_targets()) {
    const double small = lifc::measure(*target, 10'000);
    const double large = lifc::measure(*target, 100'000);
    if (small == 0 || large == 0) return 1;
    ratios += fmt::format("{}: ten times the size takes {:.1f} times as long\n", target->name,
                          large / small);
  }
  fmt::print("\n{}", ratios);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
