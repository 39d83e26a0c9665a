#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/report/html.h"

// The parts that several sections use. report.css styles them.

namespace lifc::report {

/// A name from the user's model, on one line.
Html name(std::string_view text);

/// Marks a number that `verify` also gives in JSON, with its key there.
Html keyed(std::string_view key, const Html& value);

/// A large number under its label.
Html tile(const Html& label, const Html& value, const Html& remark = {});

/// A bar of a share of 1, then its text. `tone` is a class.
Html bar(double share, const Html& text, std::string_view tone = "plain");

/// An entry of a legend. `tone` is a class.
Html swatch(std::string_view tone, const Html& meaning);

/// Small print under a picture or table.
Html caption(const Html& text);

/// Stands in for what only data can show.
Html needs_data(std::string_view what);

/// A table that stays short however many rows it gets: it folds later rows away, and says how many
/// it leaves out altogether. On a narrow page each row becomes a card.
class Table {
 public:
  struct Column {
    std::string title;
    /// "text", "number", or "picture" for one that needs width.
    std::string_view kind = "number";
  };

  /// `noun` is what a row stands for.
  Table(std::string_view noun, std::vector<Column> columns);

  /// Requires a cell for each column.
  void add_row(const std::vector<Html>& cells);

  Html finish() const;

 private:
  std::string_view noun_;
  std::vector<Column> columns_;
  std::vector<Html> rows_;
  std::size_t left_out_ = 0;
};

}  // namespace lifc::report
