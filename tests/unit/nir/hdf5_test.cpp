// The HDF5 wrapper, and the layouts and damage that only a file can have.

#include <gmock/gmock.h>
#include <unistd.h>

#include <numeric>
#include <thread>

#include "runtime/base/interrupt_scope.h"
#include "runtime/base/limits.h"
#include "runtime/base/random.h"
#include "runtime/hdf5/file.h"
#include "tests/support/errors.h"
#include "tests/unit/nir/running.h"

namespace lifc::testing {
namespace {

using namespace hdf5;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::filesystem::path fixture(const std::string& name) {
  return data_dir() / "nir-libraries" / name;
}

class Hdf5 : public ::testing::Test {
 protected:
  /// Writes a model file and returns its output for one step of input 1, or the error.
  std::string outcome(const std::vector<Object>& content) {
    write_file(path, file_bytes(group("", content)));
    std::string result;
    const std::string error = error_of([&] {
      const Network network = read_model(path, {}).network;
      result = network.projections.front().name + " " +
               std::to_string(static_cast<int>(run(network, {1, 1, 1, false, {1}}).values.front()));
    });
    return result.empty() ? error : result;
  }

  TemporaryDirectory folder;
  std::filesystem::path path = folder.path() / "file.h5";
};

Object port(const char* name, const char* type) {
  return group(name, {text("type", type), numbers("shape", {1}, {1})});
}

Object doubler(const char* name) {
  return group(name, {text("type", "Linear"), numbers("weight", {1, 1}, {2})});
}

/// Returns a graph of "input", `nodes` and "output".
Object graph(const char* name, std::vector<Object> nodes, const std::vector<std::string>& ends) {
  nodes.push_back(port("input", "Input"));
  nodes.push_back(port("output", "Output"));
  return group(name, {text("type", "NIRGraph"), group("nodes", nodes),
                      strings("edges", {ends.size() / 2, 2}, ends)});
}

TEST_F(Hdf5, ReadsWhatItWrote) {
  Object root =
      group("", {group("g", {numbers("flags", {2}, {1, 0}, NumberType::boolean),
                             strings("words", {2}, {"", "é\n"}), numbers("none", {0, 3}, {})})});
  root.attributes = {numbers("dt", {}, {0.5}), text("kind", "data")};
  write_file(path, file_bytes(root));
  const File file(path);
  EXPECT_EQ(file.root().attributes, root.attributes);
  const Object& inner = *file.root().child("g");
  EXPECT_EQ(inner.child("flags")->type, NumberType::boolean);
  EXPECT_THAT(file.read_numbers(*inner.child("flags")), ElementsAre(1, 0));
  EXPECT_THAT(file.read_strings(*inner.child("words")), ElementsAre("", "é\n"));
  EXPECT_TRUE(file.read_numbers(*inner.child("none")).empty());
}

TEST_F(Hdf5, TheReadingProcessNeverAsksTheCallersInterruptCheck) {
  const InterruptScope scope([caller = getpid()] { return getpid() != caller; });
  write_file(path, file_bytes(group("", {numbers("x", {1}, {7})})));
  const File file(path);
  std::this_thread::sleep_for(std::chrono::milliseconds(150));  // The reader now waits, and polls.
  EXPECT_THAT(file.read_numbers(*file.root().child("x")), ElementsAre(7));
}

TEST_F(Hdf5, ReadsEveryStorageForm) {
  const File file(fixture("storage.h5"));
  std::vector<double> expected(60);
  std::iota(expected.begin(), expected.end(), -30);
  for (const char* name : {"half", "big_endian", "gzip", "lzf", "alias"}) {
    const Object& dataset = *file.root().child(name);
    EXPECT_EQ(file.read_numbers(dataset), expected) << name;
    EXPECT_THAT(file.read_numbers(dataset, 7, 2), ElementsAre(-9, -8, -7, -6, -5, -4)) << name;
  }
  EXPECT_THAT(file.read_strings(*file.root().child("fixed")), ElementsAre("ab", "cdef"));
  const auto refusal = [&](const char* name) {
    return error_of([&] { file.read_numbers(*file.root().child(name)); });
  };
  EXPECT_THAT(refusal("compound"), HasSubstr("does not hold numbers"));
  EXPECT_THAT(refusal("huge"), HasSubstr("the limit is"));
  EXPECT_THAT(refusal("unwritten"), HasSubstr("the 0 bytes that it stores"));
  EXPECT_THAT(refusal("huge_chunk"), HasSubstr("smaller chunks"));
  EXPECT_THAT(refusal("plugin"), AllOf(HasSubstr("32015"), HasSubstr("gzip")));
  EXPECT_EQ(refusal("half"), "no error");
}

TEST_F(Hdf5, RefusesWhatReachesOutside) {
  const auto refusal = [](const char* name) {
    return error_of([&] { read_model(fixture(name), {}); });
  };
  EXPECT_THAT(refusal("external_link.h5"), HasSubstr("external link"));
  EXPECT_THAT(refusal("soft_external_link.h5"), HasSubstr("'/a' is a link"));
  EXPECT_THAT(refusal("external_storage.h5"), HasSubstr("external storage"));
  EXPECT_THAT(refusal("virtual.h5"), HasSubstr("virtual dataset"));
  EXPECT_THAT(refusal("cycle.h5"), HasSubstr("cycle of links"));
  EXPECT_THAT(refusal("huge_weight.h5"), HasSubstr("declares 134217728 values"));
  EXPECT_THAT(refusal("storage.h5"), HasSubstr("no NIR graph"));
  EXPECT_THAT(refusal("input.npy"), HasSubstr("NumPy"));
  EXPECT_THAT(refusal("absent.nir"), HasSubstr("cannot read"));
}

TEST_F(Hdf5, ReadsOldAndOddLayouts) {
  EXPECT_EQ(outcome({doubler("node")}), "node 2");
  const Object old = group(
      "0", {text("type", "Linear"), numbers("weights", {1, 1}, {2}), numbers("bias", {1}, {1})});
  EXPECT_EQ(outcome({group("nodes", {old, doubler("1")}),
                     numbers("edges", {1, 2}, {0, 1}, NumberType::int64)}),
            "0 6");
  EXPECT_EQ(
      outcome({graph("node", {}, {"input", "/a/b", "/a/b", "output"}), group("a", {doubler("b")})}),
      "/a/b 2");
  const Object inner = graph("g", {doubler("w")}, {"input", "w", "w", "output"});
  EXPECT_EQ(outcome({graph("node", {inner}, {"input", "g.input", "g.w", "output"})}), "g.w 2");
  EXPECT_EQ(outcome({graph("node", {inner}, {"input", "g", "g", "output", "input", "output"})}),
            "input -> output 3");
  EXPECT_THAT(outcome({graph("node", {group("w")}, {"input", "output"})}),
              HasSubstr("'w' has no type"));
}

TEST_F(Hdf5, LimitsNesting) {
  Object nested = doubler("g");
  const auto wrap = [&](const char* name) {
    return graph(name, {nested}, {"input", "g", "g", "output"});
  };
  for (std::size_t depth = 0; depth < limits::nesting; ++depth) nested = wrap("g");
  EXPECT_THAT(outcome({wrap("node")}), ::testing::EndsWith("g.g 2"));
  nested = wrap("g");
  EXPECT_THAT(outcome({wrap("node")}), HasSubstr("nested deeper"));
}

TEST_F(Hdf5, DamageEndsInAModelOrAnErrorAndPrintsNothing) {
  constexpr std::uint64_t seeds = 60;
  std::size_t refused = 0;
  ::testing::internal::CaptureStderr();
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    Random random(seed);
    const char* name = seed % 2 == 0 ? "gzip_chunked.nir" : "nested_recurrent.nir";
    std::string bytes = bytes_of(data_dir() / "nir-cases" / name);
    for (std::uint64_t changes = 1 + seed % 8; changes > 0;) {
      // Most of a file is unused zeros.
      char& byte = bytes[random.bits() % bytes.size()];
      if (byte == 0 && !random.chance(0.1)) continue;
      byte = static_cast<char>(random.bits());
      --changes;
    }
    write_file(path, bytes);
    const std::string error = error_of([&] { read_model(path, {.source = "snntorch"}); });
    if (error == "no error") continue;
    EXPECT_THAT(error, HasSubstr("file.h5")) << "seed " << seed;
    ++refused;
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(refused, seeds / 3);
}

}  // namespace
}  // namespace lifc::testing
