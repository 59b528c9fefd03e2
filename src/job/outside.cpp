#include "job/outside.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "job/job_by_pid.h"
#include "job/listing.h"
#include "proc/account.h"
#include "proc/daemon.h"

namespace pinfold::job {
namespace {

// Debian and systemd give these to services, and they end with `nobody`.
constexpr uid_t kFirstServiceUid = 60001;
constexpr uid_t kLastServiceUid = 65535;

std::vector<OutsideProcess> processes_of_users(uid_t first_uid) {
  std::vector<OutsideProcess> found;
  for (const pid_t pid : proc::all_pids()) {
    struct stat status {};
    if (stat(concat("/proc/", pid).c_str(), &status) != 0) continue;
    const uid_t uid = status.st_uid;
    if (uid >= first_uid && (uid < kFirstServiceUid || uid > kLastServiceUid))
      found.push_back({pid, uid});
  }
  return found;
}

// False for a process that is not worth naming, or that has ended.
bool fill_in(OutsideProcess& process) {
  const auto seen = proc::status(process.pid);
  const auto memberships = proc::memberships(process.pid);
  if (!seen || !memberships || memberships->empty()) return false;
  if (seen->address_space > Bytes{}) process.held = seen->anonymous + seen->shared;
  // An exiting process has no memory, and v1 shows it in the top cgroup.
  if (!process.held && seen->threads == 1) return false;
  process.cpu_time = proc::cpu_time(process.pid);
  process.cgroup = printable(std::ranges::max(*memberships, {}, [](const proc::Membership& one) {
                               return one.path.size();
                             }).path);
  // pam_systemd starts these two for a login, also for one that enters a job.
  const bool is_manager = seen->name == "systemd" || seen->name == "(sd-pam)";
  return !is_manager ||
         !process.cgroup.ends_with(concat("/user@", process.uid, ".service/init.scope"));
}

}  // namespace

Result<std::vector<OutsideProcess>> find_outside(const Host& host) {
  // The processes come first, or those of a job that starts meanwhile would seem to have none.
  std::vector<OutsideProcess> found = processes_of_users(host.config().first_user_uid);
  if (found.empty()) return found;
  JobByPid jobs;
  for (const ledger::Record& record : records_of(host, TRY(list_jobs(host)))) jobs.add(record);
  std::vector<OutsideProcess> outside;
  for (OutsideProcess& process : found) {
    if (!jobs.holder_of(process.pid) && fill_in(process)) outside.push_back(std::move(process));
  }
  return outside;
}

std::map<std::string, OutsideTotal> sum_by_user(const std::vector<OutsideProcess>& all) {
  std::map<uid_t, OutsideTotal> by_uid;
  for (const OutsideProcess& process : all) {
    OutsideTotal& total = by_uid[process.uid];
    ++total.processes;
    total.held += process.held.value_or(Bytes{});
    total.cpu_time += process.cpu_time.value_or(Duration{});
  }
  std::map<std::string, OutsideTotal> by_name;
  for (const auto& [uid, total] : by_uid) by_name[proc::user_name(uid)] = total;
  return by_name;
}

std::string describe_outside(const std::vector<OutsideProcess>& all) {
  Bytes held;
  std::vector<std::string> users;
  for (const auto& [user, total] : sum_by_user(all)) {
    held += total.held;
    users.push_back(user);
  }
  return concat(counted(all.size(), "process", "processes"), " outside jobs ",
                all.size() == 1 ? "holds " : "hold ", held, " (", printable(join(users, ", "), 60),
                ')');
}

}  // namespace pinfold::job
