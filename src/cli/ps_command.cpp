#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "job/listing.h"
#include "job/outside.h"
#include "proc/account.h"
#include "proc/timed_read.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

constexpr const char* kUnknown = "-";

template <typename T>
std::string cell(const std::optional<T>& value) {
  if constexpr (std::is_same_v<T, Duration>) {
    return value ? format_duration(*value) : kUnknown;
  } else {
    return value ? printable(concat(*value), 60) : kUnknown;
  }
}

std::vector<std::string> row(const job::Listing& job) {
  const Grant& grant = job.record.grant;
  return {to_string(job.record.id),
          cell(job.record.user),
          job.state + (job.degraded ? ",degraded" : ""),
          to_string(grant.job_class),
          job.cpus.list(),
          cell(job.held_memory),
          cell(grant.memory),
          cell(job.processes),
          cell(job.wall_time),
          cell(job.cpu_time),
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
    rows.push_back({concat(pid), printable(user, 60), cell(held), cell(cpu_time),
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

}  // namespace

Result<int> ps_command(Arguments arguments) {
  Parser parser({"ps [OPTION]...",
                 "Lists the jobs on this host.",
                 {"pinfold ps", "pinfold ps --json", "pinfold ps --outside"}});
  bool outside = false;
  parser.flag("outside", "list users' processes that belong to no job", outside);
  bool json = false;
  parser.flag("json", "one line of JSON for each job or process", json);
  const auto host = TRY(job::Host::open(TRY(parser.parse(arguments)).config));
  if (outside) {
    TRY(print(TRY(outside_listing(*host, json))));
    return 0;
  }
  std::string lines;
  Rows rows{{"JOB", "USER", "STATE", "CLASS", "CPUS", "HELD", "LIMIT", "PROCS", "WALL", "CPU",
             "COMMAND"}};
  for (const job::Listing& listing : TRY(job::describe_all(*host))) {
    if (json) {
      lines += job::encode(listing) + '\n';
    } else {
      rows.push_back(row(listing));
    }
  }
  TRY(print(json ? lines : table(rows)));
  return 0;
}

}  // namespace pinfold::cli
