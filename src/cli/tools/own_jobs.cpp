#include "cli/tools/own_jobs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/client/client.h"
#include "base/json.h"
#include "config/host_view.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

struct RunningAnswer {
  std::vector<job::Listing> jobs;
  uint64_t unreadable_files = 0;
  std::optional<std::string> unanswered;

  friend void from_json(const Json& json, RunningAnswer& answer) {
    json.at("jobs").get_to(answer.jobs);
    json.at("unreadable_files").get_to(answer.unreadable_files);
    read_member(json, "unanswered", answer.unanswered);
  }
};

bool can_read_jobs(const Config& config) {
  return faccessat(AT_FDCWD, (config.state_dir + "/jobs").c_str(), R_OK, AT_EACCESS) == 0;
}

// Of the caller's own state directory, which for root is the host's. It is not made.
status::Running readable_jobs(
    const Config& config, const std::function<Status(const job::Host&, status::Running&)>& read) {
  status::Running running;
  if (!can_read_jobs(config)) return running;
  const auto host = job::Host::open(config);
  if (const Status status = host ? read(**host, running) : host.error(); !status)
    running.troubles.push_back(status.error());
  return running;
}

Status add_from_agent(const Config& host, status::Running& running) {
  const RunningAnswer answer =
      TRY(decode<RunningAnswer>(TRY(agent::ask_agent(host.agent_socket, "/v1/running"))));
  running.jobs.insert(running.jobs.end(), answer.jobs.begin(), answer.jobs.end());
  if (answer.unanswered) return Error{*answer.unanswered, "tell an admin"};
  if (answer.unreadable_files == 0) return {};
  return Error{concat("pinfold-agent cannot read ", counted(answer.unreadable_files, "file")),
               "tell an admin, to whom its log names them"};
}

}  // namespace

bool is_host_closed(const Config& config) {
  const Config host = host_view(config);
  return !can_read_jobs(host) && errno == EACCES;
}

status::Running own_jobs(const Config& config) {
  status::Running running =
      readable_jobs(config, [](const job::Host& host, status::Running& own) -> Status {
        own.jobs = TRY(status::running_here(host, std::nullopt));
        return {};
      });
  if (const Status added = add_from_agent(host_view(config), running); !added)
    running.troubles.push_back(added.error().during("some of your jobs may be missing"));
  return running;
}

status::Running reports_so_far(const Config& config, const accounting::JobPattern& job) {
  status::Running running =
      readable_jobs(config, [&](const job::Host& host, status::Running& own) -> Status {
        own.reports = TRY(status::reports_here(host, std::nullopt, job));
        return {};
      });
  if (!is_host_closed(config)) return running;
  const auto own =
      agent::ask_agent(host_view(config).agent_socket, concat("/v1/running/reports?job=", job));
  if (own) running.reports += *own;
  if (!own) running.troubles.push_back(own.error().during("your running jobs"));
  return running;
}

void add_other_hosts(const Config& config, status::Running& running) {
  if (is_host_closed(config)) return;
  const status::Running elsewhere = status::running_elsewhere(config, std::nullopt);
  running.reports += elsewhere.reports;
  std::ranges::copy(elsewhere.troubles, std::back_inserter(running.troubles));
}

int say_troubles(const status::Running& running) {
  for (const Error& trouble : running.troubles) say(trouble.text());
  return running.jobs.empty() && !running.troubles.empty() ? 1 : 0;
}

}  // namespace pinfold::cli
