// The benchmarks that need the library rather than the command line. Build it with
// `cmake --build build --target bench_library`. Each command prints one JSON object.
//
//   bench_library sparse TARGET FOLDER [NEURONS STEPS]
//     Compiles workload D to FOLDER/program.lifc and counts its synaptic events. Also writes its
//     input.npy, its spike counts.npy, and for peers drive.npy, sources.npy and weights.npy.
//
//   bench_library time PROGRAM.lifc DATA [SCALE]
//     Times warm calls on the first sample of DATA, from float input to decoded output, on one
//     thread. That is workload D for the program above, and workload E for a compiled mlp.nir.
//
//   bench_library clock
//     Measures a core's cycles per second, which Linux understates when the core boosts.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include "compiler/evaluate/runner.h"
#include "compiler/targets/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/random.h"
#include "runtime/data/npy_writer.h"
#include "runtime/data/sample_stream.h"
#include "runtime/engine/engine.h"
#include "runtime/schema/program_file.h"
#include "runtime/trace/decode.h"
#include "tests/support/compile.h"

namespace lifc {
namespace {

constexpr std::size_t fan_in = 100;
constexpr std::size_t inputs = 100;
constexpr std::size_t probes = 100;
constexpr float decay = 63.0F / 64;

/// Each row has one random source in each of `count` equal stretches.
SparseWeights<float> random_rows(Random& random, std::size_t targets, std::size_t sources,
                                 std::size_t count, double low, double high) {
  SparseWeights<float> weights{targets, sources, {0}};
  const std::size_t stretch = sources / count;
  for (std::size_t i = 0; i < targets; ++i) {
    for (std::size_t k = 0; k < count; ++k) {
      weights.columns.push_back(static_cast<std::uint32_t>(k * stretch + random.bits() % stretch));
      weights.values.push_back(static_cast<float>(random.real(low, high)));
    }
    weights.row_starts.push_back(static_cast<std::uint32_t>(weights.values.size()));
  }
  return weights;
}

FloatPopulation leaky_neurons(std::string name, std::size_t size) {
  FloatPopulation population = junction(std::move(name), size);
  population.voltage.keep.assign(size, decay);
  population.firing =
      FloatFiring{std::vector(size, 1.0F), Comparison::gt, Reset::zero, std::vector<float>(size)};
  return population;
}

/// A steady input of ones makes about 1.9% of the cells fire in a step. A few probes are the
/// output, so that a run need not store every spike.
Network sparse_network(std::size_t neurons) {
  Random random(1);
  return {
      .inputs = {{{inputs}}},
      .populations = {leaky_neurons("cells", neurons), leaky_neurons("probes", probes)},
      .projections = {{"drive", from_input(), 0, 0,
                       random_rows(random, neurons, inputs, 1, 0.02, 0.035)},
                      {"loop", 0, 0, 1, random_rows(random, neurons, neurons, fan_in, -0.03, 0.03)},
                      {"probe", 0, 1, 0, random_rows(random, probes, neurons, fan_in, 0, 0.05)}},
      .taps = {whole_tap("probes", 1, probes, true), whole_tap("cells", 0, neurons, true)},
      .outputs = {{}}};
}

template <class T>
void write_array(const std::filesystem::path& path, std::size_t rows,
                 const std::vector<T>& values) {
  write_file(path, npy_bytes<T>({rows, values.size() / rows}, values));
}

void make_sparse(const Target& target, const std::filesystem::path& folder, std::size_t neurons,
                 std::size_t steps) {
  if (neurons < fan_in) throw Error("too few neurons", fmt::format("ask for at least {}", fan_in));
  const Network network = sparse_network(neurons);
  const auto& loop = std::get<SparseWeights<float>>(network.projections[1].weights);
  const Samples<float> input{1, steps, inputs, true, std::vector(inputs, 1.0F)};
  std::filesystem::create_directories(folder);
  write_array(folder / "input.npy", 1, input.values);
  write_array(folder / "drive.npy", neurons, stored_values(network.projections[0].weights));
  write_array(folder / "weights.npy", neurons, loop.values);
  write_array(folder / "sources.npy", neurons,
              std::vector<std::int32_t>(loop.columns.begin(), loop.columns.end()));

  Compilation compiled =
      compile(network, target, {.steps = steps, .calibration = input, .plain_rounding = true});
  const ProgramFile file{.target = target.name,
                         .program = std::move(compiled.program),
                         .mapping = std::move(compiled.mapping)};
  write_file(folder / "program.lifc", serialise(file));

  const Program& program = file.program;
  const Trace trace =
      Engine(program).run(InputQuantizer(program.inputs, "the input").quantize(input),
                          Recording(program.populations.size(), Watch{.messages = true}));
  const auto counts = [&](const char* node) {
    return decode(find_tap(program.taps, node), Decoder::count, trace).values;
  };
  const std::vector<float> cells = counts("cells");
  write_array(folder / "counts.npy", 1, cells);
  double events = 0;
  for (const std::uint32_t source : loop.columns) events += cells[source];
  fmt::print("{{\"decay\": {}, \"events\": {}, \"output\": [{}]}}\n", decay, events,
             fmt::join(counts("probes"), ", "));
}

void time_one_sample(const std::filesystem::path& path, const std::filesystem::path& data,
                     double scale) {
  const Program program = read_program_file(path).program;
  const Samples<float> input = SampleStream({.path = data,
                                             .input_shape = program.inputs[0].shape,
                                             .steps = program.most_steps(),
                                             .scale = scale})
                                   .next(1);
  FixedRunner runner(program, {}, engine_executor(program, 1), "the data");
  Outputs outputs;
  const auto seconds_for = [&](std::size_t calls) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t call = 0; call < calls; ++call) outputs = runner.run(input);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  // As for the peers: the best mean of several stretches that each last at least 20 ms.
  std::size_t calls = 1;
  double best = seconds_for(calls);
  while (best < 0.02) best = seconds_for(calls *= 2);
  for (double spent = best; spent < 0.2;) {
    const double seconds = seconds_for(calls);
    best = std::min(best, seconds);
    spent += seconds;
  }
  fmt::print("{{\"seconds\": {}, \"output\": [{}]}}\n", best / static_cast<double>(calls),
             fmt::join(outputs.values.values, ", "));
}

/// Each addition waits for the one before, and so takes one cycle.
void measure_clock() {
  constexpr std::uint64_t additions = 1 << 20;
  double best = 0;
  for (std::uint64_t round = 0; round < 200; ++round) {
    std::uint64_t sum = 0;
    std::uint64_t term = round;
    const auto start = std::chrono::steady_clock::now();
#pragma GCC unroll 16
    for (std::uint64_t i = 0; i < additions; ++i) {
      sum += term;
      asm volatile("" : "+r"(sum), "+r"(term));  // Keeps the compiler from folding the loop.
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, additions / elapsed.count());
  }
  fmt::print("{{\"hertz\": {}}}\n", best);
}

}  // namespace
}  // namespace lifc

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if ((words.size() == 3 || words.size() == 5) && words[0] == "sparse") {
    const bool sized = words.size() == 5;
    lifc::make_sparse(lifc::find_target(words[1]), words[2], sized ? std::stoul(words[3]) : 100'000,
                      sized ? std::stoul(words[4]) : 1000);
  } else if ((words.size() == 3 || words.size() == 4) && words[0] == "time") {
    lifc::time_one_sample(words[1], words[2], words.size() == 4 ? lifc::parse_scale(words[3]) : 1);
  } else if (words.size() == 1 && words[0] == "clock") {
    lifc::measure_clock();
  } else {
    std::fputs(
        "usage: bench_library sparse TARGET FOLDER [NEURONS STEPS]\n"
        "       bench_library time PROGRAM.lifc DATA [SCALE]\n"
        "       bench_library clock\n",
        stderr);
    return 2;
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
