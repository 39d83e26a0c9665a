#include "compiler/report/widgets.h"

#include <algorithm>

#include "compiler/report/wording.h"
#include "runtime/base/text.h"

namespace lifc::report {
namespace {

constexpr std::size_t open_rows = 12;
constexpr std::size_t most_rows = 128;
constexpr std::size_t longest_name = 120;
/// Up to here, every place for a name shows it whole.
constexpr std::size_t short_name = 10;

}  // namespace

Html name(std::string_view text) {
  const std::string shown = shortened(printable(text), longest_name);
  if (shown.size() <= short_name) return html("<bdi>{}</bdi>", shown);
  return html(R"(<bdi title="{}">{}</bdi>)", shown, shown);
}

Html keyed(std::string_view key, const Html& value) {
  return html(R"(<span data-key="{}">{}</span>)", key, value);
}

Html tile(const Html& label, const Html& value, const Html& remark) {
  return html(R"(<div class="tile"><span>{}</span><b>{}</b><small>{}</small></div>)", label, value,
              remark);
}

Html bar(double share, const Html& text, std::string_view tone) {
  return html(R"(<div class="bar"><div class="track"><i class="{}" style="width:{}%"></i></div>)"
              "<span>{}</span></div>",
              tone, 100 * std::clamp(share, 0.0, 1.0), text);
}

Html swatch(std::string_view tone, const Html& meaning) {
  return html(R"(<span class="swatch"><i class="{}"></i>{}</span>)", tone, meaning);
}

Html caption(const Html& text) {
  return text.empty() ? text : html("<p class=\"caption\">{}</p>\n", text);
}

Html needs_data(std::string_view what) {
  return html("<p class=\"absent\"><b>Needs data.</b> Add <code>{}</code> to {}.</p>\n",
              flag("input"), what);
}

Table::Table(std::string_view noun, std::vector<Column> columns)
    : noun_(noun), columns_(std::move(columns)) {}

void Table::add_row(const std::vector<Html>& cells) {
  if (rows_.size() == most_rows) {
    ++left_out_;
    return;
  }
  Html row;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    row.add(R"(<td class="{}" data-title="{}">{}</td>)", columns_[c].kind, columns_[c].title,
            cells.at(c));
  }
  rows_.push_back(html("<tr>{}</tr>\n", row));
}

Html Table::finish() const {
  Html head;
  for (const Column& column : columns_)
    head.add(R"(<th class="{}">{}</th>)", column.kind, column.title);
  const auto part = [&](std::size_t begin, std::size_t end) {
    Html body;
    for (std::size_t r = begin; r < end; ++r) body += rows_[r];
    return html("<table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table>\n", head, body);
  };
  // Folding away only a few rows would save nothing.
  if (rows_.size() <= open_rows + 4) return part(0, rows_.size());
  Html table = part(0, open_rows);
  table.add("<details><summary>{} more {}s</summary>{}</details>\n", rows_.size() - open_rows,
            noun_, part(open_rows, rows_.size()));
  if (left_out_ > 0) {
    table += caption(html("<b>The table leaves out the last {}.</b>", amount(left_out_, noun_)));
  }
  return table;
}

}  // namespace lifc::report
