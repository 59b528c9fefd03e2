// Sums of reports, by one key or several.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "config/rates.h"
#include "report/read/hours.h"
#include "report/read/periods.h"
#include "report/read/waste.h"

namespace pinfold::accounting {

struct Total {
  uint64_t reports = 0;  // one for each run on each host
  uint64_t failed = 0;
  uint64_t unmeasured = 0;  // whose core-hours are unknown
  uint64_t unpriced = 0;    // whose cost is unknown
  Hours hours;
  std::optional<double> cost;
  std::array<uint64_t, kOutcomes.size()> by_outcome{};

  Total& operator+=(const Total& other);
};

enum class Key { user, account, host, project, queue, name, month };
// "user,month".
Result<std::vector<Key>> parse_keys(std::string_view text);
[[nodiscard]] std::string to_string(Key key);

class Totals {
 public:
  struct Plan {
    std::vector<Key> keys;
    Periods periods;
    config::Rates rates;
    bool finds_waste = false;
  };
  using Names = std::vector<std::string>;  // one for each key, and "" where a report lacks it
  struct Group {
    Total total;
    std::unique_ptr<Waste> waste;  // if the plan asks for it
  };
  // Lets a report find its group without a copy of its names.
  struct ByNames {
    using is_transparent = void;
    bool operator()(const auto& one, const auto& other) const {
      return std::lexicographical_compare(one.begin(), one.end(), other.begin(), other.end());
    }
  };
  using Groups = std::map<Names, Group, ByNames>;

  explicit Totals(Plan plan);

  // A report so far is left out.
  void add(const Entry& entry);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] bool has_costs() const { return has_costs_; }
  [[nodiscard]] const Groups& groups() const { return groups_; }
  [[nodiscard]] Total all() const;

  struct Waster {
    const Names* names;
    const Waste* waste;
  };
  // The groups that have wasted anything, the worst first.
  [[nodiscard]] std::vector<Waster> wasters(size_t most) const;
  // The site's currency, or "core-hours". Empty if the rates name none.
  [[nodiscard]] std::string waste_unit() const;

 private:
  Group& group_of(const Entry& entry, std::string_view month);

  Plan plan_;
  bool has_costs_;
  Groups groups_;
  // Kept only for their memory.
  std::vector<Piece> pieces_;
  std::vector<std::string_view> names_;
};

}  // namespace pinfold::accounting
