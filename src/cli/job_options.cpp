#include "cli/job_options.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "options/request_options.h"
#include "report/footer.h"
#include "report/summary.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

Result<Duration> parse_time_limit(std::string_view text) {
  const Duration limit = TRY(parse_duration(text));
  if (limit > Duration::zero()) return limit;
  return Error{"the limit is 0", "give a longer one, or leave the option out for none", EINVAL};
}

// Whoever may write the directory could have aimed a link at any file. Those of /dev, such as
// /dev/stdout, are the system's.
int link_policy(const std::string& path) {
  return path.starts_with("/dev/") && !path.starts_with("/dev/shm/") ? 0 : O_NOFOLLOW;
}

}  // namespace

JobChoice::JobChoice(Parser& parser) : parser_(parser) {
  parser.option("job", "J[.T]", "the job, and its task (default: 1)", id_, JobId::parse);
  parser.option("run-id", "ID", "only this run of it, as start printed it", run_id_);
}

Result<OpenJob> JobChoice::open(Config config) const {
  if (!id_) return parser_.misuse("--job is missing");
  auto host = TRY(job::Host::open(std::move(config)));
  job::Run run = TRY(job::Run::open(*host, *id_, run_id_));
  return OpenJob{std::move(host), std::move(run)};
}

Result<Config> parse_as_helper(Parser& parser, Arguments arguments) {
  std::string state_dir;
  std::string spool_dir;
  parser.option("state-dir", "DIR", "the job's state_dir", state_dir);
  parser.option("spool-dir", "DIR", "the job's spool_dir", spool_dir);
  Config config = TRY(parser.parse(arguments)).config;
  if (!state_dir.empty()) config.state_dir = state_dir;
  if (!spool_dir.empty()) config.spool_dir = spool_dir;
  return config;
}

void add_user_option(Parser& parser, std::optional<proc::Account>& user) {
  parser.option("user", "NAME", "run as this user, with that user's groups", user,
                proc::find_account);
}

void add_launch_options(Parser& parser, job::Launch& launch) {
  parser.option("time", "DURATION", "wall time limit, such as 90s, 2h or 1:30:00",
                launch.time_limit, parse_time_limit);
  add_request_options(parser, launch.request);
  parser.option("private", "LIST", "give the job its own tmp, shm and ipc; or none",
                launch.settings.private_areas, parse_private_areas);
  parser.option("oom-kills", "WHAT", "what an OOM kill ends: process or job",
                launch.settings.oom_kills, parse_oom_kills);
  launch.may_ask_systemd = true;
}

EndingOutput::EndingOutput(Parser& parser) {
  parser.option("report", "FILE", "also write the report to this file", path_);
  parser.flag("quiet", "print no summary", quiet_);
}

Status EndingOutput::open() {
  if (path_.empty()) return {};
  // It is emptied only once there is a report to take the place of what it holds.
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | link_policy(path_);
  file_ = Fd(::open(path_.c_str(), flags, 0666));
  if (file_) return {};
  return os_error("open", path_)
      .with_remedy("give --report a file that can be written and is not a symbolic link");
}

Status EndingOutput::write(const job::Ending& ending) const {
  if (!ending.report) return {};
  if (!quiet_) say(join(report::summarize(*ending.report), "\npinfold: "));
  if (!file_) return {};
  struct stat status {};
  const bool own_file =
      link_policy(path_) != 0 && fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode);
  if (own_file && ftruncate(file_.get(), 0) != 0) return os_error("empty", path_);
  return write_all(file_.get(), report::encode(*ending.report) + '\n', path_);
}

void EndingOutput::advise(const job::Ending& ending) const {
  if (ending.report && !quiet_) say(join(report::footer_advice(*ending.report), "\npinfold: "));
}

}  // namespace pinfold::cli
