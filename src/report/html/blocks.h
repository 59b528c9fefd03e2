// The parts of a page. They fit a phone and a sheet of paper, and none relies on colour alone.
// A block with nothing to show is empty, and so is a section of empty blocks.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "report/html/markup.h"

namespace pinfold::html {

// Each has a colour, and a sign for readers who do not see that.
enum class Tone { plain, good, warning, bad };

// A whole file, which loads nothing and runs nothing. `title` is the name of the browser's tab.
[[nodiscard]] std::string document(std::string_view title, const Markup& body);

// The top of a page: "Job 42", with a line such as "ran out of memory after 2 h" below it.
[[nodiscard]] Markup heading(std::string_view title, std::string_view status,
                             Tone tone = Tone::plain);
[[nodiscard]] Markup section(std::string_view title, const Markup& content);
// Small print.
[[nodiscard]] Markup remark(std::string_view text);
// Blocks side by side where there is room.
[[nodiscard]] Markup columns(const std::vector<Markup>& blocks);

// A key figure: "Memory", "6 GiB", "held of 8 GiB", 0.75.
struct Card {
  std::string name;
  std::string figure;
  std::string detail;
  std::optional<double> fraction;  // drawn as a meter
};
[[nodiscard]] Markup cards(const std::vector<Card>& all);

// Names and their values.
[[nodiscard]] Markup facts(const std::vector<std::pair<std::string, std::string>>& all);

struct Note {
  std::string text;
  Tone tone = Tone::plain;
  std::string sign;  // in place of the tone's: the number of a plot's marker
};
[[nodiscard]] Markup notes(const std::vector<Note>& all);
[[nodiscard]] Markup notes(const std::vector<std::string>& lines, Tone tone);

struct Column {
  std::string name;
  bool numeric = false;  // set to the right
};
// On a phone, each row of a table with more than four columns becomes a block of its own.
[[nodiscard]] Markup table(const std::vector<Column>& head,
                           const std::vector<std::vector<Markup>>& rows);

// A bar as wide as its place, filled to `fraction`. The last `hatched` of that is striped.
[[nodiscard]] Markup meter(double fraction, double hatched = 0);

// A part of a width, for an attribute: "12.50%".
[[nodiscard]] std::string share(double fraction);

}  // namespace pinfold::html
