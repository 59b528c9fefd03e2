#include "execd_plugin/gridengine/tools/sessions.h"

#include <algorithm>

#include "base/text.h"
#include "execd_plugin/gridengine/execd.h"
#include "execd_plugin/gridengine/tools/qmaster.h"
#include "proc/daemon.h"
#include "proc/host.h"

namespace pinfold::gridengine {

Result<std::vector<Allocation>> allocations_of(const Config& config, const proc::Account& user) {
  std::vector<Allocation> allocations;
  const auto execd = proc::find_daemon("sge_execd", proc::Proof::program);
  if (!execd) return allocations;
  const std::string bin_dir = TRY(find_bin_dir(settings_of(config), execd->pid));
  const std::vector<std::string> cell = proc::variables_of(execd->pid, "SGE_");
  const std::string xml = TRY(hook::output_of(
      {.command = {bin_dir + "/qstat", "-xml", "-g", "t", "-s", "r", "-u", user.name},
       .environment = cell,
       .timeout = kLongestJobQuery,
       .limit = kMaxFileSize}));
  for (RunningJob& job : TRY(running_jobs_in(xml))) {
    const auto here = std::ranges::find_if(job.hosts, [](const std::string& host) {
      return proc::is_same_host(host, proc::host_name());
    });
    if (here == job.hosts.end()) continue;
    hook::Call task{.environment = cell};
    // On the master task's host the job starts by itself.
    if (*here != job.master)
      task.command = {bin_dir + "/qrsh", "-inherit", "-nostdin", *here, "true"};
    task.environment.push_back(concat("JOB_ID=", job.id.job));
    task.environment.push_back(concat("SGE_TASK_ID=", job.id.task));
    allocations.push_back({job.id, job.start, std::move(job.hosts), std::move(task)});
  }
  return allocations;
}

std::vector<std::string> session_variables(const JobId& id, const std::string& shown_id) {
  const bool is_array = shown_id.find('.') != std::string::npos;
  return {concat("JOB_ID=", id.job), "SGE_TASK_ID=" + (is_array ? concat(id.task) : "undefined")};
}

}  // namespace pinfold::gridengine
