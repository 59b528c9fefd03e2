#include "agent/reports.h"

#include <sys/prctl.h>

#include "base/text.h"
#include "report/moments.h"
#include "report/read/reader.h"

namespace pinfold::agent {
namespace {

constexpr std::chrono::hours kWarmEvery{1};

struct ReportQuery {
  accounting::Filter filter;
  bool delivered = false;
  uint64_t skip = 0;

  Status set(std::string_view key, std::string_view value) {
    if (key == "job") {
      filter.job = TRY(accounting::JobPattern::parse(value));
    } else if (key == "since" || key == "until") {
      (key == "since" ? filter.since : filter.until) =
          TRY(accounting::parse_moment(value, std::chrono::system_clock::now()));
    } else if (const auto count = parse_integer<uint64_t>(value); key == "skip" && count) {
      skip = *count;
    } else if (key == "source" && (value == "spool" || value == "delivery")) {
      delivered = value == "delivery";
    } else {
      return Error{"the parameters are job, since, until, skip=N and source=spool|delivery"};
    }
    return {};
  }
};

// Returns the number of files that it could not read.
uint64_t search_reports(const Config& config, const ReportQuery& wanted,
                        const Searches::Found& found) {
  const accounting::ReadCounts* counts = nullptr;
  const auto take = [&](const accounting::Entry& entry) {
    return found(entry.line, counts->failed_files);
  };
  // Nobody can tell whose a bad line was, so its warning is for root alone, who reads the files.
  accounting::Reader reader(wanted.filter, {.take = take, .warn = [](const std::string&) {}});
  counts = &reader.counts();
  reader.use_index(config.state_dir);
  (wanted.delivered ? reader.read(config.delivery.directory) : reader.read_spool(config.spool_dir))
      .ignore();
  return counts->failed_files;
}

}  // namespace

Response StoredReports::answer(const Peer& peer, std::string_view query) {
  ReportQuery wanted;
  std::string question;  // the same for all of its pages
  for (const std::string_view parameter : split(query, '&')) {
    if (parameter.empty()) continue;
    const std::string_view key = parameter.substr(0, parameter.find('='));
    const std::string_view value = parameter.substr(std::min(key.size() + 1, parameter.size()));
    const Status set = wanted.set(key, percent_decoded(value));
    if (!set) return refusal(400, set.error().text());
    if (key != "skip") question += concat(parameter, '&');
  }
  if (wanted.delivered && config_.delivery.directory.empty())
    return refusal(404, "this host delivers reports to no directory");
  if (wanted.delivered) is_asked_about_delivery_ = true;
  if (peer.uid != 0) wanted.filter.uid = peer.uid;

  auto page = searches_.page(peer.uid, question, wanted.skip, [this, wanted](const auto& found) {
    return search_reports(config_, wanted, found);
  });
  if (!page) return refusal(503, "the search is not done yet; ask again");
  page->lines += concat(R"({"next":)", page->next ? concat(*page->next) : "null",
                        R"(,"unreadable_files":)", page->unreadable_files, "}\n");
  return {.body = std::move(page->lines), .content_type = "application/x-ndjson"};
}

void StoredReports::keep_index_warm() {
  prctl(PR_SET_NAME, "pinfold-index", 0, 0, 0);
  // A search for a job that cannot exist reads just what is not indexed.
  ReportQuery nothing;
  nothing.filter.job = accounting::JobPattern{UINT64_MAX};
  const Searches::Found ignore = [](std::string_view, uint64_t) { return Status(); };
  while (true) {
    nothing.delivered = false;
    search_reports(config_, nothing, ignore);
    nothing.delivered = true;
    if (is_asked_about_delivery_.exchange(false)) search_reports(config_, nothing, ignore);
    std::this_thread::sleep_for(kWarmEvery);
  }
}

}  // namespace pinfold::agent
