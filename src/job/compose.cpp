#include "job/compose.h"

#include <algorithm>

#include "cgroup/counters.h"
#include "device/inventory.h"
#include "job/bindings.h"
#include "job/device_files.h"
#include "job/enclosure/enclosure.h"
#include "job/events.h"
#include "job/moved_out.h"
#include "job/need_watch.h"
#include "job/recording.h"
#include "job/watch_mode.h"
#include "proc/host.h"

namespace pinfold::job {
namespace {

void leave_out_supervisors(const ledger::Progress& progress, Usage& usage) {
  if (!usage.user_time || !usage.system_time) return;
  for (const auto& [step, times] : progress.supervisor_times) {
    const Duration user = std::min(times[0], *usage.user_time);
    const Duration system = std::min(times[1], *usage.system_time);
    *usage.user_time -= user;
    *usage.system_time -= system;
    usage.supervisor_time = usage.supervisor_time.value_or(Duration{}) + user + system;
  }
}

// The kernel's counters, completed with what the supervisors and the sampler saved.
Usage final_usage(const Job& job, bool had_rogues) {
  const ledger::Progress& progress = job.progress();
  const Usage& saved = progress.usage;
  Usage usage = cgroup::read_counters(job.tree);
  usage.raise_peaks(saved);
  const bool all_reaped = !had_rogues && !progress.left_processes && progress.tasks.size() == 0;
  if (!usage.user_time && all_reaped && job.of_this_boot()) {
    usage.user_time = saved.user_time;
    usage.system_time = saved.system_time;
  }
  leave_out_supervisors(progress, usage);
  if (!usage.oom_kills) {
    usage.limit_exceeded.reset();
    return usage;
  }
  usage.oom_kills =
      enclosure_of(job.record()).total_oom_kills(*usage.oom_kills, saved.oom_kills.value_or(0));
  const bool at_limit = saved.limit_exceeded.value_or(usage.limit_exceeded == true);
  usage.limit_exceeded = *usage.oom_kills > 0 && job.record().grant.memory && at_limit;
  return usage;
}

}  // namespace

void add_device_facts(const Config& config, std::vector<device::Usage>& used) {
  if (used.empty()) return;
  const std::vector<Device> devices =
      device::inventory(config.devices, config.state_dir).value_or({});
  for (device::Usage& use : used) {
    const auto device = std::ranges::find(devices, use.id, &Device::id);
    if (device == devices.end()) continue;
    use.number = device::number_of(*device, devices);
    use.capacity = device->memory;
  }
}

Usage usage_so_far(const Job& job) {
  return final_usage(job, true);
}

report::Circumstances circumstances_of(const Job& job) {
  const ledger::Progress& progress = job.progress();
  return {.exit = progress.exit,
          .timed_out = progress.timed_out,
          .killed = progress.killed,
          .lost = progress.lost,
          .ended_by_oom = progress.ended_by_oom,
          .open_tasks = progress.tasks.size()};
}

report::Report compose_report(const Job& job, cgroup::KillResult killed) {
  const ledger::Record& record = job.record();
  const ledger::Progress& progress = job.progress();
  const Description description = job.description();
  const Duration waited = description.waited;
  report::Report report{record.id,  record.run_id,    proc::host_name(), record.user,
                        record.uid, progress.command, description.labels};
  if (record.started) report.started = format_timestamp(*record.started - waited);
  report.ended = format_timestamp(std::chrono::system_clock::now());
  if (record.started_uptime && job.of_this_boot())
    report.wall_time = uptime() - *record.started_uptime + waited;

  auto [found, stuck] = std::move(killed);
  report.origin = description.origin;
  report.requested = description.requested;
  report.suspended = std::min(time_suspended(job), report.wall_time);
  report.first_cause = outcome_named(progress.first_cause);
  report.grant = record.grant;
  report.usage = final_usage(job, found.count > 0);
  report.devices = device_usage(job);
  add_device_facts(job.host->config(), report.devices);
  report.idle_gpus = progress.idle_gpus;
  report.unenforced = progress.unenforced;
  report.degraded = progress.degraded || is_displaced(job);
  report.moved_out.assign(progress.moved_out.begin(), progress.moved_out.end());
  add_recording(job, report);
  allow_for_moves(report);
  add_need(job, report);

  report::Circumstances known = circumstances_of(job);
  known.limit_exceeded = report.usage.limit_exceeded == true;
  known.found_processes = found.count > 0;
  const report::Verdict verdict = report::verdict(known);
  report.exit = verdict.exit;
  report.reason = verdict.reason;
  report.host_went_down = report.reason == report::Reason::lost && !job.of_this_boot();

  cgroup::ProcessList rogues = progress.rogues;
  rogues.add(found);
  report.rogues = {rogues.count, std::move(rogues.processes), stuck.count,
                   std::move(stuck.processes)};
  if (record.grant.is_watched()) report.watch = watch_result(job, report);
  return report;
}

std::string report_line_so_far(const Job& job) {
  const Stage stage = job.progress().stage;
  if (stage >= Stage::composed) return job.progress().report + '\n';
  if (stage == Stage::starting || !job.of_this_boot()) return {};
  report::Report report = compose_report(job, {});
  report.running = true;
  report.exit = {};
  report.reason = report::Reason::exited;
  return encode(report) + '\n';
}

}  // namespace pinfold::job
