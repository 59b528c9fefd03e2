// What is stored of a live job: the Record, written once, and its Progress since.
#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "cgroup/foreign.h"
#include "cgroup/kill.h"
#include "cgroup/root.h"
#include "proc/process.h"
#include "resource/description.h"
#include "resource/exit.h"
#include "resource/grant.h"
#include "resource/idle_gpus.h"
#include "resource/job_id.h"
#include "resource/origin.h"
#include "resource/outcome.h"
#include "resource/owner.h"
#include "resource/requested.h"
#include "resource/usage.h"
#include "sample/need.h"
#include "scratch/areas.h"

namespace pinfold::ledger {

// The optional members are unset only in a record that had to be made up for a lost one.
struct Record {
  JobId id;
  std::string run_id;
  std::string boot_id;
  std::optional<Origin> origin;  // unset also in a record of release 0.1.0
  std::optional<std::string> user;
  std::optional<uid_t> uid;
  bool become_user = false;  // whether tasks run as `user` unless they are told otherwise
  Labels labels;
  Requested requested;
  std::optional<Timestamp> started;
  std::optional<Duration> started_uptime;
  std::optional<Duration> time_limit;
  Owner owner;
  bool monitored = false;  // by a process of its own, for want of a supervisor
  Grant grant;
  cgroup::Root root;
  std::optional<cgroup::Foreign> observed;  // its cgroup, where that is not ours and not in `root`
  scratch::Areas private_areas;
  std::string refusal;  // in watch mode: why the job would not have started
  // As the job's settings were at its start.
  bool footer = false;
  std::optional<Duration> idle_gpus_warn;
  std::optional<Duration> idle_gpus_end;
};

// Stages only ever advance.
enum class Stage {
  starting,  // booked; the cgroups may be half made, and nothing has run
  running,
  ending,    // Finish has begun, and no task may join
  composed,  // the report is fixed, and may or may not be in the spool
  spooled,
};

// The tasks that have entered a job and not left it.
struct Tasks {
  std::set<std::string> names;
  // Release 0.1.0 only counts tasks. While one of its processes still serves a job after an
  // upgrade, each save of that process drops the names.
  unsigned unnamed = 0;

  [[nodiscard]] size_t size() const { return names.size() + unnamed; }
  // Returns whether there was such a task. An unknown name is taken for that of an unnamed one.
  bool remove(const std::string& name);
};

struct Progress {
  Stage stage = Stage::starting;
  std::vector<std::string> unenforced;
  std::map<std::string, std::string> environment;  // for each task
  bool among_gpus = false;                         // the host has some whose use can be read
  std::optional<proc::Identity> monitor;
  std::string monitor_boot_id;  // a report that waits for the spool can outlast a boot

  std::optional<Description> description;  // where it is no longer the record's
  std::optional<std::string> command;      // the first task's
  std::map<std::string, CpuSet> bindings;  // of the leaves that are narrower than the job
  Tasks tasks;
  std::optional<Exit> exit;                 // of the first task that failed, or else the last
  bool left_processes = false;              // some process was not reaped by a supervisor of ours
  cgroup::ProcessList rogues;               // named as their tasks ended, before Finish
  cgroup::ProcessList found;                // by Finish, which notes them before it kills them
  std::vector<proc::Identity> supervisors;  // the scheduler's, which are inside the job

  // Sampled peaks; the CPU time that supervisors reaped; the OOM kills of leaves that are gone, and
  // whether the supervisors saw the job's own limit run out.
  Usage usage;
  sample::Need need;
  // The user and system time of the scheduler's supervisors, by the cgroup of their step. That of
  // the steps which have ended is summed under "".
  std::map<std::string, std::array<Duration, 2>> supervisor_times;
  Duration suspended{};                     // without a suspension that still lasts
  std::optional<Duration> suspended_since;  // an uptime
  std::string first_cause;                  // the name of an Outcome that came from outside

  bool degraded = false;            // a granted CPU was offline at some time
  std::set<std::string> moved_out;  // the controllers under which a process was seen outside
  bool timed_out = false;
  bool killed = false;           // on request
  bool lost = false;             // its owner died
  bool ended_by_oom = false;     // an OOM kill ends all of it
  bool oom_end_is_done = false;  // and the rest has been killed
  std::optional<IdleGpus> idle_gpus;

  std::string report;     // from Stage::composed on
  bool unbooked = false;  // the grant is free again, and only the report is left to write
};

// One sealed line each. Decoding fails as unseal() does.
[[nodiscard]] std::string encode(const Record& record);
[[nodiscard]] std::string encode(const Progress& progress);
Result<Record> decode_record(std::string_view line);
Result<Progress> decode_progress(std::string_view line);

}  // namespace pinfold::ledger
