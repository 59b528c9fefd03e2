// The state directory:
//
//     jobs/<job>.<task>      a live job's journal; the grants in these are the only truth
//     ledger                 their sum, so that a launch need not read them
//     floating/<job>.<task>  a mark for each job whose CPUs follow its pool
//     live/<job>.<task>/     files that others keep for the job, removed with it
#pragma once

#include <string>
#include <vector>

#include "base/directory.h"
#include "base/file_lock.h"
#include "base/result.h"
#include "resource/job_id.h"

namespace pinfold::ledger {

struct Store {
  Directory top;
  Directory jobs;  // closed to other users, who could otherwise read commands and hold locks
  std::string boot_id;
  LockWait lock_wait;  // for every lock in it

  // Makes the directories where they are missing.
  static Result<Store> open(const std::string& state_dir);

  Result<Directory> floating() const;
  // Makes live/<job>.<task>/, which any user can enter. Call it with the job's lock held.
  Result<Directory> live(const JobId& id) const;
  [[nodiscard]] std::string live_path(const JobId& id) const;
  Status remove_live(const JobId& id) const;
};

// A failure to change the state directory, with its remedy.
[[nodiscard]] Error unwritable(const Error& error);

// The entries of `directory` that are job ids as we write them, in order.
Result<std::vector<JobId>> list_ids(const Directory& directory);

}  // namespace pinfold::ledger
