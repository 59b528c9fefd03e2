// Shares out what a job has used on one host among the `usage` files of its tasks there. Each file
// becomes a line of qacct, and execd takes figures in no other way. Nothing here has effects.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "execd_plugin/gridengine/job_files.h"
#include "execd_plugin/gridengine/settings.h"
#include "report/report.h"

namespace pinfold::gridengine {

// What the lines of the host's earlier tasks hold, by key of `usage`. Times are in microseconds.
using Charged = std::map<std::string, uint64_t, std::less<>>;

// For lines that hold only this CPU time.
[[nodiscard]] Charged charged_with(const Usage& tasks);

struct EndedTask {
  enum class Place {
    among_others,  // another task of the job still runs on this host, and will take the rest
    last,          // on a host without the master task; more tasks may come later
    master,
  };

  Place place = Place::master;
  Variables usage;             // as sge_shepherd wrote it
  Usage own;                   // of the task's own cgroup; needed only among others
  bool is_summed = false;      // the qmaster adds up all lines, even peaks: `accounting_summary`
  bool takes_any_key = false;  // execd passes on keys that it does not know
};

// What to change in the task's `usage`, given the job's use of the host so far. Adds it to
// `charged`.
[[nodiscard]] Variables charge(const EndedTask& task, const report::Report& host,
                               const Settings& settings, Charged& charged);

}  // namespace pinfold::gridengine
