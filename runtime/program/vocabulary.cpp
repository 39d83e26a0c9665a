#include "runtime/program/vocabulary.h"

#include <fmt/format.h>

#include <array>
#include <numeric>
#include <span>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

using namespace std::string_view_literals;

constexpr std::array comparisons{"gt"sv, "ge"sv};
constexpr std::array resets{"subtract"sv, "subtract-delayed"sv, "subtract-no-delay"sv, "zero"sv,
                            "none"sv,     "zero-delayed"sv};
constexpr std::array decoders{"count"sv,     "rate"sv, "first-spike"sv,
                              "potential"sv, "none"sv, "max"sv};

template <class Enum>
Enum parse(std::span<const std::string_view> names, std::string_view text, std::string_view what) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == text) return static_cast<Enum>(i);
  }
  throw Error(fmt::format("unknown {} {}", what, quote(text)),
              fmt::format("choose one of {}", fmt::join(names, ", ")));
}

}  // namespace

Tap whole_tap(std::string name, std::size_t population, std::size_t size, bool spiking) {
  TapPart part{.population = population,
               .positions = std::vector<std::uint32_t>(size),
               .gain = std::vector<double>(size, 1.0),
               .offset = std::vector<double>(size),
               .spike_gain = std::vector<double>(size)};
  std::iota(part.positions.begin(), part.positions.end(), 0U);
  return {std::move(name), size, spiking, {std::move(part)}};
}

const Tap& find_tap(const std::vector<Tap>& taps, std::string_view name) {
  std::vector<std::string> names;
  for (const Tap& tap : taps) {
    if (tap.name == name) return tap;
    names.push_back(quote(tap.name));
  }
  throw Error(fmt::format("the model has no neuron node {}", quote(name)),
              fmt::format("choose one of {}", fmt::join(names, ", ")));
}

const Output& find_output(const std::vector<Output>& outputs,
                          const std::optional<std::string>& name) {
  std::vector<std::string> names;
  for (const Output& output : outputs) {
    if (name ? output.name == *name : output.is_default || outputs.size() == 1) return output;
    names.push_back(quote(output.name));
  }
  throw Error(
      name ? "the model has no Output node " + quote(*name) : "the model has several outputs",
      fmt::format("give {} one of {}", option("output-node"), fmt::join(names, ", ")));
}

void check_decoder(const Tap& tap, Decoder decoder) {
  if (tap.spiking || reads_potentials(decoder) || decoder == Decoder::none) return;
  throw Error(fmt::format("the decoder {} needs spikes, but node {} does not spike",
                          quote(name_of(decoder)), quote(tap.name)),
              fmt::format("use {} potential, max or none", option("decode")));
}

void check_classes(std::size_t outputs, std::size_t classes) {
  if (classes > 0 && outputs % classes == 0) return;
  throw Error(fmt::format("{} cannot vote in {} equal groups", counted(outputs, "output"), classes),
              fmt::format("give {} a number that divides {}", option("classes"), outputs));
}

std::string_view name_of(Comparison comparison) {
  return comparisons.at(static_cast<std::size_t>(comparison));
}
std::string_view name_of(Reset reset) { return resets.at(static_cast<std::size_t>(reset)); }
std::string_view name_of(Decoder decoder) { return decoders.at(static_cast<std::size_t>(decoder)); }

Comparison parse_comparison(std::string_view text) {
  return parse<Comparison>(comparisons, text, "comparison");
}
Reset parse_reset(std::string_view text) { return parse<Reset>(resets, text, "reset rule"); }
Decoder parse_decoder(std::string_view text) { return parse<Decoder>(decoders, text, "decoder"); }

}  // namespace lifc
