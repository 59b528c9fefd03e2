#include "execd_plugin/slurm/helper/facts.h"

#include <algorithm>

#include "base/json.h"
#include "base/seal.h"
#include "base/text.h"
#include "execd_plugin/slurm/note.h"

namespace pinfold::slurm {
namespace {

constexpr Format kAnswerFormat{"slurm-facts", 1};

// A job that was submitted to several partitions has the one that it runs in first.
void set_partition(std::string_view list, Labels& labels) {
  if (!list.empty()) labels["partition"] = printable(list.substr(0, list.find(',')));
}

// Slurm sets the end of a job that ends while suspended to the start of that suspension.
std::optional<Duration> time_suspended(const JobFacts& facts) {
  if (!facts.start || !facts.run_before) return std::nullopt;
  if (!facts.last_suspension) return Duration{};
  const bool never_resumed = facts.closed && facts.end == facts.last_suspension;
  const Timestamp until = never_resumed ? std::chrono::system_clock::now() : *facts.last_suspension;
  return std::max<Duration>(until - *facts.start - *facts.run_before, {});
}

}  // namespace

std::optional<LastAnswer> load_answer(const Directory& notes, uint32_t job) {
  const std::string text = notes.read(file_of(job, Mark::facts)).value_or("");
  const auto payload = unseal(kAnswerFormat, text);
  const auto words = payload ? decode<RpcWords>(*payload) : payload.error();
  if (!words) return std::nullopt;
  return LastAnswer{JobFacts::of(job, *words),
                    Duration(number_in<int64_t>(*words, "asked").value_or(0)),
                    text_in(*words, "commented")};
}

Status save_answer(const Directory& notes, uint32_t job, const LastAnswer& answer) {
  RpcWords words = answer.facts.words;
  words["asked"] = concat(answer.asked.count());
  words["commented"] = answer.commented;
  return notes.replace(file_of(job, Mark::facts), seal(kAnswerFormat, dump(words)), 0600);
}

std::optional<Timestamp> slurms_start(const Event& event, const std::optional<JobFacts>& facts) {
  if (event.start_time > 0U) return Timestamp(std::chrono::seconds(*event.start_time));
  return facts ? facts->start : std::nullopt;
}

job::Cause cause_of(const JobFacts& facts) {
  if (facts.timed_out) return job::Cause::time_limit;
  if (facts.node_failed) return job::Cause::host_lost;
  return facts.cancelled || facts.requeued ? job::Cause::cancelled : job::Cause::ended;
}

std::string verdict_of(const report::Report& report) {
  return concat(report.reason, ' ', report.outcome());
}

Description describe_job(const Event& event) {
  Origin origin{.scheduler = kScheduler, .id = concat(event.job), .host_count = event.node_count};
  if (!event.cluster.empty()) origin.cluster = printable(event.cluster);
  if (!event.node.empty()) origin.node = printable(event.node);
  if (event.restarts) origin.attempt = *event.restarts + 1;
  // The components of a job have numbers in a row.
  const bool is_component = event.het_job > 0U && event.het_job <= event.job;
  if (is_component) origin.id = concat(*event.het_job, '+', event.job - *event.het_job);
  // On any other job, the script or the epilog finds the node that leads.
  if (event.node_count) origin.leads = event.node_count == 1U && !is_component;
  Description description{.origin = origin, .suspension_is_unknown = true};
  if (!event.account.empty()) description.labels["account"] = printable(event.account);
  set_partition(event.partition, description.labels);
  return description;
}

void set_id(const std::string& id, Description& description) {
  if (id.find('_') != std::string::npos) description.labels["array_task"] = id;
  if (description.origin) description.origin->id = id;
}

void add_request(const JobFacts& facts, size_t cpus, Description& description) {
  Requested& requested = description.requested;
  requested.time_limit = facts.time_limit;
  requested.cpus_per_task = facts.cpus_per_task;
  if (facts.cpus_requested && facts.cpus_allocated > 0U && requested.cpus) {
    const size_t all = *facts.cpus_allocated;
    const size_t share = (cpus * std::min<size_t>(*facts.cpus_requested, all) + all - 1) / all;
    requested.cpus = std::max<size_t>(*requested.cpus, share);
  }
  if (facts.memory_per_cpu && requested.memory >= facts.memory_per_cpu) {
    requested.memory_options = {
        {"mem-per-cpu", *requested.memory, requested.memory->count / facts.memory_per_cpu->count}};
  }
  if (const auto suspended = time_suspended(facts)) {
    description.suspended = *suspended;
    description.suspension_is_unknown = false;
  }
}

void add_facts(const JobFacts& facts, Description& description) {
  if (!facts.account.empty()) description.labels["account"] = printable(facts.account);
  set_partition(facts.partition, description.labels);
  if (!facts.name.empty()) description.labels["name"] = printable(facts.name);
  set_id(facts.shown_id, description);
  if (!description.origin || facts.requeued) return;
  Origin& origin = *description.origin;
  if (!origin.attempt) origin.attempt = facts.restarts + 1;
  // While a job is completing, slurmctld counts only the nodes that have not finished.
  if (!origin.host_count && !facts.completing && facts.node_count > 0) {
    origin.host_count = facts.node_count;
  }
  if (!origin.leads && origin.host_count) {
    origin.leads = origin.host_count == 1U && !whole_job_of(origin.id);
  }
}

}  // namespace pinfold::slurm
