#include "execd_plugin/gridengine/shepherd/bypass.h"

#include "base/log.h"
#include "execd_plugin/gridengine/execd.h"
#include "execd_plugin/gridengine/request.h"
#include "shepherd/spawn.h"

namespace pinfold::gridengine {
namespace {

Result<config::Subject> subject_here(AdminIds admin) {
  const JobConfig config = TRY(JobConfig::parse(TRY(TRY(Spool::open(".", admin)).read("config"))));
  const proc::Account user = TRY(proc::find_user(config["job_owner"]));
  return config::Subject::of(labels_of(config), user.name, user.uid);
}

}  // namespace

void bypass_if_watched(const Error& failure, AdminIds admin, const sigset_t& mask) {
  if (!is_in_watch_mode(execds_config_path(), [&] { return subject_here(admin); })) return;
  const auto config = load_execds_config();
  const auto bin_dir = find_bin_dir(config ? settings_of(*config) : Settings());
  if (!bin_dir) return;
  log::warning(failure.during("in watch mode, a task runs without Pinfold").text());
  const shepherd::Task task{.command = {*bin_dir + "/sge_shepherd", "-bg"}, .effective_ids = admin};
  log::error(shepherd::run_without_job(task, mask).text());
}

}  // namespace pinfold::gridengine
