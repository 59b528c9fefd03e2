#include "execd_plugin/slurm/helper/master.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::slurm {
namespace {

std::optional<uint32_t> number_in(RpcWords& answer, const char* name) {
  return parse_integer<uint32_t>(answer[name]);
}

std::optional<ArrayTask> array_task_in(RpcWords& job) {
  const auto index = number_in(job, "array_index");
  if (!index) return std::nullopt;
  return ArrayTask{number_in(job, "array").value_or(0), *index};
}

std::string shown_id(uint32_t id, RpcWords& job) {
  if (const auto task = array_task_in(job)) return concat(task->array, '_', task->index);
  return number_in(job, "het_job") > 0U ? concat(job["het_job"], '+', job["het_offset"])
                                        : concat(id);
}

}  // namespace

Result<JobFacts> Master::job(uint32_t id, const std::string& gres_on) const {
  RpcWords request{{"call", "load-job"}, {"job", concat(id)}};
  if (!gres_on.empty()) request["gres_on"] = gres_on;
  RpcWords job = TRY(rpc_.call("ask slurmctld about the job", request));
  return JobFacts{.name = job["name"],
                  .account = job["account"],
                  .array_task = array_task_in(job),
                  .shown_id = shown_id(id, job),
                  .restarts = number_in(job, "restarts").value_or(0),
                  .node_count = number_in(job, "node_count").value_or(0),
                  .first_node = job["first_node"],
                  .has_script = job["has_script"] == "1",
                  .closed = job["closed"] == "1",
                  .completing = job["completing"] == "1",
                  .timed_out = job["timed_out"] == "1",
                  .cancelled = job["cancelled"] == "1",
                  .admin_comment = job["admin_comment"],
                  .gres = job.contains("gres") ? std::optional(job["gres"]) : std::nullopt};
}

Result<NodeFacts> Master::node(const std::string& name) const {
  RpcWords node = TRY(rpc_.call(concat("ask slurmctld about the node ", quote(name)),
                                {{"call", "load-node"}, {"node", name}}));
  return NodeFacts{std::max(number_in(node, "threads").value_or(1), 1U), node["extra"]};
}

Status Master::set_admin_comment(uint32_t id, const std::string& text) const {
  TRY(rpc_.call("set the AdminComment",
                {{"call", "set-comment"}, {"job", concat(id)}, {"text", text}}));
  return {};
}

Status Master::set_archived_comment(const std::string& cluster, uint32_t id,
                                    const std::optional<ArrayTask>& task,
                                    const std::string& text) const {
  RpcWords request{
      {"call", "set-archived-comment"}, {"cluster", cluster}, {"job", concat(id)}, {"text", text}};
  // One task has its array's number as its own, which alone would stand for all of them.
  if (task && task->array == id) request["array_index"] = concat(task->index);
  TRY(rpc_.call("set the AdminComment in slurmdbd", request));
  return {};
}

Status Master::set_extra(const std::string& node, const std::string& text) const {
  TRY(rpc_.call("set the node's Extra",
                {{"call", "update-node"}, {"node", node}, {"extra", text}}));
  return {};
}

Status Master::drain(const std::string& node, const std::string& reason) const {
  TRY(rpc_.call("drain the node", {{"call", "update-node"}, {"node", node}, {"drain", reason}}));
  return {};
}

}  // namespace pinfold::slurm
