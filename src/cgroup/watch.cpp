#include "cgroup/watch.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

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

}  // namespace

ChangeProbe ChangeProbe::of_activity(const Tree& job) {
  ChangeProbe probe;
  if (const Group* unified = job.unified()) {
    probe.file_ = unified->directory.open_file("cpu.stat", O_RDONLY).value_or({});
  } else if (const Group* v1 = job.with("cpuacct")) {
    probe.file_ = v1->directory.open_file("cpuacct.usage", O_RDONLY).value_or({});
  }
  return probe;
}

ChangeProbe ChangeProbe::of_cpus(const Tree& job) {
  ChangeProbe probe;
  if (const Group* cpuset = job.with("cpuset")) {
    const std::string file = file_in_force(cpuset->hierarchy, "cpus");
    probe.file_ = cpuset->directory.open_file(file, O_RDONLY).value_or({});
  }
  return probe;
}

bool ChangeProbe::changed() {
  char buffer[4096];
  const ssize_t size = file_ ? pread(file_.get(), buffer, sizeof buffer, 0) : -1;
  if (size < 0) return true;
  const std::string_view now(buffer, size);
  if (now == last_) return false;
  last_ = now;
  return true;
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
