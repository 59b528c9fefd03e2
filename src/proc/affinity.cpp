#include "proc/affinity.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace pinfold::proc {
namespace {

constexpr size_t kMostKernelCpus = 8192;

}  // namespace

AffinityMask::AffinityMask(const std::optional<CpuSet>& cpus)
    : words_(cpus ? cpus->mask() : std::vector<uint64_t>(kMostKernelCpus / 64, UINT64_MAX)) {}

bool AffinityMask::apply(pid_t thread) const {
  const size_t size = words_.size() * sizeof words_[0];
  return syscall(SYS_sched_setaffinity, thread, size, words_.data()) == 0;
}

std::optional<CpuSet> affinity_of(pid_t thread) {
  std::vector<cpu_set_t> masks(kMostKernelCpus / CPU_SETSIZE);
  const size_t size = masks.size() * sizeof(cpu_set_t);
  if (sched_getaffinity(thread, size, masks.data()) != 0) return std::nullopt;
  CpuSet cpus;
  for (unsigned cpu = 0; cpu < kMostKernelCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, size, masks.data())) cpus.insert(cpu);
  }
  return cpus;
}

}  // namespace pinfold::proc
