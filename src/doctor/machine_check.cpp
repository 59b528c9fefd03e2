// What is special about this machine: isolated CPUs, and GPUs that need more than their own files.
#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "device/sysfs.h"
#include "doctor/checks.h"
#include "job/host_resources.h"
#include "placement/pool.h"

namespace pinfold::doctor {
namespace {

void check_isolated_cpus(const job::HostResources& host, const Site& configured,
                         Findings& findings) {
  const CpuSet& isolated = host.topology.isolated_cpus;
  if (isolated.empty()) return;
  const std::string fact =
      concat("CPUs ", isolated,
             " are isolated (isolcpus=), so the kernel does not spread processes over them");
  const CpuSet withheld =
      placement::withheld_cpus(host.topology, configured) - configured.reserved_cpus;
  if (withheld.empty()) {
    findings.ok(fact + "; the configuration says who gets them");
  } else if (placement::pool_cpus(host.topology, host.site, "").empty()) {
    findings.fail(
        fact + ", and no other CPU is left for jobs",
        "boot without isolcpus=, or set use_isolated_cpus = true if jobs bind their own processes");
  } else {
    findings.warn(
        concat(fact, "; a job gets CPUs ", withheld, " only if it or its scheduler names them"),
        "add them to reserved_cpus and keep the scheduler off them, or put them in one of [pools] "
        "for jobs that bind their own processes");
  }
}

void check_gpu_memory(const job::HostResources& host, Findings& findings) {
  for (const topology::Node& node : host.topology.nodes) {
    if (node.tier != topology::Tier::gpu) continue;
    const std::string fact = concat("NUMA node ", node.id, " is the memory of ",
                                    node.card.empty() ? "a GPU" : "the GPU at " + node.card);
    if (host.site.closed_nodes.contains(node.id)) {
      findings.fail(fact + ", and the cgroup root lacks it, so no job can use that GPU",
                    "add the node to cpuset.mems of the cgroup root and of the cgroups above it");
    } else if (node.memory > Bytes{}) {
      findings.ok(fact);
    } else if (!node.card.empty()) {
      findings.fail(fact + ", and is offline, so a job that starts now cannot use that GPU",
                    "start nvidia-persistenced, which keeps the memory online");
    }
  }
}

// A job needs the same channel on all its hosts, so no one host can choose it.
void check_imex_channels(const job::HostResources& host, Findings& findings) {
  const std::string directory = "/dev/nvidia-caps-imex-channels/";
  std::vector<std::string> open_to_all;
  for (const std::string& name : device::names_in(directory)) {
    const auto file = device::character_device(directory + name);
    struct stat status {};
    if (!file || stat((directory + name).c_str(), &status) != 0 || (status.st_mode & S_IROTH) == 0)
      continue;
    const auto has_it = [&](const Device& known) {
      return std::ranges::count(known.files, *file) > 0;
    };
    if (std::ranges::none_of(host.topology.devices, has_it)) open_to_all.push_back(name);
  }
  if (open_to_all.empty()) return;
  findings.warn(
      concat("every job can open these IMEX channels, and share GPU memory through them: ",
             printable(join(open_to_all, " "))),
      concat("give each user a file of their own in ", directory,
             ", or list the files in [devices]"));
}

}  // namespace

Status check_machine(const Config& config, Findings& findings) {
  const job::HostResources host = TRY(job::host_resources(config));
  findings.ok(concat(counted(host.topology.cpus().size(), "CPU"), " and ",
                     counted(host.topology.nodes.size(), "NUMA node")));
  check_isolated_cpus(host, config.site, findings);
  check_gpu_memory(host, findings);
  check_imex_channels(host, findings);
  return {};
}

}  // namespace pinfold::doctor
