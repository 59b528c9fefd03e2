#include "execd_plugin/pam/tools/enter_command.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/pam/options.h"
#include "execd_plugin/pam/tools/choice.h"
#include "helper/caller.h"
#include "proc/host.h"

namespace pinfold::pam {
namespace {

struct Login {
  std::string user;
  pid_t pid = 0;
  std::string connection;
  bool jobs_only = false;
};

helper::Reply refusal(std::string reason) {
  return {{kRefusal, std::move(reason)}};
}

std::string reason_for(ErrorKind kind, const JobId& id) {
  if (kind == ErrorKind::suspended) {
    return concat("your job ", id, " is suspended; log in again once it is resumed");
  }
  if (kind == ErrorKind::gone || kind == ErrorKind::over_limit) {
    return concat("your job ", id, " is ending; submit another to log in here");
  }
  return concat("this host cannot put you in your job ", id, "; an admin can see why in its log");
}

helper::Reply answer_without_job(const job::Host& host, const Choice& choice, const Login& login) {
  // A job that Pinfold has failed to start runs without it there.
  if (choice.may_have_job && host.config().rules.only_mode() == Mode::watch) return {};
  if (choice.suspended) return refusal(reason_for(ErrorKind::suspended, *choice.suspended));
  if (!login.jobs_only) return {};
  return refusal(concat("you have no job on ", printable(proc::host_name()),
                        "; log in here while one of yours is running"));
}

helper::Reply setup_of(const job::Run& run, const job::TaskSetup& setup) {
  helper::Reply reply = scratch::to_fields(setup.private_view);
  if (!setup.oom_score.empty()) reply.push_back({kOomScore, std::string(setup.oom_score)});
  for (const auto& [name, value] : setup.environment) {
    reply.push_back({kVariable, concat(name, '=', value)});
  }
  const Origin origin = run.description().origin.value_or(Origin{});
  for (const SessionScheduler& scheduler : session_schedulers()) {
    if (scheduler.name != origin.scheduler) continue;
    for (std::string& variable : scheduler.variables(run.id(), origin.id)) {
      reply.push_back({kVariable, std::move(variable)});
    }
  }
  return reply;
}

Result<helper::Reply> enter_job(const helper::Caller& caller, Config config, const Login& login) {
  const proc::Account user = TRY(proc::find_user(login.user));
  const auto host = TRY(job::Host::open(std::move(config)));
  // A scheduler may run an sshd inside a job, as for qlogin.
  if (const auto holder = job::job_holding(*host, login.pid)) {
    const auto run = job::Run::open(*host, *holder);
    if (run && run->uid() == user.uid) return helper::Reply{};
    return refusal("this sshd runs inside another user's job");
  }

  std::vector<job::Run> runs = TRY(job::runs_of_user(*host, user.uid));
  const auto is_enforced = [](const job::Run& run) { return !run.grant().is_watched(); };
  if (std::ranges::any_of(runs, is_enforced)) TRY(caller.send({kHasJob}));
  Choice choice =
      TRY(choose_job(*host, user, std::move(runs), Connection::parse(login.connection)));
  std::optional<job::Run>& run = choice.run;
  if (!run) return answer_without_job(*host, choice, login);
  const bool is_watched = run->grant().is_watched();
  if (is_watched) TRY(caller.send({kWatched}));
  // There the scheduler's limits would apply to it.
  if (is_watched && !run->has_own_cgroups()) return helper::Reply{};
  const auto task =
      run->enter({.supervisor = login.pid, .processes = {login.pid}, .is_session = true});
  if (!task) {
    log::if_failed(task, concat("a session of ", user.name, " cannot enter job ", run->id()));
    return is_watched ? helper::Reply{} : refusal(reason_for(task.error().kind, run->id()));
  }
  log::info(concat("a session of ", user.name, " has entered job ", run->id()));
  return setup_of(*run, task->setup());
}

}  // namespace

Result<int> enter_command(cli::Arguments arguments) {
  const helper::Caller caller;
  cli::Parser parser({"enter-session OPTION...", "pam_pinfold.so runs this."});
  Login login;
  parser.option("user", "NAME", "who logs in", login.user);
  parser.option("pid", "PID", "the process that will start the session", login.pid,
                cli::parse_count);
  parser.option("connection", "TEXT", "as in SSH_CONNECTION", login.connection);
  parser.flag("jobs-only", "refuse a user who has no job here", login.jobs_only);
  auto invocation = parser.parse(arguments);
  // The job is not known yet, so this is only for a host that watches all of them.
  if (is_in_watch_mode(parser.config_file(), [] { return Error{}; })) TRY(caller.send({kWatched}));
  if (invocation && login.pid == 0) invocation = parser.misuse("--pid is missing");
  TRY(caller.answer(invocation ? enter_job(caller, std::move(invocation->config), login)
                               : invocation.error()));
  return 0;
}

}  // namespace pinfold::pam
