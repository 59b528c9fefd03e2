#include "status/running.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "base/json.h"
#include "delivery/deliverer.h"
#include "delivery/send/target.h"
#include "helper/disk_work.h"
#include "job/compose.h"

namespace pinfold::status {
namespace {

// Readers of reports pass over a name that starts with a dot.
constexpr const char* kRunning = ".running";
constexpr unsigned kRunningSchema = 1;
constexpr int kIntervalsUntilStale = 3;

// A file's first line.
struct RunningHead {
  std::string expires;
  std::vector<job::Listing> jobs;

  friend void from_json(const Json& json, RunningHead& head) {
    if (json.at("schema") != kRunningSchema)
      throw std::invalid_argument("a later release of Pinfold has written it");
    json.at("expires").get_to(head.expires);
    json.at("jobs").get_to(head.jobs);
  }
};

// A child reads the files, and sends them on in these fields.
constexpr const char* kJobsField = "jobs";
constexpr const char* kReportField = "report";
constexpr const char* kTroubleField = "trouble";
using SendField = helper::DiskWork::OnField;

Status send_host(const Directory& directory, const std::string& name, const SendField& send) {
  // Without O_NONBLOCK, a FIFO that someone left here would hold us for ever.
  const Fd file = TRY(directory.open_file(name, O_RDONLY | O_NONBLOCK));
  const std::string path = printable(directory.path_of(name), 4096);
  const std::string text = TRY(read_all(file.get(), path));
  const size_t head_size = text.find('\n') + 1;
  const auto head = decode<RunningHead>(std::string_view(text).substr(0, head_size));
  if (!head) return head.error().during(path).with_remedy("remove that file");
  if (head->expires < format_timestamp(std::chrono::system_clock::now())) return {};
  send({kJobsField, text.substr(0, head_size - 1)});
  for (const std::string_view line : split(std::string_view(text).substr(head_size), '\n')) {
    if (!line.empty()) send({kReportField, std::string(line)});
  }
  return {};
}

// A file goes when its last job does, and the directories come with the first job.
void send_outcome(const Status& status, const SendField& send) {
  const bool is_trouble = !status && status.error().code != ENOENT;
  // A field that nobody reads still shows that the directory answers.
  send(is_trouble ? helper::Field{kTroubleField, helper::to_field(status.error()).value}
                  : helper::Field{"alive"});
}

Status send_user(const Directory& all, const std::string& uid, const SendField& send) {
  const Directory directory = TRY(all.child(uid));
  std::vector<std::string> hosts = TRY(directory.list());
  std::ranges::sort(hosts);
  const std::string own = delivery::host_in_file_names();
  for (const std::string& host : hosts) {
    if (host != own && !host.starts_with('.')) send_outcome(send_host(directory, host, send), send);
  }
  return {};
}

Status send_users(const std::string& delivered, std::optional<uid_t> user, const SendField& send) {
  const Directory all = TRY(Directory::open(concat(delivered, '/', kRunning)));
  if (user) return send_user(all, concat(*user), send);
  for (const std::string& uid : TRY(all.list_directories()))
    send_outcome(send_user(all, uid, send), send);
  return {};
}

void take_field(const helper::Field& field, std::optional<uid_t> user, Running& running) {
  if (field.name == kTroubleField) running.troubles.push_back(helper::to_error(field));
  if (field.name == kReportField) running.reports.append(field.value) += '\n';
  if (field.name != kJobsField) return;
  RunningHead head = decode<RunningHead>(field.value).value_or({});
  for (job::Listing& job : head.jobs) {
    if (!user || job.record.uid == user) running.jobs.push_back(std::move(job));
  }
}

template <typename Visit>
Status each_job(const job::Host& host, std::optional<uid_t> user, Visit visit) {
  const auto is_wanted = [user](const auto& record) { return !user || record.uid == user; };
  for (const JobId& id : TRY(job::list_jobs(host))) {
    if (const auto job = job::open_if(host, id, is_wanted)) visit(*job);
  }
  return {};
}

}  // namespace

const Error* Running::unanswered() const {
  const auto found = std::ranges::find(troubles, ETIMEDOUT, &Error::code);
  return found == troubles.end() ? nullptr : &*found;
}

Result<std::vector<job::Listing>> running_here(const job::Host& host, std::optional<uid_t> user) {
  std::vector<job::Listing> jobs;
  TRY(each_job(host, user, [&](const job::Job& job) { jobs.push_back(job::describe(job)); }));
  return jobs;
}

Result<std::string> reports_here(const job::Host& host, std::optional<uid_t> user,
                                 const accounting::JobPattern& wanted) {
  std::string reports;
  TRY(each_job(host, user, [&](const job::Job& job) {
    // Without an origin, its labels can give it an id, which the report's reader knows best.
    const auto origin = job.description().origin;
    if (!origin || wanted.matches(job.record().id, origin->id))
      reports += job::report_line_so_far(job);
  }));
  return reports;
}

Result<std::map<uid_t, Running>> running_by_user(const job::Host& host) {
  std::map<uid_t, Running> by_user;
  TRY(each_job(host, std::nullopt, [&](const job::Job& job) {
    const std::optional<uid_t> user = job.record().uid;
    if (!user) return;
    by_user[*user].jobs.push_back(job::describe(job));
    by_user[*user].reports += job::report_line_so_far(job);
  }));
  return by_user;
}

Running running_elsewhere(const Config& config, std::optional<uid_t> user) {
  Running running;
  const std::string& delivered = config.delivery.directory;
  if (delivered.empty()) return running;
  helper::DiskWork reading(concat(delivery::kDirectoryName, ' ', delivered), config.disk_timeout,
                           [&](const SendField& send) {
                             send_outcome(send_users(delivered, user, send), send);
                             return Status();
                           });
  const Status read =
      reading.wait([&](const helper::Field& field) { take_field(field, user, running); });
  if (!read) running.troubles.push_back(read.error());
  return running;
}

Status share_running(const Config& config, uid_t user, const Running& running) {
  const Directory delivered = TRY(delivery::open_directory(config.delivery.directory));
  const Directory directory =
      TRY(TRY(delivered.ensure_child(kRunning, 0750)).ensure_child(concat(user), 0750));
  const std::string name = delivery::host_in_file_names();
  if (running.jobs.empty()) return directory.remove_file(name);
  const Timestamp expires =
      std::chrono::system_clock::now() + kIntervalsUntilStale * config.delivery.running_interval;
  const Json head{
      {"schema", kRunningSchema}, {"expires", format_timestamp(expires)}, {"jobs", running.jobs}};
  return directory.replace(name, concat(dump(head), '\n', running.reports), 0640);
}

}  // namespace pinfold::status
