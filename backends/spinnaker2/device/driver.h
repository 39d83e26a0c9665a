#pragma once

#include <memory>
#include <vector>

#include "backends/spinnaker2/device/connection.h"
#include "backends/spinnaker2/device/tables_file.h"
#include "runtime/device/device.h"

namespace lifc::spinnaker2 {

/// The host's side of firmware/protocol.h, over any connection.
class Driver : public Device {
 public:
  /// Loads the tables. Throws `Error` if the other end has too little memory for them.
  Driver(DeviceRequest request, TablesFile tables, std::unique_ptr<Connection> connection);

  Trace run(const Samples<std::int32_t>& input, const Recording& recording) override;
  void stream(const LevelFile& levels, const Recording& recording, std::size_t piece_steps,
              const TraceSink& take) override;
  std::map<std::string, double> measurements() const override;

 private:
  /// Returns the command's results, which are valid until the next call.
  Words call(LifcCommand command, Words arguments = {});
  Words call(LifcCommand command, std::initializer_list<std::uint32_t> arguments);
  /// Removes and returns the first words of some results.
  Words take(Words& results, std::size_t count) const;
  [[noreturn]] void refuse_reply() const;

  void greet();
  void load();
  void watch(const Trace& trace);

  /// Where a step of the model is recorded.
  struct Row {
    Trace* trace = nullptr;
    std::size_t sample = 0;
    std::size_t step = 0;
    /// Whether the step lies beyond the sample, as a continuous program's do while later cores
    /// finish.
    bool is_surplus = false;
  };
  using RowOf = std::function<Row(std::size_t own_step)>;
  /// `input` is empty after the sample's last step.
  void step(std::span<const std::int32_t> input, std::size_t now, const RowOf& row_of);
  void read_records(Words records, std::size_t now, const RowOf& row_of) const;

  DeviceRequest request_;
  TablesFile tables_;
  std::unique_ptr<Connection> connection_;
  std::uint32_t sequence_;
  std::size_t max_reply_words_;
  std::vector<std::uint32_t> message_;
  std::vector<std::int32_t> last_input_;
  std::uint64_t steps_ = 0;
  std::uint64_t instructions_ = 0;
  std::uint64_t most_instructions_ = 0;
};

}  // namespace lifc::spinnaker2
