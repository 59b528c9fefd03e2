// From Grid Engine's words to a request. Nothing here has effects.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "execd_plugin/gridengine/consumables.h"
#include "execd_plugin/gridengine/dialect.h"
#include "execd_plugin/gridengine/job_files.h"
#include "execd_plugin/gridengine/settings.h"
#include "resource/origin.h"
#include "resource/request.h"
#include "resource/requested.h"
#include "topology/topology.h"

namespace pinfold::gridengine {

inline constexpr const char* kScheduler = "gridengine";

// What execd says of one task, checked.
struct TaskSpec {
  TaskName name;
  JobConfig config;
  Variables environment;
  unsigned slots = 1;              // the job's, on this host
  bool limits_are_summed = false;  // execd has already multiplied those in `config` by the slots

  static Result<TaskSpec> read(TaskName name, std::string config, std::string_view environment);
  [[nodiscard]] bool is_master() const { return name.pe_task.empty(); }
  // Whether `slots` can be those of all hosts, as execd does not always count a host's own for a
  // task of `qrsh -inherit`.
  [[nodiscard]] bool slots_are_in_doubt() const;
  // Open Cluster Scheduler sums them for some parallel environments, and `config` does not say so.
  [[nodiscard]] bool limits_may_be_summed(const Settings& settings) const;
};

// Only the master task's host is told which hosts the job has, in the file `pe_hostfile`, and
// whether it has run before.
[[nodiscard]] Origin origin_of(const TaskSpec& spec, std::optional<std::string> cluster,
                               std::string_view pe_hostfile);

// The complexes that only the qmaster can tell of. `machine` has its devices, here and below.
[[nodiscard]] std::vector<std::string> complexes_to_ask(const Settings& settings,
                                                        const topology::Topology& machine);

// The cores that execd has chosen for this task, if the site lets it choose.
Result<CpuSet> binding_of(const TaskSpec& spec, const Settings& settings,
                          const topology::Topology& machine);

// Without the job's name, which only the master task knows.
[[nodiscard]] Labels labels_of(const JobConfig& config);

// What the user asked for, given the request that was made of it.
[[nodiscard]] Requested requested_of(const TaskSpec& spec, const Consumables& consumables,
                                     const Settings& settings, const Request& request);

// For all that the job does on this host.
Result<Request> make_request(const TaskSpec& spec, const Consumables& consumables,
                             const Settings& settings, const topology::Topology& machine);

}  // namespace pinfold::gridengine
