// The device `serial` against the real server, on a pseudo-terminal whose line misbehaves.

#include <gmock/gmock.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "backends/spinnaker2/device/devices.h"
#include "backends/spinnaker2/device/framed_connection.h"
#include "tests/support/errors.h"
#include "tests/unit/spinnaker2/emitted.h"

namespace lifc::spinnaker2 {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

class Board {
 public:
  struct Turn {
    /// Counts the requests, repeats included.
    std::size_t number;
    std::uint32_t command;
    std::vector<std::uint32_t> reply;
    LifcServer& server;
    /// Set this to unplug the board.
    bool& gone;
  };
  /// Returns the bytes that the host gets in place of the reply.
  using Line = std::function<std::string(Turn&)>;

  explicit Board(Line line, std::uint32_t memory_bytes = 1 << 20)
      : line_(std::move(line)),
        memory_(memory_bytes / 4, 0xdeadbeef),
        server_{.memory = memory_.data(), .memory_bytes = memory_bytes},
        thread_([this](const std::stop_token& stop) { serve(stop); }) {}

  std::string port() const { return port_; }

 private:
  void serve(const std::stop_token& stop) {
    std::vector<std::uint32_t> request(lifc_header_words + lifc_max_argument_words + 1);
    LifcFrameReader reader{.buffer = reinterpret_cast<std::uint8_t*>(request.data()),
                           .capacity = static_cast<std::uint32_t>(4 * request.size())};
    const auto collect = [](void* reply, const void* bytes, std::uint32_t size) {
      std::copy_n(static_cast<const std::uint32_t*>(bytes), size / 4,
                  std::back_inserter(*static_cast<std::vector<std::uint32_t>*>(reply)));
    };
    std::string unsent;
    std::array<std::uint8_t, 4096> arrived{};
    bool gone = false;
    for (std::size_t number = 0; !stop.stop_requested() && !gone;) {
      pollfd line{terminal_.master.number(), POLLIN, 0};
      unsent.erase(0, std::max<ssize_t>(0, write(line.fd, unsent.data(), unsent.size())));
      poll(&line, 1, 1);
      const ssize_t size = read(line.fd, arrived.data(), arrived.size());
      for (ssize_t k = 0; k < size; ++k) {
        if (lifc_frame_read(&reader, arrived[k]) != lifc_frame_whole) continue;
        Turn turn{number++, request[1], {}, server_, gone};
        lifc_serve(&server_, request.data(), reader.message_bytes / 4, {collect, &turn.reply});
        unsent += line_(turn);
      }
    }
    terminal_.master = Descriptor();
  }

  Line line_;
  PseudoTerminal terminal_ = open_pseudo_terminal();
  std::string port_ = ttyname(terminal_.slave.number());
  std::vector<std::uint32_t> memory_;
  LifcServer server_;
  std::jthread thread_;
};

/// Runs a random program on the board. Returns the error, or "no error" after equal results.
std::string outcome_on(const Board& board, std::chrono::milliseconds timeout = 20s) {
  const auto made = firmware_case(4);
  Emitted emitted(made.program, scattered(made.program, 8));
  emitted.request.argument = board.port();
  emitted.request.timeout = timeout;
  return testing::error_of(
      [&] { expect_reference(*serial_device().open(emitted.request), made, everything(made)); });
}

/// A line that is sound but for the replies to steps.
Board::Line on_steps(const Board::Line& line) {
  return [line](Board::Turn& turn) {
    return turn.command == lifc_command_step ? line(turn) : frame_of(turn.reply);
  };
}

TEST(Frames, CarryZlibsChecksumAndEscapeTheirFlags) {
  // zlib.crc32(b"~}\0\0") is 0xf68df3b0.
  const std::array<std::uint32_t, 1> message{0x7d7e};
  EXPECT_THAT(frame_of(message), ::testing::ElementsAreArray(std::string(
                                     "\x7e\x7d\x5e\x7d\x5d\x00\x00\xb0\xf3\x8d\xf6\x7e", 12)));
}

TEST(Frames, WithAnyBitChangedAreNeverWhole) {
  const std::array<std::uint32_t, 4> message{0x7e7d7e7d, 0, UINT32_MAX, 0x5e5d2000};
  const std::string sound = frame_of(message);
  const auto whole_frames = [](const std::string& line) {
    std::array<std::uint8_t, 20> buffer{};
    LifcFrameReader reader{.buffer = buffer.data(), .capacity = buffer.size()};
    return std::ranges::count_if(line, [&](char byte) {
      return lifc_frame_read(&reader, static_cast<std::uint8_t>(byte)) == lifc_frame_whole;
    });
  };
  for (std::size_t bit = 8; bit < 8 * (sound.size() - 1); ++bit) {
    std::string line = sound;
    line[bit / 8] = static_cast<char>(line[bit / 8] ^ 1 << bit % 8);
    EXPECT_EQ(whole_frames(line), 0) << bit;
    EXPECT_EQ(whole_frames(line + sound), 1) << bit;
  }
}

TEST(Serial, RetriesWithoutRepeatingAStep) {
  std::atomic<int> faults = 0;
  const Board board(on_steps([&](Board::Turn& turn) {
    std::string frame = frame_of(turn.reply);
    if (turn.number % 2 == 0 || faults == 20) return frame;
    switch (faults++ % 5) {
      case 0:
        frame[frame.size() / 2] ^= 4;
        return frame;
      case 1:
        return frame.erase(3, 2);
      case 2:
        return frame + frame;
      case 3:
        return "noise" + frame;
      default:
        return frame_of(std::array<std::uint32_t, 2>{0, lifc_status_damaged});
    }
  }));
  EXPECT_EQ(outcome_on(board), "no error");
  EXPECT_GE(faults, 5);
}

TEST(Serial, RetriesAfterALostReply) {
  std::atomic<bool> lost = false;
  const Board board(on_steps([&](Board::Turn& turn) {
    return lost.exchange(true) ? frame_of(turn.reply) : std::string();
  }));
  EXPECT_EQ(outcome_on(board, 2s), "no error");
  EXPECT_TRUE(lost);
}

TEST(Serial, GivesUpOnALineThatStaysBad) {
  EXPECT_THAT(outcome_on(Board(on_steps([](auto&) { return "~damaged~"; }))),
              HasSubstr("12 attempts in a row"));
  EXPECT_THAT(outcome_on(Board(on_steps([](auto&) { return ""; })), 300ms), HasSubstr("timed out"));
  const auto stale = [](Board::Turn& turn) {
    --turn.reply[0];
    return frame_of(turn.reply);
  };
  EXPECT_THAT(outcome_on(Board(on_steps(stale)), 300ms), HasSubstr("timed out"));
}

TEST(Serial, ReportsABoardThatRestartsOrGoes) {
  const auto restart = [](Board::Turn& turn) {
    turn.server = {.memory = turn.server.memory, .memory_bytes = turn.server.memory_bytes};
    return frame_of(turn.reply);
  };
  EXPECT_THAT(outcome_on(Board(on_steps(restart))), HasSubstr("restarted during the run"));
  const auto unplug = [](Board::Turn& turn) {
    turn.gone = true;
    return "";
  };
  EXPECT_THAT(outcome_on(Board(on_steps(unplug))), HasSubstr("was disconnected"));
}

TEST(Serial, RefusesOtherFirmware) {
  const auto newer = [](Board::Turn& turn) {
    ++turn.reply[lifc_header_words];
    return frame_of(turn.reply);
  };
  EXPECT_THAT(outcome_on(Board(newer)), HasSubstr("has firmware for protocol 2"));
  const auto terse = [](Board::Turn& turn) {
    turn.reply.pop_back();
    return frame_of(turn.reply);
  };
  EXPECT_THAT(outcome_on(Board(on_steps(terse))), HasSubstr("does not fit the request"));
}

TEST(Serial, RefusesANetworkThatOutgrowsTheBoard) {
  const Board board([](Board::Turn& turn) { return frame_of(turn.reply); }, 512);
  EXPECT_THAT(outcome_on(board), ::testing::ContainsRegex("needs [0-9]+ bytes .* has 512"));
}

TEST(Serial, RefusesAPortThatIsInUse) {
  const Board board([](Board::Turn& turn) { return frame_of(turn.reply); });
  const Descriptor other = open_serial_port(board.port());
  EXPECT_THAT(outcome_on(board), HasSubstr("is in use"));
}

}  // namespace
}  // namespace lifc::spinnaker2
