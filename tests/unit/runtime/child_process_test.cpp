#include "runtime/device/child_process.h"

#include <gtest/gtest.h>

#include <csignal>

namespace lifc {
namespace {

TEST(ChildProcess, SeesTheEndWhereTheHostIgnoresItsChildren) {
  const auto handler = std::signal(SIGCHLD, SIG_IGN);
  {
    ChildProcess child({.command = {"/bin/echo", "hello"}});
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    std::string line;
    EXPECT_EQ(child.next(deadline, line), ChildProcess::Event::line);
    EXPECT_EQ(line, "hello");
    EXPECT_EQ(child.next(deadline, line), ChildProcess::Event::ended);
    EXPECT_EQ(child.failure(), "");
  }
  std::signal(SIGCHLD, handler);
}

}  // namespace
}  // namespace lifc
