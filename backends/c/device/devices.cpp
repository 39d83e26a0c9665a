#include "backends/c/device/devices.h"

#include <fmt/format.h>

#include <cstring>
#include <fstream>

#include "backends/c/export/code.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/option.h"
#include "runtime/device/tools.h"

namespace lifc::c {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

constexpr Tool native_compiler{"cc", "gcc"};
constexpr Tool copier{"arm-none-eabi-objcopy", "binutils-arm-none-eabi"};
constexpr std::chrono::milliseconds build_timeout = 10min;

std::vector<Tool> tools_for(bool emulates) {
  return emulates ? std::vector{arm_emulator, arm_compiler, copier} : std::vector{native_compiler};
}

const char* name_of(bool emulates) { return emulates ? "c-qemu" : "c"; }

class ExportedCode : public Device {
 public:
  ExportedCode(DeviceRequest request, bool emulates, const std::vector<Output>& outputs)
      : request_(std::move(request)),
        emulates_(emulates),
        tools_(find_tools(name_of(emulates), tools_for(emulates))) {
    const Plan plan(*request_.program, {.outputs = outputs});
    write_file(folder_.path() / "model.h", header_text(plan));
    write_file(folder_.path() / "model.c", source_text(plan));
    for (const EmittedFile& file : export_sources())
      write_file(folder_.path() / file.path, file.bytes);
    if (emulates_) {
      build(cross({"-nostdlib", "-T", "harness.ld", "harness.c", "-lgcc", "-o", "harness"}));
    } else {
      build({tools_[0], "-std=c11", "-O2", "harness.c", "-o", "harness"});
    }
  }

  Trace run(const Samples<std::int32_t>& input, const Recording& recording) override {
    Trace trace = blank_trace(*request_.program, input, recording);
    LevelFile levels(input.width);
    levels.append(input.values);
    std::ifstream record =
        execute(levels, {input.count, input.steps, input.constant ? 1U : 0U}, trace);
    read(record, input.count, input.steps, trace);
    return trace;
  }

  void stream(const LevelFile& levels, const Recording& recording, std::size_t piece_steps,
              const TraceSink& take) override {
    std::ifstream record =
        execute(levels, {1, levels.steps(), 0}, blank_piece(*request_.program, 1, recording));
    for (std::size_t first = 0; first < levels.steps(); first += piece_steps) {
      const std::size_t steps = std::min(piece_steps, levels.steps() - first);
      Trace trace = blank_piece(*request_.program, steps, recording);
      read(record, 1, steps, trace);
      take(std::move(trace));
    }
  }

  std::map<std::string, double> measurements() const override {
    if (instructions_ == 0) return {};
    return {{"instructions_per_step",
             static_cast<double>(instructions_) / static_cast<double>(steps_)}};
  }

  /// Of the code, the tables and the compiler's helpers, for the calls of either kind.
  std::size_t flash_bytes() {
    build(cross({"-nostdlib", "-Wl,-e,model_step", "model.c", "-lgcc", "-o", "alone"}));
    build({tools_[2], "-O", "binary", "-j", ".text", "-j", ".rodata", "alone", "alone.bin"});
    return std::filesystem::file_size(folder_.path() / "alone.bin");
  }

 private:
  Words cross(const Words& more) const {
    Words command{tools_[1], "-mcpu=cortex-m4", "-mthumb", "-std=c11", "-O2", "-ffreestanding"};
    command.insert(command.end(), more.begin(), more.end());
    return command;
  }

  void build(const Words& command) const {
    // The compiler's own temporary files go away with the folder.
    ChildProcess process(
        {.command = command, .environment = {{"TMPDIR", "."}}, .directory = folder_.path()});
    if (const std::string failure = failure_of(process, build_timeout); !failure.empty()) {
      throw DeviceError(
          "cannot build the exported code: " + failure,
          emulates_ ? fmt::format("QEMU's board has 16 MiB; for more, use {} c", option("device"))
                    : "check that 'cc' can build a C11 program");
    }
  }

  /// `job` is as harness.c reads it, up to the populations. Returns the record.
  std::ifstream execute(const LevelFile& levels, std::vector<std::size_t> job,
                        const Trace& wanted) {
    for (const auto& population : wanted) {
      job.push_back((population.messages.count > 0 ? 1 : 0) |
                    (population.voltages.count > 0 ? 2 : 0) |
                    (population.currents.count > 0 ? 4 : 0));
    }
    std::string bytes;
    for (const std::size_t number : job) append(bytes, word(number));
    write_file(folder_.path() / "job.bin", bytes);
    for (const char* old : {"levels.bin", "spent.bin"})
      std::filesystem::remove(folder_.path() / old);
    std::filesystem::create_symlink(levels.path(), folder_.path() / "levels.bin");
    ChildProcess process(
        {.command = emulates_ ? emulator_command(tools_[0], "harness") : Words{"./harness"},
         .directory = folder_.path()});
    const std::chrono::milliseconds timeout = request_.timeout.value_or(60s);
    std::string line;
    for (std::size_t samples = 0; process.next(std::chrono::steady_clock::now() + timeout, line) ==
                                  ChildProcess::Event::line;) {
      if (line == "sample") request_.progress(++samples);
    }
    std::uint64_t spent = 0;
    if (!std::ifstream(folder_.path() / "spent.bin", std::ios::binary)
             .read(reinterpret_cast<char*>(&spent), sizeof spent))
      fail();
    instructions_ += spent;
    steps_ += job[0] * job[1];
    return std::ifstream(folder_.path() / "record.bin", std::ios::binary);
  }

  void read(std::ifstream& record, std::size_t samples, std::size_t steps, Trace& trace) const {
    for (std::size_t row = 0; row < samples * steps; ++row) {
      for (auto& population : trace) {
        for (auto* values : {&population.messages, &population.voltages, &population.currents}) {
          if (values->count == 0) continue;
          const std::span room = values->at(row / steps, row % steps);
          if (!record.read(reinterpret_cast<char*>(room.data()),
                           static_cast<std::streamsize>(room.size_bytes())))
            fail();
        }
      }
    }
  }

  [[noreturn]] void fail() const {
    throw DeviceError(
        fmt::format("the exported code did not finish on device '{}'", name_of(emulates_)),
        fmt::format("check the temporary folder's free space, or give a longer {}",
                    option("device-timeout")));
  }

  DeviceRequest request_;
  bool emulates_;
  Words tools_;
  TemporaryDirectory folder_;
  std::uint64_t instructions_ = 0;
  std::uint64_t steps_ = 0;
};

template <bool Emulates>
DeviceKind kind(const char* description) {
  return {.name = name_of(Emulates),
          .description = description,
          .status = [] { return status_of(name_of(Emulates), tools_for(Emulates)); },
          .open = [](const DeviceRequest& request) -> std::unique_ptr<Device> {
            return std::make_unique<ExportedCode>(request, Emulates, request.program->outputs);
          }};
}

}  // namespace

DeviceKind native_device() { return kind<false>("the exported C, built for this machine"); }

DeviceKind qemu_device() { return kind<true>("the exported C as Cortex-M4 machine code in QEMU"); }

std::optional<Figures> measure(const Plan& plan, const Samples<std::int32_t>& levels) try {
  ExportedCode code({.program = &plan.program}, true, plan.options.outputs);
  code.run(levels, Recording(plan.program.populations.size()));
  return Figures{code.flash_bytes(), code.measurements()["instructions_per_step"]};
} catch (const DeviceError&) {
  return std::nullopt;
}

}  // namespace lifc::c
