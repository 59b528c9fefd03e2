// The words and figures of a job's page, whether the terminal or a browser shows them.
// All of its text is safe for a terminal.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "report/read/runs.h"

namespace pinfold::story {

enum class State { running, succeeded, failed };

struct Headline {
  State state = State::running;
  std::string words;     // "running", "exited with status 0"
  std::string duration;  // " for 2 h 5 min", " after 2 h 5 min", or empty
};

// Use against what was granted.
struct Gauge {
  std::string name;
  std::optional<double> fraction;
  std::string words;
};

using Facts = std::vector<std::pair<std::string, std::string>>;

struct HostOverview {
  std::string name;
  std::string run;                   // its run id and its component
  std::optional<Headline> headline;  // if the job has other hosts
  std::vector<Gauge> gauges;
  std::string stalls;
  std::vector<std::string> notes;
};

// The processes of one name on all hosts.
struct ProgramUse {
  std::string name;
  uint64_t count = 0;
  double cpu_seconds = 0;
  std::optional<double> part_of_cpu;  // of the job's CPU time
  Bytes peak_held;                    // on one host
  double peak_at = 0;                 // seconds since the run began
};

struct Overview {
  Headline headline;
  std::optional<Duration> wall_time;
  size_t cpus = 0;                  // on the hosts that have reported
  std::optional<double> busy_cpus;  // their mean
  Facts facts;
  size_t host_count = 0;
  std::vector<Gauge> together;      // of all hosts, if there are several
  Facts balance;                    // between its hosts, and between its GPUs
  std::vector<HostOverview> hosts;  // all, or of many those that stand out
  Facts other_hosts;                // those without a report, and those that are not shown
  std::vector<ProgramUse> programs;
  std::vector<std::string> advice;
};

struct Recording;
[[nodiscard]] Overview overview_of(const accounting::Run& run, const Recording& recording);

// "Job 42.1" or "Job 42.1, run 1 of 2", for each of the runs that join_runs() gave.
[[nodiscard]] std::vector<std::string> titles_of(const std::vector<accounting::Run>& runs);

}  // namespace pinfold::story
