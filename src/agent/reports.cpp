#include "agent/reports.h"

#include "base/text.h"
#include "report/moments.h"
#include "report/read/reader.h"

namespace pinfold::agent {
namespace {

// A response is held in memory until its client has taken it.
constexpr Bytes kPageOfReports = mib(4);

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

}  // namespace

Response own_reports(const Config& config, const Peer& peer, std::string_view query) {
  ReportQuery wanted;
  for (const std::string_view parameter : split(query, '&')) {
    if (parameter.empty()) continue;
    const std::string_view key = parameter.substr(0, parameter.find('='));
    const std::string_view value = parameter.substr(std::min(key.size() + 1, parameter.size()));
    const Status set = wanted.set(key, percent_decoded(value));
    if (!set) return refusal(400, set.error().text());
  }
  if (wanted.delivered && config.delivery.directory.empty())
    return refusal(404, "this host delivers reports to no directory");
  if (peer.uid != 0) wanted.filter.uid = peer.uid;

  std::string body;
  uint64_t passed = 0;
  const auto take = [&](const accounting::Entry& entry) -> Status {
    if (body.size() >= kPageOfReports.count) return Error{"the page is full"};
    if (++passed > wanted.skip) body.append(entry.line) += '\n';
    return {};
  };
  // Nobody can tell whose a bad line was, so its warning is for root alone, who reads the files.
  accounting::Reader reader(wanted.filter, {.take = take, .warn = [](const std::string&) {}});
  const bool more = !(wanted.delivered ? reader.read(config.delivery.directory)
                                       : reader.read_spool(config.spool_dir));
  body += concat(R"({"next":)", more ? concat(passed) : "null", R"(,"unreadable_files":)",
                 reader.counts().failed_files, "}\n");
  return {.body = std::move(body), .content_type = "application/x-ndjson"};
}

}  // namespace pinfold::agent
