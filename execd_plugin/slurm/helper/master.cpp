#include "execd_plugin/slurm/helper/master.h"

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <span>

#include "base/text.h"

namespace pinfold::slurm {
namespace {

constexpr int kLongestWaitForRecord = 10;  // seconds

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Error refusal(std::string_view action) {
  const int code = errno;
  return make_error(code == ESLURM_INVALID_JOB_ID ? ErrorKind::gone : ErrorKind::master_silent,
                    concat("cannot ", action, ": ", slurm_strerror(code)));
}

std::string string_of(const char* text) {
  return text == nullptr ? "" : text;
}

std::string shown_id(const slurm_job_info_t& job) {
  if (job.array_task_id != NO_VAL) return concat(job.array_job_id, '_', job.array_task_id);
  return job.het_job_id != 0 ? concat(job.het_job_id, '+', job.het_job_offset) : concat(job.job_id);
}

auto list_of(void* member) {
  auto* list = slurm_list_create(nullptr);
  slurm_list_append(list, member);
  return Owned<std::remove_pointer_t<decltype(list)>>(list, slurm_list_destroy);
}

}  // namespace

Master::Master(const std::string& slurm_conf) {
  slurm_init(slurm_conf.empty() ? nullptr : slurm_conf.c_str());
}

Master::~Master() {
  slurm_fini();
}

Result<JobFacts> Master::job(uint32_t id) const {
  job_info_msg_t* answer = nullptr;
  if (slurm_load_job(&answer, id, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS) {
    return refusal("ask slurmctld about the job");
  }
  const Owned<job_info_msg_t> owned(answer, slurm_free_job_info_msg);
  // The id of an array, or of a heterogeneous job, brings all its members.
  const std::span jobs(answer->job_array, answer->record_count);
  const auto job = std::ranges::find(jobs, id, &slurm_job_info_t::job_id);
  if (job == jobs.end()) return make_error(ErrorKind::gone, "slurmctld does not know the job");
  const uint32_t state = job->job_state & JOB_STATE_BASE;
  return JobFacts{
      .name = string_of(job->name),
      .account = string_of(job->account),
      .array_task = job->array_task_id == NO_VAL
                        ? std::nullopt
                        : std::optional(ArrayTask{job->array_job_id, job->array_task_id}),
      .shown_id = shown_id(*job),
      .restarts = job->restart_cnt,
      .node_count = job->num_nodes,
      .first_node = string_of(job->batch_host),
      .has_script = job->batch_flag != 0,
      .closed = state > JOB_SUSPENDED,
      .completing = (job->job_state & JOB_COMPLETING) != 0,
      .timed_out = state == JOB_TIMEOUT || state == JOB_DEADLINE,
      .cancelled = state == JOB_CANCELLED || state == JOB_PREEMPTED,
      .admin_comment = string_of(job->admin_comment)};
}

Result<NodeFacts> Master::node(std::string name) const {
  node_info_msg_t* answer = nullptr;
  if (slurm_load_node_single(&answer, name.data(), SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS) {
    return refusal("ask slurmctld about the node");
  }
  const Owned<node_info_msg_t> owned(answer, slurm_free_node_info_msg);
  for (const node_info_t& node : std::span(answer->node_array, answer->record_count)) {
    if (string_of(node.name) != name) continue;
    return NodeFacts{std::max<unsigned>(node.threads, 1), string_of(node.extra)};
  }
  return Error{concat("slurmctld knows no node ", quote(name)), "", ESRCH};
}

Status Master::set_admin_comment(uint32_t id, std::string text) const {
  job_desc_msg_t change;
  slurm_init_job_desc_msg(&change);
  change.job_id = id;
  change.admin_comment = text.data();
  return slurm_update_job(&change) == SLURM_SUCCESS ? Status() : refusal("set the AdminComment");
}

Status Master::set_archived_comment(std::string cluster, uint32_t id,
                                    const std::optional<ArrayTask>& task, std::string text) const {
  errno = 0;
  void* database = slurmdb_connection_get(nullptr);
  if (database == nullptr) return {};

  slurm_selected_step_t job{};
  // One task has its array's number as its own, which alone would stand for all of them.
  job.step_id.job_id = id;
  job.array_task_id = task && task->array == id ? task->index : NO_VAL;
  job.het_job_offset = job.step_id.step_id = job.step_id.step_het_comp = NO_VAL;
  const auto jobs = list_of(&job);
  const auto clusters = list_of(cluster.data());
  slurmdb_job_cond_t which{};
  which.db_flags = SLURMDB_JOB_FLAG_NOTSET;
  // The second keeps a heterogeneous job's id from standing for all its members.
  which.flags = JOBCOND_FLAG_NO_DEFAULT_USAGE | JOBCOND_FLAG_NO_WHOLE_HETJOB;
  which.cluster_list = clusters.get();
  which.step_list = jobs.get();
  slurmdb_job_rec_t change{};
  change.derived_ec = NO_VAL;
  change.admin_comment = text.data();

  const auto modify = [&]() -> Status {
    auto* changed = slurmdb_job_modify(database, &which, &change);
    const bool done = changed != nullptr && slurm_list_count(changed) > 0 &&
                      slurmdb_connection_commit(database, true) == SLURM_SUCCESS;
    Status status = done ? Status() : refusal("set the AdminComment in slurmdbd");
    if (changed != nullptr) slurm_list_destroy(changed);
    return status;
  };
  // slurmctld sends its new jobs every few seconds, so a short one may not be there yet. A new
  // transaction is needed to see it.
  Status status = modify();
  for (int seconds = 0; !status && seconds < kLongestWaitForRecord; ++seconds) {
    if (slurmdb_connection_commit(database, false) != SLURM_SUCCESS) break;
    sleep(1);
    status = modify();
  }
  slurmdb_connection_close(&database);
  return status;
}

Status Master::set_extra(std::string node, std::string text) const {
  update_node_msg_t change;
  slurm_init_update_node_msg(&change);
  change.node_names = node.data();
  change.extra = text.data();
  return slurm_update_node(&change) == SLURM_SUCCESS ? Status() : refusal("set the node's Extra");
}

Status Master::drain(std::string node, std::string reason) const {
  update_node_msg_t change;
  slurm_init_update_node_msg(&change);
  change.node_names = node.data();
  change.node_state = NODE_STATE_DRAIN;
  change.reason = reason.data();
  change.reason_uid = 0;
  return slurm_update_node(&change) == SLURM_SUCCESS ? Status() : refusal("drain the node");
}

}  // namespace pinfold::slurm
