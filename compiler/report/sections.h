#pragma once

#include "compiler/report/html.h"
#include "compiler/report/report.h"

// What stands under each of the page's headings.

namespace lifc::report {

Html verdict_section(const Findings& findings);
Html network_section(const Findings& findings);
Html accuracy_section(const Findings& findings);
Html loss_section(const Findings& findings);
Html ranges_section(const Findings& findings);
Html rasters_section(const Findings& findings);
Html cores_section(const Findings& findings);
Html cost_section(const Findings& findings);
Html notes_section(const Findings& findings);

/// Stands for the accuracy where the outputs are values rather than classes.
Html signal_figures(const Measurements& measured);

/// The second half of the ranges.
Html weights_table(const ProgramFile& file);

}  // namespace lifc::report
