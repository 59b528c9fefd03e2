#include "report/read/totals.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "report/read/costs.h"

namespace pinfold::accounting {
namespace {

struct KeyRow {
  std::string_view name;
  std::string_view Entry::*member;
};
// In the order of Key.
constexpr std::array<KeyRow, 7> kKeys{{{"user", &Entry::user},
                                       {"account", &Entry::account},
                                       {"host", &Entry::host},
                                       {"project", &Entry::project},
                                       {"queue", &Entry::queue},
                                       {"name", &Entry::name},
                                       {"month", nullptr}}};

}  // namespace

Total& Total::operator+=(const Total& other) {
  reports += other.reports;
  failed += other.failed;
  unmeasured += other.unmeasured;
  unpriced += other.unpriced;
  hours.add(other.hours);
  add_known(cost, other.cost);
  for (size_t i = 0; i < by_outcome.size(); ++i) by_outcome[i] += other.by_outcome[i];
  return *this;
}

Result<std::vector<Key>> parse_keys(std::string_view text) {
  std::vector<Key> keys;
  for (const std::string_view word : split(text, ',')) {
    const std::string_view name = trim(word) == "partition" ? "queue" : trim(word);
    const auto* found = std::ranges::find(kKeys, name, &KeyRow::name);
    if (found == kKeys.end()) {
      std::vector<std::string_view> names(kKeys.size());
      std::ranges::transform(kKeys, names.begin(), &KeyRow::name);
      return Error{concat("cannot sum by ", quote(name)), "choose from " + join(names, ", "),
                   EINVAL};
    }
    const auto key = static_cast<Key>(found - kKeys.begin());
    if (std::ranges::count(keys, key) > 0)
      return Error{concat(quote(name), " is named twice"), "name each key once", EINVAL};
    keys.push_back(key);
  }
  return keys;
}

std::string to_string(Key key) {
  return std::string(kKeys[static_cast<size_t>(key)].name);
}

Totals::Totals(Plan plan) : plan_(std::move(plan)), has_costs_(has_prices(plan_.rates)) {
  plan_.periods.by_month = std::ranges::count(plan_.keys, Key::month) > 0;
}

Totals::Group& Totals::group_of(const Entry& entry, std::string_view month) {
  names_.clear();
  for (const Key key : plan_.keys)
    names_.push_back(key == Key::month ? month : entry.*kKeys[static_cast<size_t>(key)].member);
  if (const auto found = groups_.find(names_); found != groups_.end()) return found->second;
  Group& group = groups_[Names(names_.begin(), names_.end())];
  if (plan_.finds_waste) group.waste = std::make_unique<Waste>();
  return group;
}

void Totals::add(const Entry& entry) {
  if (entry.running) return;
  plan_.periods.cut(entry, pieces_);
  const Hours hours = Hours::of(entry);
  const config::Prices prices = has_costs_ ? prices_for(plan_.rates, entry.queue) : kUsualWeights;
  const auto cost = has_costs_ ? cost_of(entry, hours, prices) : std::nullopt;
  for (const Piece& piece : pieces_) {
    auto& [total, waste] = group_of(entry, piece.month);
    total.hours.add(hours, piece.part);
    add_known(total.cost, cost, piece.part);
    if (waste) waste->add(entry, hours, prices, piece.part);
    if (!piece.has_end) continue;
    ++total.reports;
    ++total.by_outcome[static_cast<size_t>(entry.outcome)];
    if (entry.failed()) ++total.failed;
    if (!hours.core) ++total.unmeasured;
    if (!cost) ++total.unpriced;
  }
}

Total Totals::all() const {
  Total sum;
  for (const auto& [names, group] : groups_) sum += group.total;
  return sum;
}

std::vector<Totals::Waster> Totals::wasters(size_t most) const {
  std::vector<Waster> found;
  for (const auto& [names, group] : groups_) {
    if (group.waste && group.waste->amount() > 0) found.push_back({&names, group.waste.get()});
  }
  std::ranges::stable_sort(found, std::greater(),
                           [](const Waster& waster) { return waster.waste->amount(); });
  found.resize(std::min(found.size(), most));
  return found;
}

std::string Totals::waste_unit() const {
  return has_costs_ ? plan_.rates.currency : "core-hours";
}

}  // namespace pinfold::accounting
