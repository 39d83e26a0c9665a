#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/data/memory_array.h"

namespace lifc::cli {

struct Option {
  /// Without dashes. "output,o" also has a short form.
  std::string name;
  /// What the help calls its value. Empty for a flag.
  std::string value;
  std::string help;

  std::string long_name() const { return name.substr(0, name.find(',')); }
};

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

/// The options of a program that calls a command, by their long names.
struct CallOptions {
  /// A flag has no value.
  std::map<std::string, std::optional<std::string>> values;
  /// For the options that name a file of samples or labels.
  std::map<std::string, MemoryArray> arrays;
};

/// One command's parsed arguments. Every fault is an `Error` that names the option.
class Arguments {
 public:
  Arguments(std::string command, const std::vector<OptionGroup>& groups,
            const std::vector<std::string>& words);
  Arguments(std::string command, const std::vector<OptionGroup>& groups,
            const std::optional<std::string>& operand, const CallOptions& options);

  /// Whether a program called the command, and so takes its outputs from memory.
  bool called() const { return called_; }

  /// Returns the one word that is not an option; `what` names it if it is missing.
  const std::string& operand(const std::string& what) const;
  const std::vector<std::string>& operands() const { return operands_; }
  void require_no_operand() const;

  bool has(const std::string& name) const { return values_.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  const std::string& required(const std::string& name) const;
  /// What a calling program gave in place of a file.
  std::optional<MemoryArray> array(const std::string& name) const;
  /// A whole number from `least` to `most`.
  std::optional<std::size_t> count(const std::string& name, std::size_t least = 1,
                                   std::size_t most = std::size_t{1} << 62) const;
  /// A finite number.
  std::optional<double> number(const std::string& name) const;

 private:
  [[noreturn]] void fail(const std::string& message, const std::string& advice = "") const;
  [[noreturn]] void fail_on_unknown(const std::string& name,
                                    const std::vector<OptionGroup>& groups) const;

  std::string command_;
  std::map<std::string, std::string> values_;
  std::map<std::string, MemoryArray> arrays_;
  std::vector<std::string> operands_;
  bool called_ = false;
};

/// Parses a finite decimal number that belongs to the option `name`.
double parse_number(const std::string& name, const std::string& text);

/// Returns the options as a table for --help.
std::string describe(const std::vector<OptionGroup>& groups);

}  // namespace lifc::cli
