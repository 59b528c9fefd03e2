// How Slurm writes memory, cores, GPUs and cgroups, turned into ours. All of it is pure.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/id_set.h"
#include "base/result.h"
#include "base/units.h"
#include "execd_plugin/slurm/reply.h"
#include "proc/process.h"
#include "resource/device.h"
#include "topology/topology.h"

namespace pinfold::slurm {

// "4096", "512K", "4g": MiB when bare, and binary in either letter case. 0 is no limit.
Result<std::optional<Bytes>> parse_memory(std::string_view text);

// The CPUs of Slurm's abstract cores, such as "0-1". Those count through the threads in logical
// order, `threads` at a time: slurm.conf's ThreadsPerCore, which need not be the machine's. With
// `real_cores`, each begins where one of the machine's cores does.
Result<CpuSet> cpus_of_cores(const topology::Topology& topology, std::string_view cores,
                             std::optional<unsigned> threads, bool real_cores = false);
// Whether a release of Slurm, such as "23.11", counts in that way.
[[nodiscard]] bool counts_real_cores(std::string_view release);

// From slurmctld's words for a job's share of a node, such as "gpu:a100:2(IDX:0,2)", the numbers of
// its GPUs: "0,2".
[[nodiscard]] std::string gpus_in_gres(std::string_view gres);

// From the output of `slurmd -G`, the device files of each GPU, in the order of Slurm's numbers.
Result<std::vector<std::vector<std::string>>> parse_gpu_files(std::string_view listing);
// The one device that can be granted and has all of `files`. Null if there is none, or several.
[[nodiscard]] const Device* device_with(const std::vector<Device>& devices,
                                        const std::vector<DeviceNumber>& files);

using GpuIds = std::map<std::string, std::string>;  // Slurm's number -> the device's id

// Slurm numbers a task's GPUs as the host does, which is wrong behind a fence that it knows nothing
// of. This sorts the `environment` of a job that was granted `gpus` of the host's `devices` into
// what is set and what is translated.
void describe_environment(const std::map<std::string, std::string>& environment, const GpuIds& gpus,
                          const std::vector<Device>& devices, Reply& reply);

// Only a job's batch step is told these. It passes them to its steps on other nodes in a variable,
// which the job's user can change. So they only describe the job.
struct ScriptFacts {
  uint32_t job = 0;
  unsigned attempt = 0;
  Timestamp start;
  std::string array_task;  // "12_3", or empty
};
inline constexpr const char* kScriptFactsVariable = "PINFOLD_SLURM_RUN";
[[nodiscard]] std::string to_string(const ScriptFacts& facts);
// Unset unless the text is about this job. A job inherits the variable from the one that submits
// it.
[[nodiscard]] std::optional<ScriptFacts> parse_script_facts(std::string_view text, uint32_t job);

struct StepCgroup {
  std::string job;   // as /proc/PID/cgroup spells it
  std::string step;  // the name of its child; empty for a process that is in no step's

  friend bool operator==(const StepCgroup&, const StepCgroup&) = default;
};

// Where Slurm has put a process of the job. Unset if Slurm makes no cgroups.
[[nodiscard]] std::optional<StepCgroup> step_cgroup(const std::vector<proc::Membership>& cgroups,
                                                    uint32_t job);

}  // namespace pinfold::slurm
