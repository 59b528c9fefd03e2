// The table of a job's figures. Reports, CSV, metrics and the peaks are all made from it.
//
// A new figure needs its member in resource/usage.h, a row here, the code that reads it
// (cgroup/counters.cpp for one of the kernel's), and its entries in conf/report.schema.json and
// the manual.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "resource/usage.h"

namespace pinfold::figures {

// The kinds of row. Each says where its values are: saved() is what a report keeps, and live() is
// what the metrics show.

// A value for the whole run so far.
template <typename T>
struct Total {
  constexpr explicit Total(std::optional<T> Usage::*in_usage) : member(in_usage) {}
  auto& saved(auto& usage) const { return usage.*member; }
  const auto& live(const Usage& usage, const Gauges& /*now*/) const { return saved(usage); }

  using Value = T;
  std::optional<T> Usage::*member;
};

// The same, for one half of a Stall.
struct StallTotal {
  auto& saved(auto& usage) const { return usage.*stall.*part; }
  const auto& live(const Usage& usage, const Gauges& /*now*/) const { return saved(usage); }

  using Value = Duration;
  Stall Usage::*stall;
  std::optional<Duration> Stall::*part;
};

// A value that rises and falls, and that reports do not keep.
template <typename T>
struct Current {
  constexpr explicit Current(std::optional<T> Gauges::*in_gauges) : gauge(in_gauges) {}
  const auto& live(const Usage& /*usage*/, const Gauges& now) const { return now.*gauge; }

  using Value = T;
  std::optional<T> Gauges::*gauge;
};

// A value that rises and falls, of which reports keep the highest.
template <typename T>
struct Peak : Current<T> {
  constexpr Peak(std::optional<T> Usage::*in_usage, std::optional<T> Gauges::*in_gauges)
      : Current<T>(in_gauges), member(in_usage) {}
  auto& saved(auto& usage) const { return usage.*member; }

  std::optional<T> Usage::*member;
};

template <typename Row>
concept IsSaved = requires(const Row& row, Usage& usage) {
  row.saved(usage);
};
template <typename Row>
concept IsPeak = std::is_same_v<Row, Peak<typename Row::Value>>;

// The keys that lead to a member of a report. The unused ones are null.
using Path = std::array<const char*, 3>;

// A figure is left out of an output for which it has no name. Released names never change.
struct Names {
  Path json{};
  struct {
    size_t position = 0;  // from 1, among all columns. A new column takes the next free number
    std::string_view name;
  } csv;
  struct {
    std::string_view name;  // a counter if it ends in _total, and otherwise a gauge
    std::string_view help;
    std::string_view label;  // for rows that share a name
    std::string_view label_value;
  } metric;
};

// Calls visit(row, names) for each figure, in the order of a report's members.
template <typename Visit>
constexpr void for_each(Visit visit) {
  const auto row = [&visit](const auto& values, const Names& names) { visit(values, names); };
  using Metric = decltype(Names::metric);
  const auto cpu = [](std::string_view mode) {
    return Metric{"pinfold_job_cpu_seconds_total", "CPU time.", "mode", mode};
  };
  const auto io = [](std::string_view direction) {
    return Metric{"pinfold_job_io_bytes_total", "Block I/O.", "direction", direction};
  };
  const auto stall = [](std::string_view resource) {
    return Metric{"pinfold_job_stall_seconds_total", "Time in which some task waited.", "resource",
                  resource};
  };

  row(Total(&Usage::user_time), {.json = {"cpu", "user_seconds"}, .metric = cpu("user")});
  row(Total(&Usage::system_time), {.json = {"cpu", "system_seconds"}, .metric = cpu("system")});

  row(Peak(&Usage::peak_memory, &Gauges::memory),
      {.json = {"memory", "peak_bytes"},
       .metric = {"pinfold_job_memory_bytes", "Memory, with page cache."}});
  row(Peak(&Usage::peak_held, &Gauges::held),
      {.json = {"memory", "peak_held_bytes"},
       .csv = {18, "peak_held_bytes"},
       .metric = {"pinfold_job_memory_held_bytes", "Anonymous and shared memory."}});
  row(Peak(&Usage::peak_swap, &Gauges::swap),
      {.json = {"memory", "peak_swap_bytes"},
       .metric = {"pinfold_job_swap_bytes", "Swap in use."}});
  row(Peak(&Usage::peak_by_node, &Gauges::held_by_node), {.json = {"memory", "peak_by_node"}});
  row(Total(&Usage::oom_kills),
      {.json = {"memory", "oom_kills"},
       .csv = {19, "oom_kills"},
       .metric = {"pinfold_job_oom_kills_total", "Processes killed for memory."}});
  row(Total(&Usage::limit_exceeded), {.json = {"memory", "limit_exceeded"}});
  row(Total(&Usage::left), {.json = {"memory", "left_bytes"}});
  row(Total(&Usage::needed), {.json = {"memory", "needed_bytes"}, .csv = {30, "needed_bytes"}});
  row(Total(&Usage::refaulted), {.json = {"memory", "refault_bytes"}});

  row(Total(&Usage::read), {.json = {"io", "read_bytes"}, .metric = io("read")});
  row(Total(&Usage::written), {.json = {"io", "write_bytes"}, .metric = io("write")});

  row(StallTotal{&Usage::cpu_stall, &Stall::some},
      {.json = {"pressure", "cpu", "some_seconds"}, .metric = stall("cpu")});
  row(StallTotal{&Usage::cpu_stall, &Stall::full}, {.json = {"pressure", "cpu", "full_seconds"}});
  row(StallTotal{&Usage::memory_stall, &Stall::some},
      {.json = {"pressure", "memory", "some_seconds"}, .metric = stall("memory")});
  row(StallTotal{&Usage::memory_stall, &Stall::full},
      {.json = {"pressure", "memory", "full_seconds"}});
  row(StallTotal{&Usage::io_stall, &Stall::some},
      {.json = {"pressure", "io", "some_seconds"}, .metric = stall("io")});
  row(StallTotal{&Usage::io_stall, &Stall::full}, {.json = {"pressure", "io", "full_seconds"}});

  row(Peak(&Usage::peak_processes, &Gauges::threads), {.json = {"peak_processes"}});
  // These two are not in "cpu", whose members a reader can add up.
  row(Peak(&Usage::peak_busy, &Gauges::busy), {.json = {"peak_busy_cpus"}});
  row(Total(&Usage::supervisor_time), {.json = {"supervisor_cpu_seconds"}});
  row(Current(&Gauges::processes), {.metric = {"pinfold_job_processes", "Live processes."}});
}

}  // namespace pinfold::figures
