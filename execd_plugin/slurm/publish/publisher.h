// Takes the jobs of a backlog to slurmdbd, in batches. Each batch reads the jobs' records, joins
// each run's reports, writes the summaries that differ, and commits. Only then is the backlog
// changed.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "execd_plugin/slurm/master/database.h"
#include "execd_plugin/slurm/publish/inbox.h"
#include "execd_plugin/slurm/publish/summary.h"

namespace pinfold::slurm {

class Publisher {
 public:
  struct Settings {
    std::string cluster;
    SummaryFormat format = SummaryFormat::pinfold;
    // Both count from a job's end.
    Duration delay = std::chrono::seconds(30);  // before its record is touched
    Duration wait = std::chrono::minutes(5);    // for the reports that are missing
  };

  // Both must outlive it.
  Publisher(Settings settings, const Inbox& inbox, Backlog& backlog)
      : settings_(std::move(settings)), inbox_(inbox), backlog_(backlog) {}

  // Returns how many jobs it looked at. Unless the inbox `is_caught_up`, no report is taken for
  // missing. After an error nothing is lost, and the next call connects again.
  Result<size_t> publish_due(bool is_caught_up);

  [[nodiscard]] size_t written() const { return written_; }

 private:
  using Components = std::vector<std::span<const Record>>;  // the runs of each
  struct Batch;
  struct RunOfJob;

  Status publish_batch(std::span<const uint32_t> jobs, bool is_caught_up);
  Status publish_job(const Components& components, Batch& batch);
  std::vector<RunOfJob> sort_into_runs(const Components& components, Batch& batch) const;
  Status publish_run(RunOfJob& run, Batch& batch);
  void apply(Batch& batch);

  Settings settings_;
  const Inbox& inbox_;
  Backlog& backlog_;
  std::optional<Database> database_;
  size_t written_ = 0;
};

}  // namespace pinfold::slurm
