#pragma once

#include <string>
#include <vector>

#include "compiler/cli/command.h"

namespace lifc::cli {

Command analyze_bound_command();
Command analyze_relu_command();
Command analyze_neuron_command();
Command analyze_regions_command();

/// Splits an option's value at its commas.
std::vector<std::string> list_items(const std::string& text);
/// Returns the whole numbers that a required option lists.
std::vector<std::size_t> whole_numbers(const Arguments& arguments, const std::string& name);
/// Returns a required whole number from 1 to `most`.
std::size_t required_count(const Arguments& arguments, const std::string& name, std::size_t most);

}  // namespace lifc::cli
