#include <algorithm>

#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"
#include "compiler/targets/targets.h"
#include "runtime/base/text.h"

namespace lifc::report {
namespace {

constexpr std::size_t open_messages = 12;
constexpr std::size_t most_messages = 200;
constexpr std::size_t longest_message = 900;

Html message_list(const Html& title, const char* kind, const std::vector<std::string>& messages,
                  const char* if_none) {
  if (messages.empty()) return html("<h3>{}</h3><p>{}</p>\n", title, if_none);
  const auto part = [&](std::size_t begin, std::size_t end) {
    Html items;
    for (std::size_t k = begin; k < std::min(end, messages.size()); ++k)
      items.add("<li>{}</li>\n", shortened(with_flags(messages[k]), longest_message));
    return html(R"(<ul class="messages {}">{}</ul>)", kind, items);
  };
  Html list = html("<h3>{}</h3>{}", title, part(0, open_messages));
  if (messages.size() > open_messages) {
    list.add("<details><summary>{} more</summary>{}</details>",
             std::min(messages.size(), most_messages) - open_messages,
             part(open_messages, most_messages));
  }
  if (messages.size() > most_messages)
    list +=
        caption("The list leaves out the last " + grouped(messages.size() - most_messages) + ".");
  return list;
}

}  // namespace

Html notes_section(const Findings& findings) {
  Html lists = message_list("The compiler's notes", "notes", findings.file.notes,
                            "None: beyond rounding, every rewrite was exact.");
  if (!findings.model_warnings.empty())
    lists += message_list("From reading the model", "model", findings.model_warnings, "");
  lists += message_list("Warnings of this run", "warnings", findings.warnings,
                        findings.measured ? "None." : "None: nothing was run.");
  const auto& route = find_target(findings.file.target).vendor_route;
  if (route && findings.measured && findings.measured->prediction) {
    const std::vector<std::string>& lowered = findings.measured->prediction->notes;
    if (!lowered.empty())
      lists += message_list("Lowered for " + route->name, "lowered", lowered, "");
  }
  return lists;
}

}  // namespace lifc::report
