// Slurm's accounting database, over one connection to slurmdbd. sacctmgr will not do: it rewrites
// quotation marks, and connects once for each job.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "execd_plugin/slurm/master/rpc.h"
#include "report/report.h"

namespace pinfold::slurm {

// One run of one job, array task or component of a heterogeneous job.
struct Record {
  uint32_t job = 0;
  std::string selector;    // "12", or "12_3" for a task of an array
  uint32_t whole_job = 0;  // the first component's number, or else its own
  std::optional<uid_t> uid;
  Timestamp start;
  std::optional<Timestamp> end;
  std::string state;  // Slurm's number
  bool timed_out = false;
  bool cancelled = false;  // or preempted, or requeued
  bool node_failed = false;
  bool was_resized = false;  // so it had more nodes than these
  std::string nodes;         // "node[1-2]"
  std::string admin_comment;
};

// What to ask the database for, to get the records of a report's job.
[[nodiscard]] std::string selector_of(uint64_t job, std::string_view shown_id);

// Of the `records` of one job, the run that the report is about. Null if that is not there yet, or
// if the report is of another job that had the same number.
[[nodiscard]] const Record* record_of(const report::Report& report,
                                      std::span<const Record> records);

// After an error, make a new one.
class Database {
 public:
  Database(const std::string& slurm_conf, std::string cluster)
      : rpc_(slurm_conf), cluster_(std::move(cluster)) {}

  // The runs that have started, by job and then by time. A component of a heterogeneous job brings
  // the others. The error is `gone` where the cluster has no database.
  Result<std::vector<Record>> records(const std::vector<std::string>& selectors) const;
  // For a run that has ended. False if its record has changed since it was read.
  Result<bool> set_comment(const Record& record, const std::string& text) const;
  // Until this, changes do not count, and reading shows no news.
  Status commit() const;

 private:
  Rpc rpc_;
  std::string cluster_;
};

// From the slurm.conf that Slurm's commands would read.
Result<std::string> cluster_name();

}  // namespace pinfold::slurm
