// What a run of a job used and how it ended. conf/report.schema.json describes its JSON form.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "device/usage.h"
#include "proc/process.h"
#include "resource/exit.h"
#include "resource/grant.h"
#include "resource/idle_gpus.h"
#include "resource/job_id.h"
#include "resource/origin.h"
#include "resource/outcome.h"
#include "resource/requested.h"
#include "resource/scratch_use.h"
#include "resource/timeline.h"
#include "resource/usage.h"

namespace pinfold::report {

inline constexpr unsigned kSchema = 1;

enum class Reason { exited, signaled, oom, timeout, lost };
[[nodiscard]] std::string to_string(Reason reason);

// The lists are capped, and the counts are not.
struct Rogues {
  uint64_t count = 0;  // alive when the job ended
  std::vector<proc::Process> processes;
  uint64_t stuck_count = 0;  // still alive after being killed
  std::vector<proc::Process> stuck;
};

// The job had the host, and ran nothing on it. The scheduler has not said which CPUs it had.
struct Unused {
  std::optional<unsigned> cpus;
};

// In watch mode: what enforcing would have done.
struct Watch {
  std::vector<std::string> effects;  // names from report/watch.h
  std::string refusal;               // why the job would not have started
};

struct Report {
  JobId id;
  std::string run_id;
  std::string host;
  std::optional<std::string> user;
  std::optional<uid_t> uid;
  std::optional<std::string> command;
  Labels labels;

  std::optional<std::string> started;  // as format_timestamp() writes them
  std::string ended;
  std::optional<Duration> wall_time;
  Exit exit;
  Reason reason = Reason::exited;

  Grant grant;
  Usage usage;
  Rogues rogues;
  std::vector<device::Usage> devices;
  std::vector<std::string> unenforced;
  bool degraded = false;
  std::optional<Origin> origin;  // unknown for a job that an earlier release started
  // The controllers under which other software moved a process out of the job.
  std::vector<std::string> moved_out;
  bool host_went_down = false;  // and that is how the job was lost
  std::optional<Unused> unused;
  std::optional<ScratchUse> scratch;  // for a job with private areas
  std::optional<Watch> watch;
  std::optional<Outcome> first_cause;  // unset where the rest of the report shows the outcome
  Requested requested;
  std::optional<Duration> suspended;
  std::string need_doubt;  // a name from resource/need.h, or empty
  std::optional<Timeline> timeline;
  std::vector<Program> programs;       // those that used the most, by CPU time
  std::vector<OomVictim> oom_victims;  // the first few
  std::optional<IdleGpus> idle_gpus;
  // It is a report so far. `ended` is when it was made, and the exit and the outcome mean nothing.
  bool running = false;

  [[nodiscard]] Outcome outcome() const;
  // What its use is measured against. Unset for a job that asked for no part of the shared CPUs.
  [[nodiscard]] std::optional<size_t> cpus_asked_for() const {
    if (requested.cpus) return *requested.cpus;
    return grant.floats ? std::nullopt : std::optional(cpu_count());
  }
  // The host, as the job's scheduler names it.
  [[nodiscard]] const std::string& node() const {
    return origin && origin->node ? *origin->node : host;
  }
  [[nodiscard]] size_t cpu_count() const {
    return unused ? unused->cpus.value_or(0) : grant.cpus.size();
  }
  [[nodiscard]] std::optional<Duration> cpu_time() const {
    if (!usage.user_time || !usage.system_time) return std::nullopt;
    return *usage.user_time + *usage.system_time;
  }
};

// One line, without its end.
[[nodiscard]] std::string encode(const Report& report);
// Ignores members that it does not know.
Result<Report> decode(std::string_view line);

}  // namespace pinfold::report
