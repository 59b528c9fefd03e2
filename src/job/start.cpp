#include "job/start.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "cgroup/walk.h"
#include "device/inventory.h"
#include "job/bindings.h"
#include "job/dead_jobs.h"
#include "job/enclosure/enclosure.h"
#include "job/finish.h"
#include "job/host_resources.h"
#include "job/monitor_process.h"
#include "job/pid_map.h"
#include "job/recover.h"
#include "job/site_settings.h"
#include "job/sweep.h"
#include "job/unowned_memory.h"
#include "ledger/repair.h"
#include "ledger/run_id.h"
#include "placement/place.h"
#include "topology/host.h"

namespace pinfold::job {
namespace {

// All that can be learnt before taking the ledger's lock, which other launches wait for.
struct Plan {
  const Launch& launch;
  ledger::Record record;
  topology::Topology topology;
  std::vector<Device> devices;  // also those that are only there to be fenced
  Terms terms;
};

// The scheduler removes it when the job is cancelled.
Result<cgroup::Foreign> find_scheduler_cgroup(const std::string& path) {
  auto found = cgroup::find_foreign(path);
  if (found || !cgroup::vanished(found.error())) return found;
  return found.error().with_kind(ErrorKind::gone);
}

Requested requested_by(const Launch& launch) {
  const Request& request = launch.request;
  const size_t cpus =
      request.cpus ? request.cpus->size() : std::max(request.cores, request.threads);
  return {.cpus = cpus > 0 ? std::optional<unsigned>(cpus) : std::nullopt,
          .memory = request.memory,
          .time_limit = launch.time_limit,
          .counts_cores = request.cores > 0};
}

Result<Plan> gather(const Host& host, const Launch& launch) {
  const Config& config = host.config();
  const Request& request = launch.request;
  Plan plan{launch};
  plan.topology = TRY(topology::of_host(config.state_dir));
  const bool needs_device =
      !request.devices.empty() || request.gpu_memory || !request.device_ids.empty();
  plan.devices =
      TRY(device::inventory(config.devices, config.state_dir, device::Retry{needs_device}));
  topology::attach_devices(plan.topology, plan.devices);

  ledger::Record& record = plan.record;
  record.id = launch.id;
  record.run_id = ledger::new_run_id();
  record.boot_id = host.store().boot_id;
  record.origin =
      launch.origin.value_or(Origin{.scheduler = kOtherScheduler, .id = to_string(launch.id)});
  record.uid = launch.user ? launch.user->uid : getuid();
  record.user = launch.user ? launch.user->name : proc::user_name(*record.uid);
  record.become_user = launch.user.has_value();
  record.labels = request.labels;
  record.requested = launch.requested.value_or(requested_by(launch));
  record.time_limit = launch.time_limit;
  record.owner = launch.owner;
  record.monitored = launch.needs_monitor;
  if (launch.scheduler_cgroup)
    record.observed = TRY(find_scheduler_cgroup(*launch.scheduler_cgroup));
  record.root =
      TRY(cgroup::locate_root(config.cgroup_root, cgroup::Delegation{launch.may_ask_systemd}));
  if (plan.devices.empty()) cgroup::leave_out_devices(record.root);
  plan.terms = TRY(terms_of(config, launch, record));
  record.footer = plan.terms.footer;
  record.idle_gpus_warn = plan.terms.idle_gpus_warn;
  record.idle_gpus_end = plan.terms.idle_gpus_end;
  record.private_areas =
      scratch::Areas::of(plan.terms.private_areas, concat(record.id, '-', record.run_id), config);
  // Making the area asks again, but there the wait would hold up every other start and end.
  if (!record.private_areas.tmp.empty()) TRY(scratch::check_tmp_answers(config));
  return plan;
}

Status build(Job& job, const Plan& plan) {
  // These come first, since any user can read the run id from the job's cgroup.
  const scratch::Areas& areas = job.record().private_areas;
  TRY(scratch::make(areas, job.host->config()));
  if (const auto& user = plan.launch.user) {
    TRY(scratch::make_tmp_directory(areas, plan.launch.tmp_directory, *user));
  }
  if (plan.terms.lacks_private_areas) job.progress().unenforced.emplace_back("private");
  job.progress().environment =
      TRY(enclosure_of(job.record()).build(job, plan.devices, plan.launch.request.best_effort));
  job.progress().among_gpus = std::ranges::any_of(plan.devices, device::is_readable);
  // The directory is there before any task, so that a task can mount it.
  TRY(job.host->store().live(job.record().id));
  job.progress().environment["PINFOLD_PID_MAP"] = pid_map_path(job);
  return {};
}

// Recovery removes the cgroups of a start that crashed, so they must be ours before it is booked.
Status check_name_is_free(const Host& host, const ledger::Record& record) {
  const cgroup::Tree tree = TRY(cgroup::Tree::open(record.root, to_string(record.id)));
  if (!tree.exists() || host.store().jobs.has(to_string(record.id))) return {};
  return make_error(ErrorKind::duplicate,
                    concat(tree.tracker().directory.path(), " exists, and is not a job of ",
                           host.config().state_dir),
                    "use another job id, or remove that cgroup");
}

enum class Try : bool { may_be_repeated, last };

// What an attempt has seen under the ledger's lock.
struct Situation {
  BytesByNode unowned;  // this alone is learnt before
  Site site;
  Bookings bookings;
  bool needs_sweep = false;
};

Result<Grant> place(const Plan& plan, const Site& site, const Bookings& bookings,
                    const BytesByNode& unowned) {
  const Request& request = plan.terms.request;
  if (unowned.empty()) return placement::place(plan.topology, site, bookings, request);
  auto grant = placement::place(plan.topology, site, with_unowned(bookings, unowned), request);
  if (grant || !placement::place(plan.topology, site, bookings, request)) return grant;
  return grant.error().with_remedy(concat(
      total_of(unowned), " of shared memory belongs to no job; 'pinfold doctor memory' names it"));
}

// A watched job that would be refused runs all the same, and books nothing.
Status add_grant(const Plan& plan, const Site& site, Result<Grant> placed, Try which,
                 ledger::Record& record) {
  const bool will_try_again = which == Try::may_be_repeated && placed.failed_as(ErrorKind::no_room);
  if (!placed && plan.terms.mode == Mode::watch && !will_try_again) {
    record.refusal = printable(placed.error().cause);
    const Request& request = plan.terms.request;
    placed = Grant{.cpus = plan.topology.cpus() - site.reserved_cpus,
                   .mems = plan.topology.memory_nodes(),
                   .floats = true,
                   .memory = request.memory,
                   .swap = request.swap,
                   .pids = request.pids};
  }
  record.grant = plan.terms.added_to(TRY(std::move(placed)));
  return {};
}

// The cgroups are built under the ledger's lock, so that no change of a pool can pass this job by.
Result<Job> book_and_build(const Host& host, ledger::Ledger& ledger, const Plan& plan,
                           Situation& seen, Try which) {
  ledger::Record record = plan.record;
  record.root = TRY(cgroup::prepare_root(record.root));
  const Site& site = seen.site = site_within(record.root, host.config().site, plan.topology);
  seen.bookings = ledger.bookings();
  TRY(check_name_is_free(host, record));
  TRY(add_grant(plan, site, place(plan, site, seen.bookings, seen.unowned), which, record));
  record.started = std::chrono::system_clock::now();
  record.started_uptime = uptime();

  Job job{&host};
  job.journal = TRY(ledger.book(std::move(record)));
  const Lock lock = job.journal.adopt_lock();
  const Status built = [&]() -> Status {
    TRY(build(job, plan));
    TRY(resize_shared_pools(host, ledger, plan.topology, site));
    job.progress().stage = Stage::running;
    return job.journal.save();
  }();
  if (built) return job;
  // What cannot be undone now stays booked, for recovery.
  Status undone = enclosure_of(job.record()).undo(job, uptime());
  if (undone) undone = remove_private_areas(job);
  if (undone) undone = ledger.release(job.journal);
  if (undone) undone = resize_shared_pools(host, ledger, plan.topology, site);
  job.log_failure(undone, "cannot undo its start");
  return built.error();
}

BytesByNode unowned_memory_for(const Host& host, const Plan& plan) {
  return plan.terms.request.memory ? unowned_memory(host, plan.topology) : BytesByNode();
}

Result<Job> attempt(const Host& host, const Plan& plan, Situation& seen,
                    Try which = Try::may_be_repeated) {
  ledger::Ledger ledger = TRY(ledger::Ledger::lock(host.store()));
  if (!ledger.is_valid()) {
    TRY(ledger::repair(host.store(), ledger, plan.record.root));
    // A crash or a reboot may have left dead jobs.
    seen.needs_sweep |= !TRY(list_jobs(host)).empty();
  }
  auto job = book_and_build(host, ledger, plan, seen, which);
  if (!job) cgroup::tidy_root(plan.record.root);
  ledger.commit();
  return job;
}

bool is_blocked(const Result<Job>& job) {
  return job.failed_as(ErrorKind::no_room) || job.failed_as(ErrorKind::duplicate);
}

std::vector<JobId> obstacles_to(const Plan& plan, const Error& refusal, const Situation& seen,
                                const std::vector<DeadJob>& dead) {
  const JobId& id = plan.record.id;
  // Once the id is free, the next attempt tells what else is in the way.
  if (std::ranges::count(dead, id, &DeadJob::id) > 0) return {id};
  if (refusal.kind == ErrorKind::duplicate) return {};
  return jobs_in_the_way(dead, seen.bookings, [&](const Bookings& left) {
    return static_cast<bool>(place(plan, seen.site, left, seen.unowned));
  });
}

// Clears away the dead jobs that block this one, and no others. Trouble with them is theirs: the
// next attempt says whether it stops this one.
Result<Job> attempt_past_dead_jobs(const Host& host, const Plan& plan, Situation& seen) {
  DeadJobs dead = TRY(find_dead_jobs(host, plan.record.root));
  if (dead.bookings && *dead.bookings != seen.bookings) {
    // Unless a job has come or gone since, a journal has been removed or the ledger is stale.
    log::if_failed(check_ledger(host), "cannot repair the ledger");
    dead = TRY(find_dead_jobs(host, plan.record.root));
  }
  while (true) {
    // Even if no job is dead now: another process may just have cleared one away.
    auto job = attempt(host, plan, seen);
    const std::vector<JobId> ids =
        is_blocked(job) ? obstacles_to(plan, job.error(), seen, dead.jobs) : std::vector<JobId>();
    if (ids.empty()) {
      seen.needs_sweep |=
          dead.monitor_is_missing || !std::ranges::all_of(dead.jobs, &DeadJob::is_attended);
      return job;
    }
    Recovery recovery;
    recover_jobs(host, ids, recovery);
    log_recovery(recovery);
    std::erase_if(dead.jobs,
                  [&](const DeadJob& tried) { return std::ranges::count(ids, tried.id) > 0; });
    seen.unowned = unowned_memory_for(host, plan);
  }
}

}  // namespace

Result<Job> start(const Host& host, const Launch& launch) {
  const Plan plan = TRY(gather(host, launch));
  Situation seen{unowned_memory_for(host, plan)};
  auto job = attempt(host, plan, seen);
  if (is_blocked(job)) job = attempt_past_dead_jobs(host, plan, seen);
  if (job.failed_as(ErrorKind::no_room) && plan.terms.mode == Mode::watch) {
    job = attempt(host, plan, seen, Try::last);
  }
  if (seen.needs_sweep) {
    log::if_failed(start_background_sweep(host), "dead jobs stay until 'pinfold gc' is run");
  }
  if (!job) return job.error().during(concat("job ", launch.id));
  if (const Status spawned = launch.needs_monitor ? spawn_monitor(*job) : Status(); !spawned) {
    job->log_failure(abandon(*job), "cannot undo its start");
    return spawned.error();
  }
  return job;
}

}  // namespace pinfold::job
