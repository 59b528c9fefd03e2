#include "execd_plugin/gridengine/shepherd/admission.h"

#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "device/inventory.h"
#include "execd_plugin/gridengine/execd.h"
#include "execd_plugin/gridengine/failure.h"
#include "execd_plugin/gridengine/shepherd/accountant.h"
#include "topology/host.h"

namespace pinfold::gridengine {
namespace {

constexpr const char* kRunFile = "pinfold_run";

bool does_not_fit(const Result<job::Run>& run) {
  return run.failed_as(ErrorKind::no_room) || run.failed_as(ErrorKind::too_large);
}

// A user can name any core with `-binding explicit`.
Status check_usable(const job::Host& host, const CpuSet& cpus, const topology::Topology& machine) {
  if (cpus.empty()) return {};
  const CpuSet usable = host.usable(machine).cpus;
  if (usable.contains(cpus)) return {};
  return bad_job(concat("the job is bound to CPUs ", cpus - usable, ", which no job here can have"),
                 concat("choose from CPUs ", usable));
}

// execd has made the directory anew, so it is done with the run that had it before. The execd of
// another cell on this host has other directories.
void end_earlier_run(const job::Host& host, const TaskName& name) {
  auto earlier = job::Run::open_own(host, {name.id, kScheduler, name.job_directory});
  if (!earlier || earlier->owner().path != name.job_directory) return;
  earlier->finish(job::cause_of_orphan(earlier->owner()));
}

// Slots can outnumber the free cores, as when jobs are suspended. The job then shares the pool.
Result<job::Run> start_or_share(const job::Host& host, job::Launch launch) {
  auto run = job::Run::start(host, launch);
  if (launch.request.cores == 0 || !does_not_fit(run)) return run;
  launch.request.cores = 0;
  run = job::Run::start(host, launch);
  if (run) log::if_failed(run->note_unenforced("cpus"), concat("job ", launch.id, " shares CPUs"));
  return run;
}

// A host need not be allowed to ask about these two.
void settle_doubts(TaskSpec& spec, const Settings& settings, const std::string& bin_dir) {
  if (spec.slots_are_in_doubt()) {
    const auto slots = ask_slots(bin_dir, spec.name.id, spec.config["host"]);
    log::if_failed(slots, concat("job ", spec.name.id, " gets the limits of all its slots"));
    if (slots) spec.slots = *slots;
  }
  if (spec.limits_may_be_summed(settings)) {
    const auto summed = ask_if_summed(bin_dir, spec.config["pe"], spec.is_master());
    log::if_failed(summed, concat("job ", spec.name.id, ": its limits are taken to be sums"));
    spec.limits_are_summed = !summed || *summed;
  }
}

Result<Consumables> consumables_of(const TaskSpec& spec, const std::vector<std::string>& names,
                                   const std::string& bin_dir) {
  if (names.empty()) return Consumables();
  return spec.config.is_ocs() ? ask_grants(bin_dir, spec.name.id, spec.config["host"], names)
                              : ask_qmaster(bin_dir, spec.name.id.job, names);
}

Result<job::Run> start_job(const job::Host& host, const Spool& spool, TaskSpec spec,
                           const proc::Account& user, const std::string& bin_dir,
                           topology::Topology machine) {
  const Config& config = host.config();
  const Settings settings = settings_of(config);
  topology::attach_devices(machine, TRY(device::inventory(config.devices, config.state_dir)));
  settle_doubts(spec, settings, bin_dir);
  const Consumables consumables =
      TRY(consumables_of(spec, complexes_to_ask(settings, machine), bin_dir));
  Request request = TRY(make_request(spec, consumables, settings, machine));
  const bool has_hostfile = spec.is_master() && spec.config.names_program("pe");
  const std::string hostfile = has_hostfile ? spool.read("pe_hostfile").value_or("") : "";
  job::Launch launch{.id = spec.name.id,
                     .request = std::move(request),
                     .user = user,
                     .owner = {.path = spec.name.job_directory, .removal_kills = !spec.is_master()},
                     .origin = origin_of(spec, cluster_name(), hostfile),
                     .needs_monitor = !spec.is_master()};
  launch.requested = requested_of(spec, consumables, settings, launch.request);
  if (const auto made = spec.environment.find("TMPDIR"); made != spec.environment.end()) {
    launch.tmp_directory = made->second;
  }
  if (spec.is_master()) launch.owner.process = TRY(proc::identify(getpid()));

  end_earlier_run(host, spec.name);
  auto run = start_or_share(host, launch);
  if (!does_not_fit(run)) return run;
  // Such a job shares its CPUs or was assigned them, so the jobs of other queues would fail too.
  if (launch.request.devices.empty()) return run.error().with_kind(ErrorKind::host_fault);
  return run.error().with_remedy(
      concat("the qmaster counts on more GPUs than are free here, so check ", settings.gpu_complex,
             " against 'pinfold zones'"));
}

}  // namespace

Result<Admission> admit(const job::Host& host, const Spool& spool, const TaskSpec& spec,
                        const proc::Account& user, const std::string& bin_dir) {
  const topology::Topology machine = TRY(topology::of_host(host.config().state_dir));
  const CpuSet binding = TRY(binding_of(spec, settings_of(host.config()), machine));
  TRY(check_usable(host, binding, machine));

  const Spool job_directory = TRY(Spool::open(spec.name.job_directory, spool.admin()));
  const Fd run_file = TRY(job_directory.lock(kRunFile));
  const std::string run_id = TRY(read_all(run_file.get(), kRunFile));
  if (run_id.empty()) {
    job::Run run = TRY(start_job(host, spool, spec, user, bin_dir, machine));
    const Status noted = write_all(run_file.get(), run.run_id(), kRunFile);
    // Away from the master task, the next task can widen the grant before this one has entered.
    const bool is_part = !spec.is_master() && !binding.empty();
    if (noted) return Admission{std::move(run), is_part ? std::optional(binding) : std::nullopt};
    run.abandon();
    return noted.error();
  }

  learn_if_lines_are_summed(job_directory, spec, bin_dir);
  Admission admission{TRY(job::Run::open(host, spec.name.id, run_id))};
  job::Run& run = admission.run;
  if (binding.empty() || run.grant().floats) return admission;
  // Beside the master task, which owns the job, execd binds each task afresh, to cores that the job
  // was not granted.
  if (!run.owner().process) TRY(run.add_cpus(binding));
  if (run.grant().cpus.contains(binding)) admission.cpus = binding;
  return admission;
}

}  // namespace pinfold::gridengine
