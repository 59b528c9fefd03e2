#include "cgroup/cpu_confinement.h"

#include "base/log.h"
#include "cgroup/members.h"
#include "cgroup/walk.h"
#include "proc/affinity.h"

namespace pinfold::cgroup {
namespace {

// One of the job's CPUs if this thread may run there, so that no other job is disturbed.
std::optional<unsigned> move_to_one_cpu(const CpuSet& preferred, const CpuSet& own) {
  for (const CpuSet& candidates : {preferred, own}) {
    for (const unsigned cpu : candidates.ids()) {
      if (proc::AffinityMask(CpuSet{cpu}).apply(0)) return cpu;
    }
  }
  return std::nullopt;
}

}  // namespace

CpuConfinement::CpuConfinement(const Tree& job)
    : job_(job),
      own_cpus_(proc::affinity_of(0).value_or(CpuSet())),
      own_policy_(sched_getscheduler(0)) {
  sched_getparam(0, &own_priority_);
  const std::optional<Binding> binding = binding_of(job);
  const auto cpu = move_to_one_cpu(binding ? binding->cpus : CpuSet(), own_cpus_);
  const sched_param highest{sched_get_priority_max(SCHED_FIFO)};
  sched_setscheduler(0, SCHED_FIFO, &highest);
  if (!cpu) return;
  if (binding) {
    job_binding_ = binding;
    rebind(job, {{*cpu}, binding->mems}).ignore();
  }
  // A child that was being forked meanwhile has kept its parent's old mask.
  const proc::AffinityMask confined(CpuSet{*cpu});
  for (const pid_t thread : threads(job.tracker()).value_or({})) {
    static_cast<void>(confined.apply(thread));
  }
}

CpuConfinement::~CpuConfinement() {
  if (job_binding_) {
    log::if_failed(unless_vanished(rebind(job_, *job_binding_)), "a job stays on one CPU");
  }
  sched_setscheduler(0, own_policy_, &own_priority_);
  static_cast<void>(proc::AffinityMask(own_cpus_).apply(0));
}

}  // namespace pinfold::cgroup
