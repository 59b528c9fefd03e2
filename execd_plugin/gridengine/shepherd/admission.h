// Finding the job that a task belongs in, or starting it.
//
// The master task starts the job, owns it, and ends it. On another host of a parallel job, the
// first task starts it, and its monitor ends it when execd removes the job's directory. The file
// `pinfold_run` in that directory holds the run id, so that no task joins a run from before a
// requeue.
#pragma once

#include <optional>

#include "base/result.h"
#include "execd_plugin/gridengine/request.h"
#include "execd_plugin/gridengine/spool.h"
#include "job/lifecycle.h"
#include "proc/account.h"

namespace pinfold::gridengine {

struct Admission {
  job::Run run;
  std::optional<CpuSet> cpus;  // for a task that has only a part of the job's
};

Result<Admission> admit(const job::Host& host, const Spool& spool, const TaskSpec& spec,
                        const proc::Account& user, const std::string& bin_dir);

}  // namespace pinfold::gridengine
