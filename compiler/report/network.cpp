#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/report/nodes.h"
#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"
#include "runtime/program/dump.h"

// The graph is a column of boxes: the input, then the nodes. A link to the next box runs straight
// down, one that skips boxes runs in a lane on the right, and feedback in a lane on the left.

namespace lifc::report {
namespace {

constexpr std::size_t most_boxes = 64;
constexpr std::size_t most_roomy_boxes = 10;
constexpr std::size_t most_lanes = 6;
constexpr int lane_gap = 7;

/// The projections from one box to another, by those boxes' rows.
using Links = std::map<std::pair<std::size_t, std::size_t>, std::vector<const Projection*>>;

struct Column {
  std::size_t boxes = 0;
  int box_height = 0;
  int gap = 0;

  int top(std::size_t row) const { return static_cast<int>(row) * (box_height + gap); }
  int middle(std::size_t row) const { return top(row) + box_height / 2; }
};

/// Gives links lanes in which they do not overlap.
class Lanes {
 public:
  /// Returns how far from the boxes to draw it, or nothing if the lanes are full.
  std::optional<int> take(std::size_t first_row, std::size_t last_row) {
    for (std::size_t lane = 0; lane < most_lanes; ++lane) {
      std::set<std::size_t>& taken = taken_[lane];
      const auto next = taken.lower_bound(2 * first_row + 1);
      if (next != taken.end() && *next <= 2 * last_row) continue;
      // Each box has two halves, so that a link may start at the box where another ends.
      for (std::size_t half = 2 * first_row + 1; half <= 2 * last_row; ++half) taken.insert(half);
      return 26 + lane_gap * static_cast<int>(lane);
    }
    return std::nullopt;
  }

 private:
  std::array<std::set<std::size_t>, most_lanes> taken_;
};

std::string form_words(const Projection& projection) {
  if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights))
    return fmt::format("conv {}×{}", conv->geometry.rows.kernel, conv->geometry.columns.kernel);
  return is_diagonal(projection.weights) ? "one-to-one" : form_name(projection.weights);
}

std::string link_words(const std::vector<const Projection*>& projections) {
  std::set<std::string> forms;
  for (const Projection* projection : projections) forms.insert(form_words(*projection));
  return forms.size() == 1 ? *forms.begin() : amount(projections.size(), "projection");
}

/// A link beside the boxes. `side` is 1 on the right and -1 on the left, where x is 0 at the boxes.
Html detour(int side, int reach, int from_y, int to_y, const std::string& words) {
  const int turn = to_y > from_y ? 6 : -6;
  return html(R"(<g><title>{}</title><path class="link" d="M0 {}H{}q{} 0 {} {}V{}q0 {} {} {}H{}"/>)"
              R"(<path class="head" d="M0 {}l{} -3.5v7z"/></g>)",
              words, from_y, side * (reach - 6), 6 * side, 6 * side, turn, to_y - turn, turn,
              -6 * side, turn, 6 * side, to_y, 7 * side);
}

Html draw_links(const Links& links, const Column& column, std::size_t& left_out) {
  // Short links take the inner lanes.
  std::vector<std::pair<std::size_t, std::size_t>> order;
  for (const auto& link : links) order.push_back(link.first);
  std::ranges::stable_sort(order, {}, [](const auto& rows) {
    return std::max(rows.first, rows.second) - std::min(rows.first, rows.second);
  });
  Html left;
  Html centre;
  Html right;
  Lanes left_lanes;
  Lanes right_lanes;
  // Links meet a box clear of its loop onto itself.
  const int loop = 6;
  const int clear = std::max(column.box_height / 3, 11);
  for (const auto& [from, to] : order) {
    const std::string words = link_words(links.at({from, to}));
    if (std::max(from, to) >= column.boxes) {
      ++left_out;
      continue;
    }
    if (to == from + 1) {
      const int end = column.top(to);
      centre.add(R"(<path class="link" d="M0 {}V{}"/><path class="head" d="M0 {}l-3.5 -7h7z"/>)"
                 R"(<text x="10" y="{}">{}</text>)",
                 end - column.gap, end - 6, end, end - column.gap / 2 + 4, words);
    } else if (to == from) {
      left += detour(-1, 18, column.middle(to) + loop, column.middle(to) - loop, words);
    } else if (const auto reach =
                   to > from ? right_lanes.take(from, to) : left_lanes.take(to, from)) {
      if (to > from) {
        right += detour(1, *reach, column.middle(from) + loop, column.middle(to) - loop, words);
      } else {
        left += detour(-1, *reach, column.middle(from) - clear, column.middle(to) + clear, words);
      }
    } else {
      ++left_out;
    }
  }
  return html(R"(<svg role="img" aria-label="The links between the nodes">{}<svg x="50%">{}</svg>)"
              R"(<svg x="100%">{}</svg></svg>)",
              left, centre, right);
}

std::string node_words(const Node& node) {
  std::string words =
      fmt::format("{} {}", grouped(node.neurons), node.spiking ? "spiking" : "non-spiking");
  if (node.helper) words += ", helper";
  if (node.populations.size() > 1) words += fmt::format(", in {} parts", node.populations.size());
  return words;
}

Html draw_graph(const Program& program, const Nodes& nodes) {
  Links links;
  for (const Projection& projection : program.projections) {
    const std::size_t from =
        is_input(projection.source) ? 0 : nodes.of_population[projection.source] + 1;
    links[{from, nodes.of_population[projection.target] + 1}].push_back(&projection);
  }
  const bool roomy = nodes.list.size() < most_roomy_boxes;
  const Column column{std::min(nodes.list.size() + 1, most_boxes), roomy ? 48 : 28,
                      roomy ? 32 : 18};
  std::set<std::size_t> outputs;
  for (const Output& output : program.outputs) outputs.insert(nodes.of(program.taps[output.tap]));
  std::vector<std::string> shapes;
  for (const Input& input : program.inputs)
    shapes.push_back(fmt::format("{}", fmt::join(input.shape, " × ")));
  Html boxes;
  const auto box = [&](std::size_t row, const char* kind, const Html& label, const Html& words) {
    boxes.add("<div class=\"box {}\" style=\"top:{}px;height:{}px\">{}<small>{}</small></div>\n",
              kind, column.top(row), column.box_height, label, words);
  };
  box(0, "input", html("<span>input</span>"), fmt::format("{}", fmt::join(shapes, " and ")));
  for (std::size_t n = 0; n + 1 < column.boxes; ++n) {
    const Node& node = nodes.list[n];
    const char* kind = node.helper ? "helper" : "layer";
    box(n + 1, outputs.contains(n) ? "output" : kind, node_label(n, node.name),
        roomy ? node_words(node) + (outputs.contains(n) ? ", output" : "") : grouped(node.neurons));
  }
  std::size_t left_out = 0;
  const Html lines = draw_links(links, column, left_out);
  Html remarks;
  if (std::ranges::any_of(
          links, [](const auto& link) { return link.first.second != link.first.first + 1; }))
    remarks += "Links on the left are feedback, and those on the right skip ahead.";
  if (std::ranges::any_of(nodes.list, &Node::helper))
    remarks += " A dashed box is a helper, which the model has no neurons for.";
  if (column.boxes <= nodes.list.size())
    remarks.add(" <b>Only the first {} of {} are drawn.</b>", column.boxes - 1,
                amount(nodes.list.size(), "node"));
  if (left_out > 0)
    remarks.add(" <b>The picture leaves out {} of {}.</b>", grouped(left_out),
                amount(links.size(), "link"));
  return html(R"(<div class="graph {}" style="height:{}px">{}{}</div>{})",
              roomy ? "roomy" : "tight", column.top(column.boxes) - column.gap, lines, boxes,
              caption(remarks));
}

Html projections_table(const Program& program, const Nodes& nodes) {
  Table table(
      "projection",
      {{"Projection", "text"}, {"Joins", "text"}, {"Form", "text"}, {"Weights"}, {"Delay"}});
  const auto kind = [](const Projection& projection) {
    return fmt::format("{} {}", form_words(projection), projection.delay_steps);
  };
  for (const Bundle& bundle : bundle_projections(program, nodes, kind)) {
    const Projection& first = *bundle.parts.front();
    std::size_t weights = 0;
    for (const Projection* part : bundle.parts) weights += stored_values(part->weights).size();
    Html form = form_words(first);
    if (bundle.parts.size() > 1) form.add(" <small>in {} parts</small>", bundle.parts.size());
    table.add_row({name(first.name), bundle.ends, form, grouped(weights), first.delay_steps});
  }
  return table.finish();
}

}  // namespace

Html network_section(const Findings& findings) {
  const Program& program = findings.file.program;
  const Nodes nodes = group_populations(program);
  return html(
      "<div class=\"pair network\"><div>{}</div><div>{}{}</div></div>\n",
      draw_graph(program, nodes), projections_table(program, nodes),
      caption(html("This is the network as compiled, with what the compiler added for the "
                   "chip. Delays are in the chip's steps, and its last population starts {} "
                   "after the input. The {}output's decoder is <code>{}</code>.",
                   amount(latency_steps(program), "step"),
                   program.outputs.size() > 1 ? "first " : "",
                   name_of(program.outputs.front().decoder))));
}

}  // namespace lifc::report
