#include "runtime/hdf5/file.h"

#include <fmt/format.h>

#include <array>
#include <numeric>
#include <stdexcept>

#include "runtime/base/files.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/hdf5/reader.h"
#include "runtime/hdf5/signature.h"
#include "runtime/hdf5/worker.h"

// Both sides of the exchange with the worker. A request is its kind, a path, a size and a range;
// an answer is a status, then either an error's texts or the values.

namespace lifc::hdf5 {
namespace {

enum Request : std::size_t { all_numbers, some_numbers, all_strings, some_lists };
enum Status : std::size_t { done, failed };

void send_strings(const Channel& channel, const std::vector<std::string>& values) {
  channel.send(values.size());
  for (const std::string& value : values) channel.send(value);
}

std::vector<std::string> receive_strings(const Channel& channel) {
  std::vector<std::string> values;
  for (std::size_t n = channel.receive_number(); n > 0; --n)
    values.push_back(channel.receive_text());
  return values;
}

void send_object(const Channel& channel, const Object& object) {
  const std::array head{static_cast<std::size_t>(object.kind),
                        static_cast<std::size_t>(object.type),
                        object.shape.size(),
                        object.numbers.size(),
                        object.children.size(),
                        object.attributes.size()};
  channel.send_bytes(std::as_bytes(std::span(head)));
  channel.send(object.name);
  channel.send(object.path);
  channel.send_bytes(std::as_bytes(std::span(object.shape)));
  channel.send_bytes(std::as_bytes(std::span(object.numbers)));
  send_strings(channel, object.strings);
  for (const Object& child : object.children) send_object(channel, child);
  for (const Object& attribute : object.attributes) send_object(channel, attribute);
}

Object receive_object(const Channel& channel) {
  std::array<std::size_t, 6> head{};
  channel.receive_bytes(std::as_writable_bytes(std::span(head)));
  const auto [kind, type, rank, size, children, attributes] = head;
  if (rank > H5S_MAX_RANK || size > limits::sample_values) throw Channel::Closed{};
  Object object{channel.receive_text(), static_cast<Kind>(kind), static_cast<NumberType>(type),
                std::vector<std::size_t>(rank), std::vector<double>(size)};
  object.path = channel.receive_text();
  channel.receive_bytes(std::as_writable_bytes(std::span(object.shape)));
  channel.receive_bytes(std::as_writable_bytes(std::span(object.numbers)));
  object.strings = receive_strings(channel);
  for (std::size_t i = 0; i < children; ++i) object.children.push_back(receive_object(channel));
  for (std::size_t i = 0; i < attributes; ++i) object.attributes.push_back(receive_object(channel));
  return object;
}

/// Runs `work` in the child, which sends `done` only once nothing can fail.
template <class Work>
void answer(const Channel& channel, const std::string& file, Work work) {
  const auto fail = [&](const Error& error) {
    channel.send(failed);
    channel.send(error.what());
    channel.send(error.help());
  };
  try {
    work();
  } catch (const Error& error) {
    fail(error);
  } catch (const std::bad_alloc&) {
    fail({fmt::format("reading {} exceeds the memory limit", file),
          "free some memory, or check that the file is not damaged"});
  }
}

void serve(const std::filesystem::path& path, const std::string& file, const Channel& channel) {
  std::optional<Reader> reader;
  answer(channel, file, [&] {
    const Object root = reader.emplace(path, file).index();
    allow_work(std::size_t{1} << 26);
    channel.send(done);
    send_object(channel, root);
  });
  while (reader) {
    const std::string dataset = channel.receive_text();
    std::array<std::size_t, 4> request{};
    channel.receive_bytes(std::as_writable_bytes(std::span(request)));
    answer(channel, file, [&] {
      const std::size_t size = request[1];
      if (request[0] == all_strings) {
        const std::vector<std::string> values = reader->strings(dataset, size);
        channel.send(done);
        send_strings(channel, values);
        return;
      }
      if (request[0] == some_lists) {
        const Lists lists = reader->lists(dataset, {request[2], request[3]});
        channel.send(done);
        channel.send(lists.kind);
        channel.send(lists.number_bytes);
        channel.send(lists.big_endian ? 1 : 0);
        channel.send_bytes(std::as_bytes(std::span(lists.sizes)));
        channel.send(lists.bytes);
        return;
      }
      std::optional<Rows> range;
      if (request[0] == some_numbers) range = Rows{request[2], request[3]};
      const std::vector<double> values = reader->numbers(dataset, range, size);
      channel.send(done);
      channel.send_bytes(std::as_bytes(std::span(values)));
    });
  }
}

void receive_status(const Channel& channel) {
  if (channel.receive_number() == done) return;
  const std::string message = channel.receive_text();
  throw Error(message, channel.receive_text());
}

void ask(const Channel& channel, const Object& dataset, Request request, std::size_t size,
         Rows range = {}) {
  channel.send(dataset.path);
  const std::array<std::size_t, 4> fields{request, size, range.first, range.count};
  channel.send_bytes(std::as_bytes(std::span(fields)));
  receive_status(channel);
}

/// Returns the number of values in `shape`, once it is clear that they can be read.
std::size_t checked_size(const Worker& worker, const Object& dataset, Kind kind,
                         const std::vector<std::size_t>& shape) {
  if (dataset.kind != kind) {
    const char* wanted = kind == Kind::numbers ? "numbers" : "text";
    throw Error(fmt::format("{}: {} does not hold {}", worker.file(), quote(dataset.path), wanted),
                fmt::format("store it as a dataset of plain {}", wanted));
  }
  const auto size = limits::product(shape, limits::sample_values);
  if (!size) {
    throw Error(fmt::format("{}: {} declares the shape {}; the limit is {} values", worker.file(),
                            quote(dataset.path), shape_text(dataset.shape), limits::sample_values),
                "check that the file is not damaged");
  }
  return *size;
}

std::vector<double> fetch_numbers(const Worker& worker, const Object& dataset, Request request,
                                  std::size_t size, Rows range) {
  std::vector<double> values;
  if (size == 0) return values;
  worker.talk([&](const Channel& channel) {
    ask(channel, dataset, request, size, range);
    values.resize(size);
    channel.receive_bytes(std::as_writable_bytes(std::span(values)));
  });
  return values;
}

}  // namespace

File::File(const std::filesystem::path& path, std::string name) {
  require_file(path);
  require_signature(path);
  if (name.empty()) name = file_label(path);
  worker_ =
      std::make_unique<Worker>(name, [&](const Channel& channel) { serve(path, name, channel); });
  worker_->talk([&](const Channel& channel) {
    receive_status(channel);
    root_ = receive_object(channel);
  });
}

File::File(File&&) noexcept = default;
File& File::operator=(File&&) noexcept = default;
File::~File() = default;

std::vector<double> File::read_numbers(const Object& dataset) const {
  const std::size_t size = checked_size(*worker_, dataset, Kind::numbers, dataset.shape);
  return fetch_numbers(*worker_, dataset, all_numbers, size, {});
}

std::vector<double> File::read_numbers(const Object& dataset, std::size_t first,
                                       std::size_t count) const {
  std::vector<std::size_t> shape = dataset.shape;
  if (shape.empty() || first > shape.front() || count > shape.front() - first) {
    throw std::out_of_range("the range is outside the dataset");
  }
  shape.front() = count;
  const std::size_t size = checked_size(*worker_, dataset, Kind::numbers, shape);
  return fetch_numbers(*worker_, dataset, some_numbers, size, {first, count});
}

Lists File::read_lists(const Object& dataset, std::size_t first, std::size_t count) const {
  Lists lists{.sizes = std::vector<std::size_t>(count)};
  worker_->talk([&](const Channel& channel) {
    ask(channel, dataset, some_lists, count, {first, count});
    lists.kind = static_cast<char>(channel.receive_number());
    lists.number_bytes = channel.receive_number();
    lists.big_endian = channel.receive_number() != 0;
    channel.receive_bytes(std::as_writable_bytes(std::span(lists.sizes)));
    lists.bytes = channel.receive_text();
    const std::size_t numbers =
        std::accumulate(lists.sizes.begin(), lists.sizes.end(), std::size_t{0});
    if (numbers * lists.number_bytes != lists.bytes.size()) throw Channel::Closed{};
  });
  return lists;
}

std::vector<std::string> File::read_strings(const Object& dataset) const {
  const std::size_t size = checked_size(*worker_, dataset, Kind::strings, dataset.shape);
  std::vector<std::string> values;
  worker_->talk([&](const Channel& channel) {
    ask(channel, dataset, all_strings, size);
    values = receive_strings(channel);
    if (values.size() != size) throw Channel::Closed{};
  });
  return values;
}

}  // namespace lifc::hdf5
