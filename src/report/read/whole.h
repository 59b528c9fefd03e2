// What the reports of one run say of the job as a whole. docs/accounting.md gives the rules.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "report/read/runs.h"

namespace pinfold::accounting {

// It points into its Run.
struct Whole {
  const report::Report* leader = nullptr;    // the host that ran the script, or else the first
  const report::Report* decisive = nullptr;  // the host that tells best why the run ended
  const report::Report* worst = nullptr;     // the host that a user should look at first
  report::Reason reason = report::Reason::exited;
  Exit exit;
  Outcome outcome = Outcome::ok;
  std::optional<Duration> wall_time;
  Duration suspended{};  // not every host learns of that

  // A host counts once for each component of a heterogeneous job that it is in.
  size_t host_count = 0;
  std::vector<AllocatedHost> missing;  // of the hosts without a report, those that one names

  [[nodiscard]] bool timed_out() const {
    return outcome == Outcome::timeout || reason == report::Reason::timeout;
  }
  // The part of a wall time in which the job was not suspended.
  [[nodiscard]] std::optional<Duration> running(std::optional<Duration> wall) const {
    return wall ? std::optional(*wall - std::min(*wall, suspended)) : std::nullopt;
  }
};

[[nodiscard]] Whole whole_of(const Run& run);

// Whether the job had this host, and did no work on it.
[[nodiscard]] bool is_unused(const report::Report& report);

// The CPUs that the job asked for on this host, or else all that it could run on.
[[nodiscard]] inline size_t cpus_had(const report::Report& report) {
  return report.cpus_asked_for().value_or(report.cpu_count());
}

// A figure of all hosts together. It is unknown if it is on one of them.
template <typename Figure>
[[nodiscard]] auto sum_over(const Run& run, Figure figure) {
  auto sum = figure(run.front());
  for (size_t i = 1; i < run.size(); ++i) {
    const auto part = figure(run[i]);
    sum = sum && part ? decltype(sum)(*sum + *part) : std::nullopt;
  }
  return sum;
}

}  // namespace pinfold::accounting
