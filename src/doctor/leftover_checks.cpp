// What is on this host, and in no job: processes, and memory.
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "doctor/checks.h"
#include "job/host_resources.h"
#include "job/outside.h"
#include "proc/account.h"
#include "scratch/backlog.h"

namespace pinfold::doctor {
namespace {

struct Holder {
  Bytes size;
  std::string name;
  uid_t owner = 0;
};

// Each entry of /dev/shm, with all that is beneath it. A user's tree can be endless.
void add_files(std::vector<Holder>& holders) {
  namespace fs = std::filesystem;
  const Duration deadline = uptime() + std::chrono::seconds(5);
  std::error_code failed;
  fs::recursive_directory_iterator entry("/dev/shm", fs::directory_options::skip_permission_denied,
                                         failed);
  struct stat top {};
  stat("/dev/shm", &top);
  for (; !failed && entry != end(entry) && uptime() < deadline; entry.increment(failed)) {
    struct stat status {};
    const bool is_there = lstat(entry->path().c_str(), &status) == 0 && status.st_dev == top.st_dev;
    // Those are jobs' own.
    const bool is_private = entry.depth() == 0 && status.st_uid == 0 &&
                            entry->path().filename().string().starts_with("pinfold-");
    if (!is_there || is_private) {
      entry.disable_recursion_pending();
      continue;
    }
    if (entry.depth() == 0) holders.push_back({{}, entry->path(), status.st_uid});
    holders.back().size += Bytes{static_cast<uint64_t>(status.st_blocks) * 512};
  }
}

// Those to which no process is attached.
void add_segments(std::vector<Holder>& holders) {
  const std::string table = read_file("/proc/sysvipc/shm").value_or("");
  const std::vector<std::string_view> lines = split(table, '\n');
  const std::vector<std::string_view> names = words(lines.front());
  for (const std::string_view line : lines) {
    const std::vector<std::string_view> cells = words(line);
    const auto number = [&](std::string_view name) {
      const size_t column = std::ranges::find(names, name) - names.begin();
      return parse_integer<uint64_t>(column < cells.size() ? cells[column] : "");
    };
    if (number("nattch") != 0U) continue;
    holders.push_back({Bytes{number("rss").value_or(0)},
                       concat("System V segment ", number("shmid").value_or(0)),
                       static_cast<uid_t>(number("uid").value_or(0))});
  }
}

std::string largest_holders() {
  constexpr size_t kMostNamed = 5;
  std::vector<Holder> holders;
  add_files(holders);
  add_segments(holders);
  std::ranges::sort(holders, std::greater(), &Holder::size);
  std::vector<std::string> named;
  for (const auto& [size, name, owner] : holders) {
    if (named.size() == kMostNamed || size < mib(1)) break;
    named.push_back(concat(printable(name, 80), " (", size, ", ", proc::user_name(owner), ')'));
  }
  return join(named, ", ");
}

}  // namespace

Status check_outside(const Config& config, Findings& findings) {
  const auto outside = TRY(job::find_outside(*TRY(job::Host::open(config))));
  if (outside.empty()) {
    findings.ok("no user has a process outside a job");
  } else {
    findings.warn(job::describe_outside(outside),
                  "see 'pinfold ps --outside'; pam_pinfold.so keeps ssh sessions in their jobs");
  }
  return {};
}

Status check_memory(const Config& config, Findings& findings) {
  const BytesByNode unowned = TRY(job::host_resources(config)).unowned;
  if (unowned.empty()) {
    findings.ok("no notable memory is held outside jobs");
  } else {
    std::vector<std::string> amounts;
    for (const auto& [node, size] : unowned) amounts.push_back(concat(size, " on node ", node));
    const std::string largest = largest_holders();
    findings.warn(
        concat("shared memory that belongs to no job cannot be granted: ", join(amounts, ", "),
               largest.empty() ? "" : "; the largest files and segments are ", largest),
        "remove what no running job uses, with rm and ipcrm, and see 'df -h -t tmpfs' for the "
        "rest; private = [\"shm\", \"ipc\"] removes them with each job");
  }
  if (const auto waiting = scratch::list_backlog(config); !waiting.empty()) {
    findings.warn(
        "the private files of ended jobs are not removed yet: " +
            printable(join(waiting, " "), 1024),
        "wait while 'pinfold remove-private' runs; otherwise run 'pinfold gc' and read the log");
  }
  return {};
}

}  // namespace pinfold::doctor
