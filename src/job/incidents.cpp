#include "job/incidents.h"

#include <cerrno>

#include "base/file_lock.h"
#include "base/json.h"
#include "base/sealed_file.h"

namespace pinfold::job {
namespace {

constexpr Format kIncidents{"incidents", 1};
constexpr const char* kIncidentsLock = "incidents.lock";

}  // namespace

void from_json(const Json& json, Incidents& incidents) {
  read_member(json, "rogues", incidents.rogues);
  read_member(json, "oom_kills", incidents.oom_kills);
  read_member(json, "lost_jobs", incidents.lost_jobs);
}

Status count_incidents(const ledger::Store& store, const report::Report& report) {
  const uint64_t oom_kills = report.usage.oom_kills.value_or(0);
  const bool lost = report.reason == report::Reason::lost;
  if (report.rogues.count == 0 && oom_kills == 0 && !lost) return {};

  const FileLock lock = TRY(FileLock::take(store.top, kIncidentsLock, store.lock_wait));
  const Incidents before = TRY(read_incidents(store));
  const Json after{{"rogues", before.rogues + report.rogues.count},
                   {"oom_kills", before.oom_kills + oom_kills},
                   {"lost_jobs", before.lost_jobs + (lost ? 1 : 0)}};
  return save_sealed(store.top, kIncidents, after, 0644);
}

Result<Incidents> read_incidents(const ledger::Store& store) {
  auto incidents = load_sealed<Incidents>(store.top, kIncidents);
  if (!incidents && (incidents.error().code == ENOENT || incidents.error().code == EBADMSG)) {
    return Incidents{};
  }
  return incidents;
}

}  // namespace pinfold::job
