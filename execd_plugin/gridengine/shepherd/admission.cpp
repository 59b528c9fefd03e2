#include "execd_plugin/gridengine/shepherd/admission.h"

#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "cgroup/cpuset.h"
#include "device/inventory.h"
#include "execd_plugin/gridengine/settings.h"
#include "job/grow.h"
#include "job/recover.h"
#include "job/start.h"
#include "topology/host.h"

namespace pinfold::gridengine {
namespace {

constexpr const char* kRunFile = "pinfold_run";

bool is_shortage(const Error& error) {
  return error.code == EBUSY || error.code == ENOSPC;
}

// An owner can name any core with `-binding explicit`.
Status check_within_reach(const job::Host& host, const CpuSet& cpus,
                          const topology::Topology& machine) {
  if (cpus.empty()) return {};
  const auto root = host.usual_root();
  const auto reach = root ? cgroup::binding_of(*root) : std::nullopt;
  const CpuSet open = reach && !reach->cpus.empty() ? reach->cpus : machine.cpus();
  if (open.contains(cpus)) return {};
  return bad_job(concat("the job is bound to CPUs ", cpus - open, ", which no job here can have"),
                 concat("choose from CPUs ", open));
}

// execd has made the directory anew, so it is done with the run that had it before.
void end_earlier_run(const job::Host& host, const TaskName& name) {
  auto earlier = job::Job::open(host, name.id);
  if (!earlier || earlier->record().owner.path != name.job_directory) return;
  if (auto lock = earlier->lock_running()) job::finish_orphan(*earlier, std::move(*lock));
}

// Slots can outnumber the free cores, as when jobs are suspended. The job then shares the pool.
Result<job::Job> start_or_share(const job::Host& host, job::Launch launch) {
  auto job = job::start(host, launch);
  if (job || launch.request.cores == 0 || !is_shortage(job.error())) return job;
  launch.request.cores = 0;
  job = job::start(host, launch);
  if (!job) return job;
  if (const auto lock = job->lock_running()) {
    job->progress().unenforced.emplace_back("cpus");
    job->save().ignore();
  }
  return job;
}

Result<job::Job> start_job(const job::Host& host, TaskSpec spec, const proc::Account& owner,
                           const std::string& bin_dir, topology::Topology machine) {
  const Config& config = host.config();
  topology::attach_devices(machine, TRY(device::inventory(config.devices, config.state_dir)));
  if (spec.slots_are_in_doubt()) {
    // A host need not be allowed to ask. Its limits are then as generous as sge_shepherd's own.
    spec.slots = ask_slots(bin_dir, spec.name.id, spec.config["host"]).value_or(spec.slots);
  }
  const std::vector<std::string> names = complexes_to_ask(spec, settings_of(config), machine);
  const Consumables consumables =
      names.empty() ? Consumables() : TRY(ask_qmaster(bin_dir, spec.name.id.job, names));

  job::Launch launch{.id = spec.name.id,
                     .request = TRY(make_request(spec, consumables, settings_of(config), machine)),
                     .user = owner,
                     .owner = {.path = spec.name.job_directory},
                     .monitored = !spec.is_master()};
  if (spec.is_master()) launch.owner.process = TRY(proc::identify(getpid()));
  end_earlier_run(host, spec.name);
  auto job = start_or_share(host, launch);
  if (job) return job;
  // Its earlier run is stuck, or another launcher has used its number.
  if (job.error().code == EEXIST) return blame(Failed::job, job.error());
  if (launch.request.devices.empty() || !is_shortage(job.error())) return job;
  return blame(Failed::queue, job.error().with_remedy(concat(
                                  "the qmaster counts on more GPUs than are free here, so check ",
                                  settings_of(config).gpu_complex, " against 'pinfold zones'")));
}

}  // namespace

Result<Admission> admit(const job::Host& host, const Spool& spool, const TaskSpec& spec,
                        const proc::Account& owner, const std::string& bin_dir) {
  const topology::Topology machine = TRY(topology::of_host(host.config().state_dir));
  const CpuSet binding = TRY(binding_of(spec, settings_of(host.config()), machine));
  TRY(check_within_reach(host, binding, machine));

  const Fd run_file = TRY(TRY(Spool::open(spec.name.job_directory, spool.admin())).lock(kRunFile));
  const std::string run_id = TRY(read_all(run_file.get(), kRunFile));
  if (run_id.empty()) {
    job::Job job = TRY(start_job(host, spec, owner, bin_dir, machine));
    const Status noted = write_all(run_file.get(), job.record().run_id, kRunFile);
    // Away from the master task, the next task can widen the grant before this one has joined.
    const bool is_part = !spec.is_master() && !binding.empty();
    if (noted) return Admission{std::move(job), is_part ? std::optional(binding) : std::nullopt};
    job::abandon(job).ignore();
    return noted.error();
  }

  Admission admission{TRY(job::Job::open(host, spec.name.id, run_id))};
  const ledger::Record& record = admission.job.record();
  if (binding.empty() || record.grant.floats) return admission;
  // Beside the master task, execd binds each task afresh, to cores that the job was not granted.
  if (record.monitored) TRY(job::grow(admission.job, binding));
  TRY(admission.job.lock_running()).release();
  if (admission.job.record().grant.cpus.contains(binding)) admission.cpus = binding;
  return admission;
}

}  // namespace pinfold::gridengine
