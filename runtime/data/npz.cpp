#include <fmt/format.h>
#include <zip.h>

#include <vector>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/array_choice.h"
#include "runtime/data/binary_array.h"
#include "runtime/data/formats.h"

namespace lifc::data {
namespace {

using Archive = std::shared_ptr<zip_t>;

Archive open_archive(const std::filesystem::path& path) {
  int code = 0;
  zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, &code);
  if (archive != nullptr) return {archive, zip_discard};
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail_as_damaged(quote(path.string()),
                  fmt::format("its zip archive is cut short or corrupt ({})", cause));
}

class MemberSource final : public ByteSource {
 public:
  MemberSource(Archive archive, zip_uint64_t index, const std::filesystem::path& path,
               std::string_view array)
      : ByteSource(fmt::format("array {} of {}", quote(array), quote(path.string()))),
        archive_(std::move(archive)),
        member_(zip_fopen_index(archive_.get(), index, 0), zip_fclose) {
    zip_stat_t status;
    if (!member_ || zip_stat_index(archive_.get(), index, 0, &status) != 0) {
      throw Error(fmt::format("cannot read {}: {}", name(), zip_strerror(archive_.get())),
                  "save it again with np.savez or np.savez_compressed");
    }
    size_ = status.size;
    const std::uint64_t ratio = status.comp_method == ZIP_CM_STORE ? 1 : max_deflate_ratio;
    if (size_ / ratio > std::filesystem::file_size(path)) {
      fail_as_damaged(name(), fmt::format("it declares {} bytes, more than the file holds", size_));
    }
  }

  std::size_t read(std::span<char> bytes) override {
    std::size_t done = 0;
    while (done < bytes.size()) {
      const zip_int64_t count = zip_fread(member_.get(), bytes.data() + done, bytes.size() - done);
      if (count < 0) {
        fail_as_damaged(name(), fmt::format("its zip stream is corrupt ({})",
                                            zip_file_strerror(member_.get())));
      }
      if (count == 0) break;
      done += static_cast<std::size_t>(count);
    }
    return done;
  }

  std::uint64_t size(std::uint64_t /*expected*/) override { return size_; }
  /// libzip compares the checksum on reaching the end.
  void finish() override { skip_rest(); }

 private:
  Archive archive_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_;
  std::uint64_t size_ = 0;
};

void refuse_other_archives(std::string_view member, const std::filesystem::path& path) {
  if (member.ends_with("/data.pkl")) {
    throw Error(fmt::format("{} was saved by PyTorch, not by NumPy", quote(path.string())),
                "save the tensor with np.save(path, tensor.numpy())");
  }
  if (member == "[Content_Types].xml" || member == "content.xml") {
    throw Error(fmt::format("{} is a spreadsheet or an office document", quote(path.string())),
                "save the sheet as CSV");
  }
}

}  // namespace

std::unique_ptr<ArrayReader> open_npz(const ArrayRequest& request) {
  const Archive archive = open_archive(request.path);
  const auto entries = static_cast<zip_uint64_t>(zip_get_num_entries(archive.get(), 0));
  std::vector<Candidate> candidates;
  std::vector<zip_uint64_t> indices;
  for (zip_uint64_t index = 0; index < entries; ++index) {
    const char* stored_name = zip_get_name(archive.get(), index, 0);
    const std::string_view member = stored_name != nullptr ? stored_name : "";
    refuse_other_archives(member, request.path);
    if (!member.ends_with(".npy") || member.starts_with("__MACOSX/")) continue;
    Candidate candidate{std::string(member.substr(0, member.size() - 4))};
    try {
      MemberSource source(archive, index, request.path, candidate.name);
      candidate.shape = read_npy_header(source).shape;
    } catch (const UnreadableType&) {
      // Class names and the like may stand beside the data. Choosing one gives the error again.
      candidate.readable = false;
    }
    candidates.push_back(std::move(candidate));
    indices.push_back(index);
  }
  if (candidates.empty() && entries > 0) {
    throw Error(fmt::format("{} is a zip archive without npy arrays", quote(request.path.string())),
                "unpack it, and name the data file inside");
  }
  const std::size_t choice = choose_array(request, candidates);
  auto source = std::make_unique<MemberSource>(archive, indices[choice], request.path,
                                               candidates[choice].name);
  const BinaryHeader header = read_npy_header(*source);
  return open_binary_array(std::move(source), header);
}

}  // namespace lifc::data
