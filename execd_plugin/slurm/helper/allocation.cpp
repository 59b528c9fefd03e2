// The prolog and the epilog, which come once for each run of a job on this node.
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "device/inventory.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/helper/master.h"
#include "execd_plugin/slurm/note.h"
#include "hook/hook.h"
#include "topology/host.h"

namespace pinfold::slurm {
namespace {

using GpuFiles = std::vector<std::vector<std::string>>;

// Only slurmd can say what its numbers stand for, since it may have detected the GPUs by itself.
Result<GpuFiles> list_gpus(const Event& event) {
  hook::Call call{.command = {event.slurmd, "-G", "-N", event.node},
                  .timeout = std::chrono::minutes(2)};
  if (!event.slurm_conf.empty()) call.environment = {"SLURM_CONF=" + event.slurm_conf};
  const hook::Outcome outcome = TRY(hook::run(call));
  if (!outcome.succeeded()) return hook::failure(call, outcome);
  return parse_gpu_files(outcome.output + outcome.errors);
}

Result<std::string> identify_gpu(std::string_view number, const GpuFiles& gpus,
                                 const std::vector<Device>& devices) {
  const auto index = parse_integer<size_t>(number);
  if (!index || *index >= gpus.size()) {
    return Error{concat("'slurmd -G' lists no GPU ", printable(number)),
                 "give each GPU a File in gres.conf", ENODEV};
  }
  std::vector<DeviceNumber> files;
  for (const std::string& path : gpus[*index]) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return os_error("find Slurm's GPU", path);
    files.push_back({major(status.st_rdev), minor(status.st_rdev)});
  }
  if (const Device* device = device_with(devices, files)) return device->id;
  return Error{
      concat("Slurm's GPU ", join(gpus[*index], ","), " is not a working device of this host"),
      "fix its driver, or name it under [devices] in pinfold.toml", ENODEV};
}

// Notes those that it can identify, and fails if that is not all.
Status note_gpus(const Config& config, const Event& event, Note& note) {
  if (event.gpus.empty()) return {};
  const GpuFiles gpus = TRY(list_gpus(event));
  const auto devices = TRY(device::inventory(config.devices, config.state_dir, device::Retry::yes));
  Status status;
  for (const std::string_view number : split(event.gpus, ',')) {
    const auto id = identify_gpu(number, gpus, devices);
    if (id) note.gpus.emplace(number, *id);
    if (!id) status = id.error();
  }
  return status;
}

Status note_facts(const Event& event, Note& note) {
  const Master master(event.slurm_conf);
  const JobFacts facts = TRY(master.job(event.job));
  if (!facts.account.empty()) note.labels["account"] = printable(facts.account);
  if (!facts.name.empty()) note.labels["name"] = printable(facts.name);
  if (const auto& task = facts.array_task) {
    note.labels["array_task"] = concat(task->array, '_', task->index);
  }
  note.origin->id = facts.shown_id;
  note.origin->attempt = facts.restarts + 1;
  if (facts.node_count > 0) note.origin->host_count = facts.node_count;
  note.is_first_node = facts.first_node.empty() || facts.first_node == event.node;
  note.has_script = note.is_first_node && facts.has_script;
  note.threads = TRY(master.node(event.node)).threads;
  return {};
}

Result<std::optional<job::Run>> find_job(const job::Host& host, const Directory& notes,
                                         uint32_t number) {
  auto run = job::Run::open_own(host, key_of(notes, number));
  if (run.failed_as(ErrorKind::gone)) return std::nullopt;
  return TRY(std::move(run));
}

job::Cause cause_of(const Result<JobFacts>& facts) {
  if (facts && facts->timed_out) return job::Cause::time_limit;
  return facts && facts->cancelled ? job::Cause::cancelled : job::Cause::ended;
}

// Fails unless all the job's processes are dead, since Slurm is about to give their cores to
// another.
Result<job::Ending> end_run(job::Run& run, job::Cause cause) {
  job::Ending ending = run.finish(cause);
  if (ending.gone || !run.has_processes()) return ending;
  if (ending.trouble) return *ending.trouble;
  return Error{concat("job ", run.id().job, " has processes that cannot be killed"),
               "see 'pinfold ps', and resume the node once they are gone"};
}

// For a run that ended without a last word from its script.
Status comment_late(const Master& master, const Event& event, const JobFacts& facts,
                    const report::Report& report) {
  if (facts.has_script && facts.admin_comment.find(report.run_id) != std::string::npos) return {};
  std::string text = TRY(put_beside(facts.admin_comment, compact(report)));
  return facts.closed ? master.set_archived_comment(event.cluster, event.job, facts.array_task,
                                                    std::move(text))
                      : master.set_admin_comment(event.job, std::move(text));
}

Result<Reply> end_and_tell(const job::Host& host, const Event& event, const Directory& notes) {
  Reply reply;
  auto run = TRY(find_job(host, notes, event.job));
  if (!run) return reply;
  const Master master(event.slurm_conf);
  const Result<JobFacts> facts = master.job(event.job);
  if (!facts) reply.log(facts.error());
  const job::Ending ending = TRY(end_run(*run, cause_of(facts)));
  if (ending.trouble) reply.log(*ending.trouble);
  publish_later(host, event);
  const auto note = load_note(notes, event.job);
  if (facts && ending.report && note && note->is_first_node && !event.no_comment) {
    reply.log(comment_late(master, event, *facts, *ending.report));
  }
  return reply;
}

}  // namespace

Result<Reply> prolog(const job::Host& host, const Event& event) {
  TRY(leave_job_cgroups(host));
  // Every step needs it, and only here does a failure drain the node and requeue the job.
  TRY(topology::of_host(host.config().state_dir));
  const Directory notes = TRY(notes_of(host));
  if (auto earlier = TRY(find_job(host, notes, event.job))) {
    const job::Ending ending = TRY(end_run(*earlier, job::Cause::lost));
    if (ending.trouble) return *ending.trouble;
  }
  Reply reply;
  Note note{host.boot_id(), event.slurm_conf, event.node, event.uid};
  note.origin = {.scheduler = kScheduler, .id = concat(event.job)};
  if (!event.cluster.empty()) note.origin->cluster = printable(event.cluster);
  if (const Status noted = note_gpus(host.config(), event, note); !noted) {
    if (!event.best_effort) return noted.error();
    note.lacks_gpus = true;
    reply.log(noted);
  }
  reply.log(note_facts(event, note));
  TRY(save_note(notes, event.job, note));
  return reply;
}

Result<Reply> epilog(const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  Result<Reply> reply = end_and_tell(host, event, notes);
  // There is no second epilog. Without the note, recovery takes over what this one has left.
  TRY(notes.remove_file(concat(event.job)));
  return reply;
}

}  // namespace pinfold::slurm
