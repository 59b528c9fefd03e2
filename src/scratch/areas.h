// A job's private /tmp, /dev/shm and IPC, from their making to their removal.
//
//     <private_tmp_dir>/pinfold-<job>-<run>-tmp/files   what the job sees as /tmp
//     /dev/shm/pinfold-<job>-<run>-shm/files            what it sees as /dev/shm
//     <state_dir>/ipc/<job>-<run>                       its IPC namespace
//
// Only root can enter the directory above `files`, so nobody reaches them from outside the job.
#pragma once

#include <string>

#include "base/json_fwd.h"
#include "base/result.h"
#include "config/config.h"
#include "proc/account.h"
#include "resource/scratch_use.h"
#include "scratch/view.h"

namespace pinfold::scratch {

// A path is empty where the job shares the host's.
struct Areas {
  std::string tmp;
  std::string shm;
  std::string ipc;

  // `name` must be one that nobody can guess.
  [[nodiscard]] static Areas of(const PrivateAreas& wanted, const std::string& name,
                                const Config& config);
  [[nodiscard]] View view() const;
  friend bool operator==(const Areas&, const Areas&) = default;
};

// Fails, after disk_timeout, only if private_tmp_dir hangs.
Status check_tmp_answers(const Config& config);

Status make(const Areas& areas, const Config& config);
// Makes a directory in the private /tmp for `user`, if `path` is beneath /tmp. Call it only before
// anything of the job has run.
Status make_tmp_directory(const Areas& areas, const std::string& path, const proc::Account& user);

// Removes them, and returns what they held. After a second or two it leaves the rest of the files
// to a process in the background, as it does after disk_timeout if their disk does not answer. It
// can be repeated.
Result<ScratchUse> remove(const Areas& areas, const Config& config);

void to_json(Json& json, const Areas& areas);
void from_json(const Json& json, Areas& areas);

}  // namespace pinfold::scratch
