#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <map>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/data/array_choice.h"
#include "runtime/data/binary_array.h"
#include "runtime/data/event_files.h"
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
  fail_as_damaged(file_label(path),
                  fmt::format("its zip archive is cut short or corrupt ({})", cause));
}

class MemberSource final : public ByteSource {
 public:
  MemberSource(Archive archive, zip_uint64_t index, const std::filesystem::path& path,
               std::string_view array)
      : ByteSource(fmt::format("array {} of {}", quote(array), file_label(path))),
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
    throw Error(fmt::format("{} was saved by PyTorch, not by NumPy", file_label(path)),
                "save the tensor with np.save(path, tensor.numpy())");
  }
  if (member == "[Content_Types].xml" || member == "content.xml") {
    throw Error(fmt::format("{} is a spreadsheet or an office document", file_label(path)),
                "save the sheet as CSV");
  }
}

struct Member {
  Candidate candidate;
  zip_uint64_t index = 0;
};

std::vector<Member> list_members(const Archive& archive, const std::filesystem::path& path) {
  const auto entries = static_cast<zip_uint64_t>(zip_get_num_entries(archive.get(), 0));
  std::vector<Member> members;
  for (zip_uint64_t index = 0; index < entries; ++index) {
    throw_if_interrupted();
    const char* stored_name = zip_get_name(archive.get(), index, 0);
    const std::string_view member = stored_name != nullptr ? stored_name : "";
    refuse_other_archives(member, path);
    if (!member.ends_with(".npy") || member.starts_with("__MACOSX/")) continue;
    Candidate candidate{std::string(member.substr(0, member.size() - 4))};
    try {
      MemberSource source(archive, index, path, candidate.name);
      const BinaryHeader header = read_npy_header(source);
      candidate.shape = header.shape;
      candidate.events = holds_events(header);
      candidate.readable = header.fields.empty();
    } catch (const UnreadableType&) {
      // Class names and the like may stand beside the data. Choosing one gives the error again.
      candidate.readable = false;
    }
    members.push_back({std::move(candidate), index});
  }
  if (members.empty() && entries > 0) {
    throw Error(fmt::format("{} is a zip archive without npy arrays", file_label(path)),
                "unpack it, and name the data file inside");
  }
  return members;
}

/// Returns the members of a series, by their numbers if they have them, or else a single one.
/// Numbered recordings of events are a series, and so is what a name that ends in '*' matches.
std::vector<Member> choose_members(const ArrayRequest& request,
                                   const std::vector<Member>& members) {
  const std::string_view wanted = request.array;
  const auto series_of = [&](const Candidate& candidate) {
    if (wanted.ends_with('*') && candidate.name.starts_with(wanted.substr(0, wanted.size() - 1)))
      return request.array;
    const std::string_view stem = without_number(candidate.name);
    const bool joins = candidate.events && stem != candidate.name && wanted != candidate.name;
    return joins ? std::string(stem) + '*' : candidate.name;
  };
  std::vector<Candidate> candidates;
  std::map<std::string, std::vector<Member>> series;
  for (const Member& member : members) {
    const std::string name = series_of(member.candidate);
    if (!series.contains(name)) candidates.emplace_back(member.candidate).name = name;
    series[name].push_back(member);
  }
  std::vector<Member> chosen =
      std::move(series[candidates[choose_array(request, candidates)].name]);
  const auto name_of = [](const Member& member) -> std::string_view {
    return member.candidate.name;
  };
  const std::string stem(without_number(name_of(chosen[0])));
  if (std::ranges::all_of(
          chosen, [&](const Member& member) { return without_number(name_of(member)) == stem; }))
    std::ranges::sort(chosen, in_natural_order, name_of);
  return chosen;
}

std::unique_ptr<ArrayReader> open_member(std::unique_ptr<ByteSource> source) {
  const BinaryHeader header = read_npy_header(*source);
  return open_binary_array(std::move(source), header);
}

/// Reads members that are each one sequence, of any length.
class SequenceReader final : public ArrayReader {
 public:
  SequenceReader(std::string name, const std::vector<Member>& members, OpenRecording open,
                 const DataOptions& options)
      : open_(std::move(open)) {
    info_ = {.name = std::move(name), .timed = true, .binning = {.own_lengths = true}};
    const Shape& first = members[0].candidate.shape;
    for (std::size_t k = 0; k < std::min(members.size(), options.limit.value_or(members.size()));
         ++k) {
      const Shape& shape = members[k].candidate.shape;
      if (!members[k].candidate.readable) open_member(open_(k));  // Its error says why.
      if (shape.empty() || shape[0] == 0 ||
          !std::equal(shape.begin() + 1, shape.end(), first.begin() + 1, first.end())) {
        throw Error(fmt::format("{} has the shape {}, and the first sequence {}", open_(k)->name(),
                                shape_text(shape), shape_text(first)),
                    "give each recording as [steps, features...], with at least one step");
      }
      info_.lengths.push_back(shape[0]);
    }
    info_.shape = {members.size(), std::ranges::max(info_.lengths)};
    info_.shape.insert(info_.shape.end(), first.begin() + 1, first.end());
    check_sample_size(info_);
    width_ = limits::product(std::span(first).subspan(1), limits::sample_values).value_or(0);
  }

  void read(std::span<double> values) override {
    while (!values.empty()) {
      if (left_ == 0) {
        left_ = info_.lengths[next_] * width_;
        member_ = open_member(open_(next_++));
      }
      const std::size_t count = std::min(values.size(), left_);
      member_->read(values.first(count));
      values = values.subspan(count);
      if ((left_ -= count) == 0) member_->finish();
    }
  }

 private:
  OpenRecording open_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
  std::unique_ptr<ArrayReader> member_;
  std::size_t left_ = 0;
};

}  // namespace

std::unique_ptr<ArrayReader> open_npz(const ArrayRequest& request) {
  const Archive archive = open_archive(request.path);
  const std::vector<Member> chosen = choose_members(request, list_members(archive, request.path));
  OpenRecording open = [archive, chosen, path = request.path](std::size_t k) {
    return std::make_unique<MemberSource>(archive, chosen[k].index, path, chosen[k].candidate.name);
  };
  std::string name = file_label(request.path);
  if (chosen[0].candidate.events)
    return open_binned(event_files(std::move(name), chosen.size(), std::move(open)), request);
  if (!request.array.ends_with('*') || request.array == chosen[0].candidate.name)
    return open_member(open(0));
  if (request.data != nullptr)
    return std::make_unique<SequenceReader>(std::move(name), chosen, std::move(open),
                                            *request.data);
  throw Error(fmt::format("{} names several arrays of {}", quote(request.array), name),
              fmt::format("give {} one name", request.option()));
}

}  // namespace lifc::data
