#include <fmt/format.h>

#include <array>

#include "backends/target/target.h"
#include "compiler/report/nodes.h"
#include "compiler/report/sections.h"
#include "compiler/report/wording.h"
#include "runtime/base/text.h"

namespace lifc::report {

/// The build makes this of report.css.
std::vector<EmittedFile> style_sheets();

namespace {

struct Section {
  const char* id;
  const char* title;
  Html (*body)(const Findings&);
  bool compares_with_float = false;
};

constexpr std::array sections{
    Section{"verdict", "Verdict", verdict_section},
    Section{"network", "Network", network_section},
    Section{"accuracy", "Float against fixed point", accuracy_section, true},
    Section{"loss", "Loss per layer", loss_section, true},
    Section{"ranges", "Ranges against limits", ranges_section},
    Section{"rasters", "Spike rasters", rasters_section, true},
    Section{"cores", "Core map", cores_section},
    Section{"cost", "Cost estimates", cost_section},
    Section{"notes", "Notes and warnings", notes_section}};

std::vector<Section> sections_of(const Findings& findings) {
  std::vector<Section> shown;
  for (const Section& section : sections) {
    if (findings.model != nullptr || !section.compares_with_float) shown.push_back(section);
  }
  return shown;
}

/// Such as "784–128–10 for loihi2". A path would differ from one copy of a directory to the next.
std::string page_title(const ProgramFile& file) {
  const Program& program = file.program;
  if (program.taps.size() > 5)
    return fmt::format("{} layers for {}", program.taps.size(), file.target);
  std::string sizes = std::to_string(program.input_size());
  for (const Tap* tap : in_signal_order(program.taps)) sizes += fmt::format("–{}", tap->size);
  return fmt::format("{} for {}", sizes, file.target);
}

Html page_header(const Findings& findings) {
  const ProgramFile& file = findings.file;
  std::size_t neurons = 0;
  std::size_t weights = 0;
  for (const Population& population : file.program.populations) neurons += population.size;
  for (const Projection& projection : file.program.projections)
    weights += stored_values(projection.weights).size();
  Html links;
  for (const Section& section : sections_of(findings))
    links.add(R"(<a href="#{}">{}</a>)", section.id, section.id);
  return html(
      "<header><p class=\"brand\">lifc report</p><h1>{}</h1>"
      "<p>{} · {} · {} · {} on {}</p><nav>{}</nav></header>\n",
      page_title(file), amount(neurons, "neuron"), amount(weights, "weight"),
      file.program.steps ? amount(*file.program.steps, "step") : "continuous",
      amount(file.mapping.cores.size(), "core"), amount(file.mapping.chips(), "chip"), links);
}

}  // namespace

std::string render(const Findings& findings) {
  Html main;
  for (const Section& section : sections_of(findings)) {
    main.add("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", section.id, section.title,
             section.body(findings));
  }
  Html footer = html("Program <code>{}</code>", shortened(findings.file.id, 64));
  if (findings.measured) footer += ", measured with";
  for (const std::string& setting : findings.data_settings)
    footer.add(" <code>{}</code>", shortened(setting, 200));
  const Html head = html(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} · lifc report</title>
)",
                         page_title(findings.file));
  const Html body = html("<body>\n{}<main>\n{}</main>\n<footer>{}</footer>\n</body>\n",
                         page_header(findings), main, footer);
  return fmt::format("{}<style>\n{}</style>\n</head>\n{}</html>\n", head.markup(),
                     style_sheets().front().bytes, body.markup());
}

}  // namespace lifc::report
