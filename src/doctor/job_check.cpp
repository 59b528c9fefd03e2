// The live jobs, and the processes that attend to them.
#include <set>

#include "base/text.h"
#include "doctor/checks.h"
#include "doctor/programs.h"
#include "job/lifecycle.h"
#include "job/listing.h"
#include "job/monitor_process.h"
#include "job/orphan.h"
#include "job/recover.h"
#include "job/time_limit.h"
#include "proc/process.h"

namespace pinfold::doctor {
namespace {

void name_jobs(const std::vector<JobId>& ids, std::string_view trouble, std::string remedy,
               Findings& findings) {
  if (ids.empty()) return;
  findings.warn(concat(counted(ids.size(), "job"), ' ', trouble, ": ", printable(join(ids, " "))),
                std::move(remedy));
}

// The processes that attend to running jobs, as far as they do not.
struct Unattended {
  std::vector<JobId> without_monitor;
  std::vector<JobId> overdue;
  std::vector<std::string> stopped;  // "the monitor of job 1.1 (process 42)"

  void look_at(const job::Job& job);
  void report(Findings& findings) const;
};

void Unattended::look_at(const job::Job& job) {
  const auto& record = job.record();
  const auto& progress = job.progress();
  if (!job.of_this_boot()) return;
  // A job that has only just started is about to get its monitor.
  const bool is_new = !progress.monitor && record.started_uptime &&
                      uptime() - *record.started_uptime < std::chrono::seconds(10);
  if (job::lacks_monitor(job) && !is_new) without_monitor.push_back(record.id);
  if (job::is_overdue(job)) overdue.push_back(record.id);

  const auto note = [&](std::string_view role, pid_t pid) {
    stopped.push_back(concat("the ", role, " of job ", record.id, " (process ", pid, ')'));
  };
  if (progress.monitor && is_stopped(progress.monitor->pid) && job::has_monitor(job))
    note("monitor", progress.monitor->pid);
  std::set<std::string> supervisors = progress.tasks.names;
  if (!record.monitored && record.owner.process)
    supervisors.insert(std::to_string(record.owner.process->pid));
  for (const std::string& name : supervisors) {
    if (const auto pid = parse_integer<pid_t>(name); pid && is_stopped(*pid))
      note("supervisor", *pid);
  }
}

void Unattended::report(Findings& findings) const {
  name_jobs(without_monitor, "whose monitor is missing, so that no time limit is enforced",
            "run 'pinfold gc', which starts a new monitor, or let pinfold-agent run", findings);
  name_jobs(overdue, "still running past the time limit", "run 'pinfold gc', which kills such jobs",
            findings);
  if (stopped.empty()) return;
  findings.warn("stopped, and so unable to enforce a time limit or to end a job: " +
                    printable(join(stopped, ", "), 1024),
                "continue each with 'kill -CONT PID', or end its job with 'pinfold finish --job'");
}

}  // namespace

Status check_jobs(const Config& config, Findings& findings) {
  const auto host = TRY(job::Host::open(config));
  const std::vector<JobId> ids = TRY(job::list_jobs(*host));
  std::vector<JobId> stuck;
  std::vector<JobId> unreported;
  std::vector<JobId> orphaned;
  std::vector<JobId> degraded;
  std::vector<JobId> moved;
  Unattended unattended;
  for (const JobId& id : ids) {
    const auto live = job::Job::open(*host, id);
    if (live.failed_as(ErrorKind::gone)) continue;
    if (!live) return live.error();
    const job::Listing listing = job::describe(*live);
    if (!live->progress().moved_out.empty()) moved.push_back(id);
    if (listing.state == "stuck") {
      stuck.push_back(id);
    } else if (live->progress().unbooked) {
      unreported.push_back(id);
    } else if (job::is_orphaned(*live)) {
      orphaned.push_back(id);
    } else {
      unattended.look_at(*live);
      if (listing.degraded) degraded.push_back(id);
    }
  }
  name_jobs(stuck, "with processes that cannot be killed",
            "their reports name the file system or driver that they wait for; fix that, or reboot",
            findings);
  name_jobs(unreported, "whose report could not be stored",
            "make room in spool_dir, and run 'pinfold gc'", findings);
  name_jobs(orphaned, "whose owner is gone", "run 'pinfold gc', or let pinfold-agent run",
            findings);
  unattended.report(findings);
  name_jobs(degraded, "that lost a CPU", "bring it back online", findings);
  if (!moved.empty()) {
    findings.fail(concat("other software has moved processes out of ", counted(moved.size(), "job"),
                         ": ", printable(join(moved, " "))),
                  "see where in /proc/PID/cgroup, and keep that software away from jobs; the usual "
                  "ones are cgrulesengd, pam_cgroup and pam_systemd");
  }
  if (findings.all().empty()) findings.ok(counted(ids.size(), "live job"));
  return {};
}

}  // namespace pinfold::doctor
