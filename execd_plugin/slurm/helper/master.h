// Questions and news for slurmctld and slurmdbd. They go through libslurm, since the commands will
// not do: a job's name can forge any field of scontrol's output, scontrol takes one array task's id
// for the whole array's, and sacctmgr rewrites quotation marks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "execd_plugin/slurm/helper/rpc.h"

namespace pinfold::slurm {

struct ArrayTask {
  uint32_t array = 0;
  uint32_t index = 0;
};

struct JobFacts {
  std::string name;
  std::string account;
  std::optional<ArrayTask> array_task;
  std::string shown_id;  // as squeue shows it: 12, 12_3 or 12+1
  unsigned restarts = 0;
  unsigned node_count = 0;
  std::string first_node;  // which runs the script, if there is one
  bool has_script = false;
  bool closed = false;      // its record can no longer be changed
  bool completing = false;  // it waits for epilogs
  bool timed_out = false;
  bool cancelled = false;
  std::string admin_comment;
  std::optional<std::string> gres;  // on the node that was asked about: "gpu:2(IDX:0-1)"
};

struct NodeFacts {
  unsigned threads = 1;  // in each core
  std::string extra;
};

class Master {
 public:
  // An empty path stands for Slurm's default.
  explicit Master(const std::string& slurm_conf) : rpc_(slurm_conf) {}

  // The error is `gone` if slurmctld answers that it knows no such job. With the name of a node in
  // `gres_on`, its answer is larger: it has the job's share of every node.
  Result<JobFacts> job(uint32_t id, const std::string& gres_on = {}) const;
  Result<NodeFacts> node(const std::string& name) const;

  Status set_admin_comment(uint32_t id, const std::string& text) const;
  // For a closed job. Does nothing where the cluster keeps no database.
  Status set_archived_comment(const std::string& cluster, uint32_t id,
                              const std::optional<ArrayTask>& task, const std::string& text) const;
  Status set_extra(const std::string& node, const std::string& text) const;
  Status drain(const std::string& node, const std::string& reason) const;

 private:
  Rpc rpc_;
};

}  // namespace pinfold::slurm
