#include "report/render/formats.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "base/json.h"
#include "base/signal_names.h"
#include "terminal/figures.h"

namespace pinfold::render {
namespace {

using accounting::Entry;
using accounting::Hours;
using accounting::kHoursFields;
using accounting::Total;
using accounting::Totals;

constexpr unsigned kTotalsSchema = 1;
constexpr std::array kCountedOutcomes{Outcome::oom, Outcome::timeout, Outcome::cancelled,
                                      Outcome::lost};
constexpr size_t kRowsAtOnce = 2000;
constexpr size_t kBytesAtOnce = 64 << 10;

// A spreadsheet runs a cell that begins like a formula, even in quotes, and in many countries it
// splits at semicolons.
std::string csv_cell(std::string_view bytes) {
  std::string text = printable(bytes, 4096);
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of("\",;") == std::string::npos) return text;
  return concat('"', join(split(text, '"'), "\"\""), '"');
}

std::string csv_cell(const std::optional<uint64_t>& count) {
  return count ? concat(*count) : "";
}

std::string csv_cell(const std::optional<double>& amount) {
  if (!amount) return {};
  char digits[64];
  char* end = std::to_chars(digits, std::end(digits), *amount, std::chars_format::fixed, 6).ptr;
  while (end[-1] == '0') --end;
  return {digits, end[-1] == '.' ? end - 1 : end};
}

// Calls `visit` with the name and the cell of each column.
template <typename Visit>
void each_column(const Hours& hours, std::span<const accounting::HoursField> fields, Visit visit) {
  for (const auto& [name, member] : fields) visit(name, csv_cell(hours.*member));
}

// The columns that are not in the table of figures. A new one goes last.
template <typename Visit>
void each_fixed_column(const Entry& entry, Visit visit) {
  visit("job", concat(entry.id.job));
  visit("task", concat(entry.id.task));
  visit("run_id", csv_cell(entry.run_id));
  visit("host", csv_cell(entry.host));
  visit("user", csv_cell(entry.user));
  visit("uid", csv_cell(entry.uid));
  visit("account", csv_cell(entry.account));
  visit("name", csv_cell(entry.name));
  visit("started", csv_cell(entry.started));
  visit("ended", csv_cell(entry.ended));
  visit("wall_seconds", csv_cell(entry.wall_seconds));
  visit("reason", csv_cell(entry.reason));
  visit("code", csv_cell(entry.code));
  visit("signal", csv_cell(entry.signal));
  visit("cpus", csv_cell(entry.cpus));
  visit("cpu_seconds", csv_cell(entry.cpu_seconds));
  visit("memory_bytes", csv_cell(entry.memory_bytes));
  visit("rogues", csv_cell(entry.rogues));
  visit("gpus", concat(entry.gpus));
  const Hours hours = Hours::of(entry);
  each_column(hours, std::span(kHoursFields).first(accounting::kFirstHoursFields), visit);
  visit("command", csv_cell(entry.command));
  visit("outcome", to_string(entry.outcome));
  visit("requested_cpus", csv_cell(entry.requested_cpus));
  visit("suspended_seconds", csv_cell(entry.suspended_seconds));
  each_column(hours, std::span(kHoursFields).subspan(accounting::kFirstHoursFields), visit);
}

// Each figure stands at its own position, and the fixed columns fill the others.
template <typename Visit>
void each_column(const Entry& entry, Visit visit) {
  using accounting::kFigureColumns;
  size_t visited = 0;
  size_t figure = 0;
  each_fixed_column(entry, [&](std::string_view name, std::string_view cell) {
    visit(name, cell);
    ++visited;
    while (figure < kFigureColumns.size() && kFigureColumns[figure].position == visited + 1) {
      const auto& [integer, real] = entry.figures[figure];
      visit(kFigureColumns[figure].name, integer ? csv_cell(integer) : csv_cell(real));
      ++visited;
      ++figure;
    }
  });
}

struct Group {
  std::string key;
  const std::string& name;
  const Total& total;
};

template <typename Visit>
void each_column(const Group& group, Visit visit) {
  visit(group.key, csv_cell(group.name));
  visit("reports", concat(group.total.reports));
  visit("failed", concat(group.total.failed));
  visit("unmeasured", concat(group.total.unmeasured));
  each_column(group.total.hours, kHoursFields, visit);
  for (const Outcome cause : kCountedOutcomes) {
    visit(to_string(cause), concat(group.total.by_outcome[static_cast<size_t>(cause)]));
  }
}

enum class Part : bool { names, cells };

template <typename Record>
std::string csv_line(const Record& record, Part part = Part::cells) {
  std::string line;
  each_column(record, [&](std::string_view name, std::string_view cell) {
    line.append(part == Part::names ? name : cell) += ',';
  });
  line.back() = '\n';
  return line;
}

std::string outcome(const Entry& entry) {
  if (entry.succeeded() || std::ranges::count(kCountedOutcomes, entry.outcome) > 0) {
    return to_string(entry.outcome);
  }
  if (entry.reason == "exited" && entry.code) return concat("exit ", *entry.code);
  const char* name = entry.signal < 128U ? signal_name(entry.signal.value_or(0)) : nullptr;
  if (entry.reason == "signaled" && name != nullptr) return concat("SIG", name);
  return std::string(entry.reason);
}

std::string size_cell(const std::optional<uint64_t>& count) {
  return count ? to_string(Bytes{*count}) : kUnknownFigure;
}

std::vector<std::string> table_row(const Entry& entry, const Palette& palette) {
  constexpr double kLongestSpan = 9e9;  // in seconds, of a Duration
  std::optional<Duration> wall;
  if (entry.wall_seconds && *entry.wall_seconds < kLongestSpan)
    wall = std::chrono::round<Duration>(std::chrono::duration<double>(*entry.wall_seconds));
  const auto busy = ratio(entry.cpu_seconds, entry.running_seconds());
  return {to_string(entry.id),
          shown_text(entry.user, 32),
          shown_text(entry.host, 64),
          shown_text(entry.ended.substr(0, entry.ended.find_first_of(".Z")), 32),
          shown(wall),
          palette.paint(entry.failed() ? Colour::red : Colour::green, outcome(entry)),
          entry.floats && !entry.requested_cpus ? "shared" : shown(entry.cpus_asked_for()),
          shown(busy, 1),
          size_cell(entry.memory_bytes),
          size_cell(entry.peak_held_bytes()),
          size_cell(entry.needed_bytes()),
          concat(entry.gpus),
          shown_text(entry.name.empty() ? entry.command : entry.name)};
}

std::string totals_table(const Totals& totals, const Palette& palette) {
  std::string key = to_string(totals.key);
  std::ranges::transform(key, key.begin(), toupper);
  Rows rows{{key, "REPORTS", "FAILED", "CORE-HOURS", "REQUESTED", "IDLE", "GPU-HOURS", "IDLE",
             "GIB-HOURS", "IDLE"}};
  const auto add = [&rows](const std::string& name, const Total& total) {
    const Hours& hours = total.hours;
    rows.push_back({name, concat(total.reports), concat(total.failed), shown(hours.core, 1),
                    shown(hours.requested_cpu, 1),
                    percent(ratio(hours.wasted_cpu, hours.requested_cpu)), shown(hours.gpu, 1),
                    percent(ratio(hours.idle_gpu, hours.gpu)), shown(hours.memory_gib, 1),
                    percent(ratio(hours.wasted_memory_gib, hours.memory_gib))});
  };
  Total all;
  for (const auto& [name, total] : totals.groups) {
    add(shown_text(name), total);
    all += total;
  }
  if (totals.groups.size() > 1) add(palette.paint(Colour::bold, "(all)"), all);
  if (all.unmeasured == 0) return table(rows);
  return concat(table(rows), "The core-hours of ", counted(all.unmeasured, "report"),
                " are unknown, and left out.\n");
}

std::string json_line(const Group& group) {
  Json json;
  json["schema"] = kTotalsSchema;
  json[group.key] = group.name.empty() ? Json() : Json(group.name);
  json["reports"] = group.total.reports;
  json["failed"] = group.total.failed;
  json["unmeasured"] = group.total.unmeasured;
  for (const auto& [name, member] : kHoursFields) {
    const auto& hours = group.total.hours.*member;
    json[name] = hours ? Json(std::round(*hours * 1e6) / 1e6) : Json();
  }
  for (const Outcome cause : kCountedOutcomes) {
    json[to_string(cause)] = group.total.by_outcome[static_cast<size_t>(cause)];
  }
  return dump(json) + '\n';
}

}  // namespace

ReportList::ReportList(ReportFormat format, Palette palette) : format_(format), palette_(palette) {
  if (format == ReportFormat::csv) text_ = csv_line(Entry{}, Part::names);
  if (format != ReportFormat::table) return;
  rows_.push_back({"JOB", "USER", "HOST", "ENDED (UTC)", "WALL", "OUTCOME", "CPUS", "BUSY", "LIMIT",
                   "HELD", "NEEDED", "GPUS", "NAME"});
  widest_ = rows_.front();
}

void ReportList::add(const Entry& entry) {
  if (format_ == ReportFormat::json) text_.append(entry.line) += '\n';
  if (format_ == ReportFormat::csv) text_ += csv_line(entry);
  if (format_ == ReportFormat::table) rows_.push_back(table_row(entry, palette_));
}

bool ReportList::is_due() const {
  return rows_.size() >= kRowsAtOnce || text_.size() >= kBytesAtOnce;
}

std::string ReportList::take() {
  if (rows_.empty()) return std::exchange(text_, {});
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i].size() > widest_[i].size()) widest_[i] = row[i];
    }
  }
  // The widest cells so far set the columns, in a first line that is not shown.
  rows_.insert(rows_.begin(), widest_);
  const std::string text = table(std::exchange(rows_, {}));
  return text.substr(text.find('\n') + 1);
}

std::string format_totals(const Totals& totals, ReportFormat format, const Palette& palette) {
  if (format == ReportFormat::table) return totals_table(totals, palette);
  const std::string key = to_string(totals.key);
  std::string text;
  if (format == ReportFormat::csv) text = csv_line(Group{key, {}, {}}, Part::names);
  for (const auto& [name, total] : totals.groups) {
    const Group group{key, name, total};
    text += format == ReportFormat::csv ? csv_line(group) : json_line(group);
  }
  return text;
}

}  // namespace pinfold::render
