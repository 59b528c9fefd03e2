// The prolog and the epilog, which come once for each run of a job on this node.
#include "base/text.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/helper/gpus.h"
#include "execd_plugin/slurm/helper/master.h"
#include "execd_plugin/slurm/note.h"
#include "topology/host.h"

namespace pinfold::slurm {
namespace {

// Slurm's numbers for the job's GPUs on this node. Under RunInJob it tells a plugin none. In a late
// prolog it takes the node's place in the step for its place in the job, and so may tell another
// node's.
std::string gpu_numbers(const Event& event, const Result<JobFacts>& facts) {
  if (facts && facts->gres && (event.run_in_job || facts->node_count > 1)) {
    return gpus_in_gres(*facts->gres);
  }
  return event.gpus;
}

void note_facts(const Event& event, const JobFacts& facts, Note& note) {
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
  const std::string text = TRY(put_beside(facts.admin_comment, compact(report)));
  return facts.closed
             ? master.set_archived_comment(event.cluster, event.job, facts.array_task, text)
             : master.set_admin_comment(event.job, text);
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
  note.counts_real_cores = counts_real_cores(event.release);
  if (event.run_in_job) note.extern_step = event.supervisor();

  const Master master(event.slurm_conf);
  const Result<JobFacts> facts =
      master.job(event.job, event.run_in_job || event.late_prolog ? event.node : "");
  const Result<NodeFacts> node = facts ? master.node(event.node) : facts.error();
  if (facts) note_facts(event, *facts, note);
  if (node) note.threads = node->threads;
  if (!node) reply.log(node.error());
  // The job then gets no GPU from us, and its report says so.
  note.lacks_gpus = event.run_in_job && !facts;
  if (const Status noted = note_gpus(host, event, gpu_numbers(event, facts), note); !noted) {
    if (!event.best_effort) return noted.error();
    note.lacks_gpus = true;
    reply.log(noted);
  }
  TRY(save_note(notes, event.job, note));
  return reply;
}

Result<Reply> epilog(const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  // Slurm does not wait for the attendant, so the job's next run may begin at any time.
  const auto next_run_has_begun = [&] {
    if (!event.slurmstepd) return false;
    const auto note = load_note(notes, event.job);
    return note && note->extern_step != event.slurmstepd;
  };
  if (next_run_has_begun()) return Reply{};
  Result<Reply> reply = end_and_tell(host, event, notes);
  if (next_run_has_begun()) return reply;
  // There is no second epilog. Without the note, recovery takes over what this one has left.
  TRY(notes.remove_file(concat(event.job)));
  TRY(notes.remove_file(relay_name(event.job)));
  return reply;
}

}  // namespace pinfold::slurm
