#include "job/compose.h"

#include <algorithm>
#include <csignal>

#include "cgroup/counters.h"
#include "job/bindings.h"
#include "job/device_files.h"
#include "proc/host.h"
#include "report/verdict.h"

namespace pinfold::job {
namespace {

// The kernel's counters, completed with what the shepherds and the sampler saved.
Usage final_usage(const Job& job, bool had_rogues) {
  const ledger::Progress& progress = job.progress();
  const Usage& saved = progress.usage;
  Usage usage = cgroup::read_counters(job.tree);
  usage.raise_peaks(saved);
  const bool all_reaped = !had_rogues && !progress.left_processes && progress.tasks == 0;
  if (!usage.user_time && all_reaped && job.of_this_boot()) {
    usage.user_time = saved.user_time;
    usage.system_time = saved.system_time;
  }
  if (!usage.oom_kills) {
    usage.limit_exceeded.reset();
    return usage;
  }
  // What was saved of an observed job's leaf may be counted there still, until its owner removes
  // it.
  const uint64_t saved_kills = saved.oom_kills.value_or(0);
  usage.oom_kills = job.record().observed ? std::max(*usage.oom_kills, saved_kills)
                                          : *usage.oom_kills + saved_kills;
  const bool at_limit = saved.limit_exceeded.value_or(usage.limit_exceeded == true);
  usage.limit_exceeded = *usage.oom_kills > 0 && job.record().grant.memory && at_limit;
  return usage;
}

}  // namespace

Usage usage_so_far(const Job& job) {
  return final_usage(job, true);
}

report::Report compose_report(const Job& job, cgroup::KillResult killed) {
  const ledger::Record& record = job.record();
  const ledger::Progress& progress = job.progress();
  report::Report report{record.id,  record.run_id,    proc::host_name(), record.user,
                        record.uid, progress.command, record.labels};
  if (record.started) report.started = format_timestamp(*record.started);
  report.ended = format_timestamp(std::chrono::system_clock::now());
  if (record.started_uptime && job.of_this_boot())
    report.wall_time = uptime() - *record.started_uptime;

  auto [found, stuck] = std::move(killed);
  report.grant = record.grant;
  report.usage = final_usage(job, found.count > 0);
  report.devices = device_usage(job);
  report.unenforced = progress.unenforced;
  report.degraded = progress.degraded || is_displaced(job);

  report.exit = progress.exit.value_or(Exit{});
  // A task whose shepherd has not spoken was cut short: by this Finish, or by a kill just before.
  // Only a kill spoils another task's success: a launcher's helper tasks often outlast their job.
  const bool was_killed = progress.killed && (!progress.exit || progress.exit->succeeded());
  const bool cut_short =
      progress.tasks > 0 && !progress.lost && (was_killed || (found.count > 0 && !progress.exit));
  if (cut_short) report.exit = {.signal = SIGKILL};
  report.reason =
      report::verdict({report.exit, report.usage.limit_exceeded == true, progress.timed_out,
                       progress.killed || cut_short, progress.lost});
  cgroup::ProcessList rogues = progress.rogues;
  rogues.add(found);
  report.rogues = {rogues.count, std::move(rogues.processes), stuck.count,
                   std::move(stuck.processes)};
  return report;
}

}  // namespace pinfold::job
