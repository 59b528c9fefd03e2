// What a scheduler or an admin does to a running job. These are Run's functions of the same names.
#pragma once

#include <sys/types.h>

#include "job/job.h"

namespace pinfold::job {

Status suspend(Job& job);
Status resume(Job& job);
Status send_signal(Job& job, int signal, Outcome if_killed = Outcome::cancelled);
Status adopt(Job& job, pid_t pid);

}  // namespace pinfold::job
