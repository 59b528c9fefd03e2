// A job's flight recorder. The monitor keeps the recording in the job's live directory, so that
// whoever reports the job can go on from it, also after the monitor was killed.
//
// The file's first line is a whole recording. Replacing a file costs far more than adding to one,
// so most saves add a line that leaves out the points which earlier lines have settled.
#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "job/job.h"
#include "job/program_watch.h"
#include "report/report.h"
#include "sample/members.h"
#include "sample/tracks.h"

namespace pinfold::job {

// Times are since the job's start on this host.
struct Recording {
  std::string run_id;
  sample::Tracks tracks;
  std::vector<Program> programs;
  std::vector<OomVictim> victims;
  size_t points_left_out = 0;
};

void to_json(Json& json, const Recording& recording);
void from_json(const Json& json, Recording& recording);

class Recorder {
 public:
  explicit Recorder(Job& job) : job_(job) {}

  // For a job that has not run, `sample` may have only its time, its CPU time and its GPUs.
  Status add(sample::Sample sample, bool has_run, sample::Members& members);

 private:
  void begin(sample::Members& members);
  Status save();
  [[nodiscard]] bool can_add_a_line() const;
  [[nodiscard]] bool is_worth_saving(const sample::Sample& sample) const;

  Job& job_;
  ProgramWatch programs_;
  Recording recording_;    // without a run id before the first sample
  bool has_news_ = false;  // which the saved recording does not imply
  bool is_save_due_ = false;
  Fd file_;  // to add to, while it ends with our last save
  size_t added_lines_ = 0;
  Duration first_line_until_{};
  struct Saved {
    Duration interval{};
    size_t settled_points = 0;
    Duration until{};
    size_t points = 0;
    size_t victims = 0;
    Bytes held;
  } saved_;
};

// Sets the timeline, the programs and the OOM victims in a report that has its usage.
void add_recording(const Job& job, report::Report& report);

}  // namespace pinfold::job
