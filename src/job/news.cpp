#include "job/news.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "base/text.h"
#include "cgroup/note.h"
#include "report/verdict.h"

namespace pinfold::job {
namespace {

constexpr const char* kKillNote = "kill";

std::string name_of_news(unsigned number) {
  return concat("news.", number);
}

// Each of these only grows as time passes.
auto order_of_suspension(const ledger::Progress& progress) {
  return std::tuple(progress.suspended, progress.suspended_since);
}

auto order_of_idleness(const ledger::Progress& progress) {
  const IdleGpus idle = progress.idle_gpus.value_or(IdleGpus{});
  return std::tuple(progress.idle_gpus.has_value(), idle.ended_at, idle.since, idle.warned_at);
}

// Unlike ProcessList::add, it can be repeated when there are more processes than a list names.
void merge(const cgroup::ProcessList& news, cgroup::ProcessList& known) {
  const uint64_t at_least = std::max(known.count, news.count);
  known.add(news);
  known.count = std::max<uint64_t>(at_least, known.processes.size());
}

Status post(const cgroup::Tree& job, const ledger::Progress& news) {
  const std::string text = ledger::encode(news);
  const Directory& cgroup = job.tracker().directory;
  for (unsigned number = 0;; ++number) {
    Status created = cgroup::create_note(cgroup, name_of_news(number), text);
    if (created || created.error().code != EEXIST) return created;
    // A cgroup has room for few notes, and a kill may be repeated often.
    if (cgroup::read_note(cgroup, name_of_news(number)) == text) return {};
  }
}

}  // namespace

void apply_news(const ledger::Progress& news, ledger::Progress& progress) {
  if (progress.found.count == 0) progress.found = news.found;
  merge(news.rogues, progress.rogues);
  progress.usage.raise_peaks(news.usage);
  if (progress.stage != ledger::Stage::running) return;

  if (progress.first_cause.empty()) progress.first_cause = news.first_cause;
  progress.timed_out |= news.timed_out;
  progress.killed |= news.killed;
  progress.lost |= news.lost;
  progress.ended_by_oom |= news.ended_by_oom;
  progress.oom_end_is_done |= news.oom_end_is_done;
  if (order_of_idleness(news) > order_of_idleness(progress)) progress.idle_gpus = news.idle_gpus;
  if (order_of_suspension(news) > order_of_suspension(progress)) {
    progress.suspended = news.suspended;
    progress.suspended_since = news.suspended_since;
  }
  const bool ends_job = news.stage != ledger::Stage::running;
  const auto is_listed = [&](const std::string& task) {
    return progress.tasks.names.contains(task);
  };
  if (ends_job || std::ranges::any_of(news.tasks.names, is_listed)) {
    progress.exit = report::combine_exits(progress.exit, news.exit);
  }
  if (ends_job) progress.stage = ledger::Stage::ending;
}

Status post_news(const cgroup::Tree& job, const ledger::Progress& progress) {
  ledger::Progress news{ledger::Stage::running};
  apply_news(progress, news);
  return post(job, news);
}

Status post_exit(const cgroup::Tree& job, const std::string& task, const Exit& exit) {
  ledger::Progress news{ledger::Stage::running};
  news.tasks.names = {task};
  news.exit = exit;
  return post(job, news);
}

void read_news(const cgroup::Tree& job, ledger::Progress& progress) {
  for (unsigned number = 0;; ++number) {
    const auto note = cgroup::read_note(job.tracker().directory, name_of_news(number));
    if (!note) return;
    if (const auto news = ledger::decode_progress(*note)) apply_news(*news, progress);
  }
}

void mark_kill(const cgroup::Tree& job) {
  if (!job.exists()) return;
  cgroup::write_note(job.tracker().directory, kKillNote, concat(getpid(), ' ', uptime().count()));
}

std::string latest_kill_mark(const cgroup::Tree& job) {
  return job.exists() ? cgroup::read_note(job.tracker().directory, kKillNote).value_or("") : "";
}

}  // namespace pinfold::job
