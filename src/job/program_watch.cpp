#include "job/program_watch.h"

#include <algorithm>

#include "job/enclosure/enclosure.h"
#include "proc/process.h"

namespace pinfold::job {
namespace {

constexpr size_t kClocksPerSample = 256;
// These come on top of the statuses that a sample has read for other ends.
constexpr size_t kStatusesPerSample = 1;
constexpr size_t kStatusesPerWideLook = 16;
// The kernel keeps 15 bytes of a name, which grow where they must be escaped.
constexpr size_t kLongestProgramName = 32;

}  // namespace

bool ProgramWatch::visit(sample::Members& members, pid_t pid, ByName& programs) {
  const std::optional<Duration> cpu_time = members.cpu_time(pid);
  if (!cpu_time) {
    seen_.erase(pid);
    return false;
  }
  Seen& last = seen_[pid];
  if (*cpu_time == last.cpu_time) return false;
  if (*cpu_time < last.cpu_time) last = {};  // another process has got the pid
  const auto& status = members.status(pid);
  if (!status) return true;
  const std::string name = printable(status->name, kLongestProgramName);
  Program& program = programs[name];
  if (name != last.name) ++program.count;
  program.cpu_time += *cpu_time - last.cpu_time;
  last = {name, *cpu_time, status->anonymous + status->shared};
  return true;
}

void ProgramWatch::take_as_counted(sample::Members& members) {
  ByName counted;
  for (const pid_t pid : members.pids()) visit(members, pid, counted);
}

bool ProgramWatch::knows_supervisors(Job& job, const sample::Members& members) {
  if (enclosure_of(job.record()).is_ours() || members.pids() == members_at_lock_) return true;
  // Taking the lock reads what other processes have saved.
  if (!job.lock(ledger::Journal::Wait::no)) return false;
  members_at_lock_ = members.pids();
  return true;
}

void ProgramWatch::look(Job& job, sample::Members& members, sample::Sample& sample) {
  if (!knows_supervisors(job, members)) return;
  std::erase_if(seen_, [&members](const auto& entry) { return !members.contains(entry.first); });
  ByName programs;
  const auto has_run = [&](pid_t pid) {
    return std::ranges::count(job.progress().supervisors, pid, &proc::Identity::pid) == 0 &&
           visit(members, pid, programs);
  };
  for (const pid_t pid : members.read_so_far()) has_run(pid);

  size_t clocks_left = std::min(kClocksPerSample, members.pids().size());
  size_t statuses = 0;
  const auto take_turns = [&](size_t most_statuses) {
    for (; clocks_left > 0 && statuses < most_statuses; --clocks_left) {
      last_visited_ = members.next_after(last_visited_);
      if (has_run(last_visited_)) ++statuses;
    }
  };
  take_turns(kStatusesPerSample);
  if (wide_looks_.allows(clocks_left > 0)) take_turns(kStatusesPerWideLook);

  for (const auto& [pid, last] : seen_) {
    if (!last.name.empty()) programs[last.name].peak_held += last.held;
  }
  for (auto& [name, program] : programs) {
    program.name = name;
    sample.programs.push_back(std::move(program));
  }
}

}  // namespace pinfold::job
