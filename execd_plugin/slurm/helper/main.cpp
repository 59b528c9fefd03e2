// pinfold-slurm: the plugin runs it once for each event, and reads its reply. So a
// crash, a library or a wait of ours stays out of slurmstepd.
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/log.h"
#include "base/system_calls.h"
#include "base/text.h"
#include "execd_plugin/slurm/dialect.h"
#include "execd_plugin/slurm/helper/events.h"
#include "execd_plugin/slurm/note.h"
#include "helper/caller.h"
#include "helper/process.h"
#include "log/syslog.h"
#include "options/dispatch.h"
#include "proc/oom_score.h"

namespace pinfold::slurm {
namespace {

template <typename T>
Result<T> number_of(std::string_view text) {
  if (const auto number = parse_integer<T>(text)) return *number;
  return Error{concat(quote(text), " is not a number"), "", EINVAL};
}

// For what a job can do without.
Result<std::optional<uint32_t>> number_if_any(std::string_view text) {
  return parse_integer<uint32_t>(text);
}

Result<std::vector<pid_t>> pids_of(std::string_view text) {
  std::vector<pid_t> pids;
  for (const std::string_view pid : split(text, ',')) {
    pids.push_back(static_cast<pid_t>(TRY(cli::parse_count(pid))));
  }
  return pids;
}

void declare_options(cli::Parser& parser, Event& event) {
  parser.flag("best-effort", "run jobs even where a limit cannot be enforced", event.best_effort);
  parser.flag("no-comment", "leave the AdminComment alone", event.no_comment);
  parser.flag("no-extra", "leave the node's Extra alone", event.no_extra);
  parser.flag("with-publish", "'pinfold publish' writes the summaries", event.with_publish);
  parser.option("extra-interval", "TIME", "how long changes of the node's Extra may wait",
                event.extra_interval, parse_duration);
  parser.flag("has-database", "the cluster has slurmdbd", event.has_database);
  parser.option("slurmd", "FILE", "the program", event.slurmd);
  parser.option("slurm-conf", "FILE", "slurmd's configuration", event.slurm_conf);
  parser.option("cluster", "NAME", "the cluster", event.cluster);
  parser.option("node", "NAME", "this node", event.node);
  parser.option("uid", "N", "the job's user", event.uid, number_of<uid_t>);
  parser.option("gpus", "LIST", "the job's GPUs, by Slurm's numbers", event.gpus);
  parser.option("release", "N.N", "Slurm's release", event.release);
  parser.flag("late-prolog", "the node's first step has set off the prolog", event.late_prolog);
  parser.flag("run-in-job", "the extern step stands in for prolog and epilog", event.run_in_job);
  parser.flag("knows-rules", "the plugin is new enough for rules and private areas",
              event.knows_rules);
  parser.flag("relay", "the steps run in the job's own namespaces", event.relay);
  parser.option("account", "NAME", "the job's account", event.account);
  parser.option("partition", "NAME", "its partition", event.partition);
  parser.option("restarts", "N", "how often it was requeued", event.restarts, number_if_any);
  parser.option("node-count", "N", "how many nodes it has", event.node_count, number_if_any);
  parser.option("nodes", "LIST", "those nodes", event.nodes);
  parser.option("cpus-by-node", "LIST", "its CPUs on each", event.cpus_by_node);
  parser.option("het-job", "N", "the job that it is a component of", event.het_job, number_if_any);
  parser.option("start-time", "N", "when it started", event.start_time, number_if_any);
  parser.option("job-status", "N", "its wait status", event.job_status, number_if_any);
  parser.option("slurmstepd", "PID", "the step's, if not our parent", event.slurmstepd,
                number_of<pid_t>);
  parser.option("job", "N", "the job", event.job, number_of<uint32_t>);
  parser.option("step", "N", "the step", event.step, number_of<uint32_t>);
  parser.option("cores", "LIST", "the job's abstract cores", event.cores);
  parser.option("step-cores", "LIST", "the step's", event.step_cores);
  parser.option("mem", "SIZE", "the job's memory, in MiB when bare", event.memory, parse_memory);
  parser.option("tasks", "PIDS", "the step's tasks, which wait to start", event.tasks, pids_of);
  parser.option("command", "TEXT", "what they will run", event.command);
  parser.option("word", ":TEXT", "one more word of that, after a colon",
                [&event](const std::string& text) -> Status {
                  event.command_words.push_back(text.substr(text.empty() ? 0 : 1));
                  return {};
                });
  parser.option("array-task", "ID", "the job, as a task of an array", event.array_task);
  parser.option("name", "TEXT", "the job's name", event.name);
  parser.option("script-facts", "TEXT", "what the job's script passed on", event.script_facts);
  parser.option("leaf", "NAME", "the step's cgroup, as admit gave it", event.leaf);
  parser.option("status", "N", "the step's wait status", event.wait_status, number_of<int>);
  parser.flag("never-ran", "its launch failed after its admission", event.never_ran);
}

Result<Reply> parse_and_handle(cli::Arguments arguments, Event& event,
                               Result<Reply> (*handle)(const job::Host&, const Event&)) {
  cli::Parser parser({"pinfold-slurm EVENT [OPTION]...",
                      "spank_pinfold.so runs this, and adds its options from plugstack.conf."});
  declare_options(parser, event);
  auto invocation = parser.parse(arguments);
  event.config_file = parser.config_file();
  if (invocation.failed_as(ErrorKind::bad_request)) {
    return invocation.error().with_remedy("fix the Pinfold line in plugstack.conf");
  }
  const auto host = TRY(job::Host::open(TRY(std::move(invocation)).config));
  Result<Reply> reply = handle(*host, event);
  if (!reply && event.run_in_job && !is_watched(event)) {
    log::if_failed(note_refusal(*host, event.job), "the job may start before it is requeued");
  }
  return reply;
}

enum class OnError : bool { tell, drain };

template <Result<Reply> (*kHandle)(const job::Host&, const Event&), OnError kOnError>
Result<int> handle(cli::Arguments arguments) {
  const helper::Caller caller;
  Event event{.arguments = {arguments.begin(), arguments.end()}};
  const Result<Reply> reply = parse_and_handle(arguments, event, kHandle);
  if (reply) {
    TRY(caller.answer(to_fields(*reply)));
    return 0;
  }
  log::error(reply.error().during(arguments.front()).text());
  if (event.job != 0 && is_watched(event)) {
    Reply harmless;
    harmless.log(reply.error().during(concat("job ", event.job, " is in watch mode, and goes on")));
    TRY(caller.answer(to_fields(harmless)));
    return 0;
  }
  if (kOnError == OnError::drain) drain_node(event, reply.error());
  return caller.answer(reply.error()).error();
}

constexpr cli::Command kEvents[] = {
    {"node-up", handle<node_up, OnError::tell>},
    {"prolog", handle<prolog, OnError::drain>},
    {"admit", handle<admit, OnError::tell>},
    {"dismiss", handle<dismiss, OnError::tell>},
    {"epilog", handle<epilog, OnError::drain>},
    {"sweep", handle<sweep, OnError::tell>},
    {"archive", handle<archive, OnError::tell>},
    {"attend", handle<attend, OnError::drain>},
    {"update-extra", handle<update_extra, OnError::tell>},
};

}  // namespace
}  // namespace pinfold::slurm

int main(int argc, char** argv) {
  // Without cgroups, Slurm sends a job's signals to every descendant of its slurmstepd.
  sigset_t all;
  sigfillset(&all);
  sigdelset(&all, SIGCHLD);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  // slurmstepd has taken on the umask and the groups of the job's user.
  umask(022);
  setgroups(0, nullptr);
  // With glibc 2.28, the plugin cannot have these two done before we start.
  pinfold::close_from(pinfold::helper::kSocketFd + 1, pinfold::Closing::now);
  if (chdir("/") != 0) return 1;
  pinfold::proc::become_last_oom_victim();
  pinfold::log::to_syslog();
  return pinfold::cli::dispatch(pinfold::slurm::kEvents, argc, argv);
}
