#include "report/read/filter.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "report/reason_names.h"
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
  const size_t at = text.find_first_of("._+");
  std::string dotted(text);
  if (at != std::string_view::npos) dotted[at] = '.';
  const auto id = JobId::parse(dotted);
  if (!id) {
    return Error{concat(quote(text), " is not a job id"),
                 "write it as the scheduler shows it, such as 42, 42.7, 42_7 or 42+1", EINVAL};
  }
  if (at == std::string_view::npos) return JobPattern{id->job};
  return JobPattern{id->job, id->task, text[at]};
}

bool JobPattern::matches(const JobId& id, std::string_view shown_id) const {
  if (!task) return id.job == job || shared_number_of(shown_id) == job;
  if (separator != '.') return shared_number_of(shown_id) == job && shown_id == to_string(*this);
  return id.task == task && (id.job == job || whole_job_of(shown_id) == job);
}

std::string to_string(const JobPattern& pattern) {
  return pattern.task ? concat(pattern.job, pattern.separator, *pattern.task) : concat(pattern.job);
}

std::optional<uint64_t> shared_number_of(std::string_view shown_id) {
  const size_t at = shown_id.find_first_of("_+");
  if (at == std::string_view::npos) return std::nullopt;
  return parse_integer<uint64_t>(shown_id.substr(0, at));
}

bool Filter::admits(const Entry& entry) const {
  if (job && !job->matches(entry.id, entry.shown_id)) return false;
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
         passes(names, [&](const std::string& name) { return name == entry.name; }) &&
         passes(hosts, [&](const std::string& host) { return host == entry.host; }) &&
         passes(outcomes, [&](const std::string& word) { return has_outcome(entry, word); });
}

Status check_outcome(std::string_view word) {
  if (outcome_named(word) || std::ranges::count(report::kReasons, word) > 0) return {};
  return Error{"invalid outcome " + quote(word),
               concat("choose from ", join(kOutcomes, ", "), ", exited, signaled"), EINVAL};
}

}  // namespace pinfold::accounting
