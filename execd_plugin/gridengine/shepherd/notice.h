// A line for the job's user, in the job's error output.
#pragma once

#include <string>

#include "execd_plugin/gridengine/job_files.h"
#include "proc/account.h"

namespace pinfold::gridengine {

// The user chose the path and can turn it into anything. So a child with only the user's rights
// writes, to a regular file that is there already, and has a few seconds for it.
void tell_user(const JobConfig& config, const proc::Account& user, const std::string& line);

}  // namespace pinfold::gridengine
