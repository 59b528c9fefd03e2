#include "agent/scraper.h"

#include "base/log.h"
#include "base/text.h"
#include "status/exposition.h"
#include "status/series.h"

namespace pinfold::agent {

Response Scraper::answer(const std::string& target) {
  if (split(target, '?').front() != "/metrics") return refusal(404, "the only route is /metrics");
  const Duration asked = uptime();
  const std::lock_guard lock(mutex_);
  if (begun_ <= asked) {
    begun_ = uptime();
    page_ = scrape();
  }
  return page_;
}

Response Scraper::scrape() {
  const auto note = [this](const std::string& troubles) {
    if (troubles != troubles_ && !troubles.empty()) log::warning("metrics: " + troubles);
    troubles_ = troubles;
  };
  const auto host = job::Host::open(config_);
  if (!host) {
    note(host.error().text());
    return refusal(500, "the agent cannot read its state; its log says why");
  }
  const status::Snapshot snapshot = status::take_snapshot(**host, recorder_.newest());
  note(join(snapshot.troubles(), "; "));
  return {.body = status::series_of(snapshot), .content_type = status::kContentType};
}

}  // namespace pinfold::agent
