#include "execd_plugin/pam/tools/choice.h"

#include <algorithm>
#include <tuple>

#include "base/log.h"
#include "base/text.h"
#include "proc/host.h"

namespace pinfold::pam {
namespace {

std::optional<job::Run> take_run(std::vector<job::Run>& runs, const auto& is_wanted) {
  const auto run = std::ranges::find_if(runs, is_wanted);
  return run == runs.end() ? std::nullopt : std::optional(std::move(*run));
}

// The schedulers' jobs, and those that are running here without them. A silent scheduler only
// leaves out the jobs that have not started here.
std::vector<Allocation> candidates(const job::Host& host, const proc::Account& user,
                                   const std::vector<job::Run>& runs, Choice& choice) {
  std::vector<Allocation> jobs;
  for (const SessionScheduler& scheduler : session_schedulers()) {
    auto listed = scheduler.allocations(host.config(), user);
    log::if_failed(listed, concat("cannot ask for the jobs of ", user.name));
    choice.may_have_job |= !listed || !listed->empty();
    if (listed) std::ranges::move(*listed, std::back_inserter(jobs));
  }
  for (const job::Run& run : runs) {
    if (!run.is_running()) continue;
    auto job = std::ranges::find(jobs, run.id(), &Allocation::id);
    if (job == jobs.end()) {
      job = jobs.insert(job, {run.id(), run.started().value_or(Timestamp{}), {proc::host_name()}});
    }
    job->is_suspended |= run.is_suspended();
  }
  return jobs;
}

// A scheduler takes a task only from the job's own user. Once it is that user's, the task no longer
// dies with us, so it has a time limit of its own.
Status run_first_task(hook::Call task, const proc::Account& user) {
  task.command.insert(task.command.begin(),
                      {"timeout", "--signal=KILL", "25", "setpriv", concat("--reuid=", user.uid),
                       concat("--regid=", user.gid), "--init-groups", "--"});
  TRY(hook::output_of(task));
  return {};
}

}  // namespace

void rank_jobs(std::vector<Allocation>& jobs, std::string_view client) {
  const auto is_client = [&](const std::string& host) { return proc::is_same_host(host, client); };
  std::ranges::sort(jobs, std::greater(), [&](const Allocation& job) {
    return std::tuple(!job.is_suspended, std::ranges::any_of(job.hosts, is_client), job.start,
                      job.id);
  });
}

Result<Choice> choose_job(const job::Host& host, const proc::Account& user,
                          std::vector<job::Run> runs, const std::optional<Connection>& connection) {
  Choice choice;
  if (const auto socket = connection ? connection->local_socket() : std::nullopt) {
    // A job can hold millions of descriptors.
    const Duration deadline = uptime() + std::chrono::seconds(5);
    choice.run = take_run(runs, [&](const job::Run& run) {
      return std::ranges::any_of(run.processes(), [&](pid_t pid) {
        return uptime() < deadline && has_socket(pid, *socket);
      });
    });
    if (choice.run) return choice;
  }

  std::vector<Allocation> jobs = candidates(host, user, runs, choice);
  if (jobs.size() > 1) rank_jobs(jobs, connection ? connection->client_name() : "");
  for (const Allocation& job : jobs) {
    if (job.is_suspended) {
      choice.suspended = job.id;
      return choice;
    }
    const auto is_it = [&](const job::Run& run) { return run.id() == job.id; };
    if (std::ranges::none_of(runs, is_it) && !job.first_task.command.empty()) {
      // Even after a failure, another session may have started it.
      log::if_failed(run_first_task(job.first_task, user),
                     concat("cannot start job ", job.id, " on this host for a session"));
      runs = TRY(job::runs_of_user(host, user.uid));
    }
    choice.run = take_run(runs, is_it);
    if (choice.run) return choice;
  }
  // One whose end has begun will refuse the session.
  choice.run = take_run(runs, [](const job::Run& run) { return run.has_processes(); });
  return choice;
}

}  // namespace pinfold::pam
