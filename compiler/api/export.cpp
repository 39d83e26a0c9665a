#include <fmt/format.h>

#include <algorithm>

#include "backends/c/device/devices.h"
#include "compiler/api/command.h"
#include "compiler/api/inputs.h"
#include "compiler/directory/arrays.h"
#include "compiler/directory/exported.h"
#include "compiler/evaluate/runner.h"
#include "models/netx/program.h"
#include "runtime/base/error.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

constexpr std::size_t test_samples = 4;
/// Of the test's input, unless one step has more.
constexpr std::size_t test_values = std::size_t{1} << 16;

/// Returns the one that is named or the default, or else all.
std::vector<Output> chosen_outputs(const Request& request, const Program& program) {
  if (!request.has(opt::output_node) && std::ranges::none_of(program.outputs, &Output::is_default))
    return program.outputs;
  return {find_output(program.outputs, request[opt::output_node])};
}

/// Returns input within the program's range, which grows denser from sample to sample.
Samples<float> noise(const Program& program, std::size_t steps) {
  auto input = Samples<float>::zeros(test_samples, steps, program.input_size(),
                                     program.has_constant_input());
  Random random(0);
  for (std::size_t k = 0; k < input.values.size();) {
    for (const Input& one : program.inputs) {
      const std::size_t sample = k / input.sample_size();
      const double density = static_cast<double>(1 + sample) / (test_samples + 2);
      for (std::size_t j = 0; j < one.size(); ++j, ++k) {
        if (random.chance(density))
          input.values[k] = static_cast<float>(
              static_cast<double>(random.integer(one.min, one.max)) / one.scale_of(j));
      }
    }
  }
  return input;
}

/// Returns whole samples, or for a continuous program their beginnings.
Samples<float> test_input(const Request& request, const ProgramFile& file) {
  const Program& program = file.program;
  const std::size_t fitting = std::clamp<std::size_t>(test_values / program.input_size(), 1, 1024);
  Samples<float> input;
  if (request.has(opt::input)) {
    Dataset data = open_data(request, file, "reading");
    if (!program.steps && data.steps() > fitting) data.cut_into_pieces(fitting);
    input = data.next(test_samples).input;
  } else {
    input = noise(program,
                  program.steps.value_or(std::min(fitting, 4 * file.window_steps.value_or(32))));
  }
  input.lengths.clear();
  return input.slice(0, std::clamp<std::size_t>(test_values / input.sample_size(), 1, input.count));
}

Samples<float> side_by_side(const std::vector<Samples<float>>& rasters) {
  Samples<float> all{rasters[0].count, rasters[0].steps};
  for (std::size_t row = 0; row < all.count * all.steps; ++row) {
    for (const Samples<float>& raster : rasters)
      std::ranges::copy(raster.at(row / all.steps, row % all.steps),
                        std::back_inserter(all.values));
  }
  all.width = all.values.size() / (all.count * all.steps);
  return all;
}

Result export_netx(const Request& request, const Program& program) {
  const std::string path = request.required(opt::output_folder);
  const netx::Chain chain = netx::to_chain(program);
  if (std::filesystem::exists(path) && !netx::is_written_by_lifc(path))
    throw Error(quote(path) + " exists, and is no NetX file that lifc wrote",
                "delete it, or name another file");
  write_file(path, netx::file_bytes(chain));
  return {fmt::format("wrote {} into {}\n", counted(chain.layers.size(), "layer"), quote(path)),
          {{"output", path}},
          chain.warnings};
}

Result export_program(const Request& request) {
  const Compiled& compiled = request.compiled();
  const Program& program = compiled.program();
  const std::string format = request.required(opt::format);
  if (format == "netx") return export_netx(request, program);
  if (format == "npz") {
    const std::string path = request.required(opt::output_folder);
    return {fmt::format("wrote {} into {}\n", counted(export_arrays(program, path), "array"),
                        quote(path)),
            {{"output", path}}};
  }
  if (format != "c")
    throw Error(fmt::format("unknown format {}", quote(format)), "choose c, netx or npz");
  const std::string folder = request.required(opt::output_folder);
  const c::Plan plan(program,
                     {request[opt::name].value_or("model"), chosen_outputs(request, program)});

  c::Replay replay{test_input(request, compiled.file())};
  std::vector<Samples<float>> rasters;
  Samples<std::int32_t> levels;
  for (const Output& output : plan.options.outputs) {
    FixedRunner runner(program, {.decoder = Decoder::none, .output = output.name},
                       Executor(compiled.engine(), 1), "the test's input");
    levels = runner.quantize(replay.input);
    rasters.push_back(runner.run(levels).values);
  }
  replay.output = side_by_side(rasters);
  request.progress("measuring", 0, 0);
  const std::optional<c::Figures> figures = c::measure(plan, levels);
  DirectoryFiles files;
  for (EmittedFile& file : c::project_files(plan, replay, figures))
    files[file.path] = std::move(file.bytes);
  write_exported(folder, files);

  Result result{
      fmt::format("wrote {}.c, {}.h and a test into {}\n  RAM        {} bytes\n", plan.options.name,
                  plan.options.name, quote(folder), 4 * plan.state_words),
      {{"output", folder},
       {"table_bytes", plan.table_bytes()},
       {"ram_bytes", 4 * plan.state_words}}};
  result.text +=
      figures ? fmt::format(
                    "  flash      {} bytes on a Cortex-M4\n  measured   {:.0f} instructions per "
                    "step in QEMU, on the test's input\n",
                    figures->flash_bytes, figures->instructions_per_step)
              : fmt::format("  flash      {} bytes of tables, and the code\n", plan.table_bytes());
  result.json.set("flash_bytes", figures ? Json(figures->flash_bytes) : Json());
  result.json.set("instructions_per_step", figures ? Json(figures->instructions_per_step) : Json());
  if (std::ranges::all_of(replay.output.values, [](float value) { return value == 0; }))
    result.warnings.push_back(fmt::format(
        "every output of the test is zero, so it checks little; give {} typical samples",
        opt::input()));
  return result;
}

}  // namespace

Command export_command() {
  const Option input = opt::input.described(
      "samples for the test, of which the first few are written into it (default: noise)");
  return {"export",
          "DIR",
          {opt::format, opt::output_folder},
          "Write a compiled directory as C that needs no library, as a NetX file, or as arrays.",
          {{"Exporting", {opt::format, opt::output_folder, opt::name, opt::output_node}},
           {"Reading data",
            {input, opt::input_scale, opt::input_array, opt::bin, opt::bin_origin, opt::events,
             opt::encode, opt::seed}}},
          export_program};
}

}  // namespace lifc::api
