#include "cgroup/watch.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include "base/text.h"
#include "cgroup/cpuset.h"

namespace pinfold::cgroup {
namespace {

Fd listen_for_oom(const Directory& cgroup) {
  Fd events(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  const auto control = cgroup.open_file("memory.oom_control", O_RDONLY);
  if (!events || !control) return {};
  if (!cgroup.set("cgroup.event_control", concat(events.get(), ' ', control->get()))) return {};
  return events;
}

uint64_t take_count(const Fd& events) {
  eventfd_t count = 0;
  eventfd_read(events.get(), &count);
  return count;
}

bool has_changed(std::string& last, std::optional<std::string_view> now) {
  if (now == last) return false;
  last = now.value_or("");
  return true;
}

}  // namespace

bool ChangeProbe::has_run(const Files& job) {
  if (const Group* unified = job.tree().unified()) {
    return has_changed(cpu_time_, job.text(*unified, "cpu.stat"));
  }
  const Group* v1 = job.tree().with("cpuacct");
  return v1 == nullptr || has_changed(cpu_time_, job.text(*v1, "cpuacct.usage"));
}

bool ChangeProbe::has_other_cpus(const Files& job) {
  const Group* cpuset = job.tree().with("cpuset");
  return cpuset == nullptr ||
         has_changed(cpus_, job.text(*cpuset, file_in_force(cpuset->hierarchy, "cpus")));
}

// A cgroup hears of its ancestors' OOMs too. So the leaf hears of the job's limit and of its own
// copy, and the job's parent hears of neither.
OomWatch::OomWatch(const Tree& job, const Tree& leaf) {
  const Group* memory = job.with("memory");
  if (memory == nullptr || memory->v2()) return;
  if (const auto parent = memory->directory.parent()) ancestor_events_ = listen_for_oom(*parent);
  const Group* below = leaf.with("memory");
  job_events_ = listen_for_oom((below == nullptr ? memory : below)->directory);
}

std::optional<bool> OomWatch::own_limit_ran_out() const {
  if (!job_events_ || !ancestor_events_) return std::nullopt;
  const uint64_t heard = take_count(job_events_);
  return heard > take_count(ancestor_events_);
}

}  // namespace pinfold::cgroup
