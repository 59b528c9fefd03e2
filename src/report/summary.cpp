#include "report/summary.h"

#include <algorithm>
#include <cstring>

#include "base/signal_names.h"
#include "base/text.h"
#include "report/lists.h"
#include "report/options.h"
#include "report/watch.h"

namespace pinfold::report {
namespace {

constexpr size_t kMostListed = 5;
// The kernel's counters are not exact enough to speak of less.
constexpr Bytes kLeastWorthTelling = mib(8);

std::string headline(const Report& report) {
  std::string line = concat("job ", report.id, ' ', ending(report));
  if (report.wall_time) line += " after " + format_duration(*report.wall_time);
  const Usage& usage = report.usage;
  if (const auto used = report.cpu_time()) {
    line += concat("; ", format_duration(*used), " of CPU time");
    if (!report.grant.floats)
      line += concat(report.grant.cpus.size() == 1 ? " on CPU " : " on CPUs ", report.grant.cpus);
  }
  if (usage.peak_memory) {
    line += concat("; peak memory ", *usage.peak_memory);
    if (report.grant.memory) line += concat(" of ", *report.grant.memory);
  }
  return line;
}

std::string device_line(const device::Usage& device) {
  std::vector<std::string> facts;
  if (!device.granted) facts.emplace_back("used, though not granted");
  if (const auto peak = device.figures.peak_memory) facts.push_back(concat("peak memory ", *peak));
  if (device.share) {
    facts.push_back(concat(device.over_share ? "over" : "with", " a share of ", *device.share));
  }
  if (const auto percent = device.figures.mean_utilization)
    facts.push_back(fixed(*percent, 0) + "% busy");
  if (device.health) facts.push_back(*device.health);
  return concat("device ", device.id, ": ", facts.empty() ? "no figures" : join(facts, "; "));
}

void list_processes(std::vector<std::string>& lines, std::string_view heading,
                    const std::vector<proc::Process>& processes, uint64_t count) {
  if (count == 0) return;
  std::vector<std::string> names;
  for (const proc::Process& process : processes) {
    if (names.size() == kMostListed) break;
    names.push_back(concat(process.pid, " (", printable(process.command, 60), ')'));
    if (process.wchan) names.back() += " in " + *process.wchan;
  }
  lines.push_back(concat(heading, ": ", some_of(names, count)));
}

std::string scratch_line(const ScratchUse& use) {
  std::vector<std::string> parts;
  for (const auto& [size, place] : {std::pair(use.tmp, "/tmp"), std::pair(use.shm, "/dev/shm"),
                                    std::pair(use.ipc, "System V segments")}) {
    if (size > Bytes{}) parts.push_back(concat(*size, " in ", place));
  }
  if (parts.empty()) return "";
  return concat("removed its private scratch space: ", use.is_lower_bound ? "at least " : "",
                join(parts, ", "));
}

std::string watch_line(const Watch& watch) {
  std::vector<std::string> meanings;
  for (const auto& [name, meaning] : kEffects) {
    if (std::ranges::count(watch.effects, name) > 0) meanings.emplace_back(meaning);
  }
  if (meanings.empty()) return "it ran in watch mode, and enforcing would have changed nothing";
  if (!watch.refusal.empty()) meanings.front() += concat(" (", watch.refusal, ')');
  return "it ran in watch mode; enforcing would have " + join(meanings, ", and ");
}

std::string last_moment(const Report& report) {
  switch (report.reason) {
    case Reason::oom:
      return "ran out of its memory";
    case Reason::timeout:
      return "reached its time limit";
    case Reason::lost:
      if (!report.host_went_down) return "lost its owner";
      return concat("ended when ", printable(report.node(), 64), " went down");
    case Reason::signaled: {
      const char* name = signal_name(report.exit.signal.value_or(0));
      return name == nullptr ? concat("died of signal ", report.exit.signal.value_or(0))
                             : concat("died of SIG", name);
    }
    case Reason::exited:
      break;
  }
  return report.exit.code ? concat("exited with status ", *report.exit.code) : "ended";
}

std::string how_to_ask_for_more(const Report& report) {
  std::vector<std::string> names;
  for (const MemoryOption& option : memory_options(report)) {
    if (!option.name.empty()) names.push_back(name_of(report, option));
  }
  const bool is_ours = !report.origin || report.origin->scheduler == kOtherScheduler;
  if (names.empty() && is_ours) names.emplace_back("--mem");
  return concat("ask for more", names.empty() ? "" : " with ", join(names, " and "));
}

std::string first_victim(const Report& report) {
  if (report.oom_victims.empty()) return "";
  const OomVictim& victim = report.oom_victims.front();
  return concat(" (", report.usage.oom_kills > 1U ? "first " : "",
                victim.name ? printable(*victim.name, 60) + ", " : "", format_duration(victim.at),
                " into the run)");
}

}  // namespace

std::string ending(const Report& report) {
  const Outcome outcome = report.outcome();
  std::string_view cause;
  if (outcome == Outcome::oom && report.reason != Reason::oom) cause = "ran out of memory";
  if (outcome == Outcome::timeout && report.reason != Reason::timeout) {
    cause = "reached its time limit";
  }
  if (outcome == Outcome::lost && report.reason != Reason::lost) cause = "lost one of its hosts";
  if (outcome == Outcome::cancelled) cause = "was cancelled";
  return concat(cause, cause.empty() ? "" : ", and ", last_moment(report));
}

std::string oom_kills(const Report& report) {
  return concat("the kernel killed ",
                counted(report.usage.oom_kills.value_or(0), "process", "processes"),
                first_victim(report),
                report.usage.limit_exceeded == true
                    ? " at the job's memory limit; " + how_to_ask_for_more(report)
                    : " because memory ran out outside the job");
}

std::string idle_gpus_line(const IdleGpus& idle) {
  const std::string since = concat("from ", format_duration(idle.since), " into the run");
  if (idle.ended_at) {
    return concat("ended by the site's policy: its GPUs were idle for ",
                  format_duration(*idle.ended_at - idle.since), ", ", since,
                  "; ask for GPUs only for work that uses them");
  }
  return concat("left its GPUs idle ", since,
                idle.warned_at ? ", and was warned at " + format_duration(*idle.warned_at)
                               : ", for longer than the site allows");
}

std::vector<std::string> incidents(const Report& report) {
  std::vector<std::string> lines;
  if (report.usage.oom_kills > 0U) lines.push_back(oom_kills(report));
  if (report.idle_gpus) lines.push_back(idle_gpus_line(*report.idle_gpus));
  const Rogues& rogues = report.rogues;
  list_processes(lines,
                 concat(report.watch || report.grant.is_watched() ? "found " : "killed ",
                        counted(rogues.count, "leftover process", "leftover processes")),
                 rogues.processes, rogues.count);
  list_processes(lines,
                 concat(counted(rogues.stuck_count, "process is", "processes are"),
                        " stuck, so the job's resources are not free yet"),
                 rogues.stuck, rogues.stuck_count);
  if (!report.moved_out.empty()) {
    lines.push_back(concat("other software moved a process out of the job's cgroups (",
                           join(report.moved_out, ", "), "); an admin can run 'pinfold doctor'"));
  }
  if (report.usage.left >= kLeastWorthTelling) {
    lines.push_back(concat("left ", *report.usage.left,
                           " of the host's memory in use; remove its files in /dev/shm or another "
                           "tmpfs, and its System V segments"));
  }
  if (std::string line = report.scratch ? scratch_line(*report.scratch) : ""; !line.empty()) {
    lines.push_back(std::move(line));
  }
  if (report.watch) {
    lines.push_back(watch_line(*report.watch));
  } else if (!report.unenforced.empty()) {
    lines.push_back("not enforced: " + join(report.unenforced, ", "));
  }
  if (report.degraded) lines.emplace_back("one of the job's CPUs was offline for a time");
  return lines;
}

std::vector<std::string> summarize(const Report& report) {
  std::vector<std::string> lines{headline(report)};
  for (const device::Usage& device : report.devices) lines.push_back(device_line(device));
  for (std::string& line : incidents(report)) lines.push_back(std::move(line));
  return lines;
}

}  // namespace pinfold::report
