#include "status/running.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "base/json.h"
#include "delivery/send/target.h"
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

Status add_host(const Directory& directory, const std::string& name, std::optional<uid_t> user,
                Running& running) {
  // Without O_NONBLOCK, a FIFO that someone left here would hold us for ever.
  const Fd file = TRY(directory.open_file(name, O_RDONLY | O_NONBLOCK));
  const std::string path = printable(directory.path_of(name), 4096);
  const std::string text = TRY(read_all(file.get(), path));
  const size_t head_size = text.find('\n') + 1;
  auto head = decode<RunningHead>(std::string_view(text).substr(0, head_size));
  if (!head) return head.error().during(path).with_remedy("remove that file");
  if (head->expires < format_timestamp(std::chrono::system_clock::now())) return {};
  for (job::Listing& job : head->jobs) {
    if (!user || job.record.uid == user) running.jobs.push_back(std::move(job));
  }
  running.reports.append(text, head_size);
  return {};
}

// A file goes when its last job does, and the directories come with the first job.
void note_trouble(const Status& status, Running& running) {
  if (!status && status.error().code != ENOENT) running.troubles.push_back(status.error());
}

Status add_user(const Directory& all, const std::string& uid, std::optional<uid_t> user,
                Running& running) {
  const Directory directory = TRY(all.child(uid));
  std::vector<std::string> hosts = TRY(directory.list());
  std::ranges::sort(hosts);
  const std::string own = delivery::host_in_file_names();
  for (const std::string& host : hosts) {
    if (host != own && !host.starts_with('.'))
      note_trouble(add_host(directory, host, user, running), running);
  }
  return {};
}

Status add_users(const std::string& delivered, std::optional<uid_t> user, Running& running) {
  const Directory all = TRY(Directory::open(concat(delivered, '/', kRunning)));
  if (user) return add_user(all, concat(*user), user, running);
  for (const std::string& uid : TRY(all.list_directories()))
    note_trouble(add_user(all, uid, user, running), running);
  return {};
}

}  // namespace

Result<Running> running_here(const job::Host& host, std::optional<uid_t> user, Reports reports) {
  Running running;
  const auto is_wanted = [user](const auto& record) { return !user || record.uid == user; };
  for (const JobId& id : TRY(job::list_jobs(host))) {
    const auto job = job::open_if(host, id, is_wanted);
    if (!job) continue;
    running.jobs.push_back(job::describe(*job));
    if (reports == Reports::with) running.reports += job::report_line_so_far(*job);
  }
  return running;
}

Running running_elsewhere(const Config& config, std::optional<uid_t> user) {
  Running running;
  if (!config.delivery.directory.empty())
    note_trouble(add_users(config.delivery.directory, user, running), running);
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
