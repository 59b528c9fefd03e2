#include <span>

#include "base/text.h"
#include "cli/commands.h"
#include "job/pid_map.h"
#include "proc/timed_read.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

// As container tools shorten it.
constexpr size_t kShortId = 12;

std::string pid_table(const job::PidMap& map) {
  Rows rows{{"PID", "NS_PIDS", "CONTAINER", "COMMAND"}};
  std::vector<pid_t> pids;
  for (const auto& [pid, entry] : map) pids.push_back(pid);
  for (const proc::Process& process : proc::describe_all(pids)) {
    const job::PidEntry& entry = map.at(process.pid);
    rows.push_back({concat(process.pid),
                    entry.ns_pids.size() > 1 ? join(std::span(entry.ns_pids).subspan(1), ",") : "-",
                    entry.container_id.value_or("-").substr(0, kShortId),
                    printable(process.command, 80)});
  }
  return table(rows);
}

}  // namespace

Result<int> pids_command(Arguments arguments) {
  Parser parser({"pids [OPTION]... JOB[.TASK]",
                 "Shows a job's processes by their host pids, which drivers and the kernel's log\n"
                 "use, beside their pids in each PID namespace further in.",
                 {"pinfold pids 42.1", "pinfold pids --json 42"},
                 Operands::anywhere});
  bool json = false;
  bool path = false;
  std::string name;
  parser.option("job", "J[.T]", "the job, as other commands take it", name);
  parser.flag("json", "print JSON", json);
  parser.flag("path", "print where that JSON is kept, in a directory that can be mounted", path);
  auto [config, names] = TRY(parser.parse(arguments));
  if (!name.empty()) names.push_back(name);
  if (names.size() != 1) return parser.misuse("name one job");

  const JobId id = TRY(JobId::parse(names.front()));
  const auto host = TRY(job::Host::open(config));
  const job::Job job = TRY(job::Job::open(*host, id));
  if (path) {
    TRY(print(job::pid_map_path(job) + '\n'));
  } else {
    const job::PidMap map = TRY(job::read_pid_map(job));
    TRY(print(json ? encode(job.record(), map) : pid_table(map)));
  }
  return 0;
}

}  // namespace pinfold::cli
