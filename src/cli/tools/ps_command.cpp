#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/tools/own_jobs.h"
#include "job/outside.h"
#include "proc/account.h"
#include "proc/timed_read.h"
#include "terminal/figures.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

std::string cell(const std::optional<std::string>& text) {
  return text ? printable(*text, 60) : kUnknownFigure;
}

std::vector<std::string> row(const job::Listing& job) {
  const Grant& grant = job.record.grant;
  return {to_string(job.record.id),
          cell(job.record.user),
          job.state + (job.degraded ? ",degraded" : ""),
          to_string(grant.job_class),
          job.cpus.list(),
          shown(job.held_memory),
          shown(grant.memory),
          shown(job.processes),
          shown(job.wall_time),
          shown(job.cpu_time),
          cell(job.command)};
}

Result<std::string> outside_listing(const job::Host& host, bool json) {
  const std::vector<job::OutsideProcess> all = TRY(job::find_outside(host));
  std::vector<pid_t> pids(all.size());
  std::ranges::transform(all, pids.begin(), &job::OutsideProcess::pid);
  const std::vector<proc::Process> named = proc::describe_all(pids);
  std::string lines;
  Rows rows{{"PID", "USER", "HELD", "CPU", "CGROUP", "COMMAND"}};
  for (size_t i = 0; i < all.size(); ++i) {
    const auto& [pid, uid, held, cpu_time, cgroup] = all[i];
    const std::string user = proc::user_name(uid);
    rows.push_back({concat(pid), printable(user, 60), shown(held), shown(cpu_time),
                    printable(cgroup, 60), printable(named[i].command, 60)});
    lines += dump({{"pid", pid},
                   {"user", user},
                   {"uid", uid},
                   {"held_bytes", held},
                   {"cpu_seconds", cpu_time},
                   {"cgroup", cgroup},
                   {"command", named[i].command}}) +
             '\n';
  }
  return json ? lines : table(rows);
}

enum class Hosts : bool { this_one, many };

// The jobs of many hosts go by the ids that their users know.
std::string job_listing(const std::vector<job::Listing>& jobs, Hosts hosts, bool json) {
  std::string lines;
  Rows rows{{"JOB", "USER", "STATE", "CLASS", "CPUS", "HELD", "LIMIT", "PROCS", "WALL", "CPU",
             "COMMAND"}};
  if (hosts == Hosts::many) rows[0].insert(rows[0].begin() + 1, "HOST");
  for (const job::Listing& listing : jobs) {
    if (json) {
      lines += job::encode(listing) + '\n';
      continue;
    }
    std::vector<std::string>& cells = rows.emplace_back(row(listing));
    if (hosts == Hosts::this_one) continue;
    cells[0] = job::scheduler_id(listing);
    cells.insert(cells.begin() + 1, printable(listing.host, 60));
  }
  return json ? lines : table(rows);
}

Result<int> list_many_hosts(const status::Running& running, bool json) {
  TRY(print(job_listing(running.jobs, Hosts::many, json)));
  return say_troubles(running);
}

}  // namespace

Result<int> ps_command(Arguments arguments) {
  Parser parser({"ps [OPTION]...",
                 "Lists the jobs on this host. An ordinary user gets their own jobs, and with a\n"
                 "delivery directory also those on other hosts.",
                 {"pinfold ps", "pinfold ps --json", "pinfold ps --outside"}});
  bool outside = false;
  parser.flag("outside", "list users' processes that belong to no job", outside);
  bool all_hosts = false;
  parser.flag("all-hosts", "also list the jobs on other hosts, as an admin", all_hosts);
  bool json = false;
  parser.flag("json", "one line of JSON for each job or process", json);
  const Config config = TRY(parser.parse(arguments)).config;
  if (outside && all_hosts) return parser.misuse("--outside and --all-hosts exclude each other");
  if (!outside && is_host_closed(config)) return list_many_hosts(own_jobs(config), json);

  const auto host = TRY(job::Host::open(config));
  if (outside) {
    TRY(print(TRY(outside_listing(*host, json))));
    return 0;
  }
  const std::vector<job::Listing> here = TRY(job::describe_all(*host));
  if (!all_hosts) {
    TRY(print(job_listing(here, Hosts::this_one, json)));
    return 0;
  }
  if (config.delivery.directory.empty()) {
    return Error{"this host knows nothing of the others",
                 "set directory in the [delivery] table, on all hosts"};
  }
  status::Running running = status::running_elsewhere(config, std::nullopt);
  running.jobs.insert(running.jobs.begin(), here.begin(), here.end());
  return list_many_hosts(running, json);
}

}  // namespace pinfold::cli
