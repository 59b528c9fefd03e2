#include "execd_plugin/gridengine/shepherd/accountant.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace pinfold::gridengine {
namespace {

constexpr const char* kSummaryFile = "pinfold_summary";
// In the charge file, beside the keys of `usage`.
constexpr const char* kOomKillsSeen = "oom_kills_seen";

}  // namespace

void Accountant::take_turn() {
  if (!spec_.config.names_program("pe")) return;
  const auto job_directory = Spool::open(spec_.name.job_directory, spool_.admin());
  auto file = job_directory ? ChargeFile::lock(*job_directory) : job_directory.error();
  log::if_failed(file,
                 concat("job ", run_.id(), ": cannot tell what its other tasks were charged"));
  if (file) {
    file_ = std::move(*file);
    charged_ = file_->charged();
  }
  if (!charged_.empty()) return;
  // Tasks that release 0.1.0 supervised wrote no such file. Their lines hold what was reaped.
  const job::TaskTotals tasks = run_.tasks();
  charged_ = charged_with({.user_time = tasks.user_time, .system_time = tasks.system_time});
}

Variables Accountant::settle(Variables usage, const Usage& own,
                             const std::optional<report::Report>& ending,
                             const Settings& settings) {
  EndedTask task{.usage = std::move(usage), .own = own, .takes_any_key = spec_.config.is_ocs()};
  // Read first, so that it has nothing of a task that enters after the count below.
  const report::Report host = ending ? *ending : run_.report_so_far();
  // A master task of release 0.1.0 takes all but what was reaped, so this line must hold no more.
  if (!host.origin) task.own = {};
  if (!spec_.is_master()) {
    const bool is_last = file_ && !run_.owner().process && run_.tasks().running == 0;
    task.place = is_last ? EndedTask::Place::last : EndedTask::Place::among_others;
  }
  if (file_) {
    const auto job_directory = Spool::open(spec_.name.job_directory, spool_.admin());
    task.is_summed = job_directory && job_directory->read(kSummaryFile).value_or("") == "1";
  }
  Variables changes = charge(task, host, settings, charged_);

  uint64_t& seen = charged_[kOomKillsSeen];
  found_new_oom_kills_ = host.usage.oom_kills > seen;
  seen = std::max(seen, host.usage.oom_kills.value_or(0));
  if (file_) {
    log::if_failed(file_->save(charged_),
                   concat("job ", run_.id(), ": qacct may count some of its use twice"));
  }
  file_.reset();
  return changes;
}

void learn_if_lines_are_summed(const Spool& job_directory, const TaskSpec& spec,
                               const std::string& bin_dir) {
  if (job_directory.has(kSummaryFile)) return;
  const auto summary = ask_if_summary(bin_dir, spec.config["pe"]);
  log::if_failed(summary,
                 concat("job ", spec.name.id, ": accounting_summary is taken to be FALSE"));
  log::if_failed(job_directory.write(kSummaryFile, summary && *summary ? "1" : "0"),
                 concat("job ", spec.name.id, ": cannot note its accounting_summary"));
}

}  // namespace pinfold::gridengine
