// The beginning and the end of a step. The step's slurmstepd is the supervisor.
#include "base/log.h"
#include "base/text.h"
#include "device/inventory.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/dialect.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/helper/facts.h"
#include "execd_plugin/slurm/helper/footer.h"
#include "execd_plugin/slurm/note.h"
#include "proc/affinity.h"
#include "report/summary.h"
#include "topology/host.h"

namespace pinfold::slurm {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kFirstSpecialStep = 0xfffffff0;
constexpr uint32_t kBatchStep = 0xfffffffb;
constexpr uint32_t kExternStep = 0xfffffffc;

bool needs_attendant(const Directory& notes, const Event& event) {
  return !event.slurmstepd && event.step != kExternStep &&
         notes.has(file_of(event.job, Mark::relay));
}

// Where Slurm has put the step. A task knows best, unless its user has killed it already: on cgroup
// v1 a dead process seems to be in no cgroup.
Result<std::optional<StepCgroup>> find_step_cgroup(const Event& event) {
  if (!event.tasks.empty()) {
    if (auto found = step_cgroup(TRY(proc::memberships(event.tasks.back())), event.job)) {
      return found;
    }
  }
  return step_cgroup(TRY(proc::memberships(event.supervisor())), event.job);
}

// What task/affinity has given the tasks. A mask that a task merely has from slurmstepd is none.
std::map<pid_t, CpuSet> bindings_of(const Event& event) {
  const std::optional<CpuSet> inherited = proc::affinity_of(event.supervisor());
  std::map<pid_t, CpuSet> bindings;
  for (const pid_t task : event.tasks) {
    const std::optional<CpuSet> cpus = proc::affinity_of(task);
    if (cpus && cpus != inherited) bindings[task] = *cpus;
  }
  return bindings;
}

// What admitting one step works with.
struct Admission {
  const job::Host& host;
  Event event;
  Note note;
  topology::Topology topology;
  std::optional<StepCgroup> slurm_cgroup;  // unset where Slurm makes none

  // What this step knows of the job, and the prolog did not.
  void describe(Description& description, Timestamp started) const {
    if (!event.name.empty()) description.labels.emplace("name", printable(event.name));
    description.suspension_is_unknown = true;
    description.requested.has_smaller_steps |= event.step < kFirstSpecialStep &&
                                               !event.step_cores.empty() &&
                                               event.step_cores != event.cores;
    if (!description.origin) return;
    if (event.step == kBatchStep) {
      description.origin->leads = true;
      if (!event.array_task.empty()) set_id(event.array_task, description);
    } else if (const auto script = parse_script_facts(event.script_facts, event.job);
               script && description.origin->leads == false &&
               script->attempt == description.origin->attempt) {
      if (!script->array_task.empty()) set_id(script->array_task, description);
      // The job had this node for no longer than the node has been up.
      description.waited = std::clamp<Duration>(started - script->start, 1ms, uptime());
    }
  }

  Result<job::Launch> launch(const std::string& note_path) const {
    job::Launch launch{.id = event.id(),
                       .user = proc::Account{proc::user_name(note.uid), note.uid},
                       .owner = {.path = note_path},
                       .origin = origin_of(note, event.job),
                       .needs_monitor = true};
    Request& request = launch.request;
    request.cpus = TRY(cpus_of_cores(topology, event.cores, note.threads, note.counts_real_cores));
    request.memory = event.memory;
    // Only slurmctld knows whether the user wanted a core's further threads.
    launch.requested = {.cpus = CpuSet::parse(event.cores).value_or({}).size(),
                        .memory = event.memory};
    for (const auto& [number, id] : note.gpus) request.device_ids.push_back(id);
    request.best_effort = event.best_effort;
    Description description{note.labels, launch.origin};
    describe(description, std::chrono::system_clock::now());
    request.labels = description.labels;
    launch.origin = description.origin;
    if (slurm_cgroup) launch.scheduler_cgroup = slurm_cgroup->job;
    // Slurm binds a job's memory to no node, and without a limit we cannot tell how many it needs.
    if (slurm_cgroup || !event.memory) request.mems = host.usable(topology).nodes;
    return launch;
  }

  // The first step starts the job, and any that come meanwhile wait for it.
  Result<job::Run> open_or_start(const Directory& notes) const {
    const job::JobKey key = key_of(notes, event.job);
    bool is_first = false;
    auto run = job::Run::open_or_start(host, key, [&]() -> Result<job::Launch> {
      job::Launch planned = TRY(launch(key.owner_path));
      is_first = true;
      return planned;
    });
    if (is_first && run) {
      log::if_failed(set_mark(notes, event.job, Mark::began), "the job may get a second report");
      update_extra_later(host, event);
    }
    if (is_first && !run && drains_node(run.error().kind) && !is_watched(event)) {
      drain_node(event, run.error());
    }
    return run;
  }

  Result<job::Entry> entry_for(const job::Run& run) const {
    // slurmstepd reaps no task before all are admitted, so these pids are no strangers'.
    job::Entry entry{.supervisor = event.supervisor(),
                     .command = event.command + shell_line(event.command_words),
                     .processes = event.tasks};
    if (slurm_cgroup || !run.has_own_cgroups()) {
      // Where Slurm's cgroups are not all set up alike, the job's may be the only one.
      entry.scheduler_leaf =
          slurm_cgroup && !slurm_cgroup->step.empty() ? slurm_cgroup->step : "none";
    } else if (!event.step_cores.empty()) {
      entry.cpus =
          TRY(cpus_of_cores(topology, event.step_cores, note.threads, note.counts_real_cores));
    }
    return entry;
  }

  Result<Reply> enter(job::Run& run) const {
    const job::Entry entry = TRY(entry_for(run));
    std::vector<Device> devices;
    std::map<pid_t, CpuSet> bindings;
    if (run.has_own_cgroups()) {
      if (note.lacks_gpus) TRY(run.note_unenforced("devices"));
      bindings = bindings_of(event);
    }
    if (run.has_own_cgroups() && !run.grant().is_watched()) {
      devices = TRY(device::inventory(host.config().devices, host.config().state_dir));
    }
    const job::Task task = TRY(run.enter(entry));
    // Moving a task undoes its binding, so that is given again. The kernel keeps it within the
    // cpuset, and refuses one that lies outside.
    for (const auto& [pid, cpus] : bindings) static_cast<void>(proc::AffinityMask(cpus).apply(pid));

    Reply reply{.procs_files = task.setup().procs_files, .private_view = task.setup().private_view};
    if (!event.tasks.empty()) reply.leaf = task.leaf_name();
    describe_environment(task.setup().environment, note.gpus, devices, reply);
    const Timestamp started = run.started().value_or(Timestamp{});
    reply.log(run.change_description([&](Description& known) { describe(known, started); }));
    if (const auto& origin = note.origin; event.step == kBatchStep && origin && origin->attempt) {
      reply.environment[kScriptFactsVariable] =
          to_string(ScriptFacts{event.job, *origin->attempt, started, event.array_task});
    }
    return reply;
  }
};

// Slurm gives status 1 to a task that fails just before its program, and none to a failed launch.
std::optional<Exit> exit_of_step(const Event& event) {
  if (event.never_ran) return Exit{.code = 1};
  return event.wait_status ? exit_of(*event.wait_status) : std::nullopt;
}

Status mark_whether_unrun(const Directory& notes, const Event& event) {
  if (event.never_ran) return set_mark(notes, event.job, Mark::unrun);
  const std::string mark = file_of(event.job, Mark::unrun);
  return notes.has(mark) ? notes.remove_file(mark) : Status();
}

// slurmctld takes a comment only while the job runs, and without a script any step may be the last.
// Where slurmdbd can take the job's final summary, only the first step does this.
Status comment_in_time(const Directory& notes, const Note& note, const Event& event,
                       const report::Report& report) {
  const bool is_script = event.step == kBatchStep;
  const auto is_ours_to_give = [&](const JobFacts& facts) {
    return is_script || (!facts.has_script && facts.first_node == note.node);
  };
  if (auto last = is_script ? std::nullopt : load_answer(notes, event.job)) {
    if (event.has_database || !is_ours_to_give(last->facts)) {
      last->commented.clear();
      return save_answer(notes, event.job, *last);
    }
  }
  const Master master(note.slurm_conf);
  LastAnswer answer{TRY(master.job(event.job)), uptime()};
  const JobFacts& facts = answer.facts;
  Status commented;
  // The record of a requeued job stands for its next run.
  if (is_ours_to_give(facts) && !facts.closed && !facts.requeued &&
      !facts.admin_comment.starts_with(kJobstatsPrefix)) {
    const auto text = put_beside(facts.admin_comment, compact(report));
    commented = text ? master.set_admin_comment(event.job, *text) : text.error();
    if (commented) answer.commented = verdict_of(report);
  }
  TRY(save_answer(notes, event.job, answer));
  return commented;
}

}  // namespace

Result<Reply> admit(const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  const bool has_note = notes.has(concat(event.job));
  if (!has_note && notes.has(concat(kRefusalPrefix, event.job))) {
    return make_error(ErrorKind::gone, "the job's prolog has failed on this node");
  }
  if (!has_note && !TRY(make_up_for_prolog(host, event))) {
    Reply reply;
    // So that the epilog does not take the node for unused.
    reply.log(set_mark(notes, event.job, Mark::began));
    reply.log(Error{concat("job ", event.job,
                           " runs without Pinfold, since its prolog did not load the plugin"),
                    "restart slurmd after each change of plugstack.conf"});
    return reply;
  }
  if (needs_attendant(notes, event)) return ask_attendant(notes, event);
  Admission admission{host, event};
  if (event.slurmstepd) admission.event.tasks = TRY(host_pids_of_tasks(event));
  admission.note = TRY(load_note(notes, event.job));
  admission.event.slurm_conf = admission.note.slurm_conf;
  admission.event.node = admission.note.node;
  if (event.step == kBatchStep) TRY(set_mark(notes, event.job, Mark::script));
  admission.slurm_cgroup = TRY(find_step_cgroup(admission.event));
  // Only a task shows for certain that Slurm makes no cgroups.
  if (event.tasks.empty() && !admission.slurm_cgroup) return Reply{};

  TRY(leave_job_cgroups(host));
  admission.topology = TRY(topology::of_host(host.config().state_dir));
  job::Run run = TRY(admission.open_or_start(notes));
  return admission.enter(run);
}

Result<Reply> dismiss(const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  if (needs_attendant(notes, event)) return ask_attendant(notes, event);
  log::if_failed(leave_job_cgroups(host), "this process stays in slurmstepd's cgroup");
  const Note note = TRY(load_note(notes, event.job));
  job::Run run = TRY(job::Run::open_own(host, key_of(notes, event.job)));
  // A script may well survive a step that fails.
  const bool speaks_for_job = event.step == kBatchStep || !has_script_here(notes, event.job, note);
  const std::optional<Exit> exit = exit_of_step(event);

  job::Task task = TRY(run.find_task(event.supervisor(), event.leaf));
  // What the step's user would otherwise never learn.
  report::Report step;
  step.grant.mode = run.grant().mode;
  step.rogues = TRY(run.leave(task, speaks_for_job ? exit : std::nullopt, job::Leftovers::kill));
  const report::Report so_far = run.report_so_far();
  // Slurm tells of the OOM kills in its own cgroups.
  if (run.has_own_cgroups() && (event.step == kBatchStep || (exit && !exit->succeeded()))) {
    step.usage = so_far.usage;
    step.origin = so_far.origin;
    step.grant.memory = so_far.grant.memory;
  }
  if (run.was_ended_for_idle_gpus() && speaks_for_job) step.idle_gpus = so_far.idle_gpus;
  Reply reply{.for_user = report::incidents(step)};
  reply.log(mark_whether_unrun(notes, event));
  // Where the script runs, its death ends the job.
  if ((run.was_ended_by_oom() || run.was_ended_for_idle_gpus()) &&
      !has_script_here(notes, event.job, note)) {
    reply.log(Master(note.slurm_conf).cancel(event.job));
  }
  // Only a script on another node can have told this one the job's start.
  const bool may_be_first = note.is_first_node && run.description().waited == Duration{};
  if (event.comments() && speaks_for_job && (event.step == kBatchStep || may_be_first)) {
    reply.log(comment_in_time(notes, note, event, so_far));
  }
  if (event.step == kBatchStep && run.wants_footer()) add_footer(notes, note, event, run, reply);
  return reply;
}

}  // namespace pinfold::slurm
