#include "report/render/formats.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "base/signal_names.h"
#include "report/moments.h"
#include "report/read/hours.h"
#include "report/render/csv.h"
#include "terminal/figures.h"

namespace pinfold::render {
namespace {

using accounting::Entry;
using accounting::Hours;
using accounting::kHoursFields;

constexpr size_t kRowsAtOnce = 2000;
constexpr size_t kBytesAtOnce = 64 << 10;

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
  visit("outcome", entry.running ? "running" : to_string(entry.outcome));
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

enum class Part : bool { names, cells };

std::string csv_line(const Entry& entry, Part part = Part::cells) {
  std::string line;
  each_column(entry, [&](std::string_view name, std::string_view cell) {
    line.append(part == Part::names ? name : cell) += ',';
  });
  line.back() = '\n';
  return line;
}

std::string outcome(const Entry& entry) {
  if (entry.running) return "running";
  if (entry.succeeded() || std::ranges::count(kCountedOutcomes, entry.outcome) > 0) {
    return to_string(entry.outcome);
  }
  if (entry.reason == "exited" && entry.code) return concat("exit ", *entry.code);
  const char* name = entry.signal < 128U ? signal_name(entry.signal.value_or(0)) : nullptr;
  if (entry.reason == "signaled" && name != nullptr) return concat("SIG", name);
  return std::string(entry.reason);
}

// A job that ran out of memory has not shown its need.
std::string need(const Entry& entry) {
  if (entry.outcome != Outcome::oom || !entry.needed_bytes())
    return shown_size(entry.needed_bytes());
  if (entry.reason != "oom" || !entry.memory_bytes) return "unknown";
  return concat('>', shown_size(entry.memory_bytes));
}

std::vector<std::string> table_row(const Entry& entry, const Palette& palette) {
  std::optional<Duration> wall;
  if (entry.wall_seconds && *entry.wall_seconds < accounting::kMostSeconds)
    wall = accounting::span_of_seconds(*entry.wall_seconds);
  const auto busy = ratio(entry.cpu_seconds, entry.running_seconds());
  // Slurm gives each task of an array a number of its own, which users hardly see.
  const bool is_slurm_task = entry.shown_id.find('_') != std::string_view::npos;
  return {
      is_slurm_task ? shown_text(entry.shown_id, 48) : to_string(entry.id),
      shown_text(entry.user, 32),
      shown_text(entry.host, 64),
      shown_text(entry.ended.substr(0, entry.ended.find_first_of(".Z")), 32),
      shown(wall),
      palette.paint(entry.failed() && !entry.running ? Colour::red : Colour::green, outcome(entry)),
      entry.floats && !entry.requested_cpus ? "shared" : shown(entry.cpus_asked_for()),
      shown(busy, 1),
      shown_size(entry.memory_bytes),
      shown_size(entry.peak_held_bytes()),
      need(entry),
      concat(entry.gpus),
      shown_text(entry.name_or_command())};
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

}  // namespace pinfold::render
