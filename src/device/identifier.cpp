#include "device/identifier.h"

#include <algorithm>

#include "device/background.h"
#include "proc/process.h"

namespace pinfold::device {

std::optional<Identity> read_identity(pid_t pid, const std::optional<Identity>& known) {
  const auto start_time = proc::start_time(pid);
  if (!start_time) return std::nullopt;
  if (known && known->start_time == *start_time && known->has_command_line()) {
    return Identity{pid, *start_time, known->ns_pids, known->command, container_of(pid)};
  }
  auto process = proc::describe(pid);
  if (!process) return std::nullopt;
  return Identity{pid, *start_time, std::move(process->ns_pids), std::move(process->command),
                  container_of(pid)};
}

Members Identifier::identify(const std::vector<Reading>& readings, const std::vector<pid_t>& pids) {
  Members members;
  for (const Reading& reading : readings) {
    for (const ProcessReading& seen : reading.processes) {
      if (std::ranges::binary_search(pids, seen.pid)) members[seen.pid] = known_[seen.pid];
    }
  }
  Duration deadline = uptime();
  if (!pending_.valid() && !members.empty()) {
    pending_ = in_background([members, read = read_]() mutable {
      for (auto& [pid, identity] : members) identity = read(pid, identity);
      return std::move(members);
    });
    deadline += std::chrono::seconds(1);
  }
  if (pending_.valid() && ready_by(pending_, deadline)) {
    Members found = pending_.get();
    for (auto& [pid, identity] : members) {
      if (std::optional<Identity>& latest = found[pid]) {
        identity = keep_known(std::move(*latest), identity.value_or(Identity{}));
      }
    }
  }
  return known_ = std::move(members);
}

}  // namespace pinfold::device
