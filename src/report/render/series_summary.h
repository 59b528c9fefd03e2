// An array, or the jobs of one name, in a few lines. The terminal and the HTML page share them.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "report/read/spread.h"
#include "report/story/scale.h"
#include "terminal/output.h"

namespace pinfold::render {

// It points into its Series. All its text is safe for a terminal.
struct SeriesSummary {
  struct Figure {
    std::string name;
    story::Unit unit;
    accounting::Spread spread;
    std::optional<double> asked;  // by the member that started last

    [[nodiscard]] std::string shown(std::optional<double> value) const;
  };

  explicit SeriesSummary(const accounting::Series& series);

  std::string title;   // "Array 12"
  std::string status;  // "200 tasks: 197 ok, 3 oom"
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<accounting::StateCount> states;
  std::vector<Figure> figures;  // those that are known
  // The first row of each table has the headings.
  Rows spread;
  Rows members;
  bool lists_all = false;  // and not only the outliers
  std::string request;     // "ask for --mem=4G"; empty without advice
};

// "12_3, 12_17, and 5 more".
[[nodiscard]] std::string some_ids(const std::vector<const accounting::Member*>& members);

}  // namespace pinfold::render
