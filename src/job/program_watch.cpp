#include "job/program_watch.h"

#include <algorithm>

#include "proc/process.h"

namespace pinfold::job {
namespace {

constexpr size_t kClocksPerSample = 256;
constexpr size_t kStatusesPerSample = 16;
// The kernel keeps 15 bytes of a name, which grow where they must be escaped.
constexpr size_t kLongestProgramName = 32;

}  // namespace

bool ProgramWatch::visit(pid_t pid, ByName& programs) {
  const std::optional<Duration> cpu_time = proc::cpu_time(pid);
  if (!cpu_time) {
    seen_.erase(pid);
    return false;
  }
  Seen& last = seen_[pid];
  if (*cpu_time == last.cpu_time) return false;
  if (*cpu_time < last.cpu_time) last = {};  // another process has got the pid
  const auto status = proc::status(pid);
  if (!status) return true;
  const std::string name = printable(status->name, kLongestProgramName);
  Program& program = programs[name];
  if (name != last.name) ++program.count;
  program.cpu_time += *cpu_time - last.cpu_time;
  last = {name, *cpu_time, status->anonymous + status->shared};
  return true;
}

void ProgramWatch::take_as_counted(const PidMap& members) {
  ByName counted;
  for (const auto& [pid, entry] : members) visit(pid, counted);
}

void ProgramWatch::look(const Job& job, const PidMap& members, sample::Sample& sample) {
  std::erase_if(seen_, [&members](const auto& entry) { return !members.contains(entry.first); });
  ByName programs;
  size_t statuses = 0;
  for (size_t clocks = 0;
       clocks < std::min(kClocksPerSample, members.size()) && statuses < kStatusesPerSample;
       ++clocks) {
    last_visited_ = next_member(members, last_visited_);
    const auto& supervisors = job.progress().supervisors;
    if (std::ranges::count(supervisors, last_visited_, &proc::Identity::pid) > 0) continue;
    if (visit(last_visited_, programs)) ++statuses;
  }
  for (const auto& [pid, last] : seen_) {
    if (!last.name.empty()) programs[last.name].peak_held += last.held;
  }
  for (auto& [name, program] : programs) {
    program.name = name;
    sample.programs.push_back(std::move(program));
  }
}

}  // namespace pinfold::job
