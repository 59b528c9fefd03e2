// run, and the same life cycle in three steps: start, join and finish.
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/job_options.h"
#include "shepherd/supervise.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

Result<proc::Identity> parse_owner(std::string_view text) {
  auto owner = proc::identify(static_cast<pid_t>(TRY(parse_count(text))));
  if (owner) return owner;
  return owner.error().with_remedy("give the pid of a process that lives as long as the job");
}

// The task has run, so its status stands whatever went wrong around it.
int conclude(const shepherd::Outcome& outcome) {
  if (outcome.exec_failure) say(outcome.exec_failure->text());
  if (outcome.ending.trouble) say(outcome.ending.trouble->text());
  return outcome.exit_status();
}

// An error means that nothing ran.
Result<int> run_as_job(const Config& config, const job::Launch& launch, const shepherd::Task& task,
                       EndingOutput& output) {
  const auto host = TRY(job::Host::open(config));
  TRY(output.open());
  const shepherd::Outcome outcome = TRY(shepherd::run_job(*host, launch, task));
  const int status = conclude(outcome);
  if (const Status written = output.write(outcome.ending); !written) say(written.error().text());
  if (outcome.wants_footer) output.advise(outcome.ending);
  return status;
}

bool is_watched(const Config& config, const job::Launch& launch, const shepherd::Task& task) {
  const uid_t uid = task.user ? task.user->uid : getuid();
  const auto job = config::Subject::of(launch.request.labels, proc::user_name(uid), uid);
  return config.rules.settings_for(job).mode == Mode::watch;
}

}  // namespace

Result<int> run_command(Arguments arguments) {
  Parser parser(
      {"run [OPTION]... -- COMMAND...",
       "Runs a command as a job of its own, kills what it leaves behind, and reports what it\n"
       "used. Exits as the command does; with 124 at the time limit, and 125 if Pinfold fails.",
       {"pinfold run --cores 2 --mem 4G -- ./simulate",
        "pinfold run --user ada --time 2h --report job.json -- make -j8"},
       Operands::command});
  job::Launch launch;
  std::optional<JobId> id;
  shepherd::Task task;
  parser.option("job", "J[.T]", "the job's id (default: this process's pid, task 0)", id,
                JobId::parse);
  add_user_option(parser, task.user);
  add_launch_options(parser, launch);
  EndingOutput output(parser);
  Invocation invocation = TRY(parser.parse(arguments));
  task.command = std::move(invocation.operands);
  launch.id = id.value_or(JobId{static_cast<uint64_t>(getpid()), 0});
  if (!id) {
    launch.origin = {
        .scheduler = kLocalScheduler, .id = concat(launch.id.job), .attempt = 1, .host_count = 1};
  }

  sigset_t mask;
  sigprocmask(SIG_SETMASK, nullptr, &mask);
  TRY(shepherd::check_can_become(task.user));
  Result<int> status = run_as_job(invocation.config, launch, task, output);
  if (status || !is_watched(invocation.config, launch, task)) return status;
  // Only a supervisor can keep another user off our terminal.
  if (task.user && task.user->uid != getuid() && shepherd::has_terminal()) return status;
  say(concat(status.error().text(), "\npinfold: in watch mode, the command runs without a job"));
  return shepherd::run_without_job(task, mask);
}

Result<int> start_command(Arguments arguments) {
  Parser parser(
      {"start --job J[.T] [OPTION]...",
       "Books a job's resources and makes its cgroup, for join to run tasks in and for finish\n"
       "to end. Prints the id of this run.",
       {"pinfold start --job 42.1 --cores 4 --mem 8G --user ada"}});
  job::Launch launch{.needs_monitor = true};
  std::optional<JobId> id;
  parser.option("job", "J[.T]", "the job, and its task (default: 1)", id, JobId::parse);
  parser.option("owner", "PID", "the job is lost once this process is gone", launch.owner.process,
                parse_owner);
  add_user_option(parser, launch.user);
  add_launch_options(parser, launch);
  Invocation invocation = TRY(parser.parse(arguments));
  if (!id) return parser.misuse("--job is missing");
  launch.id = *id;

  const auto host = TRY(job::Host::open(std::move(invocation.config)));
  job::Run run = TRY(job::Run::start(*host, launch));
  // A caller that did not get the run id takes the start for failed.
  std::signal(SIGPIPE, SIG_IGN);
  const Status printed = print(run.run_id() + '\n');
  if (printed) return 0;
  run.abandon();
  return printed.error();
}

Result<int> join_command(Arguments arguments) {
  Parser parser(
      {"join --job J[.T] [OPTION]... -- COMMAND...",
       "Runs a command as one task of a started job, and exits as it does. What it leaves behind\n"
       "runs on, under the job's limits, until the job is finished.",
       {"pinfold join --job 42.1 --cpus 0-1 -- ./rank0"},
       Operands::command});
  JobChoice choice(parser);
  shepherd::Task task;
  parser.option("cpus", "LIST", "bind the task to these of the job's OS CPU numbers", task.cpus,
                parse_cpus);
  add_user_option(parser, task.user);
  Invocation invocation = TRY(parser.parse(arguments));
  task.command = std::move(invocation.operands);

  auto [host, run] = TRY(choice.open(std::move(invocation.config)));
  if (!task.user && run.user()) task.user = TRY(proc::find_account(*run.user()));
  return conclude(TRY(shepherd::run_task(run, task)));
}

Result<int> finish_command(Arguments arguments) {
  Parser parser(
      {"finish --job J[.T] [OPTION]...",
       "Kills what is left of a job, writes its report and frees its resources. Finishing a job\n"
       "or a run that is gone succeeds and does nothing.",
       {"pinfold finish --job 42.1 --run-id 6f1c0e52a9d4"}});
  JobChoice choice(parser);
  EndingOutput output(parser);
  auto opened = choice.open(TRY(parser.parse(arguments)).config);
  if (!opened) return opened.failed_as(ErrorKind::gone) ? Result<int>(0) : opened.error();
  TRY(output.open());
  const job::Ending ending = opened->run.finish();
  TRY(output.write(ending));
  return ending.trouble ? Result<int>(*ending.trouble) : 0;
}

}  // namespace pinfold::cli
