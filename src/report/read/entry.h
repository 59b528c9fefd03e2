// The part of a report that filters, tables and sums need. It is read with simdjson, since
// report::decode() is too slow for a year of jobs.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/result.h"
#include "report/read/columns.h"
#include "report/watch.h"
#include "resource/job_id.h"
#include "resource/outcome.h"

namespace pinfold::accounting {

inline constexpr size_t kDeepestNesting = 64;

// The value in a FigureColumn. Its type decides which member can be set.
struct FigureValue {
  std::optional<uint64_t> integer;
  std::optional<double> real;
};

// Text is empty where it is unknown.
struct Entry {
  std::string_view line;  // the whole report
  JobId id;
  std::string_view run_id;
  std::string_view host;
  std::string_view user;
  std::optional<uint64_t> uid;
  std::string_view account;
  std::string_view project;
  std::string_view queue;  // or partition
  std::string_view name;
  std::string_view command;

  std::string_view scheduler;
  std::string_view cluster;
  std::string_view shown_id;  // as the scheduler shows it
  std::optional<uint64_t> host_count;
  bool running = false;  // it is a report so far
  bool follows = false;  // another host's exit is the job's

  std::string_view started;  // as format_timestamp() writes them
  std::string_view ended;
  std::optional<double> wall_seconds;
  std::string_view reason;  // one of report::kReasons
  std::optional<uint64_t> code;
  std::optional<uint64_t> signal;
  Outcome outcome = Outcome::ok;
  std::optional<double> suspended_seconds;

  bool floats = false;  // it owned none of its CPUs
  std::optional<uint64_t> cpus;
  std::optional<uint64_t> requested_cpus;
  std::optional<double> cpu_seconds;
  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> rogues;
  uint64_t gpus = 0;
  std::optional<double> idle_gpus;  // of those whose utilization is known: 1 - that, summed
  // Set for a job in watch mode: which of report::kEffects enforcing would have had.
  std::optional<std::bitset<report::kEffects.size()>> effects;
  std::array<FigureValue, kFigureColumns.size()> figures;  // for each of kFigureColumns

  [[nodiscard]] std::optional<uint64_t> peak_held_bytes() const {
    return std::get<figure_column("peak_held_bytes")>(figures).integer;
  }
  [[nodiscard]] std::optional<uint64_t> needed_bytes() const {
    return std::get<figure_column("needed_bytes")>(figures).integer;
  }
  // As Report::cpus_asked_for().
  [[nodiscard]] std::optional<uint64_t> cpus_asked_for() const {
    return requested_cpus || floats ? requested_cpus : cpus;
  }
  // The wall time in which it was not suspended.
  [[nodiscard]] std::optional<double> running_seconds() const {
    if (!wall_seconds) return std::nullopt;
    return std::max(0.0, *wall_seconds - suspended_seconds.value_or(0));
  }
  [[nodiscard]] std::string_view name_or_command() const { return name.empty() ? command : name; }
  [[nodiscard]] bool succeeded() const { return outcome == Outcome::ok && code == 0U; }
  // A job in which no task's end was seen has done neither. A job can outlive a task that fails or
  // is killed on a host which does not lead it.
  [[nodiscard]] bool failed() const {
    if (follows && (outcome == Outcome::failed || outcome == Outcome::cancelled)) return false;
    return outcome != Outcome::ok;
  }
};

// Whether a line is neither UTF-8 nor the start of a JSON object.
[[nodiscard]] bool is_binary(std::string_view line);

class EntryParser {
 public:
  EntryParser();
  ~EntryParser();

  // The entry's text points into `line` and into the parser, until the next call.
  Result<Entry> parse(std::string_view line);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pinfold::accounting
