// A run's timeline, drawn with characters in 80 columns.
#pragma once

#include <string>
#include <vector>

#include "report/story/panels.h"
#include "terminal/colour.h"

namespace pinfold::render {

enum class Glyphs { ascii, blocks };

// Blocks if the user's locale is UTF-8.
[[nodiscard]] Glyphs glyphs_of_locale();

// Whole lines. The moments of the findings are marked below the axis of time.
[[nodiscard]] std::string draw_timeline(const story::Panels& panels, double length,
                                        const std::vector<story::Finding>& findings,
                                        const Palette& palette, Glyphs glyphs);

// Lines that fit 80 columns behind `indent` of them, unless one word is longer.
[[nodiscard]] std::vector<std::string> wrapped(std::string_view text, size_t indent);

}  // namespace pinfold::render
