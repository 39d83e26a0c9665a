#include "backends/spinnaker2/device/framed_connection.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"

namespace lifc::spinnaker2 {
namespace {

using namespace std::chrono_literals;

constexpr int max_attempts = 12;
/// A request is sent again after this share of the timeout has passed in silence.
constexpr int attempts_per_timeout = 4;
/// After damage the line must be quiet this long, since a board does not listen while it sends.
constexpr auto settling_time = 20ms;
/// The longest wait before an interrupt is noticed.
constexpr auto longest_wait = 50ms;

}  // namespace

std::string frame_of(Words message) {
  // Every byte may need an escape. With that room, no exception passes through the C code.
  std::string frame;
  frame.reserve(2 * (message.size_bytes() + lifc_checksum_bytes) + 2);
  const auto send = [](void* context, const std::uint8_t* bytes, std::uint32_t size) {
    static_cast<std::string*>(context)->append(reinterpret_cast<const char*>(bytes), size);
  };
  LifcFrameWriter writer{.send = send, .context = &frame};
  lifc_frame_begin(&writer);
  lifc_frame_write(&writer, message.data(), static_cast<std::uint32_t>(message.size_bytes()));
  lifc_frame_end(&writer);
  return frame;
}

FramedConnection::FramedConnection(Descriptor terminal, Options options)
    : terminal_(std::move(terminal)), options_(std::move(options)) {}

void FramedConnection::fail(std::string_view what) const {
  throw DeviceError(fmt::format("{} {}", options_.name, what), options_.help);
}

std::span<const std::uint8_t> FramedConnection::transfer(std::string_view& unsent,
                                                         Clock::time_point limit) {
  throw_if_interrupted();
  const auto wait = std::clamp(std::chrono::ceil<std::chrono::milliseconds>(limit - Clock::now()),
                               0ms, longest_wait);
  pollfd line{terminal_.number(), static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT),
              0};
  if (poll(&line, 1, static_cast<int>(wait.count())) <= 0) return {};
  const auto is_passing = [] { return errno == EAGAIN || errno == EINTR; };
  if ((line.revents & POLLOUT) != 0) {
    const ssize_t sent = write(line.fd, unsent.data(), unsent.size());
    if (sent < 0 && !is_passing()) fail(last_words());
    if (sent > 0) unsent.remove_prefix(static_cast<std::size_t>(sent));
  }
  if (line.revents == POLLOUT) return {};
  const ssize_t size = read(line.fd, arrived_.data(), arrived_.size());
  if (size > 0) return {arrived_.data(), static_cast<std::size_t>(size)};
  if (size == 0 || !is_passing()) fail(last_words());
  return {};
}

Words FramedConnection::exchange(Words request, std::size_t max_reply_words) {
  reply_.resize(max_reply_words + lifc_checksum_bytes / sizeof(std::uint32_t));
  reader_ = {.buffer = reinterpret_cast<std::uint8_t*>(reply_.data()),
             .capacity = static_cast<std::uint32_t>(Words(reply_).size_bytes())};
  const std::string frame = frame_of(request);
  const auto time_of = [&](std::size_t bytes) {
    return options_.byte_time * static_cast<std::int64_t>(bytes);
  };
  const auto patience = Clock::duration(options_.timeout) / attempts_per_timeout;

  std::string_view unsent = frame;
  int attempts = 1;
  bool damaged = false;
  // The line's silence is counted from when the request can have crossed it.
  auto heard_at = Clock::now() + time_of(frame.size());
  auto retry_at = heard_at + patience;
  // Bytes postpone the deadline, but only as many as replies can have: noise cannot do so for ever.
  auto deadline = heard_at + options_.timeout;
  std::size_t credit = std::size_t{2} * max_attempts * reader_.capacity;
  while (true) {
    const auto bytes = transfer(unsent, unsent.empty() ? std::min(retry_at, deadline) : deadline);
    for (const std::uint8_t byte : bytes) {
      const LifcFrameEvent event = lifc_frame_read(&reader_, byte);
      if (event == lifc_frame_pending) continue;
      const Words reply(reply_.data(), reader_.message_bytes / sizeof(std::uint32_t));
      if (event == lifc_frame_damaged || reply.size() < lifc_header_words ||
          reply.size_bytes() != reader_.message_bytes || reply[1] == lifc_status_damaged) {
        damaged = true;
      } else if (reply[0] == request[0]) {
        return reply;
      }  // Any other answers an earlier request that was sent twice.
    }
    const auto now = Clock::now();
    if (!bytes.empty()) {
      const std::size_t credited = std::min(credit, bytes.size());
      credit -= credited;
      deadline += time_of(credited);
      heard_at = now;
      retry_at = now + (damaged ? settling_time : patience);
    }
    if (now >= deadline || now >= heard_at + options_.timeout) {
      fail(fmt::format("timed out: it gave no {} for {:g} s", damaged ? "intact answer" : "answer",
                       std::chrono::duration<double>(options_.timeout).count()));
    }
    if (now < retry_at || !unsent.empty()) continue;
    if (attempts++ == max_attempts)
      fail(fmt::format("failed: {} attempts in a row ended in a damaged frame", max_attempts));
    unsent = frame;
    retry_at = now + time_of(frame.size()) + patience;
    if (std::exchange(damaged, false)) deadline += time_of(frame.size()) + settling_time;
  }
}

}  // namespace lifc::spinnaker2
