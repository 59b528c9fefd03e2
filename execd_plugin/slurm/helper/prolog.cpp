// The prolog, which comes once for each run of a job on this node. Without PrologFlags=Alloc it
// comes only with the node's first step.

#include "base/file_lock.h"
#include "base/text.h"
#include "device/inventory.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/helper/extra.h"
#include "execd_plugin/slurm/helper/facts.h"
#include "execd_plugin/slurm/helper/gpus.h"
#include "execd_plugin/slurm/node_list.h"
#include "execd_plugin/slurm/note.h"
#include "topology/host.h"

namespace pinfold::slurm {
namespace {

// In a late prolog, slurmd takes the node's place in the step for its place in the job. So it may
// tell the GPUs of another node.
bool may_have_wrong_gpus(const job::Host& host, const Event& event) {
  if (!event.late_prolog || event.node_count == 1U) return false;
  const auto devices = device::inventory(host.config().devices, host.config().state_dir);
  return !event.gpus.empty() || !devices || !devices->empty();
}

std::optional<Timestamp> start_of_job(const Event& event, const std::optional<JobFacts>& facts) {
  if (!event.late_prolog) return std::chrono::system_clock::now();
  return slurms_start(event, facts);
}

}  // namespace

Result<Reply> prolog(const job::Host& host, const Event& event) {
  const config::Rules& rules = host.config().rules;
  if (!event.knows_rules && (!rules.list.empty() || rules.private_areas().any())) {
    return Error{concat(kPlugin, " is too old for [[rules]] and private"), kBuildThePlugin};
  }
  TRY(leave_job_cgroups(host));
  // Every step needs it, and only here does a failure drain the node and requeue the job.
  TRY(topology::of_host(host.config().state_dir));
  const Directory notes = TRY(notes_of(host));
  TRY(end_lost_run(host, notes, event.job));
  for (const Mark mark : {Mark::began, Mark::script, Mark::facts, Mark::unrun}) {
    TRY(notes.remove_file(file_of(event.job, mark)));
  }

  Reply reply;
  const Master master(event.slurm_conf);
  const bool needs_gpus = event.run_in_job || may_have_wrong_gpus(host, event);
  std::optional<JobFacts> facts;
  if (needs_gpus || !event.node_count) {
    auto answer = master.job(event.job, needs_gpus ? event.node : "");
    if (!answer) reply.log(answer.error());
    facts = std::move(answer).or_unknown();
  }

  Description description = describe_job(event);
  if (facts) add_facts(*facts, description);
  if (!rules.list.empty() && !description.labels.contains("partition")) {
    reply.log(Error{concat("job ", event.job,
                           " matches no rule by its partition or account, since "
                           "Slurm has not told them")});
  }
  Note note{.boot_id = host.boot_id(),
            .slurm_conf = event.slurm_conf,
            .node = event.node,
            .uid = event.uid,
            .counts_real_cores = counts_real_cores(event.release),
            .origin = description.origin,
            .labels = description.labels,
            .since = start_of_job(event, facts)};
  if (event.run_in_job) note.extern_step = event.supervisor();
  const std::vector<std::string> all_nodes = expand_nodes(facts ? facts->nodes : event.nodes);
  // A late prolog has only the step's nodes, so slurmctld has the last word on this.
  if (!all_nodes.empty()) note.is_first_node = all_nodes.front() == event.node;
  const Result<unsigned> threads = threads_per_core(master, notes, event);
  if (threads) note.threads = *threads;
  if (!threads) reply.log(threads.error());

  // The job then gets no GPU from us, and its report says so.
  note.lacks_gpus = event.run_in_job && !facts;
  const std::string gpus = facts && facts->gres ? gpus_in_gres(*facts->gres) : event.gpus;
  if (const Status noted = note_gpus(host, event, gpus, note); !noted) {
    if (!event.best_effort) return noted.error();
    note.lacks_gpus = true;
    reply.log(noted);
  }
  TRY(save_note(notes, event.job, note));
  return reply;
}

Result<bool> make_up_for_prolog(const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  const std::optional<Timestamp> installed = time_of_install(notes);
  if (!installed || event.node.empty()) return false;
  // A second prolog would take the job for a lost one.
  const FileLock turn =
      TRY(FileLock::take(notes, "prolog.lock", {host.config().lock_wait.at_most}));
  if (notes.has(concat(event.job))) return true;
  const auto facts = Master(event.slurm_conf).job(event.job);
  if (!facts || facts->restarts == 0 || facts->start < installed) return false;
  Event late = event;
  late.late_prolog = true;
  TRY(prolog(host, late));
  return true;
}

}  // namespace pinfold::slurm
