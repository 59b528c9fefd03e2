#include "report/read/entry.h"

#include <simdjson.h>

#include <algorithm>
#include <bitset>
#include <cerrno>
#include <cmath>

#include "base/id_set.h"
#include "base/text.h"
#include "device/id.h"
#include "report/moments.h"
#include "report/reason_names.h"
#include "report/report.h"
#include "report/verdict.h"

namespace pinfold::accounting {

// Holds the text of timestamps that had to be converted to our format.
struct Rewritten {
  std::string started;
  std::string ended;
};

namespace {

using simdjson::dom::element;
using ColumnSet = std::bitset<kFigureColumns.size()>;

// Far above any true figure, and low enough that no sum becomes infinite.
constexpr double kLargestAmount = 1e18;

// Takes each member as the type it must have. Null and missing ones stay unknown. One of another
// type makes the report invalid, since it would otherwise be counted with a wrong figure.
class EntryBuilder {
 public:
  explicit EntryBuilder(Rewritten& rewritten) : rewritten_(rewritten) {}

  Result<Entry> build(element report) {
    each_member(report, "the line", [this](auto key, element value) { read_member(key, value); });
    if (schema_ > report::kSchema) {
      return Error{concat("its schema is ", *schema_), "read it with a later Pinfold", ENOTSUP};
    }
    const std::pair<const char*, bool> needed[] = {{"schema", schema_ == report::kSchema},
                                                   {"job", job_.has_value()},
                                                   {"task", task_.has_value()},
                                                   {"run_id", !entry_.run_id.empty()},
                                                   {"exit.reason", !entry_.reason.empty()}};
    for (const auto& [name, present] : needed) {
      if (!present && invalid_member_.empty())
        return Error{concat("it is not a report: it has no ", name)};
    }
    if (!invalid_member_.empty())
      return Error{concat("it is not a report: ", invalid_member_,
                          " has a value of the wrong type or range")};
    entry_.id = {*job_, *task_};
    const auto reason = static_cast<report::Reason>(
        std::ranges::find(report::kReasons, entry_.reason) - std::begin(report::kReasons));
    const auto oom_kills = std::get<figure_column("oom_kills")>(entry_.figures).integer;
    entry_.outcome = outcome_named(outcome_).value_or(
        report::outcome_by_end(reason, entry_.code > 0U, oom_kills > 0U));
    return entry_;
  }

 private:
  void reject(std::string_view key) {
    if (invalid_member_.empty()) invalid_member_ = key;
  }

  template <typename T>
  bool take(element value, std::string_view key, T& target) {
    if (value.is_null()) return false;
    if (value.get(target) == simdjson::SUCCESS) return true;
    reject(key);
    return false;
  }

  void take(element value, std::string_view key, std::optional<double>& target) {
    double amount = 0;
    if (!take(value, key, amount)) return;
    if (amount < 0 || amount > kLargestAmount) reject(key);
    target = amount;
  }

  // Tools that know only doubles write 4096 back as 4096.0.
  void take(element value, std::string_view key, std::optional<uint64_t>& target) {
    if (uint64_t count = 0; value.get(count) == simdjson::SUCCESS) {
      target = count;
    } else if (const auto amount = amount_of(value, key)) {
      if (std::floor(*amount) != *amount) reject(key);
      if (invalid_member_.empty()) target = static_cast<uint64_t>(*amount);
    }
  }

  // A database may give our timestamps back in its own form and zone, but filters compare text.
  void take_time(element value, std::string_view key, std::string_view& target,
                 std::string& storage) {
    constexpr std::string_view kOurs = "2026-01-05T09:00:00.000Z";
    if (!take(value, key, target)) return;
    if (target.size() == kOurs.size() && target[10] == 'T' && target.back() == 'Z') return;
    const auto moment = parse_timestamp(target);
    if (!moment) return reject(key);
    target = storage = format_timestamp(*moment);
  }

  std::optional<double> amount_of(element value, std::string_view key) {
    std::optional<double> amount;
    take(value, key, amount);
    return amount;
  }

  template <typename Visit>
  void each_member(element value, std::string_view key, Visit visit) {
    simdjson::dom::object object;
    if (!take(value, key, object)) return;
    for (const auto member : object) visit(member.key, member.value);
  }

  template <typename Visit>
  void each_item(element value, std::string_view key, Visit visit) {
    simdjson::dom::array array;
    if (!take(value, key, array)) return;
    for (const element item : array) visit(item);
  }

  void read_member(std::string_view key, element value) {
    if (key == "schema") take(value, key, schema_);
    if (key == "job") take(value, key, job_);
    if (key == "task") take(value, key, task_);
    if (key == "run_id") take(value, key, entry_.run_id);
    if (key == "host") take(value, key, entry_.host);
    if (key == "user") take(value, key, entry_.user);
    if (key == "uid") take(value, key, entry_.uid);
    if (key == "command") take(value, key, entry_.command);
    if (key == "started") take_time(value, key, entry_.started, rewritten_.started);
    if (key == "ended") take_time(value, key, entry_.ended, rewritten_.ended);
    if (key == "wall_seconds") take(value, key, entry_.wall_seconds);
    if (key == "suspended_seconds") take(value, key, entry_.suspended_seconds);
    if (key == "outcome") take(value, key, outcome_);
    if (key == "running") take(value, key, entry_.running);
    if (key == "requested") read_requested(value);
    if (key == "labels") read_labels(value);
    if (key == "origin") read_origin(value);
    if (key == "unused") read_unused(value);
    if (key == "exit") read_exit(value);
    if (key == "grant") read_grant(value);
    if (key == "cpu") read_cpu(value);
    if (key == "rogues") read_rogues(value);
    if (key == "watch") read_watch(value);
    if (key == "devices") each_item(value, key, [this](element device) { read_device(device); });
    read_figures(key, value, 0, ColumnSet().set());
  }

  void read_labels(element labels) {
    each_member(labels, "labels", [this](std::string_view key, element value) {
      if (key == "account") take(value, key, entry_.account);
      if (key == "name") take(value, key, entry_.name);
      // For a report without an origin.
      if (key == "array_task" && entry_.shown_id.empty() && value.is_string())
        take(value, key, entry_.shown_id);
      // Labels are free, so these have not always had to be text.
      if (!value.is_string()) return;
      if (key == "project") take(value, key, entry_.project);
      if (key == "queue" || (key == "partition" && entry_.queue.empty()))
        take(value, key, entry_.queue);
    });
  }

  void read_origin(element origin) {
    each_member(origin, "origin", [this](std::string_view key, element value) {
      if (key == "scheduler") take(value, key, entry_.scheduler);
      if (key == "cluster") take(value, key, entry_.cluster);
      if (key == "id") take(value, key, entry_.shown_id);
      if (key == "host_count") take(value, key, entry_.host_count);
      if (bool leads = true; key == "leads" && take(value, key, leads)) entry_.follows = !leads;
    });
  }

  void read_requested(element requested) {
    each_member(requested, "requested", [this](std::string_view key, element value) {
      if (key == "cpus") take(value, key, entry_.requested_cpus);
    });
  }

  void read_unused(element unused) {
    each_member(unused, "unused", [this](std::string_view key, element value) {
      if (key == "cpus") take(value, key, entry_.cpus);
    });
  }

  void read_exit(element exit) {
    each_member(exit, "exit", [this](std::string_view key, element value) {
      if (key == "code") take(value, key, entry_.code);
      if (key == "signal") take(value, key, entry_.signal);
      if (key == "reason" && take(value, key, entry_.reason) &&
          std::ranges::count(report::kReasons, entry_.reason) == 0) {
        reject("exit.reason");
      }
    });
  }

  void read_grant(element grant) {
    each_member(grant, "grant", [this](std::string_view key, element value) {
      if (key == "memory_bytes") take(value, key, entry_.memory_bytes);
      if (key == "floats") take(value, key, entry_.floats);
      if (std::string_view list; key == "cpus" && take(value, key, list)) {
        const auto cpus = CpuSet::parse(list);
        if (!cpus) reject(key);
        if (cpus && !cpus->empty()) entry_.cpus = cpus->size();
      }
      if (key != "devices") return;
      each_item(value, key, [this](element device) {
        if (std::string_view id; take(device, "devices", id) && device::is_gpu(id)) ++entry_.gpus;
      });
    });
  }

  void read_cpu(element cpu) {
    std::optional<double> user;
    std::optional<double> system;
    each_member(cpu, "cpu", [&](std::string_view key, element value) {
      if (key == "user_seconds") take(value, key, user);
      if (key == "system_seconds") take(value, key, system);
    });
    if (user && system) entry_.cpu_seconds = *user + *system;
  }

  // The paths of `columns` lead to the object that `key` is in, which is `depth` levels down.
  void read_figures(std::string_view key, element value, size_t depth, ColumnSet columns) {
    ColumnSet deeper;
    for (size_t i = 0; i < kFigureColumns.size(); ++i) {
      const auto& path = kFigureColumns[i].path;
      if (!columns[i] || path[depth] != key) continue;
      if (depth + 1 < path.size() && !path[depth + 1].empty()) {
        deeper[i] = true;
      } else if (kFigureColumns[i].is_integer) {
        take(value, key, entry_.figures[i].integer);
      } else {
        take(value, key, entry_.figures[i].real);
      }
    }
    if (deeper.none()) return;
    each_member(value, key, [&](std::string_view inner_key, element inner_value) {
      read_figures(inner_key, inner_value, depth + 1, deeper);
    });
  }

  void read_rogues(element rogues) {
    each_member(rogues, "rogues", [this](std::string_view key, element value) {
      if (key == "count") take(value, key, entry_.rogues);
    });
  }

  void read_watch(element watch) {
    each_member(watch, "watch", [this](std::string_view key, element value) {
      if (key != "effects") return;
      entry_.effects.emplace();
      each_item(value, key, [this](element item) {
        std::string_view name;
        if (!take(item, "effects", name)) return;
        const auto* effect = std::ranges::find(report::kEffects, name, &report::Effect::name);
        if (effect != report::kEffects.end())
          entry_.effects->set(effect - report::kEffects.begin());
      });
    });
  }

  void read_device(element device) {
    bool granted = true;
    std::optional<double> of_card;
    std::optional<double> of_share;
    each_member(device, "devices", [&](std::string_view key, element value) {
      if (key == "granted") take(value, key, granted);
      if (key == "mean_utilization_percent") take(value, key, of_card);
      if (key == "share_utilization_percent") take(value, key, of_share);
    });
    const auto percent = of_share ? of_share : of_card;
    if (!granted || !percent) return;
    entry_.idle_gpus = entry_.idle_gpus.value_or(0) + std::max(0.0, 1 - *percent / 100);
  }

  Rewritten& rewritten_;
  Entry entry_;
  std::optional<uint64_t> schema_;
  std::optional<uint64_t> job_;
  std::optional<uint64_t> task_;
  std::string_view outcome_;
  std::string_view invalid_member_;  // the first member of a wrong type
};

}  // namespace

bool is_binary(std::string_view line) {
  return !line.empty() && !line.starts_with('{') && !simdjson::validate_utf8(line);
}

struct EntryParser::State {
  simdjson::dom::parser parser;
  Rewritten rewritten;
};

EntryParser::EntryParser() : state_(std::make_unique<State>()) {}
EntryParser::~EntryParser() = default;

Result<Entry> EntryParser::parse(std::string_view line) {
  simdjson::dom::parser& parser = state_->parser;
  // The library's limit counts the innermost value as a level.
  auto fault = parser.capacity() < line.size() ? parser.allocate(line.size(), kDeepestNesting + 1)
                                               : simdjson::SUCCESS;
  element report;
  if (fault == simdjson::SUCCESS) fault = parser.parse(line.data(), line.size()).get(report);
  if (fault == simdjson::DEPTH_ERROR) {
    return Error{concat("it nests deeper than ", kDeepestNesting, " levels")};
  }
  if (fault == simdjson::MEMALLOC) return os_error(ENOMEM, "parse it");
  if (fault == simdjson::UTF8_ERROR) return Error{"it is not UTF-8"};
  if (fault != simdjson::SUCCESS) return Error{"it is incomplete, or is not JSON"};
  auto entry = EntryBuilder(state_->rewritten).build(report);
  if (entry) entry->line = line;
  return entry;
}

}  // namespace pinfold::accounting
