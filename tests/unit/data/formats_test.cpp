#include <fmt/format.h>
#include <zlib.h>

#include <cmath>
#include <cstring>

#include "runtime/data/array.h"
#include "runtime/hdf5/file.h"
#include "tests/unit/data/files.h"

namespace lifc::testing {
namespace {

using namespace std::string_literals;
using Formats = DataFiles;

std::string npy(std::string_view type, std::string_view shape, const std::string& body,
                bool fortran = false) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': ({})}}\n",
                                         type, fortran ? "True" : "False", shape);
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + body;
}

std::string gzip(std::string bytes, int level = 1) {
  z_stream stream{};
  deflateInit2(&stream, level, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(bytes.size() * 2 + 100, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string content(const std::string& name) { return read_file(fixture(name), 1 << 20); }

TEST_F(Formats, ReadsWhatNumPyWrote) {
  for (const char* name :
       {"half.npy", "fortran_big_endian.npy", "version3.npy", "stored.npz", "compressed.npz"}) {
    EXPECT_EQ(read_all({save(content(name)), {6}, 1}), counting(24)) << name;
  }
}

TEST_F(Formats, DecodesEveryElementTypeInBothByteOrders) {
  const std::vector<std::tuple<std::string, std::string, double>> cases = {
      {"b1", "\x02", 1},
      {"i1", "\xfe", -2},
      {"u1", "\xfe", 254},
      {"i2", "\xff\xfe", -2},
      {"u2", "\xff\xfe", 65534},
      {"i4", "\xff\xff\xff\xfe", -2},
      {"u4", "\xff\xff\xff\xfe", 4294967294},
      {"i8", "\xff\xff\xff\xff\xff\xff\xff\xfe", -2},
      {"u8", "\x80\0\0\0\0\0\0\0"s, 0x1p63},
      {"f2", "\xc1\x00"s, -2.5},
      {"f2", "\x00\x01"s, 0x1p-24},
      {"f2", "\x7b\xff", 65504},
      {"f2", "\xfc\x00"s, -HUGE_VAL},
      {"f4", "\xc0\x20\0\0"s, -2.5},
      {"f8", "\xc0\x04\0\0\0\0\0\0"s, -2.5}};
  for (const auto& [type, big, value] : cases) {
    const std::string little(big.rbegin(), big.rend());
    EXPECT_THAT(read_array(save(npy("'>" + type + "'", "1,", big))).values, ElementsAre(value));
    EXPECT_THAT(read_array(save(npy("'<" + type + "'", "1L,", little))).values, ElementsAre(value));
  }
}

TEST_F(Formats, TransposesFortranOrderAcrossBlocks) {
  // Long columns, and then short ones that are fetched in groups; both need several blocks.
  for (const auto& [n, a, b] : {std::array<std::size_t, 3>{9001, 3, 7}, {70, 50, 61}}) {
    std::string body(n * a * b * 4, '\0');
    for (std::size_t i = 0; i < n * a * b; ++i) {
      const auto value = static_cast<float>(i);
      std::memcpy(&body[(i / (a * b) + n * (i / b % a + a * (i % b))) * 4], &value, 4);
    }
    const std::string file = npy("'<f4'", fmt::format("{}, {}, {}", n, a, b), body, true);
    EXPECT_TRUE(read_all({save(file), {a, b}, 1}, 17) == counting(n * a * b));
    EXPECT_TRUE(read_all({save(gzip(file, 0)), {b}}, 1000) == counting(n * a * b));
  }
}

TEST_F(Formats, NamesTypesThatAreNotNumbers) {
  EXPECT_THAT(refusal({save(npy("'|O'", "1,", "")), {1}, 1}), HasSubstr("pickled"));
  EXPECT_THAT(refusal({save(npy("'<c8'", "1,", "")), {1}, 1}), HasSubstr("complex"));
  EXPECT_THAT(refusal({save(npy("[('t', '<i8')]", "1,", "")), {1}, 1}), HasSubstr("named fields"));
}

TEST_F(Formats, ReadsIdxPlainAndInGzipMembers) {
  const std::string idx = "\0\0\x0b\x02\0\0\0\x02\0\0\0\x01\xff\xfe\x01\x00"s;
  for (const std::string& file :
       {idx, gzip(idx), gzip(idx.substr(0, 13)) + gzip(idx.substr(13)) + "\0\0"s}) {
    EXPECT_THAT(read_all({save(file), {1}, 1}), ElementsAre(-2, 256));
  }
  EXPECT_THAT(refusal({save(idx + idx), {1}, 1}), HasSubstr("16 bytes after its array"));
  EXPECT_THAT(refusal({save(gzip(idx) + gzip(idx)), {1}, 1}), HasSubstr("damaged"));
}

TEST_F(Formats, ReadsTheExampleData) {
  const auto examples = source_dir() / "models/examples";
  const Floats image = read_all(
      {.path = examples / "test-images.idx.gz", .input_shape = {784}, .steps = 1, .limit = 1});
  EXPECT_EQ(std::accumulate(image.begin(), image.end(), 0.0), 33456);
  EXPECT_THAT(read_labels({examples / "test-labels.idx.gz", 5, 1000}, 10),
              ElementsAre(9, 2, 1, 1, 6));
  EXPECT_EQ(SampleStream({examples / "calibration-images.idx.gz", {28}}).count(), 1024);
}

TEST_F(Formats, RefusesEveryTruncationOnOpening) {
  for (const std::string& file :
       {content("half.npy"), gzip(content("half.npy")), content("stored.npz")}) {
    for (std::size_t size = 0; size < file.size(); size += 3) {
      const DataOptions options{save(file.substr(0, size)), {6}, 1};
      EXPECT_THROW(SampleStream{options}, Error) << size;
    }
  }
}

TEST_F(Formats, RefusesAbsurdSizesOnOpening) {
  for (const char* shape : {"1000000000000, 6", "1, 1000000000, 6", "99999999999999999999999, 6",
                            "9223372036854775808, 6", "-1, 6"}) {
    const std::string file = npy("'<f4'", shape, "abcd");
    EXPECT_THROW(SampleStream({save(file), {6}, 1}), Error) << shape;
    EXPECT_THROW(SampleStream({save(gzip(file)), {6}, 1}), Error) << shape;
  }
}

TEST_F(Formats, NoticesDamagedStreamsEvenWithALimit) {
  std::string packed = gzip(npy("'|u1'", "100000, 1", std::string(100000, 'a')), 0);
  packed[packed.find("aaaa")] = 'b';
  EXPECT_THAT(refusal({.path = save(packed), .input_shape = {1}, .steps = 1, .limit = 1}),
              HasSubstr("gzip stream is corrupt"));

  std::string archive = content("stored.npz");
  archive[archive.find("\x01\x02\x03\x04\x05")] = 7;
  EXPECT_THAT(refusal({.path = save(archive), .input_shape = {6}, .steps = 1, .limit = 1}),
              HasSubstr("zip stream is corrupt"));
}

TEST_F(Formats, PicksTheEvidentArrayOrListsThem) {
  for (const char* name : {"stored.npz", "compressed.npz", "splits.npz"}) {
    EXPECT_THAT(read_labels({fixture(name), 4, 4}, 3), ElementsAre(2, 0, 1, 2)) << name;
  }
  DataOptions options{fixture("splits.npz"), {6}, 1};
  EXPECT_THAT(refusal(options), AllOf(HasSubstr("several"), HasSubstr("'x_train' [3, 2, 3]"),
                                      HasSubstr("--input-array")));
  options.array = "x_train";
  EXPECT_EQ(read_all(options), counting(18));
  options.array = "x";
  EXPECT_THAT(refusal(options), HasSubstr("has no array 'x'"));
  EXPECT_THAT(refusal({fixture("splits.npz"), {5}, 1}), HasSubstr("none of the arrays"));
  EXPECT_THAT(refusal({.path = fixture("compressed.npz"), .array = "names"}), HasSubstr("text"));
}

TEST_F(Formats, NamesFilesOfOtherKinds) {
  EXPECT_THAT(refusal({save(""), {1}, 1}), HasSubstr("is empty"));
  EXPECT_THAT(refusal({save("\x80\x04\x95"), {1}, 1}), HasSubstr("pickle"));
  EXPECT_THAT(refusal({save("\x01\x02\x03"), {1}, 1}), HasSubstr("is not an npy"));
  EXPECT_THAT(refusal({source_dir() / "models/examples/zero.nir", {1}, 1}), HasSubstr("NIR model"));
}

TEST_F(Formats, WritesNpyOnlyOnCommit) {
  const auto path = save("old");
  const std::vector<std::int32_t> values = {1, -2, 3, 4};
  NpyWriter<std::int32_t> writer(path, {2, 2});
  writer.append(std::span(values).first(1));
  EXPECT_THROW(writer.commit(), std::logic_error);
  writer.append(std::span(values).subspan(1));
  EXPECT_EQ(read_file(path, 1000), "old");
  writer.commit();
  EXPECT_EQ(read_file(path, 1000), npy_bytes<std::int32_t>({2, 2}, values));
  EXPECT_THAT(read_array(path).values, ElementsAre(1, -2, 3, 4));

  const std::vector<double> doubles = read_array(fixture("version3.npy")).values;
  const std::string ours = npy_bytes<double>({4, 2, 3}, doubles);
  // The versions differ in their prefix and padding alone.
  EXPECT_EQ(ours.substr(10, 64), content("version3.npy").substr(12, 64));
  EXPECT_EQ(ours.substr(128), content("version3.npy").substr(128));
}

TEST_F(Formats, BinsNirEventsBackOntoTheirGrid) {
  Floats spikes;
  Floats values;
  for (int i = 0; i < 2 * 300 * 3; ++i) {
    spikes.push_back((i / 900 + i / 3 % 300 + i % 3) % 3 == 0 ? 1 : 0);
    values.push_back(spikes.back() * (static_cast<float>(i % 3) + 0.5F));
  }
  for (const double dt : {1e-4, static_cast<double>(1e-4F)}) {
    EXPECT_EQ(read_all({fixture("gridded.h5"), {3}, {}, dt}), spikes);
    EXPECT_EQ(read_all({.path = fixture("events.h5"), .input_shape = {3}, .binning = {dt}}, 1),
              spikes);
    EXPECT_EQ(read_all({fixture("valued.h5"), {3}, 300, dt}), values);
  }
}

TEST_F(Formats, RefusesNirDataThatContradictsTheModel) {
  const auto binned = [&](const char* name, double seconds) {
    return refusal({.path = fixture(name), .input_shape = {3}, .binning = {seconds}});
  };
  EXPECT_THAT(binned("gridded.h5", 1e-3),
              HasSubstr("time step of 0.0001, but the run's --bin is 0.001"));
  EXPECT_THAT(refusal({fixture("gridded.h5"), {900}, 1}), HasSubstr("has the shape"));
  EXPECT_THAT(refusal({fixture("events.h5"), {3}, {}, 1e-4}), HasSubstr("give --bin"));
  EXPECT_THAT(refusal({fixture("events.h5"), {3}, 20, 1e-4}), HasSubstr("--bin 0.0015"));
  EXPECT_THAT(binned("events.h5", 1e-300), HasSubstr("the limit is"));
}

TEST_F(Formats, ChecksAndMergesEvents) {
  const auto events = [&](const std::vector<double>& index, const std::vector<double>& time) {
    hdf5::Object spikes = hdf5::group("spikes", {hdf5::numbers("idx", {1, index.size()}, index),
                                                 hdf5::numbers("time", {1, time.size()}, time)});
    spikes.attributes = {hdf5::text("__type__", "EventData"), hdf5::numbers("n_neurons", {}, {2}),
                         hdf5::numbers("t_max", {}, {1})};
    hdf5::Object root = hdf5::group(
        "", {hdf5::group("nodes", {hdf5::group("in", {hdf5::group("observables", {spikes})})})});
    root.attributes = {hdf5::text("__type__", "NIRGraphData")};
    const auto path = save("");
    write_file(path, hdf5::file_bytes(root));
    return DataOptions{.path = path, .input_shape = {2}, .binning = {0.5}};
  };
  DataOptions colliding = events({1, 0, -1, 0}, {1, 0.49, HUGE_VAL, 0.1});
  EXPECT_THAT(refusal(colliding), HasSubstr("--events count"));
  colliding.binning.binary = true;
  EXPECT_THAT(read_all(colliding), ElementsAre(1, 0, 0, 1));
  colliding.binning.binary = false;
  EXPECT_THAT(read_all(colliding), ElementsAre(2, 0, 0, 1));
  EXPECT_THAT(refusal(events({2}, {0})), HasSubstr("has the index 2"));
  EXPECT_THAT(refusal(events({0, 0}, {0.1, 1.1})), HasSubstr("has the time 1.1"));
  EXPECT_THAT(refusal(events({0}, {-0.1})), HasSubstr("has the time -0.1"));
  EXPECT_THAT(refusal(events({0}, {std::nan("")})), HasSubstr("has the time nan"));
  EXPECT_THAT(refusal(events({0, 1}, {0})), HasSubstr("differ in shape"));
}

}  // namespace
}  // namespace lifc::testing
