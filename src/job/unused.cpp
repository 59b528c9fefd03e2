// The report of a host on which a job never started. It has no journal, cgroup or booking.
#include <algorithm>

#include "base/log.h"
#include "delivery/deliverer.h"
#include "device/inventory.h"
#include "job/compose.h"
#include "job/lifecycle.h"
#include "job/report_writer.h"
#include "ledger/run_id.h"
#include "proc/host.h"

namespace pinfold::job {

Result<report::Report> report_unused(const Host& host, const UnusedHost& unused, Cause cause,
                                     const std::optional<Exit>& exit) {
  const Timestamp now = std::chrono::system_clock::now();
  const Timestamp since = std::min(unused.since, now);
  const report::Verdict verdict = report::verdict(report::with_cause({.exit = exit}, cause));
  report::Report report{.id = unused.id,
                        .run_id = ledger::new_run_id(),
                        .host = proc::host_name(),
                        .user = unused.user.name,
                        .uid = unused.user.uid,
                        .labels = unused.description.labels,
                        .started = format_timestamp(since),
                        .ended = format_timestamp(now),
                        .wall_time = now - since,
                        .exit = verdict.exit,
                        .reason = verdict.reason,
                        .grant = unused.grant,
                        .usage = {.user_time = Duration{},
                                  .system_time = Duration{},
                                  .peak_memory = Bytes{},
                                  .peak_held = Bytes{},
                                  .oom_kills = 0,
                                  .limit_exceeded = false,
                                  .left = Bytes{},
                                  .needed = Bytes{}},
                        .origin = unused.description.origin,
                        .unused = report::Unused{unused.cpus}};
  report.first_cause = report::outcome_of(cause);
  report.requested = unused.description.requested;
  if (!unused.description.suspension_is_unknown) {
    report.suspended = std::min<Duration>(unused.description.suspended, now - since);
  }
  report.grant.job_class = JobClass::dedicated;
  const Config& config = host.config();
  for (const Device& gpu : device::readable_gpus(config.devices, config.state_dir)) {
    if (std::ranges::count(unused.grant.devices, gpu.id) == 0) continue;
    report.devices.push_back({.id = gpu.id, .figures = {Bytes{}, Bytes{}, 0.0, Duration{}}});
  }
  add_device_facts(config, report.devices);
  TRY(store_only_copy(config, report::encode(report)));
  log::if_failed(delivery::start_deliverer(config), "a report waits");
  return report;
}

}  // namespace pinfold::job
