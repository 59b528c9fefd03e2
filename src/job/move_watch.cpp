#include "job/move_watch.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "cgroup/leaf.h"
#include "cgroup/position.h"
#include "job/enclosure/enclosure.h"
#include "proc/stat_file.h"

namespace pinfold::job {
namespace {

constexpr size_t kChildrenPerSample = 4;

// The flags in /proc/PID/stat.
constexpr uint64_t kExiting = 0x4;
constexpr uint64_t kForkedWithoutExec = 0x40;

// v1 shows an exiting process in the top cgroup. And a new task enters one hierarchy after another
// before it runs its program.
bool is_coming_or_going(const Directory& process, bool is_partly_inside) {
  const std::string stat = process.read("stat").value_or("");
  const auto fields = proc::stat_fields(stat);
  const auto flags = fields.size() > 6 ? parse_integer<uint64_t>(fields[6]) : std::nullopt;
  return !flags || (*flags & kExiting) != 0 ||
         (is_partly_inside && (*flags & kForkedWithoutExec) != 0);
}

}  // namespace

std::optional<MoveWatch::Process> MoveWatch::open(pid_t pid) {
  auto directory = Directory::open(concat("/proc/", pid));
  return directory ? std::optional(Process{pid, std::move(*directory)}) : std::nullopt;
}

MoveWatch::Seen MoveWatch::examine(const Process& process, Belongs belongs) {
  const auto text = process.directory.read("cgroup");
  if (!text) return Seen::gone;
  const auto [leaf, outside] =
      cgroup::position_in(job_.tree, to_string(job_.record().id), proc::parse_memberships(*text));
  // A leaf is named after a supervisor, which comes and goes, or after an adopted process, whose
  // earlier children are outside by right.
  if (leaf == std::to_string(process.pid)) return Seen::gone;
  // The same holds for sshd's own process, with which a session enters.
  if (leaf == cgroup::kSessions && proc::status(process.pid).value_or({}).uid == 0)
    return Seen::gone;
  if (outside.empty()) return Seen::inside;
  if (leaf.empty() && belongs == Belongs::perhaps) return Seen::gone;
  if (is_coming_or_going(process.directory, !leaf.empty())) return Seen::gone;
  found_.insert(outside.begin(), outside.end());
  return Seen::outside;
}

void MoveWatch::visit_next(const sample::Members& members) {
  if (members.pids().empty()) return;
  last_visited_ = members.next_after(last_visited_);
  auto process = open(last_visited_);
  if (!process || examine(*process, Belongs::perhaps) != Seen::inside) return;

  // A child that was moved as it began has never been in the list.
  const auto thread = Directory::open(concat("/proc/", process->pid, "/task/", process->pid));
  const std::string children = thread ? thread->read("children").value_or("") : "";
  size_t examined = 0;
  for (const std::string_view word : words(children)) {
    const auto pid = parse_integer<pid_t>(word);
    if (!pid || members.contains(*pid)) continue;
    if (const auto child = open(*pid)) examine(*child, Belongs::certainly);
    if (++examined == kChildrenPerSample) break;
  }
  if (!lasting_) lasting_ = std::move(process);
}

Status MoveWatch::look(const sample::Members& members, bool has_run) {
  if (!enclosure_of(job_.record()).is_ours()) return {};
  if (const auto child = std::exchange(job_.last_spawned, std::nullopt)) lasting_ = open(*child);
  if (lasting_ && examine(*lasting_, Belongs::certainly) == Seen::gone) lasting_.reset();
  if (visits_.allows(has_run) || !lasting_) visit_next(members);
  if (std::ranges::includes(job_.progress().moved_out, found_)) return {};

  const Lock lock = TRY(job_.lock_running(ledger::Journal::Wait::no));
  log::warning(concat("job ", job_.record().id,
                      ": other software has moved a process out of its cgroups (",
                      join(found_, ", "), "); run 'pinfold doctor'"));
  job_.progress().moved_out.insert(found_.begin(), found_.end());
  return job_.save();
}

}  // namespace pinfold::job
