#pragma once

#include <cstdint>
#include <vector>

#include "backends/spinnaker2/device/firmware.h"
#include "runtime/device/device.h"

namespace lifc::spinnaker2 {

/// Emitted tables that are well formed, and whose cores hold the neurons of the request's program.
class TablesFile {
 public:
  /// Throws if the file is missing, malformed or from another compile.
  explicit TablesFile(const DeviceRequest& request);

  const std::vector<std::uint32_t>& words() const { return words_; }
  const LifcNetwork& network() const {
    return *reinterpret_cast<const LifcNetwork*>(words_.data());
  }
  const LifcCore& core(std::uint32_t index) const { return *lifc_core_table(&network(), index); }
  /// Of tables and state together.
  std::uint32_t memory_bytes() const { return network().table_bytes + network().state_bytes; }

 private:
  std::vector<std::uint32_t> words_;
};

inline std::size_t population_of(const LifcCore& core) { return core.key >> lifc_part_bits; }

}  // namespace lifc::spinnaker2
