// A job's flight recorder. The monitor keeps the recording in the job's live directory, so that
// whoever reports the job can go on from it, also after the monitor was killed.
#pragma once

#include <string>
#include <vector>

#include "job/job.h"
#include "job/pid_map.h"
#include "job/program_watch.h"
#include "report/report.h"
#include "sample/tracks.h"

namespace pinfold::job {

// Times are since the job's start on this host.
struct Recording {
  std::string run_id;
  sample::Tracks tracks;
  std::vector<Program> programs;
  std::vector<OomVictim> victims;
};

void to_json(Json& json, const Recording& recording);
void from_json(const Json& json, Recording& recording);

class Recorder {
 public:
  explicit Recorder(Job& job) : job_(job) {}

  // For a job that has not run, `sample` may have only its time, its CPU time and its GPUs.
  Status add(sample::Sample sample, bool has_run, const PidMap& members);

 private:
  void begin(const PidMap& members);
  [[nodiscard]] bool is_worth_saving(const sample::Sample& sample) const;

  Job& job_;
  ProgramWatch programs_;
  Recording recording_;    // without a run id before the first sample
  bool has_news_ = false;  // which the saved recording does not imply
  struct Saved {
    Duration until{};
    size_t points = 0;
    size_t victims = 0;
    Bytes held;
  } saved_;
};

// Sets the timeline, the programs and the OOM victims in a report that has its usage.
void add_recording(const Job& job, report::Report& report);

}  // namespace pinfold::job
