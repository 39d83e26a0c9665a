#include "runtime/data/npz_writer.h"

#include <zip.h>

#include <memory>
#include <new>

namespace lifc {

std::string npz_bytes(const std::map<std::string, std::string>& arrays,
                      const std::string& comment) {
  // In memory, only a lack of it can fail.
  const auto require = [](bool succeeded) {
    if (!succeeded) throw std::bad_alloc();
  };
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), &zip_source_free);
  zip_source_keep(buffer.get());
  zip_t* archive = zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr);
  require(archive != nullptr);
  // 1 January 1980, so that equal arrays give equal bytes.
  constexpr zip_uint16_t first_day = 1 << 5 | 1;
  for (const auto& [key, bytes] : arrays) {
    const zip_int64_t index =
        zip_file_add(archive, (key + ".npy").c_str(),
                     zip_source_buffer(archive, bytes.data(), bytes.size(), 0), ZIP_FL_ENC_GUESS);
    require(index >= 0 && zip_file_set_dostime(archive, index, 0, first_day, 0) == 0);
  }
  zip_set_archive_comment(archive, comment.data(), static_cast<zip_uint16_t>(comment.size()));
  zip_stat_t status;
  require(zip_close(archive) == 0 && zip_source_stat(buffer.get(), &status) == 0 &&
          zip_source_open(buffer.get()) == 0);
  std::string bytes(status.size, '\0');
  zip_source_read(buffer.get(), bytes.data(), bytes.size());
  zip_source_close(buffer.get());
  return bytes;
}

}  // namespace lifc
