#include "report/read/advice.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "report/read/whole.h"

namespace pinfold::accounting {
namespace {

using report::Reason;
using report::Report;
using Advice = std::vector<std::string>;

constexpr double kMargin = 1.2;
// Advise asking for less only if this part of the grant, or less, is enough.
constexpr double kWorthReducing = 2.0 / 3;
// A run shorter than this is mostly start-up, and has had few samples.
constexpr Duration kShortRun = std::chrono::seconds(10);
constexpr double kNotableStall = 0.25;
constexpr double kIdleGpuPercent = 15;

// A size that a person would type.
Bytes round_up(double size) {
  const auto count = static_cast<uint64_t>(std::min(size, 1e18));
  const uint64_t unit = gib(1).count;
  if (count > unit) return {(count + unit - 1) / unit * unit};
  return std::max(Bytes{std::bit_ceil(count)}, mib(32));
}

// The host's report for which `measure` is highest.
template <typename Measure>
const Report& highest(const Run& run, Measure measure) {
  return *std::ranges::max_element(run, {}, measure);
}

std::string each_host(const Run& run) {
  return run.size() > 1 ? " on each host" : "";
}

std::optional<Bytes> memory_needed(const Report& report) {
  const Usage& usage = report.usage;
  // The kernel's peak counts page cache too, but misses nothing between samples.
  const auto peak =
      report.wall_time < kShortRun ? std::max(usage.peak_memory, usage.peak_held) : usage.peak_held;
  if (!peak) return std::nullopt;
  return *peak + usage.peak_swap.value_or(Bytes{});
}

void advise_more_memory(const Run& run, Advice& advice) {
  const auto at_limit = [](const Report& report) {
    return report.reason == Reason::oom || report.usage.limit_exceeded == true;
  };
  const Report& worst = highest(run, at_limit);
  if (at_limit(worst) && worst.grant.memory) {
    advice.push_back(concat("asked for ", *worst.grant.memory, " and ran out: ask for ",
                            round_up(2.0 * worst.grant.memory->count), each_host(run)));
  } else if (!at_limit(worst)) {
    advice.emplace_back("memory ran out outside the job: run it again, and tell the admins");
  }
}

void advise_less_memory(const Run& run, Advice& advice) {
  if (!std::ranges::all_of(run, [](const Report& r) { return memory_needed(r).has_value(); }))
    return;
  const Report& most = highest(run, memory_needed);
  const Bytes needed = memory_needed(most).value_or(Bytes{});
  const Bytes enough = round_up(kMargin * needed.count);
  if (!most.grant.memory || enough.count > kWorthReducing * most.grant.memory->count) return;
  advice.push_back(concat("asked for ", *most.grant.memory, ", held ", needed, ": ask for ", enough,
                          each_host(run)));
}

std::optional<double> busy_cpus(const Report& report) {
  const auto used = report.cpu_time();
  if (!used || report.wall_time < kShortRun) return std::nullopt;
  return seconds(*used) / seconds(*report.wall_time);
}

void advise_fewer_cpus(const Run& run, Advice& advice) {
  if (!std::ranges::all_of(run, [](const Report& r) { return busy_cpus(r).has_value(); })) return;
  const Report& most = highest(run, busy_cpus);
  const double busy = busy_cpus(most).value_or(0);
  // One thread needs no margin.
  const double enough = busy <= 1.05 ? 1 : std::ceil(busy * kMargin);
  const size_t granted = most.grant.cpus.size();
  if (most.grant.floats || enough > kWorthReducing * granted) return;
  advice.push_back(concat("had ", granted, " hardware threads, kept ", fixed(busy, 1),
                          " busy: ask for ", counted(static_cast<uint64_t>(enough), "thread"),
                          each_host(run)));
}

void advise_fewer_hosts(const Run& run, Advice& advice) {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> names;
  for (const Report& report : run) {
    if (is_unused(report)) names.push_back(printable(report.node(), 64));
  }
  const size_t count = names.size();
  if (count == 0 || count == run.size()) return;
  if (count > kMostNamed) {
    names.resize(kMostNamed);
    names.push_back(concat("and ", count - kMostNamed, " more"));
  }
  advice.push_back(
      concat("never used ", join(names, ", "), ": ask for fewer hosts, or start work on each one"));
}

void advise_on_stalls(const Run& run, Advice& advice) {
  const std::pair<Stall Usage::*, const char*> stalls[] = {
      {&Usage::cpu_stall, "a CPU: start fewer threads, or ask for more cores"},
      {&Usage::memory_stall, "memory: ask for more, which also leaves room for page cache"},
      {&Usage::io_stall, "disks: read and write in larger pieces, or use a faster file system"}};
  for (const auto& stall : stalls) {
    const auto part = [&stall](const Report& report) {
      const auto& some = (report.usage.*stall.first).some;
      return some && report.wall_time >= kShortRun ? seconds(*some) / seconds(*report.wall_time)
                                                   : 0;
    };
    if (const double worst = part(highest(run, part)); worst >= kNotableStall)
      advice.push_back(
          concat("waited ", fixed(worst * 100, 0), "% of the time for ", stall.second));
  }
}

void advise_on_gpus(const Run& run, Advice& advice) {
  size_t unused = 0;
  size_t slow = 0;
  for (const Report& report : run) {
    for (const device::Usage& gpu : report.devices) {
      const auto& peak = gpu.figures.peak_memory;
      if (gpu.over_share && gpu.share && peak) {
        advice.push_back(concat("asked for ", *gpu.share, " of a GPU, held ", *peak, ": ask for ",
                                round_up(kMargin * peak->count)));
      }
      if (!gpu.granted)
        advice.push_back(concat("used ", printable(gpu.id, 64), ", which it was not granted"));
      const auto& percent = gpu.figures.mean_utilization;
      if (!gpu.granted || gpu.share || !percent || report.wall_time < kShortRun) continue;
      if (*percent < kIdleGpuPercent) ++(*percent == 0 && peak == Bytes{} ? unused : slow);
    }
  }
  if (unused > 0)
    advice.push_back(concat("never used ", counted(unused, "GPU"), ": ask for fewer"));
  if (slow > 0) {
    advice.push_back(concat("kept ", counted(slow, "GPU"), " under ", fixed(kIdleGpuPercent, 0),
                            "% busy: ask for a share of one, or feed it faster"));
  }
}

}  // namespace

std::vector<std::string> advise(const Run& run) {
  const auto any = [&run](auto holds) { return std::ranges::any_of(run, holds); };
  const Whole ending = whole_of(run);
  const bool killed_for_memory =
      any([](const Report& r) { return r.reason == Reason::oom || r.usage.oom_kills > 0U; });
  const bool pressed_for_memory = any([](const Report& r) {
    return r.wall_time >= kShortRun && r.usage.memory_stall.some >= kNotableStall * *r.wall_time;
  });
  // A run that failed may have stopped before its real work.
  const bool did_its_work = ending.reason == Reason::timeout ||
                            (ending.reason == Reason::exited && ending.exit.code.value_or(0) == 0);
  Advice advice;
  if (killed_for_memory) advise_more_memory(run, advice);
  if (ending.reason == Reason::timeout) advice.emplace_back("ran out of time: ask for more");
  if (did_its_work) advise_fewer_hosts(run, advice);
  // A host without a report may have needed the most.
  if (did_its_work && !killed_for_memory && ending.host_count == run.size()) {
    if (!pressed_for_memory) advise_less_memory(run, advice);
    advise_fewer_cpus(run, advice);
  }
  advise_on_stalls(run, advice);
  advise_on_gpus(run, advice);
  if (ending.reason == Reason::exited && any([](const Report& r) { return r.rogues.count > 0; }))
    advice.emplace_back("left processes running: end the script with 'wait', or stop them");
  return advice;
}

}  // namespace pinfold::accounting
