#include "execd_plugin/slurm/helper/facts.h"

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
  Description description{.origin = origin};
  if (!event.account.empty()) description.labels["account"] = printable(event.account);
  set_partition(event.partition, description.labels);
  return description;
}

void set_id(const std::string& id, Description& description) {
  if (id.find('_') != std::string::npos) description.labels["array_task"] = id;
  if (description.origin) description.origin->id = id;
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
