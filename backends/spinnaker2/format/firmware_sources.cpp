#include "backends/spinnaker2/format/firmware_sources.h"

#include "backends/c/layers/kernel_sources.h"

namespace lifc::spinnaker2 {

std::vector<EmittedFile> firmware_sources() {
  std::vector<EmittedFile> files = own_firmware_sources();
  for (EmittedFile& file : files) file.bytes = c::with_kernels_beside(std::move(file.bytes));
  for (const EmittedFile& file : c::kernel_sources())
    files.push_back({"kernels/" + file.path, file.bytes, false});
  return files;
}

}  // namespace lifc::spinnaker2
