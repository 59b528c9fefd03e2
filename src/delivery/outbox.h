// The reports that have yet to reach the site's target, in <spool_dir>/delivery:
//
//     waiting/<ended>_<job>.<task>_<run id>   a sealed copy of a report, until it has arrived
//     refused/                                those that the target will not take
//     trouble                                 why the last attempt failed
//     lock                                    see deliverer.h
//
// They are copies, and no position in reports.jsonl, because log rotation in the end deletes that
// file, however long the target has been down.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/directory.h"
#include "base/result.h"
#include "report/report.h"

namespace pinfold::delivery {

struct Backlog {
  uint64_t waiting = 0;
  uint64_t refused = 0;

  [[nodiscard]] uint64_t undelivered() const { return waiting + refused; }
};

// Lists two directories, and makes and locks nothing.
Result<Backlog> count_backlog(const std::string& spool_dir);
// "<time>: <cause>", unless the last attempt succeeded.
[[nodiscard]] std::optional<std::string> last_trouble(const std::string& spool_dir);

// A directory of reports, whose names sort as the jobs ended.
class ReportQueue {
 public:
  explicit ReportQueue(Directory directory) : directory_(std::move(directory)) {}

  // Returns once `line`, which is `report` encoded, is on disk. It can be repeated.
  Status put(const report::Report& report, std::string_view line) const;
  Result<std::vector<std::string>> names() const;
  // The first of them, or an empty one.
  [[nodiscard]] std::string oldest() const;
  // Fails as unseal() does, for one that is damaged.
  Result<std::string> read(const std::string& name) const;
  Status remove(const std::string& name) const { return directory_.remove_file(name); }
  Status move(const std::string& name, const ReportQueue& to) const;

  [[nodiscard]] const Directory& directory() const { return directory_; }

 private:
  Directory directory_;
};

struct Outbox {
  Directory top;
  ReportQueue waiting;
  ReportQueue refused;

  // Makes the directories where they are missing.
  static Result<Outbox> open(const std::string& spool_dir);
  // Makes nothing, and so does not wait for a frozen spool. ENOENT: no report has been put there.
  static Result<Outbox> open_existing(const std::string& spool_dir);
  // Whether any were refused, and an hour has passed since one was last set aside or offered. A
  // target that came and went can have made a good report look bad.
  [[nodiscard]] bool refused_are_due() const;
  // Starts that hour anew.
  Status postpone_refused() const;
  // Whether a deliverer has something to do.
  Result<bool> has_work() const;
  // For last_trouble(). It is only a note, so its own failure is none.
  void note(const Status& attempt) const;
};

}  // namespace pinfold::delivery
