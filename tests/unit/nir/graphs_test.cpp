// Graphs built in memory, with results worked out by hand.

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "models/nir/graph.h"
#include "runtime/base/random.h"
#include "tests/support/errors.h"
#include "tests/unit/nir/running.h"

namespace lifc::testing {
namespace {

using namespace nir;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Floats = std::vector<float>;
using Type = NodeType;

constexpr double infinity = std::numeric_limits<double>::infinity();
const ModelSettings plain{.dt = 1, .reset = Reset::zero};

/// Returns a node whose fields are single values.
Node node(const char* name, Type type,
          std::initializer_list<std::pair<const char*, double>> values = {}) {
  Node result{name, type};
  for (const auto& [field, value] : values) result.fields[field] = scalar(value);
  return result;
}

Node with(Node base, const char* field, const Shape& shape, const std::vector<double>& values) {
  base.fields[field] = {shape, values};
  return base;
}

Node affine(const char* name, double weight, double bias = 0) {
  return with(node(name, Type::affine, {{"bias", bias}}), "weight", {1, 1}, {weight});
}

/// With dt = 1 it hands its input on.
Node follower(const char* name) {
  return node(name, Type::li, {{"tau", 1}, {"r", 1}, {"v_leak", 0}});
}

Node lif(double tau, double r, double threshold = 1) {
  return node("lif", Type::lif,
              {{"tau", tau}, {"r", r}, {"v_leak", 0}, {"v_threshold", threshold}});
}

Node cuba(double tau_syn, double tau_mem, double r) {
  return node(
      "lif", Type::cuba_lif,
      {{"tau_syn", tau_syn}, {"tau_mem", tau_mem}, {"r", r}, {"v_leak", 0}, {"v_threshold", 1}});
}

/// Returns "in", the nodes of `path` and "out" in a row, with further nodes and edges.
Graph chain(const Shape& shape, const std::vector<Node>& path, const std::vector<Node>& others = {},
            const std::vector<Edge>& edges = {}) {
  Graph graph{{{"in", Type::input, {{"shape", list_of(shape)}}}}, edges};
  graph.nodes.insert(graph.nodes.end(), path.begin(), path.end());
  graph.nodes.push_back({"out", Type::output});
  for (std::size_t n = 1; n < graph.nodes.size(); ++n) {
    graph.edges.push_back({graph.nodes[n - 1].name, graph.nodes[n].name});
  }
  graph.nodes.insert(graph.nodes.end(), others.begin(), others.end());
  return graph;
}

/// Returns the raster for one sequence. Every graph that runs must also survive being written.
Floats raster(const Graph& graph, const Floats& input, const ModelSettings& settings = plain) {
  const Model model = make_model(graph, settings);
  expect_round_trip(model);
  const std::size_t width = model.network.input_size();
  return run(model.network, {1, input.size() / width, width, false, input}).values;
}

FloatPopulation neuron(const Node& only, const ModelSettings& settings) {
  return make_model(chain({1}, {only}), settings).network.populations.front();
}

std::string refusal(const Graph& graph, const ModelSettings& settings = plain) {
  return error_of([&] { make_model(graph, settings); });
}

TEST(NirNodes, IntegratorsAndThresholds) {
  EXPECT_EQ(raster(chain({1}, {node("i", Type::i, {{"r", 4}})}), {1, 2, 0}, {.dt = 0.5}),
            (Floats{2, 6, 6}));
  const Node leaky = node("li", Type::cuba_li,
                          {{"tau_syn", 2}, {"tau_mem", 2}, {"r", 2}, {"w_in", 4}, {"v_leak", 2}});
  EXPECT_EQ(raster(chain({1}, {leaky}), {1, 0, 0}), (Floats{3, 3.5, 3.25}));
  const Graph step = chain({1}, {node("t", Type::threshold, {{"threshold", 1}})});
  EXPECT_EQ(raster(step, {1, 2, 0.5}, {}), (Floats{0, 1, 0}));
  EXPECT_EQ(raster(step, {1, 2, 0.5}, {.comparison = Comparison::ge}), (Floats{1, 1, 0}));
}

TEST(NirNodes, ConvolutionsAndPooling) {
  const Node conv = with(node("c", Type::conv1d, {{"stride", 2}, {"padding", 1}, {"bias", 0.5}}),
                         "weight", {1, 1, 2}, {1, 10});
  EXPECT_EQ(raster(chain({1, 4}, {conv}), {1, 2, 3, 4}), (Floats{10.5, 32.5, 4.5}));
  Node same = with(node("c", Type::conv1d, {{"groups", 2}}), "weight", {2, 1, 2}, {1, 10, 2, 0});
  same.same_padding = true;  // An even kernel pads the far end, as in PyTorch.
  EXPECT_EQ(raster(chain({2, 2}, {same}), {1, 2, 3, 4}), (Floats{21, 2, 6, 8}));
  const Node pool = node("p", Type::avg_pool2d, {{"kernel_size", 2}, {"padding", 1}});
  EXPECT_EQ(raster(chain({1, 2, 2}, {pool}), {4, 8, 12, 16}), (Floats{1, 2, 3, 4}));
  EXPECT_TRUE(std::holds_alternative<ConvWeights<float>>(
      make_model(chain({1, 2, 2}, {pool}), {}).network.projections.front().weights));
}

TEST(NirNodes, BroadcastingAndStackedWeights) {
  const Node scale = with(node("s", Type::scale), "scale", {2, 1}, {2, 3});
  EXPECT_EQ(raster(chain({2, 3}, {scale}), {1, 1, 1, 1, 1, 2}), (Floats{2, 2, 2, 3, 3, 6}));
  const Node stack = with(node("w", Type::linear), "weight", {2, 1, 2}, {1, 2, 3, 4});
  EXPECT_EQ(raster(chain({2, 2}, {stack}), {1, 1, 1, 0}), (Floats{3, 3}));
  const Node dense = with(node("w", Type::linear), "weight", {1, 4}, {1, 2, 3, 4});
  EXPECT_EQ(raster(chain({2, 2}, {dense}), {1, 1, 1, 0}), Floats{6});
  const Model batched = make_model(chain({32, 4}, {dense}), {});
  EXPECT_EQ(batched.network.inputs[0].shape, Shape{4});
  EXPECT_TRUE(warns(batched, "batch"));
}

TEST(NirLowering, JunctionsStandBetweenWeightsOnly) {
  const Graph graph = chain({1}, {affine("a", 2, 1), node("f", Type::flatten), affine("b", 3),
                                  follower("n"), affine("c", 1, 1)});
  const Network network = make_model(graph, plain).network;
  std::string names;
  for (const auto& population : network.populations) names += population.name;
  for (const auto& projection : network.projections) names += projection.name;
  for (const auto& tap : network.taps) names += tap.name;
  EXPECT_EQ(names,
            "anc"
            "abc"
            "nc");
  EXPECT_EQ(network.outputs[0].decoder, Decoder::potential);
  EXPECT_EQ(raster(graph, {1, 0}), (Floats{10, 4}));
  EXPECT_EQ(raster(chain({1}, {}), {3}), Floats{3});
  EXPECT_THAT(refusal(graph, {.dt = 1, .decoder = Decoder::count}), HasSubstr("does not spike"));
}

TEST(NirLowering, DelaysHoldBackBiasesAndKeepSpikes) {
  const Node delay = node("d", Type::delay, {{"delay", 2}});
  EXPECT_EQ(raster(chain({1}, {affine("a", 1, 10), delay, follower("n")}), {1, 2, 3}),
            (Floats{0, 0, 11}));
  EXPECT_EQ(raster(chain({1}, {delay, affine("a", 1, 10), follower("n")}), {1, 2, 3}),
            (Floats{10, 10, 11}));
  const Graph spread = chain({2}, {lif(1, 1), with(delay, "delay", {2}, {0, 1.2})});
  EXPECT_EQ(raster(spread, {2, 2, 0, 0}), (Floats{1, 0, 0, 1}));
  EXPECT_EQ(make_model(spread, plain).settings.decoder, Decoder::count);
  EXPECT_TRUE(warns(make_model(spread, plain), "rounded"));
  EXPECT_THAT(refusal(chain({1}, {node("d", Type::delay, {{"delay", -1}})})), HasSubstr("'d'"));
}

TEST(NirLoops, TakeOneStepUnlessADelayGivesIt) {
  const auto loop = [](const std::vector<Node>& back) {
    std::vector<Edge> edges{{"n", back.front().name}, {back.back().name, "n"}};
    for (std::size_t k = 1; k < back.size(); ++k) edges.push_back({back[k - 1].name, back[k].name});
    return chain({1}, {follower("n")}, back, edges);
  };
  const Floats pulse{1, 0, 0};
  EXPECT_EQ(raster(loop({affine("w", 2)}), pulse), (Floats{1, 2, 4}));
  EXPECT_EQ(raster(loop({affine("w", 2), node("d", Type::delay, {{"delay", 1}})}), pulse),
            (Floats{1, 2, 4}));
  EXPECT_EQ(raster(loop({node("d", Type::delay, {{"delay", 2}}), affine("w", 2)}), pulse),
            (Floats{1, 0, 2}));
  EXPECT_EQ(raster(loop({node("d", Type::delay, {{"delay", 0}})}), pulse), (Floats{1, 1, 1}));
  EXPECT_EQ(raster(chain({1}, {follower("n")}, {}, {{"n", "n"}}), pulse), (Floats{1, 1, 1}));
  EXPECT_EQ(raster(chain({1}, {affine("w", 2)}, {}, {{"w", "w"}}), pulse), (Floats{2, 4, 8}));
  for (const Graph& biased :
       {loop({affine("w", 0, 5)}), loop({affine("w", 0, 5), affine("x", 1)})}) {
    EXPECT_EQ(raster(biased, pulse), (Floats{6, 5, 5}));
    EXPECT_EQ(raster(biased, pulse, {.source = "norse", .dt = 1}), (Floats{1, 5, 5}));
  }
  // The way through a loop of two layers has no delay, even when the input feeds both.
  const Graph layers = chain({1}, {follower("z"), affine("w", 2), follower("a")},
                             {affine("back", 1)}, {{"a", "back"}, {"back", "z"}, {"in", "a"}});
  EXPECT_EQ(raster(layers, pulse), (Floats{3, 6, 12}));
}

TEST(NirLoops, RandomGraphsDoNotDependOnOrder) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const auto pick = [&](std::size_t count) {
      return static_cast<std::size_t>(random.integer(0, static_cast<std::int64_t>(count) - 1));
    };
    const std::vector<Node> kinds{lif(2, 2),
                                  follower(""),
                                  node("", Type::flatten),
                                  node("", Type::scale, {{"scale", 0.5}}),
                                  node("", Type::delay, {{"delay", 1}}),
                                  with(node("", Type::delay), "delay", {2}, {0, 1}),
                                  with(affine("", 0, 1), "weight", {2, 2}, {1, 2, 3, 4})};
    std::vector<Node> path;
    for (char name = 'a'; name < 'i'; ++name)
      path.emplace_back(kinds[pick(kinds.size())]).name = name;
    Graph graph = chain({2}, path);
    for (int extra = 0; extra < 5; ++extra) {
      graph.edges.push_back({graph.nodes[pick(9)].name, graph.nodes[1 + pick(9)].name});
    }
    const ModelSettings settings{.source = seed % 2 == 0 ? "norse" : "spyx", .dt = 1};
    const Model model = make_model(graph, settings);
    for (Node& each : graph.nodes) std::swap(each, graph.nodes[pick(graph.nodes.size())]);
    for (Edge& each : graph.edges) std::swap(each, graph.edges[pick(graph.edges.size())]);
    ASSERT_TRUE(make_model(graph, settings).network == model.network) << "seed " << seed;
    if (seed < 10) expect_round_trip(model);
  }
}

TEST(NirSettings, AreAskedForOnlyWhenNeeded) {
  EXPECT_EQ(refusal(chain({1}, {lif(infinity, infinity)}), {.reset = Reset::zero}), "no error");
  EXPECT_THAT(refusal(chain({1}, {follower("n")}), {}),
              AllOf(HasSubstr("--dt"), Not(HasSubstr("--reset")), Not(HasSubstr("hints"))));
  EXPECT_THAT(refusal(chain({1}, {lif(10, 0.9)}), {}),
              AllOf(HasSubstr("--dt 1 "), HasSubstr("Spyx")));
  EXPECT_THAT(refusal(chain({1}, {}), {.source = "keras"}), HasSubstr("rockpool, spyx"));
  EXPECT_THAT(refusal(chain({1}, {}), {.dt = 0}), HasSubstr("--dt"));

  const Graph idle = chain({1}, {}, {lif(2, 1)}, {{"in", "lif"}});
  EXPECT_TRUE(warns(make_model(idle, {}), "'lif' cannot reach the output"));
  const Graph heads = chain({1}, {affine("a", 2)}, {lif(2, 1), node("spikes", Type::output)},
                            {{"in", "lif"}, {"lif", "spikes"}});
  EXPECT_EQ(make_model(heads, {.dt = 1, .reset = Reset::zero}).network.outputs.size(), 2U);
  EXPECT_EQ(raster(heads, {1}, {.dt = 1, .reset = Reset::zero, .output_node = "out"}), Floats{2});
}

TEST(NirSettings, OptionsOverrideLibrariesWhichOverrideMetadata) {
  const TemporaryDirectory folder;
  const auto path = folder.path() / "model.nir";
  const Graph graph = chain({2}, {with(lif(4, 1), "u0", {2}, {0.25, 0.5})});
  write_file(path,
             model_bytes(make_model(
                 graph, {.dt = 2, .reset = Reset::none, .steps = 7, .decoder = Decoder::rate})));
  const Model stored = read_model(path, {});
  EXPECT_EQ(stored.settings.steps, 7);
  EXPECT_EQ(stored.network.outputs[0].decoder, Decoder::rate);
  EXPECT_THAT(stored.network.populations[0].voltage.initial, ElementsAre(0.25, 0.5));
  const Model changed =
      read_model(path, {.source = "sinabs", .comparison = Comparison::gt, .initial_potential = 3});
  EXPECT_EQ(changed.settings.dt, 1);
  EXPECT_EQ(changed.settings.reset, Reset::subtract);
  EXPECT_EQ(changed.settings.comparison, Comparison::gt);
  EXPECT_THAT(changed.network.populations[0].voltage.initial, ElementsAre(3, 3));
  expect_round_trip(changed);
}

TEST(NirSettings, ANodesOwnResetYieldsOnlyToTheOption) {
  const TemporaryDirectory folder;
  const auto path = folder.path() / "model.nir";
  Node own = lif(4, 1);
  own.name = "own";
  own.reset = Reset::subtract;
  EXPECT_EQ(refusal(chain({1}, {own}), {.dt = 1}), "no error");
  EXPECT_THAT(refusal(chain({1}, {own, lif(4, 1)}), {.dt = 1}), HasSubstr("--reset"));

  const auto rules = [](const Model& model) {
    std::vector<Reset> found;
    for (const FloatPopulation& population : model.network.populations) {
      if (population.firing) found.push_back(population.firing->reset);
    }
    return found;
  };
  write_file(
      path, model_bytes(make_model(chain({1}, {own, lif(4, 1)}), {.source = "snntorch", .dt = 1})));
  EXPECT_THAT(rules(read_model(path, {})), ElementsAre(Reset::subtract, Reset::subtract_delayed));
  EXPECT_THAT(rules(read_model(path, {.source = "norse", .dt = 1})),
              ElementsAre(Reset::subtract, Reset::zero));
  const Model forced = read_model(path, {.reset = Reset::none});
  EXPECT_THAT(rules(forced), ElementsAre(Reset::none, Reset::none));
  expect_round_trip(forced);
}

TEST(NirDecays, OutsideTheirRangeAreClampedOrRefused) {
  const Model below = make_model(chain({1}, {lif(0.8, 0.8)}), plain);
  EXPECT_THAT(below.network.populations[0].voltage.keep, ElementsAre(0));
  EXPECT_TRUE(warns(below, "clamped to 0"));
  EXPECT_THAT(refusal(chain({1}, {lif(0.01, 10)})),
              AllOf(HasSubstr("shorter than the time step"), HasSubstr("--dt 0.001")));
  EXPECT_THAT(refusal(chain({1}, {lif(0, 1)})), HasSubstr("'lif'"));
  EXPECT_THAT(refusal(chain({1}, {lif(2, infinity)})), HasSubstr("gain"));
  EXPECT_TRUE(warns(make_model(chain({1}, {lif(infinity, 1)}), plain), "no effect"));
}

// The stored values follow each exporter's formulas, and the results its update equations.
TEST(NirLibraries, ReadFromSource) {
  const Node jelly =
      node("lif", Type::lif,
           {{"tau", 2e-4}, {"r", 1}, {"v_leak", -1}, {"v_reset", -1}, {"v_threshold", 1}});
  EXPECT_EQ(raster(chain({1}, {jelly}), {3, 0, 3.25, 4}, {.source = "spikingjelly"}),
            (Floats{0, 0, 1, 1}));
  const Node integrator = node("if", Type::integrate_and_fire, {{"r", 1000}, {"v_threshold", 1}});
  EXPECT_THAT(neuron(integrator, {.source = "spikingjelly"}).gain, ElementsAre(1));

  const FloatPopulation rockpool =
      neuron(cuba(0.01, 0.02, 20 * std::exp(-0.05)), {.source = "rockpool"});
  EXPECT_FLOAT_EQ(rockpool.voltage.keep[0], std::exp(-0.05F));
  EXPECT_FLOAT_EQ(rockpool.current.value().keep[0], std::exp(-0.1F));
  EXPECT_FLOAT_EQ(rockpool.gain[0], std::exp(-0.1F));
  EXPECT_EQ(raster(chain({1}, {lif(0.02, 20 * std::exp(-0.05))}), {3, 0}, {.source = "rockpool"}),
            (Floats{3, 0}));

  // After 1.5 and 1, the LIF holds 0.75 and the current-based neuron 1.25.
  const ModelSettings spyx{.source = "spyx"};
  EXPECT_EQ(raster(chain({1}, {lif(2, 0.5)}), {1.5, 1.375, 0.5, 0}, spyx), (Floats{0, 1, 1, 0}));
  EXPECT_EQ(raster(chain({1}, {lif(2, 0.5)}), {1.5, 1, 0, 0}, spyx), (Floats{0, 1, 0, 0}));
  EXPECT_EQ(raster(chain({1}, {cuba(1, 2, 0.5)}), {1.5, 1, 0, 0}, spyx), (Floats{0, 1, 1, 0}));
  Node inner = lif(2, 0.5);
  inner.name = "r.lif";
  const Graph recurrent = chain({1}, {node("r.input", Type::input), affine("r.w_rec", 10), inner},
                                {}, {{"r.lif", "r.w_rec"}});
  EXPECT_EQ(raster(recurrent, {0.5, 1, 0, 0}, spyx), (Floats{0, 0, 1, 1}));

  // Norse wrote tau * dt up to 1.1.0, and writes tau since.
  for (const double tau : {1e-5, 1e-2}) {
    EXPECT_FLOAT_EQ(neuron(lif(tau, 1), {.source = "norse"}).voltage.keep[0], 0.9F);
  }
}

TEST(NirChecks, NameTheFault) {
  const Node wide = with(node("s", Type::scale), "scale", {3}, {1, 1, 1});
  EXPECT_THAT(refusal(chain({2}, {wide})),
              AllOf(HasSubstr("'s'"), HasSubstr("[3]"), HasSubstr("[2]")));
  EXPECT_THAT(refusal(chain({1}, {wide})), HasSubstr("[3]"));
  EXPECT_THAT(refusal(chain({2, 3}, {node("f", Type::flatten), wide})), HasSubstr("[6]"));
  EXPECT_THAT(refusal(chain({1}, {node("n", Type::lif)})), HasSubstr("lacks the field 'tau'"));
  EXPECT_THAT(refusal(chain({1}, {affine("a", 1e300)})), HasSubstr("float32"));
  EXPECT_THAT(refusal(chain({1 << 20, 1 << 20}, {})), HasSubstr("limit"));
  EXPECT_THAT(refusal(chain({1}, {affine("a", 1), affine("a", 1)})), HasSubstr("two nodes"));
  const Node conv = with(node("c", Type::conv2d), "weight", {1, 1, 1, 3}, {1, 1, 1});
  EXPECT_THAT(refusal(chain({1, 2, 2}, {conv})), HasSubstr("kernel"));
  EXPECT_THAT(refusal(chain({2, 4, 4}, {conv})), HasSubstr("1 channel"));
  EXPECT_THAT(refusal(chain({1, 4, 4}, {with(conv, "stride", {2}, {1, 0})})), HasSubstr("stride"));
  Graph broken = chain({1}, {affine("a", 1)});
  broken.edges.erase(broken.edges.begin());
  EXPECT_THAT(refusal(broken), HasSubstr("no path"));
}

TEST(NirWriter, KeepsAnyName) {
  for (const char* name : {"", ".", "a/b", "/a//", "metadata", "type", "\xff"}) {
    EXPECT_EQ(raster(chain({1}, {follower(name)}), {2}), Floats{2}) << name;
  }
}

}  // namespace
}  // namespace lifc::testing
