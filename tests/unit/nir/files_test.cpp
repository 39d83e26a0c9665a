// Real files: the NIR cases, the trained examples, the libraries' exports and public recordings.

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "runtime/base/files.h"
#include "runtime/data/sample_stream.h"
#include "tests/support/errors.h"
#include "tests/unit/nir/running.h"

namespace lifc::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(NirCases, EndAsTheirListSays) {
  const fs::path folder = data_dir() / "nir-cases";
  const auto cases = nlohmann::json::parse(bytes_of(folder / "cases.json"));
  ASSERT_EQ(cases.size(), 24);
  for (const auto& entry : cases) {
    const std::string name = entry["name"];
    SCOPED_TRACE(name);
    const fs::path path = folder / (name + ".nir");
    const ModelSettings settings{.dt = entry["dt"].get<double>(), .reset = Reset::zero};
    if (entry["outcome"] == "refused") {
      std::string error = error_of([&] { read_model(path, settings); });
      EXPECT_EQ(error, error_of([&] { summarise_model(path, {}); }));
      EXPECT_THAT(error, HasSubstr(path.string()));
      std::ranges::transform(error, error.begin(), [](unsigned char c) { return std::tolower(c); });
      for (const auto& word : entry["must_mention"])
        EXPECT_THAT(error, HasSubstr(word.get<std::string>()));
      continue;
    }
    const Model model = read_model(path, settings);
    const Array expected = read_array(folder / (name + ".expected.npy"));
    const auto input =
        read_sequences(folder / (name + ".input.npy"), expected.shape[0], model.network);
    EXPECT_EQ(run(model.network, input).values,
              std::vector<float>(expected.values.begin(), expected.values.end()));
    EXPECT_EQ(model.warnings.empty(), name != "beta_above_one")
        << ::testing::PrintToString(model.warnings);
    expect_round_trip(model);
  }
}

TEST(NirExamples, GiveSnnTorchsOutputs) {
  const fs::path images = "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz";
  if (!fs::exists(images)) GTEST_SKIP() << "needs the package dataset-fashion-mnist";
  struct Example {
    std::string name;
    std::size_t steps;
    Reset reset;
    std::string outputs = "expected";
  };
  constexpr std::size_t count = 300;
  for (const Example& example : std::vector<Example>{{"mlp", 16, Reset::subtract_no_delay},
                                                     {"mlp", 16, Reset::subtract, "paper"},
                                                     {"bottleneck", 8, Reset::subtract_no_delay},
                                                     {"bottleneck", 8, Reset::subtract, "paper"},
                                                     {"tutorial", 25, Reset::subtract_delayed},
                                                     {"zero", 16, Reset::zero},
                                                     {"readout", 4, Reset::subtract_delayed},
                                                     {"conv", 8, Reset::subtract_delayed},
                                                     {"recurrent", 28, Reset::subtract_delayed}}) {
    SCOPED_TRACE(example.name + " " + example.outputs);
    ModelSettings settings{.source = "snntorch", .reset = example.reset};
    if (example.outputs == "paper") settings.comparison = Comparison::ge;
    const Model model =
        read_model(source_dir() / "models/examples" / (example.name + ".nir"), settings);
    SampleStream stream({.path = images,
                         .input_shape = model.network.inputs[0].shape,
                         .steps = example.steps,
                         .scale = 1.0 / 255,
                         .limit = count});
    const Samples<float> output =
        run(model.network, stream.next(count), model.network.outputs[0].decoder);
    ASSERT_EQ(output.values.size(), count * 10);
    const auto expected =
        read_floats(data_dir() / "models" / (example.name + "." + example.outputs + ".npy"));
    std::size_t different = 0;
    for (std::size_t sample = 0; sample < count; ++sample) {
      const auto close = [](float a, float b) { return std::abs(a - b) <= 1e-3; };
      different += std::ranges::equal(output.at(sample, 0),
                                      std::span(expected).subspan(sample * 10, 10), close)
                       ? 0
                       : 1;
    }
    EXPECT_LE(different, 1);  // Sums in another order can move a potential across its threshold.
    for (const auto& population : model.network.populations)
      EXPECT_THAT(population.gain, ::testing::Each(1.0F));
    expect_round_trip(model);
  }
}

TEST(NirLibraries, ExportsGiveWhatTheLibraryComputed) {
  const fs::path folder = data_dir() / "nir-libraries";
  std::size_t models = 0;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() != ".nir") continue;
    const std::string name = entry.path().stem();
    SCOPED_TRACE(name);
    ModelSettings settings{.source = name.substr(0, name.find('_'))};
    if (name.ends_with("_zero")) settings.reset = Reset::zero;
    if (name.ends_with("_no_delay")) settings.reset = Reset::subtract_no_delay;
    const Model model = read_model(entry.path(), settings);
    EXPECT_THAT(run(model.network, read_sequences(folder / "input.npy", 3, model.network)).values,
                ::testing::Pointwise(::testing::FloatNear(1e-4F),
                                     read_floats(folder / (name + ".expected.npy"))));
    expect_round_trip(model);
    ++models;
  }
  EXPECT_EQ(models, 11);
}

TEST(NirSummary, DescribesAFileAndWhatItNeeds) {
  const fs::path path = source_dir() / "models/examples/recurrent.nir";
  const ModelSummary summary = summarise_model(path, {});
  EXPECT_EQ(summary.input_shape, std::vector<std::size_t>{28});
  EXPECT_EQ(summary.neurons, 138);
  EXPECT_EQ(summary.parameters, 29 * 128 + 129 * 128 + 129 * 10);
  ASSERT_EQ(summary.nodes.size(), 7);
  EXPECT_EQ(summary.nodes[2].type, "CubaLIF");
  EXPECT_THAT(summary.nodes[2].inputs, ::testing::ElementsAre("0", "1.w_rec"));
  EXPECT_THAT(summary.nodes[2].detail, HasSubstr("tau_syn 0.00025"));
  ASSERT_EQ(summary.missing.size(), 2);
  EXPECT_TRUE(summarise_model(path, {.source = "snntorch"}).missing.empty());
  EXPECT_THAT(error_of([&] { read_model(path, {}); }),
              AllOf(HasSubstr("--dt 0.0001"), HasSubstr("subtract-no-delay"),
                    HasSubstr("--from snntorch")));
}

/// Returns the last column of a recording.
std::vector<float> recorded_spikes(const std::string& library) {
  std::ifstream stream(shared_dir() / "data/public/lif" / ("lif_" + library + ".csv"));
  std::vector<float> spikes;
  for (std::string line; std::getline(stream, line);)
    spikes.push_back(std::stof(line.substr(line.rfind(',') + 1)));
  return spikes;
}

TEST(NirPublic, SingleLifGivesTheRecordedSpikes) {
  LIFC_SKIP_WITHOUT_SHARED();
  const fs::path folder = shared_dir() / "data/public/lif";
  const auto spikes = [&](const std::string& file, const ModelSettings& settings) {
    const Network network = read_model(folder / file, settings).network;
    return run(network, read_sequences(folder / "input.npy", 1, network)).values;
  };
  EXPECT_EQ(spikes("lif_norse.nir", {.dt = 1e-4, .reset = Reset::zero}), recorded_spikes("norse"));
  EXPECT_EQ(spikes("lif_norse.nir", {.source = "snntorch", .reset = Reset::zero}),
            recorded_spikes("snntorch"));
  for (const std::string library : {"norse", "sinabs", "rockpool", "spyx"}) {
    EXPECT_EQ(spikes("lif_norse.nir", {.source = library, .dt = 1e-4}), recorded_spikes(library))
        << library;
  }
  EXPECT_EQ(spikes("lif_rockpool.nir", {.source = "rockpool"}), recorded_spikes("rockpool"));
  EXPECT_THAT(spelled(summarise_model(folder / "lif_rockpool.nir", {}).missing.front().advice,
                      Spelling::flag),
              AllOf(HasSubstr("--dt 0.0001 "), HasSubstr("Rockpool")));
}

TEST(NirPublic, BrailleGivesTheRecordedRasters) {
  LIFC_SKIP_WITHOUT_SHARED();
  const fs::path folder = shared_dir() / "data/public/braille";
  const auto expect_raster = [&](const std::string& variant, const std::string& library,
                                 std::optional<Reset> reset) {
    SCOPED_TRACE(variant + " " + library);
    const Model model = read_model(folder / ("braille_noDelay_" + variant + ".nir"),
                                   {.source = library, .dt = 1e-4, .reset = reset});
    const auto input = read_sequences(folder / "sample0.input.npy", 1, model.network);
    Samples<float> raster = run(model.network, input, Decoder::none, "lif1.lif");
    if (library == "spyx") {  // It records spikes as they leave, one step later.
      raster.values.insert(raster.values.begin(), raster.width, 0.0F);
      raster.values.resize(raster.steps * raster.width);
    }
    EXPECT_TRUE(raster.values ==
                read_floats(folder / (library + "_activity_noDelay_" + variant + ".npy")));
    expect_round_trip(model);
  };
  expect_raster("bias_zero", "snntorch", Reset::zero);
  expect_raster("noBias_subtract", "snntorch", Reset::subtract_no_delay);
  for (const std::string variant : {"bias_zero", "noBias_subtract"}) {
    expect_raster(variant, "norse", std::nullopt);
    expect_raster(variant, "spyx", std::nullopt);
    EXPECT_THAT(error_of([&] {
                  summarise_model(folder / ("braille_noDelay_" + variant + "_subgraph.nir"), {});
                }),
                AllOf(HasSubstr("edge"), HasSubstr("dangling"), HasSubstr("no node 'lif'"),
                      HasSubstr("'lif1'")));
  }
}

TEST(NirPublic, BothCnnsClassifyTheSample) {
  LIFC_SKIP_WITHOUT_SHARED();
  const fs::path folder = shared_dir() / "data/public/cnn";
  for (const std::string file : {"cnn_sinabs.nir", "cnn_sinabs_batch_axis.nir"}) {
    const Model model = read_model(folder / file, {.dt = 1, .reset = Reset::zero});
    EXPECT_EQ(model.network.inputs[0].shape, (std::vector<std::size_t>{2, 34, 34}));
    const auto input = read_sequences(folder / "nmnist_sample.input.npy", 1, model.network);
    const Samples<float> counts = run(model.network, input, Decoder::count);
    EXPECT_EQ(counts.values[4], 145);
    EXPECT_EQ(std::accumulate(counts.values.begin(), counts.values.end(), 0.0F), 148);
    EXPECT_EQ(predict(run(read_model(folder / file, {.source = "sinabs"}).network, input)).front(),
              4);
    expect_round_trip(model);
  }
}

}  // namespace
}  // namespace lifc::testing
