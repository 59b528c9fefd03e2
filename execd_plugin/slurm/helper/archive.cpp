// slurmctld takes no comment for a job that has ended, so such a summary goes to slurmdbd. Its
// report waits in <state_dir>/slurm/summaries until the job's end has arrived there, which would
// otherwise overwrite it. One process sends all of a node's, and holds a connection only while it
// does.
#include "base/log.h"
#include "base/text.h"
#include "execd_plugin/slurm/comment.h"
#include "execd_plugin/slurm/helper/background.h"
#include "execd_plugin/slurm/master/database.h"
#include "execd_plugin/slurm/note.h"
#include "report/moments.h"

namespace pinfold::slurm {
namespace {

using namespace std::chrono_literals;

constexpr const char* kArchiveEvent = "archive";
constexpr const char* kSummaries = "summaries";
constexpr Duration kFirstPause = 3s;
constexpr Duration kLongestPause = 2min;
constexpr Duration kLongestWait = 24h;

// Returns whether nothing is left to do.
Result<bool> send_summary(const Database& database, const report::Report& report) {
  std::vector<Record> records =
      TRY(database.records({selector_of(report.id.job, report.origin->id)}));
  std::erase_if(records, [&](const Record& record) { return record.job != report.id.job; });
  const Record* record = record_of(report, records);
  if (record == nullptr || !record->end) return false;
  const std::string& before = record->admin_comment;
  if (before.starts_with(kJobstatsPrefix) || published_nodes(ours_in(before))) return true;
  const Result<std::string> after = put_beside(before, compact(report));
  log::if_failed(after, concat("job ", report.id.job, " gets no summary"));
  return !after || *after == before || TRY(database.set_comment(*record, *after));
}

bool is_too_old(const report::Report& report) {
  const Timestamp ended = accounting::parse_timestamp(report.ended).value_or(Timestamp{});
  return std::chrono::system_clock::now() - ended > kLongestWait;
}

// Returns whether any still wait.
Result<bool> send_all(const Directory& waiting, const std::string& slurm_conf) {
  std::optional<Database> database;
  Status reached;
  bool some_wait = false;
  for (const std::string& name : TRY(waiting.list())) {
    if (name.starts_with('.')) continue;
    const auto report = report::decode(waiting.read(name).value_or(""));
    bool is_done = !report || !report->origin || !report->origin->cluster;
    if (!is_done && reached) {
      if (!database) database.emplace(slurm_conf, *report->origin->cluster);
      const Result<bool> sent = send_summary(*database, *report);
      reached = sent ? database->commit() : sent.error();
      is_done = reached && *sent;
    }
    if (!is_done && is_too_old(*report)) {
      log::warning(concat("job ", report->id.job, " gets no summary: slurmdbd did not take it in ",
                          format_duration(kLongestWait)));
      is_done = true;
    }
    if (is_done) TRY(waiting.remove_file(name));
    some_wait = some_wait || !is_done;
  }
  log::if_failed(reached, "summaries wait");
  return some_wait;
}

}  // namespace

Status archive_later(const job::Host& host, const Event& event, const report::Report& report) {
  report::Report copy = report;
  // Release 0.1.0 noted no origin.
  if (!copy.origin) copy.origin = {.scheduler = kScheduler, .id = concat(report.id.job)};
  copy.origin->cluster = event.cluster;
  copy.origin->hosts.clear();
  const Directory waiting = TRY(TRY(notes_of(host)).ensure_child(kSummaries, 0700));
  TRY(waiting.replace(concat(report.id.job, '.', report.run_id), report::encode(copy), 0600));
  return start_in_background(kArchiveEvent, host, event);
}

Status resume_archive(const job::Host& host, const Event& event) {
  const auto waiting = TRY(notes_of(host)).child(kSummaries);
  if (!waiting || TRY(waiting->list()).empty()) return {};
  return start_in_background(kArchiveEvent, host, event);
}

Result<Reply> archive(const job::Host& host, const Event& event) {
  const Directory notes = TRY(notes_of(host));
  const Directory waiting = TRY(notes.child(kSummaries));
  // If another process is waiting for its turn, it takes over.
  for (Duration pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    const std::optional<Fd> turn = TRY(await_turn(kArchiveEvent, notes, random_pause(pause)));
    if (!turn || !TRY(send_all(waiting, event.slurm_conf))) return Reply{};
  }
}

}  // namespace pinfold::slurm
