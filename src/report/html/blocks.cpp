#include "report/html/blocks.h"

#include <algorithm>

#include "base/install_paths.h"
#include "base/text.h"
#include "report/html/style.h"

namespace pinfold::html {
namespace {

constexpr size_t kMostColumnsOnAPhone = 4;

constexpr Literal kHead = R"(<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
)";

constexpr Literal kPatterns = R"svg(<svg class="patterns" aria-hidden="true"><pattern id="stripes"
 width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect
 width="2.5" height="5"></rect></pattern></svg>)svg";

const char* class_of(Tone tone) {
  constexpr const char* kNames[] = {"plain", "good", "warning", "bad"};
  return kNames[static_cast<size_t>(tone)];
}

Markup sign_of(Tone tone, const std::string& own = {}) {
  constexpr const char* kSigns[] = {"\u2192", "\u2713", "!", "\u00d7"};
  return element("span", {{"class", "sign"}, {"aria-hidden", own.empty() ? "true" : ""}},
                 own.empty() ? kSigns[static_cast<size_t>(tone)] : own);
}

Markup unless_empty(Literal name, const char* kind, const Markup& content) {
  return content.empty() ? content : element(name, {{"class", kind}}, content);
}

}  // namespace

std::string document(std::string_view title, const Markup& body) {
  const Markup head = Markup::verbatim(kHead) + element("title", title) +
                      element("style", Markup::verbatim(kStyle));
  const Markup all = Markup::verbatim(kPatterns) + element("main", body) +
                     element("footer", concat("Made by Pinfold ", kVersion));
  const Markup page =
      element("html", {{"lang", "en"}}, element("head", head) + element("body", all));
  return concat("<!DOCTYPE html>\n", page.source(), '\n');
}

Markup heading(std::string_view title, std::string_view status, Tone tone) {
  const Markup line = (tone == Tone::plain ? Markup() : sign_of(tone)) + element("span", status);
  return element("header", element("h1", title) +
                               element("p", {{"class", concat("status ", class_of(tone))}}, line));
}

Markup section(std::string_view title, const Markup& content) {
  return content.empty() ? content : element("section", element("h2", title) + content);
}

Markup remark(std::string_view text) {
  return unless_empty("p", "remark", text);
}

Markup columns(const std::vector<Markup>& blocks) {
  Markup all;
  for (const Markup& block : blocks) all += unless_empty("div", "", block);
  return unless_empty("div", "columns", all);
}

Markup cards(const std::vector<Card>& all) {
  Markup list;
  for (const Card& card : all) {
    list += element("div", {{"class", "card"}},
                    unless_empty("div", "name", card.name) +
                        unless_empty("div", "figure", card.figure) +
                        unless_empty("div", "detail", card.detail) +
                        (card.fraction ? meter(*card.fraction) : Markup()));
  }
  return unless_empty("div", "cards", list);
}

Markup facts(const std::vector<std::pair<std::string, std::string>>& all) {
  Markup list;
  for (const auto& [name, value] : all) list += element("dt", name) + element("dd", value);
  return unless_empty("dl", "facts", list);
}

Markup notes(const std::vector<Note>& all) {
  Markup list;
  for (const Note& note : all) {
    list += element("li", {{"class", class_of(note.tone)}},
                    sign_of(note.tone, note.sign) + element("p", note.text));
  }
  return unless_empty("ul", "notes", list);
}

Markup notes(const std::vector<std::string>& lines, Tone tone) {
  std::vector<Note> all;
  all.reserve(lines.size());
  for (const std::string& line : lines) all.push_back({line, tone});
  return notes(all);
}

Markup table(const std::vector<Column>& head, const std::vector<std::vector<Markup>>& rows) {
  if (rows.empty()) return {};
  const auto kind = [](const Column& column) { return column.numeric ? "number" : ""; };
  const bool is_wide = head.size() > kMostColumnsOnAPhone;
  Markup names;
  for (const Column& column : head)
    names += element("th", {{"scope", "col"}, {"class", kind(column)}}, column.name);
  Markup body;
  for (const std::vector<Markup>& row : rows) {
    Markup cells;
    for (size_t i = 0; i < head.size(); ++i) {
      cells += element("td", {{"class", kind(head[i])}, {"data-name", is_wide ? head[i].name : ""}},
                       i < row.size() ? row[i] : Markup());
    }
    body += element("tr", cells);
  }
  return element("table", {{"class", is_wide ? "wide" : ""}},
                 element("thead", element("tr", names)) + element("tbody", body));
}

// In SVG, since a browser leaves backgrounds out when it prints.
Markup meter(double fraction, double hatched) {
  const auto part = [](const char* kind, double from, double to) {
    if (to <= from) return Markup();
    return element(
        "rect",
        {{"class", kind}, {"x", share(from)}, {"width", share(to - from)}, {"height", "100%"}}, {});
  };
  const double solid = std::max(fraction - hatched, 0.0);
  return element("svg", {{"class", "meter"}, {"aria-hidden", "true"}},
                 part("track", 0, 1) + part("solid", 0, solid) + part("striped", solid, fraction));
}

std::string share(double fraction) {
  return fixed(fraction > 0 ? std::min(fraction, 1.0) * 100 : 0, 2) + '%';
}

}  // namespace pinfold::html
