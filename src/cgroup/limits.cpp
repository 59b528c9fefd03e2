#include "cgroup/limits.h"

#include <sys/sysinfo.h>
#include <unistd.h>

#include <cerrno>

#include "base/fd.h"
#include "base/text.h"
#include "cgroup/cpuset.h"
#include "cgroup/fence.h"

namespace pinfold::cgroup {
namespace {

constexpr uint64_t kMostPids = 4 << 20;  // the kernel takes no higher limit, and has no more pids

const char* memory_file(const Group& memory) {
  return memory.v2() ? "memory.max" : "memory.limit_in_bytes";
}

std::optional<uint64_t> read_limit(const Directory& cgroup, const std::string& file) {
  const auto limit = parse_integer<uint64_t>(trim(cgroup.read(file).value_or("")));
  // v1 spells "none" as a number near 2^63.
  return limit < uint64_t{1} << 62 ? limit : std::nullopt;
}

// The kernel rounds down to whole pages.
Status check_memory_limit(const Group& memory, Bytes limit) {
  const auto page = static_cast<uint64_t>(getpagesize());
  const auto got = read_limit(memory.directory, memory_file(memory));
  if (got == limit.count / page * page) return {};
  return Error{concat(memory.directory.path_of(memory_file(memory)), " did not take ", limit.count),
               "ask for less memory", EINVAL};
}

bool host_has_swap() {
  struct sysinfo host {};
  return sysinfo(&host) != 0 || host.totalswap > 0;
}

// "2MB", "1GB".
std::string huge_page_name(Bytes page) {
  if (page >= gib(1)) return concat(page.count >> 30, "GB");
  return page >= mib(1) ? concat(page.count >> 20, "MB") : concat(page.count >> 10, "KB");
}

// Huge pages are granted on top of memory, also where the kernel counts them as memory.
std::optional<Bytes> memory_limit(const Group& memory, const Grant& grant) {
  std::optional<Bytes> limit = grant.memory;
  if (!limit || !memory.hierarchy.has_option(kHugePagesAreMemory)) return limit;
  for (const auto& [page, by_node] : grant.huge_pages) *limit += total_of(by_node);
  return limit;
}

Status limit_pids(const Group& pids, uint64_t limit) {
  return pids.directory.set("pids.max", std::to_string(std::min(limit, kMostPids)));
}

class Enforcer {
 public:
  Enforcer(const Tree& job, const Grant& grant) : job_(job), grant_(grant) {}

  Status cpus() {
    const Group* cpuset = need("cpuset", "cpus", !grant_.floats);
    if (cpuset == nullptr) return {};
    // A leaf that we filled ourselves could miss a change of the job's pool.
    if (!cpuset->v2()) TRY(cpuset->directory.set("cgroup.clone_children", "1"));
    const Binding wanted{grant_.cpus, grant_.mems};
    TRY(write_cpuset(cpuset->hierarchy, cpuset->directory, wanted));
    const Binding got = TRY(read_cpuset(cpuset->hierarchy, cpuset->directory));
    if (got == wanted) return {};
    return Error{concat(cpuset->directory.path(), " got CPUs ", got.cpus, " and nodes ", got.mems,
                        " in place of ", wanted.cpus, " and ", wanted.mems),
                 "ask for CPUs and nodes that are online and that the cgroup root has", EINVAL};
  }

  Status memory() {
    if (!grant_.memory && !grant_.swap) return {};
    const Group* memory = need("memory", grant_.memory ? "memory" : "swap");
    const Bytes swap = grant_.swap.value_or(Bytes{});
    if (memory == nullptr) {
      if (grant_.memory && grant_.swap) need("memory", "swap");
      return {};
    }
    if (TRY(limit_memory(*memory, memory_limit(*memory, grant_), swap))) return {};
    if (!host_has_swap() && swap == Bytes{}) return {};
    const Error reason =
        grant_.memory || memory->v2()
            ? Error{"this kernel does not account for swap", "boot with swapaccount=1"}
            : Error{"cgroup v1 limits swap only together with memory", "give --mem too"};
    missing_.push_back({"swap", reason, swap != Bytes{} || !grant_.memory});
    return {};
  }

  Status pids() {
    const Group* pids = grant_.pids ? need("pids", "pids") : nullptr;
    return pids == nullptr ? Status() : limit_pids(*pids, *grant_.pids);
  }

  Status huge_pages() {
    const Group* hugetlb = grant_.huge_pages.empty() ? nullptr : need("hugetlb", "huge_pages");
    if (hugetlb == nullptr) return {};
    for (const auto& [page, by_node] : grant_.huge_pages) {
      const std::string size = concat("hugetlb.", huge_page_name(page));
      const char* limit = hugetlb->v2() ? ".max" : ".limit_in_bytes";
      const std::string total = std::to_string(total_of(by_node).count);
      // The first limit is met by touching a page, with SIGBUS. The second, from Linux 5.7, is met
      // by reserving one, and mmap fails.
      TRY(hugetlb->directory.set(size + limit, total));
      const Status reserved = hugetlb->directory.set(concat(size, ".rsvd", limit), total);
      if (!reserved && reserved.error().code != ENOENT) return reserved.error();
    }
    return {};
  }

  // A v2 leaf has a controller's files only if the job hands that controller down. Each makes a
  // leaf dearer, so the job hands down only those that limit it.
  Status give_leaves_controllers() {
    const Group* unified = job_.unified();
    if (unified == nullptr) return {};
    std::string wanted;
    for (const auto& [name, limits] :
         {std::pair("cpuset", true), std::pair("memory", grant_.memory || grant_.swap),
          std::pair("pids", grant_.pids.has_value())}) {
      if (limits && unified->hierarchy.has(name)) wanted += concat(" +", name);
    }
    return wanted.empty() ? Status()
                          : unified->directory.set("cgroup.subtree_control", trim(wanted));
  }

  Status idle() {
    const Group* cpu = grant_.job_class == JobClass::reclaimed ? need("cpu", "idle") : nullptr;
    // Before Linux 5.15 the least weight has to do.
    if (cpu == nullptr || cpu->directory.set("cpu.idle", "1")) return {};
    return cpu->v2() ? cpu->directory.set("cpu.weight", "1")
                     : cpu->directory.set("cpu.shares", "2");
  }

  void fence(const std::vector<DeviceNumber>& denied) {
    if (denied.empty()) return;
    // A job that asks for no device runs where no job could be fenced: without root, say.
    const bool asked = !grant_.devices.empty();
    const Group* v1 =
        job_.unified() == nullptr ? need("devices", "devices", asked) : job_.with("devices");
    if (v1 == nullptr && job_.unified() == nullptr) return;
    const Status fenced = v1 != nullptr ? fence_v1(v1->directory, denied)
                                        : fence_v2(job_.unified()->directory, denied);
    if (!fenced)
      missing_.push_back({"devices", fenced.error(), asked || fenced.error().code != EPERM});
  }

  std::vector<Unenforced> missing() && { return std::move(missing_); }

 private:
  const Group* need(std::string_view controller, const char* limit, bool asked = true) {
    const Group* group = job_.with(controller);
    if (group != nullptr) return group;
    const std::string root = parent_path(job_.tracker().directory.path());
    missing_.push_back({limit,
                        {concat("the ", controller, " controller is not available in ", root),
                         remedy_for_missing(job_, controller)},
                        asked});
    return nullptr;
  }

  const Tree& job_;
  const Grant& grant_;
  std::vector<Unenforced> missing_;
};

// v1's second limit is on memory and swap together, and may never be below the first.
Result<bool> limit_memory_v1(const Directory& cgroup, Bytes limit, Bytes swap) {
  const auto set_memory = [&] {
    return cgroup.set("memory.limit_in_bytes", std::to_string(limit.count));
  };
  const auto set_sum = [&] {
    return cgroup.set("memory.memsw.limit_in_bytes", std::to_string((limit + swap).count));
  };
  const Status memory = set_memory();
  if (!memory && memory.error().code != EINVAL) return memory.error();
  const Status sum = set_sum();
  if (!sum && sum.error().code != ENOENT) return sum.error();
  if (!memory) TRY(set_memory());
  if (!sum && swap == Bytes{}) cgroup.set("memory.swappiness", "0").ignore();
  return static_cast<bool>(sum);
}

}  // namespace

Result<bool> limit_memory(const Group& memory, std::optional<Bytes> limit, Bytes swap) {
  bool swap_limited = false;
  if (memory.v2()) {
    if (limit) TRY(memory.directory.set("memory.max", std::to_string(limit->count)));
    const Status set = memory.directory.set("memory.swap.max", std::to_string(swap.count));
    if (!set && set.error().code != ENOENT) return set.error();
    swap_limited = static_cast<bool>(set);
  } else if (limit) {
    swap_limited = TRY(limit_memory_v1(memory.directory, *limit, swap));
  }
  if (limit) TRY(check_memory_limit(memory, *limit));
  return swap_limited;
}

Result<std::vector<Unenforced>> enforce(const Tree& job, const Grant& grant,
                                        const std::vector<DeviceNumber>& denied_devices) {
  // Before Linux 5.11 a v1 cgroup may leave its children out of its limit and its counters.
  if (const Group* memory = job.with("memory"); memory != nullptr && !memory->v2()) {
    if (read_limit(memory->directory, "memory.use_hierarchy") == 0) {
      TRY(memory->directory.set("memory.use_hierarchy", "1"));
    }
  }
  Enforcer enforcer(job, grant);
  TRY(enforcer.cpus());
  TRY(enforcer.memory());
  TRY(enforcer.pids());
  TRY(enforcer.huge_pages());
  TRY(enforcer.idle());
  TRY(enforcer.give_leaves_controllers());
  enforcer.fence(denied_devices);
  return std::move(enforcer).missing();
}

Status show_limits(const Tree& leaf, const Grant& grant) {
  // On v2, the leaves of a job that release 0.1.0 started have no such files.
  const Group* memory = grant.memory || grant.swap ? leaf.with("memory") : nullptr;
  if (memory != nullptr && memory->directory.has(memory_file(*memory))) {
    TRY(limit_memory(*memory, memory_limit(*memory, grant), grant.swap.value_or(Bytes{})));
  }
  const Group* pids = grant.pids ? leaf.with("pids") : nullptr;
  if (pids == nullptr || !pids->directory.has("pids.max")) return {};
  return limit_pids(*pids, *grant.pids);
}

std::string remedy_for_missing(const Tree& job, std::string_view controller) {
  // Its lines are "memory 0 1 1": a hierarchy, a count, and whether the controller is enabled.
  const std::string known = read_file("/proc/cgroups").value_or("");
  const auto cells = words(field(known, controller).value_or(""));
  if (cells.size() == 3 && cells.back() == "0") {
    return concat("boot without the option cgroup_disable=", controller);
  }
  std::string remedy = "have root run pinfold-setup-cgroups";
  // From Linux 6.12 these two can be built for v2 alone. Some such kernels list them all the same.
  const bool is_mounted = cells.size() == 3 && cells.front() != "0";
  if (!is_mounted && !job.groups().back().v2() &&
      (controller == "memory" || controller == "cpuset")) {
    remedy +=
        "; if this kernel lacks it on cgroup v1, boot with cgroup v2 "
        "(systemd.unified_cgroup_hierarchy=1)";
  }
  return remedy;
}

Grant read_grant(const Tree& job) {
  Grant grant;
  if (const auto binding = binding_of(job)) {
    grant.cpus = binding->cpus;
    grant.mems = binding->mems;
  }
  if (const Group* memory = job.with("memory")) {
    if (const auto limit = read_limit(memory->directory, memory_file(*memory)))
      grant.memory = Bytes{*limit};
  }
  if (const Group* pids = job.with("pids")) grant.pids = read_limit(pids->directory, "pids.max");
  return grant;
}

}  // namespace pinfold::cgroup
