// What has happened to a job while its lock could not be had, since its holder was stopped or was
// waiting for a disk. Each piece of news is a numbered note on the job's cgroup. It never changes,
// so writers need no lock, and every reader applies the same news in the same order.
#pragma once

#include <string>

#include "base/result.h"
#include "cgroup/tree.h"
#include "ledger/record.h"

namespace pinfold::job {

// Adds to `progress` what `news` says of the job's suspension, leftover processes and end. It can
// be repeated. The first cause counts, and none does once the job's end has begun.
void apply_news(const ledger::Progress& news, ledger::Progress& progress);

// Leaves that part of `progress` on the job's cgroup, which must exist.
Status post_news(const cgroup::Tree& job, const ledger::Progress& progress);
// Leaves there how a task ended that could not leave. It counts while the job lists that task.
Status post_exit(const cgroup::Tree& job, const std::string& task, const Exit& exit);
// Applies all that has been left there.
void read_news(const cgroup::Tree& job, ledger::Progress& progress);

// News says only that the job was killed at some time. So each kill without the lock also leaves a
// mark, which differs from every earlier one and replaces it. It is empty before the first.
void mark_kill(const cgroup::Tree& job);
[[nodiscard]] std::string latest_kill_mark(const cgroup::Tree& job);

}  // namespace pinfold::job
