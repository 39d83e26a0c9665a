#include "runtime/data/event_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <initializer_list>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/data/array_choice.h"

namespace lifc::data {
namespace {

using Names = std::initializer_list<std::string_view>;

const RecordField* find_field(const BinaryHeader& header, Names names) {
  const auto found = std::ranges::find_if(header.fields, [&](const RecordField& field) {
    return std::ranges::count(names, lower_case(field.name)) > 0;
  });
  return found == header.fields.end() ? nullptr : &*found;
}

const RecordField* time_field(const BinaryHeader& header) {
  return find_field(header, {"t", "time", "timestamp", "ts"});
}

[[noreturn]] void fail_on_count(const ByteSource& source) {
  throw Error(fmt::format("{} has more than the limit of {} events", source.name(), most_events),
              "split it into several recordings");
}

void check_records(ByteSource& source, const BinaryHeader& header) {
  if (!holds_events(header)) {
    throw Error(fmt::format("{} holds {}", source.name(),
                            header.fields.empty()
                                ? "plain numbers, not events"
                                : "records with named fields, but not the t and x of events"),
                "save events as a structured array with the fields t and x, and perhaps y and p");
  }
  if (std::ranges::count(header.shape, 1) + 1 < std::ssize(header.shape)) {
    throw Error(
        fmt::format("{} holds events in the shape {}", source.name(), shape_text(header.shape)),
        "save each recording as an array of its own, as with np.savez(path, *recordings)");
  }
  check_file_size(source, header);
}

/// Returns whether the times are integers.
bool read_records(ByteSource& source, Events& events) {
  constexpr std::size_t piece_bytes = std::size_t{1} << 16;
  const BinaryHeader header = read_npy_header(source);
  check_records(source, header);
  const auto count = limits::product(header.shape, most_events);
  if (!count) fail_on_count(source);
  const std::array<std::pair<const RecordField*, std::vector<double>*>, 4> columns{
      {{time_field(header), &events.t},
       {find_field(header, {"x"}), &events.x},
       {find_field(header, {"y"}), &events.y},
       {find_field(header, {"p", "pol", "polarity"}), &events.p}}};
  for (const auto& [field, column] : columns) column->resize(field != nullptr ? *count : 0);
  const std::size_t stride = header.record_bytes;
  std::vector<char> piece;
  for (std::size_t done = 0; done < *count; done += piece.size() / stride) {
    piece.resize(std::min(*count - done, piece_bytes / stride + 1) * stride);
    source.read_exactly(piece);
    for (const auto& [field, column] : columns) {
      for (std::size_t i = 0; field != nullptr && i < piece.size() / stride; ++i)
        field->element.decode(&piece[i * stride + field->offset], {&(*column)[done + i], 1});
    }
  }
  return columns[0].first->element.kind() != 'f';
}

/// Five bytes an event: x, y, then a polarity bit and 23 bits of microseconds, big-endian.
void read_bin(ByteSource& source, Events& events) {
  constexpr std::size_t event_bytes = 5;
  // An entry in this row is no event: the clock has wrapped.
  constexpr unsigned wrap_row = 240;
  constexpr double wrap_microseconds = 8192;
  for (auto* column : {&events.t, &events.x, &events.y, &events.p}) column->clear();
  double wrapped = 0;
  std::array<char, 4096 * event_bytes> piece{};
  while (const std::size_t count = source.read(piece)) {
    if (count % event_bytes != 0)
      fail_as_damaged(source.name(), "its size is not a multiple of an event's 5 bytes");
    if (events.t.size() >= most_events) fail_on_count(source);
    for (std::size_t i = 0; i < count; i += event_bytes) {
      const auto byte = [&](std::size_t k) -> unsigned {
        return static_cast<unsigned char>(piece[i + k]);
      };
      if (byte(1) == wrap_row) {
        wrapped += wrap_microseconds;
        continue;
      }
      events.x.push_back(byte(0));
      events.y.push_back(byte(1));
      events.p.push_back(byte(2) >> 7U);
      events.t.push_back(wrapped + ((byte(2) & 127U) << 16U | byte(3) << 8U | byte(4)));
    }
  }
}

class EventFiles final : public EventSource {
 public:
  EventFiles(std::string name, std::size_t count, OpenRecording open) : open_(std::move(open)) {
    Events events;
    std::string start(6, '\0');
    start.resize(open_(0)->read(start));
    is_npy_ = start == "\x93NUMPY";
    info_ = {std::move(name), count, read_file(0, events)};
  }

  void read(std::size_t recording, Events& events) override { read_file(recording, events); }
  std::string name_of(std::size_t recording) const override { return open_(recording)->name(); }

 private:
  bool read_file(std::size_t recording, Events& events) const {
    const std::unique_ptr<ByteSource> source = open_(recording);
    if (!is_npy_) read_bin(*source, events);
    const bool has_ticks = !is_npy_ || read_records(*source, events);
    source->finish();
    return has_ticks;
  }

  OpenRecording open_;
  bool is_npy_ = false;
};

}  // namespace

bool holds_events(const BinaryHeader& header) {
  return time_field(header) != nullptr && find_field(header, {"x"}) != nullptr;
}

bool is_event_bin(const std::filesystem::path& path, std::string_view start) {
  const std::string name = lower_case(path.filename().string());
  if (!name.ends_with(".bin") && !name.ends_with(".bin.gz")) return false;
  // As an event, the start of an IDX file would come after half a second.
  const bool is_idx =
      start.size() > 3 && start[0] == 0 && start[1] == 0 && start[2] >= 8 && start[2] <= 14;
  return !is_idx &&
         std::ranges::any_of(start, [](unsigned char c) { return c < '\t' || c == 0x80; });
}

std::unique_ptr<EventSource> event_files(std::string name, std::size_t count, OpenRecording open) {
  return std::make_unique<EventFiles>(std::move(name), count, std::move(open));
}

}  // namespace lifc::data
