#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <sstream>

#include "backends/c/export/code.h"
#include "backends/c/layers/kernel_sources.h"

namespace lifc::c {
namespace {

using Lines = std::vector<std::string>;

constexpr const char* calls = R"(
LIFC_APART void lifc_advance(uint32_t* state) {{ lifc_step_populations(&lifc_model, state); }}

void {n}_state_reset({n}_state* state) {{ lifc_model_reset(&lifc_model, state->words); }}

void {n}_state_step({n}_state* state, const float* input, float* output) {{
  const int repeats = {N}_HOLDS_INPUT && (!input || lifc_repeats(&lifc_model, state->words, input));
  lifc_await_input(&lifc_model, state->words, repeats);
  if (input && !repeats) lifc_send_input(&lifc_model, state->words, input, 0, 1);
  lifc_advance(state->words);
  lifc_read_values(&lifc_model, state->words, output);
}}

void {n}_state_step_levels({n}_state* state, const {n}_level* input, int32_t* output) {{
  lifc_await_input(&lifc_model, state->words, {N}_HOLDS_INPUT && !input);
  if (input) lifc_send_input(&lifc_model, state->words, 0, input, 0);
  if (input && lifc_model.held > 0) state->words[lifc_model.held_at] = 0;
  lifc_advance(state->words);
  lifc_read_levels(&lifc_model, state->words, output);
}}

// A linker that collects unused sections drops this along with the calls below.
static {n}_state lifc_only_state;
static int lifc_was_reset;

void {n}_reset(void) {{
  {n}_state_reset(&lifc_only_state);
  lifc_was_reset = 1;
}}

void {n}_step(const float* input, float* output) {{
  if (!lifc_was_reset) {n}_reset();
  {n}_state_step(&lifc_only_state, input, output);
}}

void {n}_step_levels(const {n}_level* input, int32_t* output) {{
  if (!lifc_was_reset) {n}_reset();
  {n}_state_step_levels(&lifc_only_state, input, output);
}}
)";

/// Returns headers as one text, without the lines that tie them together.
std::string joined(const std::vector<EmittedFile>& files) {
  std::string text;
  for (const EmittedFile& file : files) {
    std::istringstream lines(file.path.ends_with(".h") ? file.bytes : "");
    for (std::string line; std::getline(lines, line);) {
      if (line != "#pragma once" && !line.starts_with("#include")) text += line + "\n";
    }
  }
  return text;
}

/// C has no empty array, so that gets an entry which nothing reads.
std::string array_text(std::string_view declaration, const Lines& entries, std::string_view spare) {
  return fmt::format(
      "static const {}[] = {{\n    {}\n}};\n", declaration,
      entries.empty() ? std::string(spare) : fmt::format("{}", fmt::join(entries, ",\n    ")));
}

std::string words_text(const std::string& name, std::span<const std::uint32_t> words) {
  std::string text = fmt::format("static const uint32_t {}[] = {{", name);
  for (std::size_t k = 0; k < words.size(); ++k)
    fmt::format_to(std::back_inserter(text), "{}{:#x},", k % 8 == 0 ? "\n    " : " ", words[k]);
  return text + "\n};\n";
}

class TableWriter {
 public:
  explicit TableWriter(const Plan& plan)
      : plan_(plan), watches_of_(plan.program.populations.size()) {}

  std::string write() && {
    const Program& program = plan_.program;
    Lines layers;
    for (const PlannedLayer& layer : plan_.layers)
      layers.push_back(add_layer(layer, layers.size()));
    Lines heads;
    for (const Output& output : plan_.options.outputs) heads.push_back(add_output(output));
    Lines senders;
    for (std::size_t k = 0; k < program.inputs.size(); ++k) senders.push_back(add_input(k));
    for (std::size_t p = 0; p < program.populations.size(); ++p)
      senders.push_back(add_population(p));
    text_ += "\n" + array_text("struct LifcSender lifc_senders", senders, "") +
             array_text("struct LifcPlacedLayer lifc_layers", layers, "") +
             array_text("struct LifcLink lifc_links", links_, "{0, 0}") +
             array_text("uint32_t* const lifc_watches", watches_, "0") +
             array_text("double lifc_scales", scales_, "") +
             array_text("float lifc_rough_scales", rough_scales_, "") +
             array_text("struct LifcOutput lifc_heads", heads, "{0, 0, 0, 0, 0}") +
             array_text("struct LifcReading lifc_readings", readings_, "{0, 0, 0, 0, 0}");
    return text_ + fmt::format(
                       "static const struct LifcModel lifc_model = {{\n    {}, {}, {}, {}, {}, {}, "
                       "{}, {}, {}, {},\n"
                       "    lifc_senders, lifc_layers, lifc_links, lifc_watches,\n"
                       "    lifc_scales, lifc_rough_scales, lifc_heads, lifc_readings}};\n",
                       program.inputs.size(), program.populations.size(), layers.size(),
                       heads.size(), plan_.events_at, plan_.events, plan_.messages_at,
                       plan_.messages, plan_.held_at, plan_.holds_input ? program.input_size() : 0);
  }

 private:
  std::string add_layer(const PlannedLayer& layer, std::size_t k) {
    std::vector<std::uint32_t> words(layer.table.bytes.size() / 4);
    std::memcpy(words.data(), layer.table.bytes.data(), layer.table.bytes.size());
    text_ += fmt::format("\n// Neurons {} to {} of '{}'.\n", layer.share.first,
                         layer.share.first + layer.share.neurons - 1,
                         as_plain_text(plan_.program.populations[layer.share.population].name)) +
             words_text(fmt::format("lifc_table_{}", k), words);
    return fmt::format("{{lifc_table_{}, {}, {}}}", k, layer.state_at, layer.table.turns);
  }

  std::string add_output(const Output& output) {
    const Tap& tap = plan_.tap_of(output);
    // Each is a position, a part and a neuron, so that values add up in the order of the parts.
    std::vector<std::array<std::size_t, 3>> order;
    std::vector<std::vector<std::uint32_t>> places;
    for (const TapPart& part : tap.parts) {
      for (std::size_t i = 0; i < part.positions.size(); ++i)
        order.push_back({part.positions[i], places.size(), i});
      places.emplace_back(part.positions.size());
    }
    std::ranges::sort(order);
    const std::size_t first = readings_.size();
    for (const auto& [position, k, i] : order) {
      const TapPart& part = tap.parts[k];
      places[k][i] = word(messages_ + (tap.spiking ? position : readings_.size() - first));
      if (tap.spiking) continue;
      readings_.push_back(fmt::format("{{{}, {}, {:a}, {:a}, {:a}}}",
                                      plan_.state_word(part.population, i, part.variable), position,
                                      part.gain[i], part.offset[i], part.spike_gain[i]));
    }
    for (std::size_t k = 0; k < places.size(); ++k) {
      const std::size_t p = tap.parts[k].population;
      text_ += words_text(
          watches_of_[p].emplace_back(fmt::format("lifc_places_{}_{}", p, watches_of_[p].size())),
          places[k]);
    }
    return fmt::format("{{{}, {}, {}, {}, {}}}", tap.size,
                       tap.size / output.classes.value_or(tap.size),
                       std::exchange(messages_, messages_ + plan_.messages_of(output)), first,
                       readings_.size() - first);
  }

  /// Returns the first of a sender's links, and their number.
  std::string add_links(std::size_t sender) {
    const std::size_t first = links_.size();
    for (std::size_t k = 0; k < plan_.layers.size(); ++k) {
      const std::vector<std::uint32_t>& sources = plan_.layers[k].table.sources;
      for (std::size_t n = 0; n < sources.size(); ++n) {
        if (sources[n] == sender) links_.push_back(fmt::format("{{{}, {}}}", k, n));
      }
    }
    return fmt::format("{}, {}", first, links_.size() - first);
  }

  std::string add_input(std::size_t k) {
    const Input& input = plan_.program.inputs[k];
    const std::size_t first = scales_.size();
    for (const double scale : input.levels_per_unit) {
      scales_.push_back(fmt::format("{:a}", scale));
      // Outside float's range, a huge factor sends every value other than zero the exact way.
      const bool fits = scale > 1e-30 && scale < 1e30;
      rough_scales_.push_back(fmt::format("{:a}F", fits ? static_cast<float>(scale) : 0x1p127F));
    }
    return fmt::format("{{{}, {}, 0, 0, 0, 0, {} - 1, {}, {}, {:d}}}", input.size(), add_links(k),
                       input.min + 1, input.max, first, !input.has_one_scale());
  }

  std::string add_population(std::size_t p) {
    const auto is_own = [&](const PlannedLayer& layer) { return layer.share.population == p; };
    const std::span own(std::ranges::find_if(plan_.layers, is_own),
                        static_cast<std::size_t>(std::ranges::count_if(plan_.layers, is_own)));
    const std::size_t first = watches_.size();
    std::ranges::copy(watches_of_[p], std::back_inserter(watches_));
    return fmt::format("{{{}, {}, {}, {}, {}, {}, 0, 0, 0, 0}}", plan_.program.populations[p].size,
                       add_links(plan_.sender_of(p)), own.data() - plan_.layers.data(), own.size(),
                       first, watches_.size() - first);
  }

  const Plan& plan_;
  std::string text_;
  std::vector<Lines> watches_of_;
  Lines watches_;
  Lines links_;
  Lines scales_;
  Lines rough_scales_;
  Lines readings_;
  std::size_t messages_ = 0;
};

}  // namespace

std::string source_text(const Plan& plan) {
  std::uint64_t loops = 0;
  std::uint32_t forms = 0;
  for (const PlannedLayer& layer : plan.layers) {
    loops |= layer.table.loops;
    forms |= layer.table.forms;
  }
  const std::string& name = plan.options.name;
  return fmt::format(
             "// Exported by lifc: its kernels, then the network's tables, then the calls of the "
             "header.\n\n"
             "#include \"{0}.h\"\n\n#define LIFC_LOOPS {1:#x}ULL\n#define LIFC_FORMS {2:#x}U\n"
             "#define LIFC_LEVEL {0}_level\n",
             name, loops, forms) +
         joined(kernel_sources()) + joined(export_sources()) + TableWriter(plan).write() +
         fmt::format(fmt::runtime(calls), fmt::arg("n", name), fmt::arg("N", macro_prefix(plan)));
}

}  // namespace lifc::c
