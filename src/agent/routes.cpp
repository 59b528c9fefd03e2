#include "agent/routes.h"

#include <algorithm>

#include "base/json.h"
#include "base/log.h"
#include "device/inventory.h"
#include "job/job_by_pid.h"
#include "job/listing.h"
#include "job/pid_map.h"
#include "report/read/reader.h"
#include "status/host.h"

namespace pinfold::agent {
namespace {

using namespace std::chrono_literals;

Response ok(const Json& json) {
  return {.body = dump(json) + '\n'};
}

bool may_see(const Peer& peer, std::optional<uid_t> job_uid) {
  const std::optional<uid_t> user = only_user(peer);
  return !user || job_uid == user;
}

// A job is opened only after its record has shown its user, so no error reveals another user's job.
std::optional<job::Job> visible_job(const job::Host& host, const Peer& peer, const JobId& id) {
  return job::open_if(host, id, [&](const auto& record) { return may_see(peer, record.uid); });
}

// A process in a job may see that job whatever its uid, since containers use many uids. But the
// peer may have exited and its pid been reused, so the process must still have the peer's uid.
std::optional<job::Job> own_job(const job::Host& host, const Peer& peer) {
  const auto id = job::job_of_process(host, peer.pid);
  if (!id) return std::nullopt;
  const auto status = proc::status(peer.pid);
  return job::open_if(host, *id, [&](const auto& record) {
    return may_see(peer, record.uid) || (status && status->uid == peer.uid);
  });
}

enum class View : bool { job, pids };

Result<Response> show(const std::optional<job::Job>& job, View view, const char* otherwise) {
  if (!job) return refusal(404, otherwise);
  if (view == View::job) return ok(job::describe(*job));
  return Response{.body = encode(job->record(), TRY(job::read_pid_map(*job)))};
}

Result<std::vector<job::Listing>> visible_jobs(const job::Host& host, const Peer& peer) {
  return status::running_here(host, only_user(peer));
}

Result<Response> running(const job::Host& host, OtherHosts& others, const Peer& peer) {
  std::vector<job::Listing> list = TRY(visible_jobs(host, peer));
  const auto elsewhere = others.jobs_for(peer);
  list.insert(list.end(), elsewhere->jobs.begin(), elsewhere->jobs.end());
  Json body{{"jobs", list}, {"unreadable_files", elsewhere->troubles.size()}};
  // The other troubles name files, which are not for every user to know.
  if (const Error* hang = elsewhere->unanswered()) body["unanswered"] = hang->cause;
  return ok(body);
}

Result<Response> running_reports(const Config& config, OtherHosts& others, const Peer& peer,
                                 std::string_view query) {
  // A response is held in memory until its client has taken it.
  constexpr Bytes kLargestAnswer = mib(32);
  constexpr std::string_view kKey = "job=";
  if (!query.starts_with(kKey)) return refusal(400, "the only parameter is job, and it is needed");
  const auto job = accounting::JobPattern::parse(percent_decoded(query.substr(kKey.size())));
  if (!job) return refusal(400, job.error().text());

  std::string body;
  const auto take = [&](const accounting::Entry& entry) -> Status {
    body.append(entry.line) += '\n';
    return body.size() <= kLargestAnswer.count ? Status() : Error{"ask for one task of this job"};
  };
  accounting::Reader reader({.job = *job, .uid = only_user(peer)},
                            {.take = take, .warn = [](const std::string&) {}});
  const std::string here =
      TRY(status::reports_here(*TRY(job::Host::open(config)), only_user(peer), *job));
  const auto elsewhere = others.jobs_for(peer);
  for (const std::string* part : {&here, &elsewhere->reports}) {
    if (const Status read = reader.read_text(*part, ""); !read)
      return refusal(400, read.error().during("the answer is too large").text());
  }
  return Response{.body = std::move(body), .content_type = "application/x-ndjson"};
}

Json describe(const Device& device, const Period& period, const Peer& peer) {
  const auto text = [](const std::string& value) { return value.empty() ? Json() : Json(value); };
  const bool unavailable = device.kind == device::kUnavailableKind;
  Json json{{"id", device.id},
            {"kind", device.kind},
            {"vendor", text(device.vendor)},
            {"model", unavailable ? Json() : text(device.model)},
            {"pci_address", text(device.pci_address)},
            {"parent", text(device.parent)},
            {"nodes", device.nodes},
            {"memory_bytes", device.memory},
            {"health", unavailable ? device.model : period.health},
            {"seconds", period.span}};
  to_json(json, device::figures_of(period.memory_used, period.utilization));
  json["mean_power_watts"] = device::to_thousandths(period.watts.mean());
  json["energy_joules"] = device::to_thousandths(period.joules);
  json["peak_temperature_celsius"] = period.celsius.peak;
  json["unattributed"] = period.unattributed.figures();
  Json& jobs = json["jobs"] = Json::array();
  for (const auto& [run, use] : period.jobs) {
    if (!may_see(peer, run.uid)) continue;
    jobs.push_back({{"job", run.id.job},
                    {"task", run.id.task},
                    {"run_id", run.run_id},
                    {"uid", run.uid},
                    {"granted", use.granted}});
    to_json(jobs.back(), use.tally.figures());
  }
  return json;
}

std::optional<std::chrono::seconds> parse_period(std::string_view query) {
  constexpr std::string_view kKey = "period=";
  if (query.empty()) return 60s;
  if (!query.starts_with(kKey)) return std::nullopt;
  const std::chrono::seconds period{parse_integer<unsigned>(query.substr(kKey.size())).value_or(0)};
  return period >= 1s && period <= kLongestPeriod ? std::optional(period) : std::nullopt;
}

Result<Response> devices(const Config& config, const Recorder& recorder, const Peer& peer,
                         std::string_view query) {
  const auto period = parse_period(query);
  if (!period) {
    return refusal(400, concat("the only parameter is period, in whole seconds from 1 to ",
                               kLongestPeriod.count()));
  }
  Json list = Json::array();
  for (const Device& device : TRY(device::inventory(config.devices, config.state_dir))) {
    list.push_back(describe(device, recorder.recall(device.id, *period), peer));
  }
  return ok({{"period_seconds", period->count()}, {"devices", std::move(list)}});
}

// Nothing of `target` reaches the file system but a job's two numbers.
Result<Response> route(const Config& config, const Recorder& recorder, OtherHosts& others,
                       StoredReports& reports, const Peer& peer, std::string_view target) {
  std::string_view path = target.substr(0, target.find('?'));
  const std::string_view query = target.substr(std::min(path.size() + 1, target.size()));
  if (path == "/v1/devices") return devices(config, recorder, peer, query);
  if (path == "/v1/reports") return reports.answer(peer, query);
  if (path == "/v1/running/reports") return running_reports(config, others, peer, query);
  if (!query.empty()) return refusal(400, "this route takes no parameters");
  if (path == "/v1/zones") return ok(TRY(status::zones_of_host(config)));

  // A Host's directories keep a position, so threads cannot share one.
  const auto host = TRY(job::Host::open(config));
  if (path == "/v1/jobs") return ok({{"jobs", TRY(visible_jobs(*host, peer))}});
  if (path == "/v1/running") return running(*host, others, peer);
  constexpr std::string_view kPids = "/pids";
  const View view = path.ends_with(kPids) ? View::pids : View::job;
  if (view == View::pids) path.remove_suffix(kPids.size());
  if (path == "/v1/self") return show(own_job(*host, peer), view, "the caller is in no job");
  constexpr std::string_view kJob = "/v1/jobs/";
  if (path.starts_with(kJob) && path.find('/', kJob.size()) == path.npos) {
    const auto id = JobId::parse(path.substr(kJob.size()));
    if (!id) return refusal(400, id.error().text());
    return show(visible_job(*host, peer, *id), view, "the caller has no such job on this host");
  }
  return refusal(
      404,
      "the routes are /v1/self[/pids], /v1/jobs[/JOB[/pids]], /v1/running[/reports], /v1/reports, "
      "/v1/zones and /v1/devices");
}

}  // namespace

Response answer(const Config& config, const Recorder& recorder, OtherHosts& others,
                StoredReports& reports, const Peer& peer, const std::string& target) {
  auto response = route(config, recorder, others, reports, peer, target);
  if (response) return std::move(*response);
  log::if_failed(response, concat("answering ", quote(target), " for uid ", peer.uid));
  // The cause may name another user's job.
  return refusal(500, peer.uid == 0 ? response.error().text()
                                    : "the agent cannot read this; its log says why");
}

}  // namespace pinfold::agent
