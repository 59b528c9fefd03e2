// The events that concern the node as a whole.
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/slurm/helper/background.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/helper/extra.h"
#include "execd_plugin/slurm/helper/facts.h"
#include "execd_plugin/slurm/note.h"

namespace pinfold::slurm {
namespace {

bool is_over(const Master& master, const job::Host& host, const Directory& notes, uint32_t job) {
  const auto note = load_note(notes, job);
  if (note && note->boot_id != host.boot_id()) return true;
  const auto facts = master.job(job);
  if (!facts) return facts.failed_as(ErrorKind::gone);
  if (facts->completing) return false;
  const unsigned attempt = note && note->origin ? note->origin->attempt.value_or(0) : 0;
  return facts->closed || facts->requeued || (attempt > 0 && facts->restarts >= attempt);
}

Result<Mode> mode_of_live_job(const Event& event) {
  const auto host = TRY(job::Host::open(TRY(load_config(event.config_file))));
  return TRY(job::Run::open_own(*host, key_of(TRY(notes_of(*host)), event.job))).grant().mode;
}

}  // namespace

Result<Reply> node_up(const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  TRY(note_install(notes));
  TRY(forget_node(notes));
  TRY(start_in_background("sweep", host, event));
  TRY(resume_archive(host, event));
  return Reply{};
}

Result<Reply> sweep(const job::Host& host, const Event& event) {
  const Master master(event.slurm_conf);
  const Directory notes = TRY(notes_of(host));
  std::set<uint32_t> jobs;
  for (const std::string& file : TRY(notes.list())) {
    std::string_view name = file;
    if (name.starts_with(kRefusalPrefix)) name.remove_prefix(kRefusalPrefix.size());
    if (const auto job = parse_integer<uint32_t>(name.substr(0, name.find('.')))) jobs.insert(*job);
  }
  for (const uint32_t job : jobs) {
    if (!is_over(master, host, notes, job)) continue;
    TRY(forget_job(notes, job));
    TRY(notes.remove_file(concat(kRefusalPrefix, job)));
  }
  job::recover_and_log(host);
  if (!event.no_extra) TRY(update_extra_now(master, host, event));
  // So that no job has to wait for it.
  TRY(threads_per_core(master, notes, event));
  return Reply{};
}

Status leave_job_cgroups(const job::Host& host) {
  TRY(host.prepare_shared_root());
  return host.move_to_supervisors();
}

bool is_watched(const Event& event) {
  // A job keeps the mode that it started with.
  if (const auto started = mode_of_live_job(event)) return *started == Mode::watch;
  // The job's note may be what has failed, and a step's own variables are its user's.
  return is_in_watch_mode(event.config_file, [&]() -> Result<config::Subject> {
    const JobFacts facts = TRY(Master(event.slurm_conf).job(event.job));
    if (!facts.uid) return Error{"slurmctld does not say whose job it is"};
    Description description;
    add_facts(facts, description);
    return config::Subject::of(description.labels, proc::user_name(*facts.uid), *facts.uid);
  });
}

bool drains_node(ErrorKind kind) {
  switch (kind) {
    // These are about one job. Slurm removes a job's cgroup when the job is cancelled.
    case ErrorKind::gone:
    case ErrorKind::suspended:
    case ErrorKind::over_limit:
    case ErrorKind::master_silent:
      return false;
    // Slurm has checked the request against its own view of the node, which is therefore wrong.
    case ErrorKind::bad_request:
    case ErrorKind::no_room:
    case ErrorKind::too_large:
    case ErrorKind::duplicate:
    case ErrorKind::unenforceable:
    case ErrorKind::host_fault:
      break;
  }
  return true;
}

void drain_node(const Event& event, const Error& cause) {
  log::if_failed(Master(event.slurm_conf).drain(node_name(event), "pinfold: " + cause.text()),
                 "the node stays open");
}

}  // namespace pinfold::slurm
