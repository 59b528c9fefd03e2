#include "report/read/filter.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "resource/origin.h"

namespace pinfold::accounting {
namespace {

bool has_outcome(const Entry& entry, std::string_view outcome) {
  if (outcome == "ok") return entry.succeeded();
  if (outcome == "failed") return entry.failed();
  return entry.reason == outcome || entry.outcome == outcome_named(outcome);
}

template <typename Matches>
bool passes(const std::vector<std::string>& words, Matches matches) {
  return words.empty() || std::ranges::any_of(words, matches);
}

}  // namespace

Result<JobPattern> JobPattern::parse(std::string_view text) {
  const JobId id = TRY(JobId::parse(text));
  if (text.find('.') == std::string_view::npos) return JobPattern{id.job};
  return JobPattern{id.job, id.task};
}

std::string to_string(const JobPattern& pattern) {
  return pattern.task ? concat(pattern.job, '.', *pattern.task) : concat(pattern.job);
}

bool Filter::admits(const Entry& entry) const {
  if (job && entry.id.job != job->job && whole_job_of(entry.shown_id) != job->job) return false;
  if (job && entry.id.task != job->task.value_or(entry.id.task)) return false;
  if (uid && entry.uid != uid) return false;
  if (watched && !entry.effects) return false;
  // Timestamps of one form sort as their text does.
  if (entry.ended < since || (!until.empty() && (entry.ended.empty() || entry.ended >= until)))
    return false;
  const auto is_user = [&](const std::string& user) {
    return user == entry.user || (entry.uid && parse_integer<uint64_t>(user) == entry.uid);
  };
  return passes(users, is_user) &&
         passes(accounts, [&](const std::string& account) { return account == entry.account; }) &&
         passes(hosts, [&](const std::string& host) { return host == entry.host; }) &&
         passes(outcomes, [&](const std::string& word) { return has_outcome(entry, word); });
}

Status check_outcome(std::string_view word) {
  if (outcome_named(word) || std::ranges::count(kReasons, word) > 0) return {};
  return Error{"invalid outcome " + quote(word),
               concat("choose from ", join(kOutcomes, ", "), ", exited, signaled"), EINVAL};
}

}  // namespace pinfold::accounting
