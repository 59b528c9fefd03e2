#include "job/listing.h"

#include <cerrno>

#include "base/log.h"
#include "base/text.h"
#include "cgroup/cpuset.h"
#include "cgroup/freezer.h"
#include "job/bindings.h"
#include "job/compose.h"
#include "job/device_files.h"
#include "proc/host.h"
#include "sample/sources.h"

namespace pinfold::job {
namespace {

const char* state_of(const Job& job, bool has_processes) {
  const Stage stage = job.progress().stage;
  if (!job.of_this_boot()) return "lost";
  if (stage == Stage::starting) return "starting";
  if (stage == Stage::running) return cgroup::is_frozen(job.tree) ? "suspended" : "running";
  return stage >= Stage::composed && has_processes ? "stuck" : "ending";
}

void add_device_use(const Job& job, Listing& listing) {
  const auto account = job.progress().among_gpus ? load_account(job).or_unknown() : std::nullopt;
  listing.devices = account ? account->usage() : device_usage(job);
  if (account && job.of_this_boot()) add_gpu_loads(job, *account, listing.sample);
}

std::optional<ledger::Record> record_of(const Host& host, const JobId& id) {
  const auto journal = ledger::Journal::open(host.store(), id);
  if (journal) return journal->record();
  if (journal.error().code != ENOENT) log::if_failed(journal, concat("reading job ", id));
  return std::nullopt;
}

}  // namespace

Listing describe(const Job& job) {
  Listing listing{.record = job.record(), .host = proc::host_name()};
  if (const auto& later = job.progress().description) {
    listing.record.labels = later->labels;
    listing.record.origin = later->origin;
  }
  listing.sample = sample::from_cgroup(job.tree);
  sample::add_processes(listing.sample, job.tree);
  add_device_use(job, listing);
  listing.processes = listing.sample.gauges.processes;
  listing.held_memory = listing.sample.gauges.held;
  listing.state = state_of(job, listing.processes > 0U);
  listing.command = job.progress().command;
  listing.degraded =
      job.progress().degraded || (job.progress().stage == Stage::running && is_displaced(job));
  const auto binding = cgroup::binding_of(job.tree);
  listing.cpus = binding ? binding->cpus : job.record().grant.cpus;
  if (job.of_this_boot() && job.record().started_uptime) {
    listing.wall_time = uptime() - *job.record().started_uptime;
  }
  const Usage& counters = listing.usage = usage_so_far(job);
  if (counters.user_time && counters.system_time)
    listing.cpu_time = *counters.user_time + *counters.system_time;
  return listing;
}

std::string scheduler_id(const Listing& listing) {
  const auto& origin = listing.record.origin;
  return origin ? printable(origin->id, 64) : to_string(listing.record.id);
}

Result<std::vector<Listing>> describe_all(const Host& host) {
  std::vector<Listing> listings;
  for (const JobId& id : TRY(list_jobs(host))) {
    const auto job = Job::open(host, id);
    if (job) listings.push_back(describe(*job));
    if (!job && !job.failed_as(ErrorKind::gone)) return job.error();
  }
  return listings;
}

std::optional<Job> open_if(const Host& host, const JobId& id,
                           const std::function<bool(const ledger::Record&)>& wanted) {
  const auto record = record_of(host, id);
  if (!record || !wanted(*record)) return std::nullopt;
  auto job = Job::open(host, id, record->run_id);
  if (!job.failed_as(ErrorKind::gone)) log::if_failed(job, concat("reading job ", id));
  return std::move(job).or_unknown();
}

std::vector<ledger::Record> records_of(const Host& host, const std::vector<JobId>& ids) {
  std::vector<ledger::Record> records;
  for (const JobId& id : ids) {
    auto record = record_of(host, id);
    if (record && record->boot_id == host.store().boot_id) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace pinfold::job
