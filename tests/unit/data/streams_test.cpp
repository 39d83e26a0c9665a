#include <cmath>

#include "tests/unit/data/files.h"

namespace lifc::testing {
namespace {

using Streams = DataFiles;

TEST_F(Streams, TellsStaticSamplesFromSequences) {
  struct Case {
    Shape data;
    Shape input;
    bool constant;
  };
  const std::vector<Case> cases = {{{2, 5, 4}, {20}, true},      {{2, 5, 4}, {4}, false},
                                   {{2, 5, 4}, {1, 5, 4}, true}, {{2, 5, 4, 1}, {1, 5, 4}, true},
                                   {{2, 24}, {2, 3, 4}, true},   {{2, 5, 24}, {2, 3, 4}, false},
                                   {{2, 1, 4}, {4}, true},       {{2}, {1}, true},
                                   {{2, 5}, {1}, false},         {{2, 5, 1}, {1}, false}};
  for (const Case& c : cases) {
    SampleStream stream({save_npy(c.data), c.input, 5});
    EXPECT_EQ(stream.constant(), c.constant) << ::testing::PrintToString(c.data);
    const Samples<float> all = stream.next(9);
    EXPECT_EQ(all.count, 2);
    EXPECT_EQ(all.steps, 5);
    EXPECT_EQ(all.values, counting(2 * all.sample_size()));
  }
  EXPECT_EQ(SampleStream({save_npy({2, 7, 4}), {4}}).steps(), 7);
}

TEST_F(Streams, NamesTheLikelySlipInAShape) {
  EXPECT_THAT(refusal({save_npy({2, 5}), {6}, 1}),
              AllOf(HasSubstr("[2, 5]"), HasSubstr("[samples, 6] or [samples, steps, 6]")));
  EXPECT_THAT(refusal({save_npy({2, 4, 4, 3}), {3, 4, 4}, 1}), HasSubstr("channels"));
  EXPECT_THAT(refusal({save_npy({2, 5, 4, 4, 3}), {3, 4, 4}}), HasSubstr("channels"));
  EXPECT_THAT(refusal({save_npy({4, 4}), {16}, 1}), HasSubstr("add the sample axis"));
  EXPECT_THAT(refusal({save_npy({9, 4}), {4}}),
              AllOf(HasSubstr("--steps"), HasSubstr("one sequence")));
  EXPECT_THAT(refusal({save_npy({9, 2, 4}), {4}, 9}), HasSubstr("time seems to be the first"));
  EXPECT_THAT(refusal({save_npy({2, 4, 9}), {4}}), HasSubstr("time is the last axis"));
  EXPECT_THAT(refusal({save_npy({2, 9, 4}), {4}, 8}), HasSubstr("--steps 9"));
  EXPECT_THAT(refusal({save_npy({0, 4}), {4}, 1}), HasSubstr("no samples"));
  EXPECT_THAT(refusal({save_npy({}), {1}, 1}), HasSubstr("has the shape []"));
  EXPECT_THAT(refusal({save_npy({2, 4}), {4}, 0}), HasSubstr("range is 1 to"));
  EXPECT_THAT(SampleStream({save_npy({9, 4}), {4}, 9}).notes(),
              ElementsAre(HasSubstr("9 static samples")));
}

TEST_F(Streams, StopsAtTheLimit) {
  DataOptions options{.path = save_npy({5, 2}), .input_shape = {2}, .steps = 1, .limit = 4};
  EXPECT_EQ(read_all(options), counting(8));
  EXPECT_EQ(SampleStream(options).count_in_file(), 5);
  options.limit = 9;
  EXPECT_EQ(SampleStream(options).count(), 5);
  options.limit = 0;
  EXPECT_THAT(refusal(options), HasSubstr("--limit 0"));
}

TEST_F(Streams, ScalesBytesAsFloatDivisionDoes) {
  std::string idx("\0\0\x08\x01\0\0\x01\0", 8);
  Floats expected;
  for (int i = 0; i < 256; ++i) {
    idx += static_cast<char>(i);
    expected.push_back(static_cast<float>(i) / 255.0F);
  }
  EXPECT_EQ(read_all({save(idx), {1}, 1, {}, parse_scale("1/255")}), expected);
}

TEST_F(Streams, ParsesOptions) {
  EXPECT_EQ(parse_scale("-2.5e-1"), -0.25);
  EXPECT_EQ(parse_scale("3 / 4"), 0.75);
  for (const char* text : {"", "0", "1/0", "1/", "nan", "inf", "1,5", "1/2/3", "2x"}) {
    EXPECT_THROW(parse_scale(text), Error) << text;
  }
  EXPECT_EQ(parse_encoding("latency"), Encoding::latency);
  EXPECT_THAT(error_of([] { parse_encoding("poisson"); }), HasSubstr("direct, rate or latency"));
}

TEST_F(Streams, NamesTheSampleThatIsNotFinite) {
  Floats values = counting(30);
  values[27] = std::nanf("");
  EXPECT_THAT(refusal({save_npy({5, 3, 2}, values), {2}}),
              AllOf(HasSubstr("sample 4 "), HasSubstr("step 1, value 1 is NaN")));
  values[7] = -HUGE_VALF;
  EXPECT_THAT(refusal({save_npy({5, 6}, values), {6}, 1}),
              AllOf(HasSubstr("sample 1 "), HasSubstr("infinite")));
  EXPECT_THAT(refusal({save_npy({2}), {1}, 1, {}, 1e39}), HasSubstr("beyond the range"));
}

TEST_F(Streams, RateEncodingDependsOnlyOnSeedAndSample) {
  constexpr std::size_t steps = 2000;
  DataOptions options{.path = save_npy({3, 3}, {0, 0.25, 1, 0, 0.25, 1, 0, 0.25, 1}),
                      .input_shape = {3},
                      .steps = steps,
                      .encoding = Encoding::rate};
  const Samples<float> all = SampleStream(options).next(3);
  Floats counts(3);
  for (std::size_t i = 0; i < all.values.size(); ++i) counts[i % 3] += all.values[i];
  EXPECT_THAT(counts, ElementsAre(0, ::testing::FloatNear(1500, 120), 3 * steps));
  EXPECT_NE(all.slice(0, 1), all.slice(1, 1));
  EXPECT_EQ(read_all(options, 1), all.values);
  options.limit = 2;
  EXPECT_EQ(read_all(options), all.slice(0, 2).values);
  options.seed = 1;
  EXPECT_NE(read_all(options), all.slice(0, 2).values);
}

TEST_F(Streams, LatencyEncodingFiresLargeValuesFirst) {
  DataOptions options{.path = save_npy({1, 4}, {1, 0.5, 0.01F, 0}),
                      .input_shape = {4},
                      .steps = 3,
                      .encoding = Encoding::latency};
  EXPECT_THAT(read_all(options), ElementsAre(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0));
  options.scale = 255;
  EXPECT_THAT(refusal(options), AllOf(HasSubstr("is 255"), HasSubstr("--input-scale")));
  options.path = save_npy({1, 3, 4});
  EXPECT_THAT(refusal(options), HasSubstr("already holds sequences"));
}

TEST_F(Streams, ReadsLabelsInEveryLayout) {
  for (const auto& path : {save_npy({2}, {2, 0}), save_npy({2, 1}, {2, 0}),
                           save_npy({1, 2}, {2, 0}), save_npy({2, 3}, {0, 0, 1, 1, 0, 0})}) {
    LabelStream stream({path, 2, 2}, 3);
    EXPECT_THAT(stream.next(1), ElementsAre(2));
    EXPECT_THAT(stream.next(1), ElementsAre(0));
  }
  EXPECT_THAT(read_labels({save_npy({1, 3}, {0, 1, 0}), 1, 1}, 3), ElementsAre(1));
  EXPECT_THAT(read_labels({save_npy({3}), 2, 3}, 3), ElementsAre(0, 1));
  EXPECT_THAT(read_labels({save_npy({2}), 2, 3}, 3), ElementsAre(0, 1));
}

TEST_F(Streams, RefusesWrongLabels) {
  const auto fault = [&](const Shape& shape, const Floats& values) {
    return error_of([&] { read_labels({save_npy(shape, values), 2, 2}, 3); });
  };
  EXPECT_THAT(fault({3}, {0, 1, 2}), HasSubstr("3 labels, but the data has 2 samples"));
  EXPECT_THAT(fault({2}, {0, 3}), AllOf(HasSubstr("sample 1 "), HasSubstr("has 3 outputs")));
  EXPECT_THAT(fault({2}, {-1, 0}), HasSubstr("is -1"));
  EXPECT_THAT(fault({2}, {0.5, 0}), HasSubstr("not a whole number"));
  EXPECT_THAT(fault({2}, {std::nanf(""), 0}), HasSubstr("not a whole number"));
  EXPECT_THAT(fault({2, 3}, {0, 1, 0, 1, 1, 0}), HasSubstr("not one-hot"));
  EXPECT_THAT(fault({2, 2}, {0, 1, 1, 0}), HasSubstr("one-hot [samples, 3]"));
}

}  // namespace
}  // namespace lifc::testing
