// The epilog, which comes once for each run of a job on each of its nodes, also on one where
// nothing of the job has run.
#include <csignal>

#include "base/text.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/helper/facts.h"
#include "execd_plugin/slurm/helper/gpus.h"
#include "execd_plugin/slurm/node_list.h"
#include "execd_plugin/slurm/note.h"

namespace pinfold::slurm {
namespace {

using namespace std::chrono_literals;

constexpr Duration kShortestTimeLimit = 1min;
// For how long slurmctld's answer at the end of a step also stands for the end of the job.
constexpr Duration kLongestUseOfAnswer = 30s;

Result<std::optional<job::Run>> find_job(const job::Host& host, const Directory& notes,
                                         uint32_t number) {
  auto run = job::Run::open_own(host, key_of(notes, number));
  if (run.failed_as(ErrorKind::gone)) return std::nullopt;
  return TRY(std::move(run));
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

// Slurm has marks of its own in a job's status, for an OOM and for a cancel.
std::optional<Exit> exit_of_job(std::optional<uint32_t> status) {
  if (!status || *status > 0xffff) return std::nullopt;
  const std::optional<Exit> exit = exit_of(static_cast<int>(*status));
  return exit && exit->signal < NSIG ? exit : std::nullopt;
}

class Epilog {
 public:
  Epilog(const job::Host& host, const Event& event, const Directory& notes)
      : host_(host),
        event_(event),
        notes_(notes),
        note_(load_note(notes, event.job).or_unknown()),
        last_(load_answer(notes, event.job)),
        hosts_(allocated_hosts(event.nodes, event.cpus_by_node)),
        has_script_(has_script_here(notes, event.job, note_.value_or(Note{}))) {}

  Result<Reply> run() {
    auto run = TRY(find_job(host_, notes_, event_.job));
    const std::optional<report::Report> report = run ? TRY(end(*run)) : report_unused();
    if (report && needs_summary(*report)) reply_.log(archive_later(host_, event_, *report));
    return reply_;
  }

 private:
  [[nodiscard]] bool is_first_in_list() const {
    return hosts_.empty() ? note_ && note_->is_first_node : hosts_.front().name == event_.node;
  }

  // Of the job, or of its component.
  [[nodiscard]] bool is_first_node() const {
    if (has_script_ || !facts_ || facts_->first_node.empty())
      return has_script_ || is_first_in_list();
    return facts_->first_node == event_.node;
  }

  // Where there is no script, the first node has the exit of salloc's command or of srun.
  [[nodiscard]] bool leads_without_script() const {
    return !has_script_ && facts_ && !facts_->has_script && !facts_->is_later_component &&
           is_first_node();
  }

  [[nodiscard]] job::Cause cause() const { return facts_ ? cause_of(*facts_) : job::Cause::ended; }

  void ask_master() {
    auto answer = Master(event_.slurm_conf).job(event_.job);
    if (!answer) reply_.log(answer.error());
    facts_ = std::move(answer).or_unknown();
    if (facts_ && hosts_.empty()) hosts_ = allocated_hosts(facts_->nodes, "");
  }

  [[nodiscard]] bool last_answer_holds(job::Run& run) const {
    if (!last_) return false;
    const JobFacts& facts = last_->facts;
    if (facts.closed || facts.requeued) return true;
    const bool is_within_limit = !facts.end || std::chrono::system_clock::now() < *facts.end;
    return uptime() - last_->asked < kLongestUseOfAnswer && is_within_limit &&
           run.tasks().running == 0 && (has_script_ || !last_->commented.empty());
  }

  [[nodiscard]] bool needs_master(job::Run& run) const {
    const std::optional<Exit> exit = run.exit();
    const bool was_killed = run.tasks().running > 0 || (exit && exit->shell_status() > 128);
    if (has_script_) {
      // A script can catch the signal of its time limit, and exit as if nothing had happened.
      const Duration age = std::chrono::system_clock::now() - run.started().value_or(Timestamp{});
      return !event_.with_publish || was_killed || !exit || age >= kShortestTimeLimit / 2;
    }
    if (is_first_in_list()) return true;
    const bool knows_start = (note_ && note_->since) || run.description().waited > Duration{};
    return !event_.with_publish && (was_killed || !knows_start);
  }

  [[nodiscard]] std::optional<Timestamp> start_of_job() const {
    if (note_ && note_->since) return note_->since;
    return slurms_start(event_, facts_);
  }

  void complete(Description& description) const {
    // A prolog that a step has set off is not always told of a heterogeneous job.
    const Origin told = *describe_job(event_).origin;
    if (whole_job_of(told.id) && description.origin && !whole_job_of(description.origin->id)) {
      description.origin->id = told.id;
      description.origin->leads = has_script_;
    }
    if (facts_) add_facts(*facts_, description);
    if (!description.origin) return;
    if (leads_without_script()) description.origin->leads = true;
    // Two nodes have the list, so that each can name the other as missing.
    if (hosts_.size() > 1 && (is_first_in_list() || hosts_.back().name == event_.node)) {
      description.origin->hosts = hosts_;
    }
  }

  [[nodiscard]] std::optional<Exit> own_exit_of_job() const {
    if (!leads_without_script() || cause() != job::Cause::ended) return std::nullopt;
    return exit_of_job(event_.job_status ? event_.job_status : facts_->wait_status);
  }

  // srun passes on how its step ended, and the step's own word is more exact.
  Status note_own_exit(job::Run& run) const {
    const std::optional<Exit> exit = own_exit_of_job();
    if (!exit) return {};
    const bool repeats_step = run.exit() && run.exit()->shell_status() == exit->shell_status();
    if (repeats_step) return {};
    // srun can exit with 0 after a launch that failed.
    if (exit->succeeded() && notes_.has(file_of(event_.job, Mark::unrun))) return {};
    if (!exit->succeeded() && run.report_so_far().reason == report::Reason::oom) return {};
    return run.note_exit(*exit);
  }

  Result<std::optional<report::Report>> end(job::Run& run) {
    if (last_answer_holds(run)) {
      facts_ = last_->facts;
      if (hosts_.empty()) hosts_ = allocated_hosts(facts_->nodes, "");
    } else if (needs_master(run)) {
      ask_master();
    }
    const std::optional<Timestamp> started = run.started();
    const Status described = run.change_description([&](Description& description) {
      complete(description);
      if (facts_) add_request(*facts_, run.grant().cpus.size(), description);
      if (const auto since = start_of_job(); since && started && !has_script_) {
        description.waited = std::max<Duration>(*started - *since, {});
      }
    });
    // The job's end may have begun already, after a reboot for example.
    for (const Status& noted : {described, note_own_exit(run)}) {
      if (!noted.failed_as(ErrorKind::gone)) reply_.log(noted);
    }
    const Result<job::Ending> ending = end_run(run, cause());
    update_extra_later(host_, event_);
    if (!ending) return ending.error();
    if (ending->trouble) reply_.log(*ending->trouble);
    return ending->report;
  }

  // Otherwise the job may have run here unseen: before a reboot, or before the plugin was
  // installed.
  [[nodiscard]] bool has_watched_since(Timestamp moment) const {
    if (note_) return note_->boot_id == host_.boot_id();
    return moment > std::chrono::system_clock::now() - uptime() && moment > time_of_install(notes_);
  }

  [[nodiscard]] Grant unused_grant(std::optional<unsigned> cpus) {
    Grant grant{.memory = facts_->memory_per_node};
    if (facts_->memory_per_cpu && cpus) grant.memory = Bytes{facts_->memory_per_cpu->count * *cpus};
    Note gpus = note_.value_or(Note{});
    if (!note_) reply_.log(note_gpus(host_, event_, event_.gpus, gpus));
    for (const auto& [number, id] : gpus.gpus) grant.devices.push_back(id);
    return grant;
  }

  std::optional<report::Report> report_unused() {
    if (has_script_ || notes_.has(file_of(event_.job, Mark::began))) return std::nullopt;
    // A node that Slurm has given up for down can get an epilog too, long after its report.
    const auto is_here = [&](const AllocatedHost& host) { return host.name == event_.node; };
    if (!event_.nodes.empty() && std::ranges::none_of(hosts_, is_here)) return std::nullopt;
    if (!event_.nodes.empty() && event_.node_count > hosts_.size()) return std::nullopt;
    ask_master();
    const std::optional<Timestamp> since = start_of_job();
    if (!facts_ || !facts_->uid || !since || !has_watched_since(*since)) return std::nullopt;
    // The script was to run here, and could not.
    if (facts_->has_script && !facts_->is_later_component && is_first_node()) return std::nullopt;

    job::UnusedHost unused{.id = event_.id(),
                           .user = {proc::user_name(*facts_->uid), *facts_->uid},
                           .description = describe_job(event_),
                           .since = *since};
    if (note_)
      unused.description = {.labels = note_->labels,
                            .origin = origin_of(*note_, event_.job),
                            .suspension_is_unknown = true};
    // Slurm may have counted the requeue already.
    if (!note_ && facts_->requeued) unused.description.origin->attempt.reset();
    complete(unused.description);
    const auto here = std::ranges::find_if(hosts_, is_here);
    if (here != hosts_.end()) unused.cpus = here->cpus;
    unused.grant = unused_grant(unused.cpus);
    unused.description.requested.memory = unused.grant.memory;
    add_request(*facts_, unused.cpus.value_or(0), unused.description);
    auto report = job::report_unused(host_, unused, cause(), own_exit_of_job());
    if (!report) reply_.log(report.error());
    return std::move(report).or_unknown();
  }

  // Unless slurmctld has taken one that still holds.
  [[nodiscard]] bool needs_summary(const report::Report& report) const {
    if (!event_.comments() || !event_.has_database || !is_first_node()) return false;
    return !last_ || last_->commented != verdict_of(report);
  }

  const job::Host& host_;
  const Event& event_;
  const Directory& notes_;
  const std::optional<Note> note_;  // unset where no prolog has run
  const std::optional<LastAnswer> last_;
  std::vector<AllocatedHost> hosts_;  // empty if they are not known
  const bool has_script_;
  std::optional<JobFacts> facts_;
  Reply reply_;
};

}  // namespace

Status end_lost_run(const job::Host& host, const Directory& notes, uint32_t job) {
  auto run = TRY(find_job(host, notes, job));
  if (!run) return {};
  const job::Ending ending = TRY(end_run(*run, job::Cause::lost));
  return ending.trouble ? *ending.trouble : Status();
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
  Result<Reply> reply = Epilog(host, event, notes).run();
  if (next_run_has_begun()) return reply;
  // There is no second epilog. Without the note, recovery takes over what this one has left.
  TRY(forget_job(notes, event.job));
  return reply;
}

}  // namespace pinfold::slurm
