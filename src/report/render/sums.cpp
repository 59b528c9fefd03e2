#include "report/render/sums.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "report/render/csv.h"
#include "terminal/figures.h"

namespace pinfold::render {
namespace {

using accounting::kWasteKinds;
using accounting::Total;
using accounting::Totals;
using accounting::Waste;

constexpr unsigned kTotalsSchema = 1;

// One line of JSON or CSV, built from the same calls.
class SumRecord {
 public:
  SumRecord(ReportFormat format, const Totals& totals, const Totals::Names& names)
      : is_json_(format == ReportFormat::json) {
    json_["schema"] = kTotalsSchema;
    const auto& keys = totals.plan().keys;
    for (size_t i = 0; i < keys.size(); ++i)
      text(to_string(keys[i]), names.empty() ? "" : names[i]);
  }

  void text(const std::string& name, const std::string& value) {
    add(name, value.empty() ? Json() : Json(value), csv_cell(value));
  }
  void count(const std::string& name, uint64_t value) { add(name, value, concat(value)); }
  void amount(const std::string& name, std::optional<double> value) {
    add(name, value ? Json(std::round(*value * 1e6) / 1e6) : Json(), csv_cell(value));
  }

  [[nodiscard]] std::string heading() const { return is_json_ ? "" : join(names_, ",") + '\n'; }
  [[nodiscard]] std::string line() const {
    return (is_json_ ? dump(json_) : join(cells_, ",")) + '\n';
  }

 private:
  void add(const std::string& name, Json value, std::string cell) {
    json_[name] = std::move(value);
    names_.push_back(name);
    cells_.push_back(std::move(cell));
  }

  bool is_json_;
  Json json_;
  std::vector<std::string> names_;
  std::vector<std::string> cells_;
};

// A new field goes last.
SumRecord total_record(ReportFormat format, const Totals& totals, const Totals::Names& names,
                       const Total& total) {
  SumRecord record(format, totals, names);
  record.count("reports", total.reports);
  record.count("failed", total.failed);
  record.count("unmeasured", total.unmeasured);
  for (const auto& [name, member] : accounting::kHoursFields)
    record.amount(name, total.hours.*member);
  for (const Outcome cause : kCountedOutcomes)
    record.count(to_string(cause), total.by_outcome[static_cast<size_t>(cause)]);
  if (!totals.has_costs()) return record;
  record.amount("cost", total.cost);
  record.text("currency", totals.plan().rates.currency);
  record.count("unpriced", total.unpriced);
  return record;
}

SumRecord waster_record(ReportFormat format, const Totals& totals, const Totals::Names& names,
                        const Waste& waste) {
  SumRecord record(format, totals, names);
  record.amount("wasted", waste.amount());
  record.amount("given", waste.given);
  record.text("unit", totals.waste_unit());
  for (size_t i = 0; i < kWasteKinds.size(); ++i)
    record.amount(kWasteKinds[i].name, waste.parts[i].amount);
  record.text("reason", kWasteKinds[waste.largest()].name);
  record.text("job", waste.parts[waste.largest()].job);
  record.text("finding", waste.parts[waste.largest()].finding);
  return record;
}

std::vector<std::string> key_headings(const Totals& totals) {
  std::vector<std::string> headings;
  for (const accounting::Key key : totals.plan().keys) {
    std::string& heading = headings.emplace_back(to_string(key));
    std::ranges::transform(heading, heading.begin(), toupper);
  }
  return headings;
}

std::vector<std::string> name_cells(const Totals::Names& names) {
  std::vector<std::string> cells;
  for (const std::string& name : names) cells.push_back(shown_text(name));
  return cells;
}

std::vector<std::string> followed_by(std::vector<std::string> row,
                                     const std::vector<std::string>& more) {
  row.insert(row.end(), more.begin(), more.end());
  return row;
}

std::string with_unit(std::string_view heading, const std::string& unit) {
  return concat(heading, unit.empty() ? "" : concat(" (", unit, ')'));
}

std::vector<std::string> total_cells(const Totals& totals, const Total& total) {
  const accounting::Hours& hours = total.hours;
  std::vector<std::string> cells{concat(total.reports),
                                 concat(total.failed),
                                 shown(hours.core, 1),
                                 shown(hours.requested_cpu, 1),
                                 percent(ratio(hours.wasted_cpu, hours.requested_cpu)),
                                 shown(hours.gpu, 1),
                                 percent(ratio(hours.idle_gpu, hours.gpu)),
                                 shown(hours.memory_gib, 1),
                                 percent(ratio(hours.wasted_memory_gib, hours.memory_gib))};
  if (totals.has_costs()) cells.push_back(shown(total.cost, 2));
  return cells;
}

std::string gap_lines(const Totals& totals) {
  std::string text;
  for (const std::string& gap : gaps_in(totals)) text += gap + '\n';
  return text;
}

std::string totals_table(const Totals& totals, const Palette& palette) {
  Rows rows{followed_by(key_headings(totals), {"REPORTS", "FAILED", "CORE-HOURS", "REQUESTED",
                                               "IDLE", "GPU-HOURS", "IDLE", "GIB-HOURS", "IDLE"})};
  if (totals.has_costs()) rows.back().push_back(with_unit("COST", totals.plan().rates.currency));
  for (const auto& [names, group] : totals.groups())
    rows.push_back(followed_by(name_cells(names), total_cells(totals, group.total)));
  if (totals.groups().size() > 1) {
    std::vector<std::string> names(totals.plan().keys.size());
    names.front() = palette.paint(Colour::bold, "(all)");
    rows.push_back(followed_by(names, total_cells(totals, totals.all())));
  }
  return table(rows) + gap_lines(totals);
}

std::string wasters_table(const Totals& totals, size_t most) {
  Rows rows{followed_by(key_headings(totals), {with_unit("WASTED", totals.waste_unit()), "PART",
                                               "MAIN REASON", "WORST JOB"})};
  for (const auto& [names, waste] : totals.wasters(most)) {
    const Waste::Part& main = waste->parts[waste->largest()];
    rows.push_back(followed_by(
        name_cells(*names),
        {fixed(waste->amount(), totals.has_costs() ? 2 : 1),
         percent(ratio(waste->amount(), waste->given)), kWasteKinds[waste->largest()].words,
         concat(printable(main.job, 48), ' ', main.finding)}));
  }
  if (rows.size() == 1) {
    return concat("No waste was found in ", counted(totals.all().reports, "report"), ".\n",
                  gap_lines(totals));
  }
  return concat(table(rows), "PART is the wasted part of all that the jobs asked for. ",
                waste_rule(totals), '\n', gap_lines(totals));
}

}  // namespace

std::vector<std::string> gaps_in(const Totals& totals) {
  const Total all = totals.all();
  std::vector<std::string> gaps;
  if (all.unmeasured > 0) {
    gaps.push_back(concat("The core-hours of ", counted(all.unmeasured, "report"),
                          " are unknown, and left out."));
  }
  if (totals.has_costs() && all.unpriced > 0) {
    gaps.push_back(concat("The cost of ", counted(all.unpriced, "report"),
                          " is left out: the hours are unknown, or the queue has no price."));
  }
  return gaps;
}

std::string waste_rule(const Totals& totals) {
  if (totals.has_costs()) return "Waste is valued at the site's rates.";
  const config::Prices& weights = accounting::kUsualWeights;
  return concat("A GPU counts as ", shown(weights.gpu_hour, 0), " cores, and ",
                shown(ratio(1, weights.memory_gib_hour), 0), " GiB as one.");
}

std::string format_totals(const Totals& totals, ReportFormat format, const Palette& palette) {
  if (format == ReportFormat::table) return totals_table(totals, palette);
  std::string text = total_record(format, totals, {}, {}).heading();
  for (const auto& [names, group] : totals.groups())
    text += total_record(format, totals, names, group.total).line();
  return text;
}

std::string format_wasters(const Totals& totals, size_t most, ReportFormat format) {
  if (format == ReportFormat::table) return wasters_table(totals, most);
  std::string text = waster_record(format, totals, {}, {}).heading();
  for (const auto& [names, waste] : totals.wasters(most))
    text += waster_record(format, totals, *names, *waste).line();
  return text;
}

}  // namespace pinfold::render
