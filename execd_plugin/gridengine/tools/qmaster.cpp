#include "execd_plugin/gridengine/tools/qmaster.h"

#include <strings.h>

#include <algorithm>
#include <boost/property_tree/xml_parser.hpp>
#include <ctime>
#include <sstream>

#include "base/text.h"
#include "execd_plugin/gridengine/dialect.h"
#include "execd_plugin/gridengine/failure.h"

namespace pinfold::gridengine {
namespace {

using boost::property_tree::ptree;

Result<ptree> parse_xml(const std::string& xml) {
  try {
    ptree document;
    std::istringstream stream(xml);
    read_xml(stream, document);
    return document;
  } catch (const boost::property_tree::ptree_error& error) {
    return bad_job(concat("qstat's XML for the job cannot be read: ", printable(error.what())),
                   "see 'qstat -j JOB -xml'");
  }
}

void note_requests(const ptree& list, Consumables& consumables) {
  // Of two requests for one complex the qmaster books the first, which so comes last here.
  for (auto request = list.rbegin(); request != list.rend(); ++request) {
    const auto found = consumables.find(request->second.get("CE_name", ""));
    if (found != consumables.end()) found->second.amount = request->second.get("CE_stringval", "");
  }
}

// Empty where there is none.
const ptree& children(const ptree& parent, const char* path) {
  static const ptree none;
  return parent.get_child(path, none);
}

bool is_word(std::string_view text, std::string_view word) {
  return text.size() == word.size() && strncasecmp(text.data(), word.data(), word.size()) == 0;
}

// One task of an Open Cluster Scheduler job, on one of its hosts.
class HostShare {
 public:
  HostShare(const ptree& job, const ptree& task, std::string_view host)
      : job_(job), task_(task), host_(host) {
    const ptree& queues = children(task, "JAT_granted_destin_identifier_list");
    for (const auto& [tag, queue] : queues) {
      if (!is_word(queue.get("JG_qhostname", ""), host)) continue;
      has_master_ = has_master_ || &queue == &queues.front().second;
      slots_ += parse_integer<unsigned>(queue.get("JG_slots", "")).value_or(0);
    }
  }

  [[nodiscard]] bool has_slots() const { return slots_ > 0; }

  // `consumable` comes with the complex's default.
  Status fill(const std::string& name, Consumable& consumable) const {
    const ptree& grant = grant_of(name);
    for (const auto& [tag, id] : children(grant, "GRU_resource_map_list")) {
      consumable.ids.push_back(id.get("RESL_value", ""));
    }
    const auto master = request(name, kMaster);
    const auto slave = request(name, kSlave);
    if (!master && !slave) {
      consumable.amount = request(name, kGlobal).value_or(consumable.amount);
      return {};
    }
    const std::string for_master = has_master_ ? master.value_or(consumable.amount) : "";
    const std::string for_slave = slave.value_or(consumable.amount);
    const unsigned slaves = slots_ - (has_master_ ? 1 : 0);
    const bool per_slot = consumable.kind == "YES";
    const uint64_t sum = TRY(number(for_master, 1)) +
                         TRY(number(for_slave, per_slot ? slaves : (has_master_ ? 0 : 1)));
    // The grant also knows whether the master task takes a slot. But it leaves out defaults, and
    // there is none of a complex that only a queue or the whole cluster has.
    const uint64_t amount = std::max(sum, TRY(number(grant.get("GRU_amount", ""), 1)));
    consumable.amount = amount > 0 ? concat(amount) : "";
    if (per_slot) consumable.kind = "HOST";
    return {};
  }

 private:
  // Of `qsub -scope`.
  enum Scope { kGlobal, kMaster, kSlave };

  static Result<uint64_t> number(const std::string& amount, unsigned factor) {
    if (amount.empty() || factor == 0) return uint64_t{0};
    return TRY(parse_amount(amount, factor)).value_or(0);
  }

  [[nodiscard]] std::optional<std::string> request(const std::string& name, Scope scope) const {
    for (const auto& set : children(job_, "JB_request_set_list")) {
      if (parse_integer<int>(set.second.get("JRS_scope", "")) != scope) continue;
      for (const auto& [tag, entry] : children(set.second, "JRS_hard_resource_list")) {
        if (entry.get("CE_name", "") == name) return entry.get("CE_stringval", "");
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] const ptree& grant_of(const std::string& name) const {
    static const ptree none;
    for (const auto& [tag, grant] : children(task_, "JAT_granted_resources_list")) {
      if (grant.get("GRU_name", "") == name && is_word(grant.get("GRU_host", ""), host_)) {
        return grant;
      }
    }
    return none;
  }

  const ptree& job_;
  const ptree& task_;
  std::string_view host_;
  unsigned slots_ = 0;
  bool has_master_ = false;
};

}  // namespace

Consumables read_complexes(std::string_view table, const std::vector<std::string>& names) {
  enum Column { kName, kKind = 5, kDefault };
  Consumables consumables;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> row = words(line);
    if (row.size() <= kDefault || std::ranges::find(names, row[kName]) == names.end()) continue;
    const bool has_default = row[kKind] != "NO" && parse_amount(row[kDefault]).value_or(0) > 0U;
    consumables[std::string(row[kName])] = {std::string(row[kKind]),
                                            std::string(has_default ? row[kDefault] : "")};
  }
  return consumables;
}

Result<Consumables> with_requests(Consumables consumables, const std::string& xml) {
  const ptree document = TRY(parse_xml(xml));
  const auto job = document.get_child_optional("detailed_job_info.djob_info.element");
  if (!job) return make_error(ErrorKind::master_silent, "the qmaster does not know the job");
  if (const auto list = job->get_child_optional("JB_hard_resource_list")) {
    note_requests(*list, consumables);
  }
  return consumables;
}

Result<Consumables> with_grants(Consumables consumables, const std::string& xml, const JobId& id,
                                std::string_view host) {
  const ptree document = TRY(parse_xml(xml));
  const ptree& job = children(document, "detailed_job_info.djob_info.element");
  for (const auto& [tag, task] : children(job, "JB_ja_tasks")) {
    if (task.get("JAT_task_number", "") != concat(id.task)) continue;
    const HostShare share(job, task, host);
    if (!share.has_slots()) break;
    for (auto& [name, consumable] : consumables) TRY(share.fill(name, consumable));
    return consumables;
  }
  return make_error(ErrorKind::master_silent,
                    concat("the qmaster does not show the job on ", host));
}

bool has_flag(std::string_view pe, std::string_view key) {
  return is_word(field(pe, key).value_or(""), "TRUE");
}

bool sums_limits(std::string_view pe, bool is_master) {
  return has_flag(pe, "control_slaves") && (has_flag(pe, "daemon_forks_slaves") ||
                                            (is_master && has_flag(pe, "master_forks_slaves")));
}

Result<unsigned> slots_in(const std::string& xml, std::string_view job) {
  const ptree document = TRY(parse_xml(xml));
  unsigned slots = 0;
  for (const auto& queue : children(document, "job_info.queue_info")) {
    for (const auto& [tag, row] : queue.second) {
      if (concat(row.get("JB_job_number", ""), '.', row.get("tasks", "1")) != job) continue;
      slots += parse_integer<unsigned>(row.get("slots", "")).value_or(0);
    }
  }
  return slots;
}

Result<std::vector<RunningJob>> running_jobs_in(const std::string& xml) {
  const ptree document = TRY(parse_xml(xml));
  std::vector<RunningJob> jobs;
  for (const auto& [tag, row] : children(document, "job_info.queue_info")) {
    const auto id = as_job_id(concat(row.get("JB_job_number", ""), '.', row.get("tasks", "1")));
    const std::string queue = row.get("queue_name", "");
    if (!id || queue.empty()) continue;
    auto job = std::ranges::find(jobs, *id, &RunningJob::id);
    if (job == jobs.end()) {
      // It is in local time.
      std::tm start{.tm_isdst = -1};
      strptime(row.get("JAT_start_time", "").c_str(), "%Y-%m-%dT%H:%M:%S", &start);
      job = jobs.insert(
          job, {*id, std::chrono::system_clock::from_time_t(std::max<time_t>(mktime(&start), 0))});
    }
    const std::string host = queue.substr(queue.find('@') + 1);
    if (std::ranges::count(job->hosts, host) == 0) job->hosts.push_back(host);
    if (row.get("master", "MASTER") == "MASTER") job->master = host;
  }
  return jobs;
}

}  // namespace pinfold::gridengine
