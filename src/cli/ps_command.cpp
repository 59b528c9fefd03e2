#include "base/text.h"
#include "cli/commands.h"
#include "job/listing.h"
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

}  // namespace

Result<int> ps_command(Arguments arguments) {
  Parser parser(
      {"ps [--json]", "Lists the jobs on this host.", {"pinfold ps", "pinfold ps --json"}});
  bool json = false;
  parser.flag("json", "one line of JSON for each job", json);
  const auto host = TRY(job::Host::open(TRY(parser.parse(arguments)).config));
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
