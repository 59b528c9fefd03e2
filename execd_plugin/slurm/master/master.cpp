#include "execd_plugin/slurm/master/master.h"

#include <algorithm>

#include "base/text.h"

namespace pinfold::slurm {
namespace {

std::optional<Bytes> memory_in(const RpcWords& job, std::string_view name) {
  const auto count = number_in(job, name);
  return count > 0U ? std::optional(mib(*count)) : std::nullopt;
}

// From "cpu=4,mem=1G,node=1".
std::optional<unsigned> cpus_in(std::string_view resources) {
  for (const std::string_view part : split(resources, ',')) {
    if (part.starts_with("cpu=")) return parse_integer<unsigned>(part.substr(4));
  }
  return std::nullopt;
}

std::optional<Duration> span_in(const RpcWords& job, std::string_view name, Duration unit) {
  const auto count = number_in(job, name);
  return count && *count < Duration::max() / unit ? std::optional(*count * unit) : std::nullopt;
}

}  // namespace

std::optional<std::string> array_task_in(const RpcWords& job) {
  const auto index = number_in(job, "array_index");
  if (!index || !(number_in(job, "array") > 0U)) return std::nullopt;
  return concat(text_in(job, "array"), '_', *index);
}

JobFacts JobFacts::of(uint32_t job, RpcWords words) {
  const auto text = [&](const char* name) { return text_in(words, name); };
  const auto flag = [&](const char* name) { return text(name) == "1"; };
  const bool is_component = number_in(words, "het_job") > 0U;
  JobFacts facts{.name = text("name"),
                 .account = text("account"),
                 .partition = text("partition"),
                 .uid = number_in(words, "uid"),
                 .shown_id = array_task_in(words).value_or(
                     is_component ? concat(text("het_job"), '+', text("het_offset")) : concat(job)),
                 .is_later_component = is_component && number_in(words, "het_offset") > 0U,
                 .restarts = number_in(words, "restarts").value_or(0),
                 .node_count = number_in(words, "node_count").value_or(0),
                 .nodes = text("nodes"),
                 .first_node = text("first_node"),
                 .has_script = flag("has_script"),
                 .start = flag("pending") ? std::nullopt : time_in(words, "start"),
                 .end = time_in(words, "end"),
                 .memory_per_node = memory_in(words, "mib_per_node"),
                 .memory_per_cpu = memory_in(words, "mib_per_cpu"),
                 .cpus_requested = cpus_in(text("tres_requested")),
                 .cpus_allocated = cpus_in(text("tres_allocated")),
                 .cpus_per_task = number_in(words, "cpus_per_task"),
                 .time_limit = span_in(words, "minutes", std::chrono::minutes(1)),
                 .last_suspension = time_in(words, "suspended_or_resumed"),
                 .run_before = span_in(words, "seconds_before_that", std::chrono::seconds(1)),
                 .requeued = flag("pending"),
                 .closed = flag("closed"),
                 .completing = flag("completing"),
                 .timed_out = flag("timed_out"),
                 .cancelled = flag("cancelled"),
                 .node_failed = flag("node_failed"),
                 .wait_status = flag("closed") ? number_in(words, "status") : std::nullopt,
                 .admin_comment = text("admin_comment"),
                 .gres = words.contains("gres") ? std::optional(text("gres")) : std::nullopt};
  facts.words = std::move(words);
  return facts;
}

Result<JobFacts> Master::job(uint32_t id, const std::string& gres_on) const {
  RpcWords request{{"call", "load-job"}, {"job", concat(id)}};
  if (!gres_on.empty()) request["gres_on"] = gres_on;
  return JobFacts::of(id, TRY(rpc().call("ask slurmctld about the job", request)));
}

Result<NodeFacts> Master::node(const std::string& name) const {
  RpcWords node = TRY(rpc().call(concat("ask slurmctld about the node ", quote(name)),
                                 {{"call", "load-node"}, {"node", name}}));
  return NodeFacts{std::max(number_in(node, "threads").value_or(1), 1U), node["extra"]};
}

Status Master::set_admin_comment(uint32_t id, const std::string& text) const {
  TRY(rpc().call("set the AdminComment",
                 {{"call", "set-comment"}, {"job", concat(id)}, {"text", text}}));
  return {};
}

Status Master::cancel(uint32_t id) const {
  TRY(rpc().call("cancel the job", {{"call", "cancel-job"}, {"job", concat(id)}}));
  return {};
}

Status Master::set_extra(const std::string& node, const std::string& text) const {
  TRY(rpc().call("set the node's Extra",
                 {{"call", "update-node"}, {"node", node}, {"extra", text}}));
  return {};
}

Status Master::drain(const std::string& node, const std::string& reason) const {
  TRY(rpc().call("drain the node", {{"call", "update-node"}, {"node", node}, {"drain", reason}}));
  return {};
}

}  // namespace pinfold::slurm
