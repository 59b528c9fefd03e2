// The beginning and the end of a step. This process is a child of the step's slurmstepd, which
// plays the shepherd.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "cgroup/cpuset.h"
#include "cgroup/leaf.h"
#include "cgroup/walk.h"
#include "device/inventory.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/helper/master.h"
#include "execd_plugin/slurm/note.h"
#include "job/compose.h"
#include "job/host_resources.h"
#include "job/observed.h"
#include "job/start.h"
#include "job/task.h"
#include "job/task_setup.h"
#include "proc/timed_read.h"
#include "report/summary.h"
#include "topology/host.h"

namespace pinfold::slurm {
namespace {

constexpr uint32_t kBatchStep = 0xfffffffb;

// Where Slurm has put the step. A task knows best, unless its user has killed it already: on cgroup
// v1 a dead process seems to be in no cgroup.
Result<std::optional<StepCgroup>> find_step_cgroup(const Event& event) {
  if (!event.tasks.empty()) {
    if (auto found = step_cgroup(TRY(proc::memberships(event.tasks.back())), event.job)) {
      return found;
    }
  }
  return step_cgroup(TRY(proc::memberships(getppid())), event.job);
}

std::optional<CpuSet> affinity_of(pid_t pid) {
  const std::string status = read_file(concat("/proc/", pid, "/status")).value_or("");
  const auto list = field(status, "Cpus_allowed_list");
  return list ? CpuSet::parse(*list).or_unknown() : std::nullopt;
}

// Moving a task undoes the binding that task/affinity has given it, so that is given again. A mask
// that it merely has from slurmstepd is no binding.
Status move_in(const job::Job& job, const job::TaskLeaf& seat, pid_t task) {
  std::optional<CpuSet> binding = affinity_of(task);
  if (binding == affinity_of(getppid())) binding = seat.affinity;
  TRY(cgroup::unless_vanished(cgroup::attach(job.tree, seat.leaf, task)));
  // The kernel keeps it within the cpuset, and refuses one that lies outside.
  if (binding) static_cast<void>(cgroup::AffinityMask(binding).apply(task));
  return {};
}

// What admitting one step works with.
struct Admission {
  const job::Host& host;
  Event event;
  Note note;
  topology::Topology topology;
  std::optional<StepCgroup> slurms;  // unset where the cgroups are ours

  Result<job::Launch> launch(const std::string& note_path) const {
    job::Launch launch{.id = event.id(),
                       .user = proc::Account{proc::user_name(note.uid), note.uid},
                       .owner = {.path = note_path},
                       .monitored = true};
    Request& request = launch.request;
    request.cpus = TRY(cpus_of_cores(topology, event.cores, note.threads));
    request.memory = event.memory;
    for (const auto& [number, id] : note.gpus) request.device_ids.push_back(id);
    request.best_effort = event.best_effort;
    request.labels = note.labels;
    if (slurms) launch.observed = TRY(cgroup::find_foreign(slurms->job));
    // Slurm binds a job's memory to no node, and without a limit we cannot tell how many it needs.
    if (slurms || !event.memory) {
      const Site site = job::site_within(host.usual_root(), host.config().site, topology);
      request.mems = topology.memory_nodes() - site.closed_nodes;
    }
    return launch;
  }

  // The first step starts the job, and any that come meanwhile wait for it.
  Result<job::Job> open_or_start(const Directory& notes) const {
    const std::string name = concat(event.job);
    const Fd turn = TRY(notes.open_file(name, O_RDWR));
    TRY(lock_file(turn.get(), notes.path_of(name)));
    auto job = open_job(host, event.job);
    if (job || job.error().code != ESRCH) return job;
    job = job::start(host, TRY(launch(notes.path_of(name))));
    if (job) publish_later(host, event);
    // Slurm has checked the request, so the next job would fail too. Its own cgroup goes when a
    // job is cancelled, though.
    if (!job && !cgroup::vanished(job.error())) drain_node(event, job.error());
    return job;
  }

  Status observe(job::Job& job, const job::Lock& lock, Reply& reply) const {
    for (const auto& [name, value] : job::task_variables(job)) {
      if (name.starts_with("PINFOLD_")) reply.environment[name] = value;
    }
    if (event.tasks.empty()) {
      TRY(job::add_keeper(job, lock, getppid()));
      return job.save();
    }
    // Where Slurm's cgroups are not all set up alike, the job's may be the only one.
    reply.leaf = slurms && !slurms->step.empty() ? slurms->step : "none";
    return job::note_join(job, lock, getppid(), event.command);
  }

  Status enclose(job::Job& job, const job::Lock& lock, Reply& reply) const {
    if (slurms) {
      return Error{"Slurm has begun to make cgroups during this job", "submit it again", EINVAL};
    }
    std::optional<CpuSet> cpus;
    if (!event.step_cores.empty()) {
      cpus = TRY(cpus_of_cores(topology, event.step_cores, note.threads));
    }
    if (note.lacks_gpus && !job.progress().command) {
      job.progress().unenforced.emplace_back("devices");
    }
    const Config& config = host.config();
    describe_environment(job::task_variables(job), note.gpus,
                         TRY(device::inventory(config.devices, config.state_dir)), reply);
    const job::TaskLeaf seat = TRY(job::join(job, lock, getppid(), cpus, event.command));
    // slurmstepd reaps no task before all are admitted, so these pids are no strangers'.
    for (const pid_t task : event.tasks) TRY(move_in(job, seat, task));
    reply.leaf = seat.name;
    reply.procs_files = cgroup::procs_files(job.tree, seat.leaf);
    return {};
  }
};

Exit exit_from(int wait_status) {
  return WIFSIGNALED(wait_status) ? Exit{.signal = WTERMSIG(wait_status)}
                                  : Exit{.code = WEXITSTATUS(wait_status)};
}

Result<cgroup::Tree> open_leaf(const job::Job& job, const std::string& name) {
  cgroup::Tree leaf = TRY(job.tree.open_child(name));
  if (!job.record().observed) return leaf;
  // On cgroup v2 Slurm keeps the tasks apart from slurmstepd.
  cgroup::Tree tasks = TRY(leaf.open_child("user"));
  return tasks.exists() ? std::move(tasks) : std::move(leaf);
}

// What the step's user would otherwise never learn.
std::vector<std::string> news_of(const job::Job& job, const cgroup::ProcessList& rogues,
                                 const std::optional<Usage>& usage) {
  report::Report step;
  step.rogues = {rogues.count, rogues.processes};
  for (const proc::Process& rogue : rogues.processes) {
    // Those in Slurm's cgroups are yet to be killed.
    if (job.record().observed) break;
    const auto holder = proc::identify_holder(rogue.pid);
    if (holder || holder.error().code == ETIMEDOUT) step.rogues.stuck.push_back(rogue);
  }
  step.rogues.stuck_count = step.rogues.stuck.size();
  step.usage = usage.value_or(Usage{});
  return report::incidents(step);
}

Status comment_in_time(const Note& note, uint32_t job, const report::Report& report) {
  const Master master(note.slurm_conf);
  const JobFacts facts = TRY(master.job(job));
  if (facts.closed) return {};
  return master.set_admin_comment(job, TRY(put_beside(facts.admin_comment, compact(report))));
}

}  // namespace

Result<Reply> admit(const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  Reply reply;
  if (!notes.has(concat(event.job))) {
    reply.log(Error{concat("job ", event.job, " is left alone, since its prolog ran without us"),
                    "restart slurmd, if you have not since changing plugstack.conf"});
    return reply;
  }
  Admission admission{host, event};
  admission.note = TRY(load_note(notes, event.job));
  admission.event.slurm_conf = admission.note.slurm_conf;
  admission.event.node = admission.note.node;
  admission.slurms = TRY(find_step_cgroup(event));
  // Only a task shows for certain that Slurm makes no cgroups.
  if (event.tasks.empty() && !admission.slurms) return reply;
  TRY(take_shelter(host));
  admission.topology = TRY(topology::of_host(host.config().state_dir));

  job::Job job = TRY(admission.open_or_start(notes));
  const job::Lock lock = TRY(job.lock_running());
  TRY(job.record().observed ? admission.observe(job, lock, reply)
                            : admission.enclose(job, lock, reply));
  return reply;
}

Result<Reply> dismiss(const job::Host& host, const Event& event) {
  take_shelter(host).ignore();
  const Note note = TRY(load_note(TRY(notes_of(host)), event.job));
  job::Job job = TRY(open_job(host, event.job));
  // A script may well survive a step that fails.
  const bool speaks_for_job = !note.has_script || event.step == kBatchStep;
  std::optional<Exit> exit;
  if (event.wait_status) exit = exit_from(*event.wait_status);
  job::TaskLeaf seat{event.leaf};
  seat.leaf = TRY(open_leaf(job, event.leaf));
  const cgroup::ProcessList rogues =
      TRY(job::dismiss(job, seat, {speaks_for_job ? exit : std::nullopt}));

  const report::Report so_far = job::compose_report(job, {});
  // Slurm tells of the OOM kills in its own cgroups.
  const bool tell_oom =
      !job.record().observed && (event.step == kBatchStep || (exit && !exit->succeeded()));
  Reply reply{.for_user =
                  news_of(job, rogues, tell_oom ? std::optional(so_far.usage) : std::nullopt)};
  if (speaks_for_job && note.is_first_node && !event.no_comment) {
    reply.log(comment_in_time(note, event.job, so_far));
  }
  return reply;
}

}  // namespace pinfold::slurm
