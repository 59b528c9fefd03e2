// Questions and news for slurmctld. They go through libslurm, since the commands will not do: a
// job's name can forge any field of scontrol's output, and scontrol takes one array task's id for
// the whole array's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "execd_plugin/slurm/master/rpc.h"

namespace pinfold::slurm {

struct JobFacts {
  std::string name;
  std::string account;
  std::string partition;
  std::optional<uid_t> uid;
  std::string shown_id;             // as squeue shows it: 12, 12_3 or 12+1
  bool is_later_component = false;  // of a heterogeneous job, whose first one has the script
  unsigned restarts = 0;
  unsigned node_count = 0;
  std::string nodes;       // "node[1-2]"
  std::string first_node;  // which runs the script, if there is one
  bool has_script = false;
  std::optional<Timestamp> start;  // unset once the job has been requeued
  std::optional<Timestamp> end;    // of a running job, its time limit
  std::optional<Bytes> memory_per_node;
  std::optional<Bytes> memory_per_cpu;
  std::optional<unsigned> cpus_requested;  // on all nodes; whole cores can make the next more
  std::optional<unsigned> cpus_allocated;
  std::optional<unsigned> cpus_per_task;
  std::optional<Duration> time_limit;
  std::optional<Timestamp> last_suspension;  // when it began, or ended if it has
  std::optional<Duration> run_before;        // how long the job had run by then

  bool requeued = false;    // its record stands for its next run
  bool closed = false;      // its record can no longer be changed
  bool completing = false;  // it waits for epilogs
  bool timed_out = false;
  bool cancelled = false;
  bool node_failed = false;
  std::optional<uint32_t> wait_status;  // once it is closed
  std::string admin_comment;
  std::optional<std::string> gres;  // on the node that was asked about: "gpu:2(IDX:0-1)"

  RpcWords words;  // that all this was read from

  static JobFacts of(uint32_t job, RpcWords words);
};

struct NodeFacts {
  unsigned threads = 1;  // in each core
  std::string extra;
};

// "12_3", if the words are about a task of an array.
[[nodiscard]] std::optional<std::string> array_task_in(const RpcWords& job);

// Each call is one request. Nothing is started before the first.
class Master {
 public:
  // An empty path stands for Slurm's default.
  explicit Master(std::string slurm_conf) : slurm_conf_(std::move(slurm_conf)) {}

  // The error is `gone` if slurmctld answers that it knows no such job. With the name of a node in
  // `gres_on`, its answer is larger: it has the job's share of every node.
  Result<JobFacts> job(uint32_t id, const std::string& gres_on = {}) const;
  Result<NodeFacts> node(const std::string& name) const;

  Status set_admin_comment(uint32_t id, const std::string& text) const;
  Status cancel(uint32_t id) const;
  Status set_extra(const std::string& node, const std::string& text) const;
  Status drain(const std::string& node, const std::string& reason) const;

 private:
  const Rpc& rpc() const { return rpc_ ? *rpc_ : rpc_.emplace(slurm_conf_); }

  std::string slurm_conf_;
  mutable std::optional<Rpc> rpc_;
};

}  // namespace pinfold::slurm
